from __future__ import annotations

from forge.cli.arguments.kinds import DATE, FLAG, POSITIVE, SCOPES, SESSION, number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

COMMANDS: Commands = {
    "events": ("log", "print the log's events", [
        SESSION,
        ("--after", "start after this position", {"type": number(0), "metavar": "POSITION", "default": 0}),
        ("--type", "only this type or pattern, such as 'tool/*'; may be repeated", {"action": "append"}),
        ("--limit", "stop after N events", POSITIVE),
        ("--follow", "go on with each new event; with --json, one object a line", FLAG),
    ]),
    "emit": ("recording", "append events from stdin, one JSON object a line", [
        ("--session", "the session to append to", {"metavar": "ID", "required": True}),
    ]),
    "mark": ("recording", "record a compaction, from any host's hook", [
        SESSION,
        ("--trigger", "what caused it (default: manual)", {"metavar": "T"}),
    ]),
    "pause": ("recording", "stop recording until `resume`", []),
    "resume": ("recording", "record again; what happened during the pause stays out", [
        ("--catch-up", "also read what the hosts wrote during the pause", FLAG),
    ]),
    "exclude": ("exclusion", "list the folders that are never recorded, or add some", [
        ("folders", "the folders to add", {"nargs": "*", "metavar": "DIR"}),
        ("--undo", "record them again, and read what was left out", FLAG),
    ]),
    "export": ("log", "write the log to stdout, as lines that `import` reads back", []),
    "backup": ("log", "copy the database to a new file", [("file", "where to write it", {"metavar": "FILE"})]),
    "rebuild": ("log", "drop the views and derive them again from the log", []),
    "forget": ("forget", "delete sessions, a skill or a ledger entry for good", [
        SESSION,
        ("--project", "this folder's project: every session, or just its --skill or --tool", {"metavar": "DIR"}),
        ("--before", "every session last active before this ISO date or time", DATE),
        ("--skill", "every version of this skill, and its files", {"metavar": "NAME"}),
        ("--scope", "which skill, if both scopes have the name", SCOPES),
        ("--tool", "this entry of the ledger", {"metavar": "TOOL"}),
        ("--yes", "do it; without this, only say what would go", FLAG),
    ]),
    "status": ("service", "show the daemon's state and what each source has given", []),
    "doctor": ("service", "check the settings, the daemon, the database and the hosts' links", []),
    "hook": ("hosts", "handle a hook payload from stdin; always exits 0", [("host", "its host", {"metavar": "HOST"})]),
    "mcp": ("hosts", "serve MCP on stdin and stdout", []),
    "completion": ("terminal", "print the script that completes commands in a shell", [
        ("shell", "your shell", {"choices": ("bash", "zsh", "fish")}),
    ]),
    "daemon": ("service", "start or stop the daemon, or run it in the foreground", [
        ("action", "what to do", {"choices": ("start", "stop", "run")}),
    ]),
}  # fmt: skip
