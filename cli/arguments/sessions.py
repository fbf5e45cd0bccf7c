from __future__ import annotations

from forge.cli.arguments.kinds import ALL, FLAG, POSITIVE, SESSION, host, number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

COMMANDS: Commands = {
    "overview": ("terminal", "say how things stand and what to do next; the default", []),
    "setup": ("hosts", "add forge's hooks, MCP server and skill to your agents", [
        ("hosts", "claude, codex, gemini, dsh (default: all found)", {"nargs": "*", "type": host, "metavar": "HOST"}),
        ("--service", "also keep the daemon running, with systemd or launchd", FLAG),
        ("--dry-run", "only say what would change", FLAG),
        ("--remove", "take out what `setup` added", FLAG),
    ]),
    "import": ("recording", "read the hosts' transcripts, or the given files and folders", [
        ("paths", "transcripts, exports, or folders of them", {"nargs": "*", "metavar": "PATH"}),
        ("--again", "read them anew from the start; the views then use the new reading", FLAG),
        ("--restore", "take an export as your own, with its workflows' trust and approvals", FLAG),
    ]),
    "sessions": ("queries", "list this project's sessions, newest first", [
        ALL,
        ("--limit", "list at most N (without --json: 20)", POSITIVE),
    ]),
    "signals": ("queries", "show a session's turns, newest first", [
        SESSION,
        ("--limit", "show at most N turns (default: 20)", POSITIVE),
        ("--follow", "keep it up to date; with --json, one document a line", FLAG),
    ]),
    "marks": ("queries", "show the turns worth keeping at the latest compaction", [
        SESSION,
        ("--history", "show every compaction's mark, oldest first", FLAG),
    ]),
    "extract": ("queries", "print some turns: the prompts, then what was done", [
        ("start", "the first turn", POSITIVE | {"metavar": "START"}),
        ("end", "the last turn (default: the first)", POSITIVE | {"metavar": "END", "nargs": "?"}),
        SESSION,
        ("--max-chars", "the size of a page (default: 20000)", POSITIVE),
        ("--page", "the page to print (default: 1)", POSITIVE),
        ("--no-link-context", "leave the prompts out", FLAG),
    ]),
    "tasks": ("queries", "show where the work stands: todos, plan and stage", [
        SESSION,
        ("--at-turn", "as it stood at the end of turn N", {"type": number(0), "metavar": "N"}),
    ]),
    "brief": ("queries", "print what is needed to go on with a session, in about 2 KB", [SESSION]),
    "notices": ("queries", "show the reminders that are due", [
        SESSION,
        ("--ack", "count them as given once they are printed", FLAG),
    ]),
}  # fmt: skip
