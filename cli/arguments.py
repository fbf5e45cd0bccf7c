"""The commands and their arguments."""

from __future__ import annotations

import argparse

from forge.config.errors import ForgeError
from forge.config.paths import HOSTS
from forge.config.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    Argument = tuple[str, str, dict[str, Any]]


class UsageError(ForgeError):
    pass


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A fixed width spares argparse loading shutil to measure the terminal.
        formatter = lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100)  # noqa: E731
        super().__init__(formatter_class=formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError("usage", message, f"See `{self.prog} --help`.")


def _number(least: int) -> Any:
    def number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= 2**40:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least}, not {text!r}")
        return int(text)

    return number


def _numbers(text: str) -> list[int]:
    return [_number(1)(word) for word in text.replace(",", " ").split() or [""]]


def _moment(text: str) -> int:
    from datetime import datetime

    try:
        return max(round(datetime.fromisoformat(text).timestamp() * 1000), 0)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"expected a date such as 2026-12-31, not {text!r}") from None


def _host(text: str) -> str:
    if text.lower() not in HOSTS:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(HOSTS)}, not {text!r}")
    return text.lower()


_DATE = {"type": _moment, "metavar": "DATE"}
_SCOPES = {"choices": ("user", "project")}
_FLAG = {"action": "store_true"}
_POSITIVE = {"type": _number(1), "metavar": "N"}
_ALL: Argument = ("--all", "cover every project", _FLAG)
_TOP: Argument = ("--limit", "show at most N (default: 10)", _POSITIVE)
_SESSION: Argument = ("--session", "a session's id, or a unique prefix of it", {"metavar": "ID"})

# name: (module in commands/ and display/, summary, arguments)
COMMANDS: dict[str, tuple[str, str, list[Argument]]] = {
    "setup": ("hosts", "add forge's hooks, MCP server and skill to your agents", [
        ("hosts", "claude, codex, gemini, dsh (default: all found)", {"nargs": "*", "type": _host, "metavar": "HOST"}),
        ("--service", "also keep the daemon running, with systemd or launchd", _FLAG),
        ("--dry-run", "only say what would change", _FLAG),
        ("--remove", "take out what `setup` added", _FLAG),
    ]),
    "import": ("recording", "read the hosts' transcripts, or the given files and folders", [
        ("paths", "transcripts, exports, or folders of them", {"nargs": "*", "metavar": "PATH"}),
        ("--again", "read them anew from the start; the views then use the new reading", _FLAG),
    ]),
    "sessions": ("queries", "list this project's sessions, newest first", [
        _ALL,
        ("--limit", "list at most N (without --json: 20)", _POSITIVE),
    ]),
    "signals": ("queries", "show a session's turns, newest first", [
        _SESSION,
        ("--limit", "show at most N turns (default: 20)", _POSITIVE),
    ]),
    "marks": ("queries", "show the turns worth keeping at the latest compaction", [
        _SESSION,
        ("--history", "show every compaction's mark, oldest first", _FLAG),
    ]),
    "extract": ("queries", "print some turns: the prompts, then what was done", [
        ("start", "the first turn", _POSITIVE | {"metavar": "START"}),
        ("end", "the last turn (default: the first)", _POSITIVE | {"metavar": "END", "nargs": "?"}),
        _SESSION,
        ("--max-chars", "the size of a page (default: 20000)", _POSITIVE),
        ("--page", "the page to print (default: 1)", _POSITIVE),
        ("--no-link-context", "leave the prompts out", _FLAG),
    ]),
    "tasks": ("queries", "show a session's todo list", [
        _SESSION,
        ("--at-turn", "as it stood at the end of turn N", {"type": _number(0), "metavar": "N"}),
    ]),
    "brief": ("queries", "print what is needed to go on with a session, in about 2 KB", [_SESSION]),
    "notices": ("queries", "show the reminders that are due", [
        _SESSION,
        ("--ack", "count them as given once they are printed", _FLAG),
    ]),
    "search": ("mining", "search prompts, replies, commands and results", [
        ("query", 'words that must all occur; "in double quotes" for a phrase', {"nargs": "+", "metavar": "QUERY"}),
        _ALL,
        _TOP,
        _SESSION,
        ("--kind", "only this kind of text", {"choices": ("prompt", "reply", "command", "result", "error")}),
        ("--host", "only this host's sessions", {"metavar": "HOST"}),
        ("--since", "only from this ISO date or time", _DATE),
    ]),
    "candidates": ("mining", "list the scripts that agents keep rewriting", [
        ("id", "show this one, with examples", {"nargs": "?", "metavar": "ID"}), _ALL, _TOP,
    ]),
    "lessons": ("mining", "list the errors that recur, with what then worked", [
        ("id", "show this one, with examples", {"nargs": "?", "metavar": "ID"}), _ALL, _TOP,
    ]),
    "draft": ("mining", "draft a skill or a tool outline from a lesson, a candidate or some turns", [
        ("id", "a lesson or a candidate", {"nargs": "?", "metavar": "ID"}),
        ("--turns", "draft from these turns instead", {"type": _numbers, "metavar": "1,2", "default": []}),
        _SESSION,
        _ALL,
        ("--commit", "keep it as it is: a skill for the hosts, or a candidate in the ledger", _FLAG),
        ("--name", "in place of the drafted name", {"metavar": "NAME"}),
        ("--scope", "default: project", _SCOPES),
        ("--tool-name", "in place of the drafted tool name", {"metavar": "T"}),
        ("--tool-plugin", "in place of local-tools", {"metavar": "P"}),
    ]),
    "commit": ("skills", "save a skill for your agents, or propose a tool", [
        ("name", "lower-case words joined by hyphens", {"metavar": "NAME"}),
        ("--description", "when the skill applies (default: from the file's front matter)", {"metavar": "D"}),
        ("--body-file", "the Markdown body; - for stdin", {"metavar": "F", "required": True}),
        ("--kind", "default: guidance", {"choices": ("guidance", "workflow", "tool"), "default": "guidance"}),
        ("--scope", "default: user", _SCOPES | {"default": "user"}),
        ("--turns", "its source turns, which count as distilled", {"type": _numbers, "metavar": "1,2", "default": []}),
        _SESSION,
        ("--tool-name", "for a tool: its name", {"metavar": "T", "default": ""}),
        ("--tool-plugin", "for a tool: the plugin to build it in", {"metavar": "P", "default": ""}),
        ("--lesson", "the error that it should prevent, for `skills stats`", {"metavar": "ID", "default": ""}),
        ("--force", "overwrite a skill that was edited by hand or is not forge's", _FLAG),
    ]),
    "distill": ("skills", "mark turns as distilled, so that they are not offered again", [
        ("turns", "their numbers", {"type": _numbers, "metavar": "1,2"}),
        _SESSION,
        ("--undo", "offer them again", _FLAG),
    ]),
    "skills": ("skills", "list the committed skills, see whether they helped, or restore or retire one", [
        ("action", "what to do (default: list)", {
            "choices": ("list", "show", "history", "restore", "stats", "retire"), "nargs": "?", "default": "list",
        }),
        ("name", "the skill", {"nargs": "?", "metavar": "NAME"}),
        ("--version", "the version to show or restore (default: the latest)", _POSITIVE),
        ("--scope", "which one, if both scopes have the name", _SCOPES),
        _ALL,
        ("--force", "restore or retire a file that was edited by hand", _FLAG),
    ]),
    "tools": ("skills", "list this project's tool candidates, or show or change one", [
        ("tool", "the entry", {"nargs": "?", "metavar": "TOOL"}),
        ("--status", "move it; without TOOL, list these", {"choices": ("candidate", "forged", "abandoned")}),
        ("--plugin", "set its plugin", {"metavar": "P"}),
        ("--note", "add a note", {"metavar": "N"}),
        _ALL,
    ]),
    "events": ("log", "print the log's events", [
        _SESSION,
        ("--after", "start after this position", {"type": _number(0), "metavar": "POSITION", "default": 0}),
        ("--type", "only this type or pattern, such as 'tool/*'; may be repeated", {"action": "append"}),
        ("--limit", "stop after N events", _POSITIVE),
        ("--follow", "go on with each new event; with --json, one object a line", _FLAG),
    ]),
    "emit": ("recording", "append events from stdin, one JSON object a line", [
        ("--session", "the session to append to", {"metavar": "ID", "required": True}),
    ]),
    "mark": ("recording", "record a compaction, from any host's hook", [
        _SESSION,
        ("--trigger", "what caused it (default: manual)", {"metavar": "T"}),
    ]),
    "pause": ("recording", "stop recording until `resume`", []),
    "resume": ("recording", "record again; what happened during the pause stays out", [
        ("--catch-up", "also read what the hosts wrote during the pause", _FLAG),
    ]),
    "export": ("log", "write the log to stdout, as lines that `import` reads back", []),
    "backup": ("log", "copy the database to a new file", [("file", "where to write it", {"metavar": "FILE"})]),
    "rebuild": ("log", "drop the views and derive them again from the log", []),
    "forget": ("log", "delete sessions for good, with their subagents and their copies in forks", [
        _SESSION,
        ("--project", "every session of this folder's project", {"metavar": "DIR"}),
        ("--before", "every session last active before this ISO date or time", _DATE),
        ("--yes", "do it; without this, only say what would go", _FLAG),
    ]),
    "status": ("service", "show the daemon's state and what each source has given", []),
    "doctor": ("service", "check the settings, the daemon, the database and each link to the hosts", []),
    "hook": ("hosts", "handle a hook payload from stdin; always exits 0", [("host", "its host", {"metavar": "HOST"})]),
    "mcp": ("hosts", "serve MCP on stdin and stdout", []),
    "daemon": ("service", "start or stop the daemon, or run it in the foreground", [
        ("action", "what to do", {"choices": ("start", "stop", "run")}),
    ]),
}  # fmt: skip


def parse(words: list[str]) -> argparse.Namespace:
    command = next((word for word in words if word != "--json"), "--help")
    if command not in COMMANDS:
        _without_command(command)
    _, summary, arguments = COMMANDS[command]
    parser = _Parser(prog=f"forge-cli {command}", description=f"{summary[0].upper()}{summary[1:]}.")
    for name, meaning, options in arguments:
        parser.add_argument(name, help=meaning, **options)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    rest = list(words)
    rest.remove(command)
    return parser.parse_intermixed_args(rest, argparse.Namespace(command=command))


def _without_command(word: str) -> NoReturn:
    if word in ("-h", "--help", "help"):
        listed = "\n".join(f"  {name:12}{summary}" for name, (_, summary, _) in COMMANDS.items())
        print(f"usage: forge-cli COMMAND [--json] ...\n\n{listed}\n\nSee `forge-cli COMMAND --help` for its options.")
    elif word == "--version":
        print(f"forge-cli {VERSION}")
    else:
        import difflib

        close = difflib.get_close_matches(word.lower(), COMMANDS, 1)
        advice = f"Did you mean `forge-cli {close[0]}`?" if close else "See `forge-cli --help`."
        raise UsageError("usage", f"unknown command {word!r}", advice)
    raise SystemExit(0)
