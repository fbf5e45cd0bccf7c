from __future__ import annotations

from forge.cli.arguments.kinds import FLAG, SESSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

# The command checks the values itself, since with --xml a wrong one must be answered in XML.
COMMANDS: Commands = {
    "locate": ("locate", "find the files and lines that a question is about", [
        ("query", "a question, or identifiers", {"nargs": "*", "metavar": "QUERY"}),
        ("--mode", "auto (the default), enhance or search", {"metavar": "MODE"}),
        ("--cwd", "the folder to search (default: this one)", {"metavar": "DIR"}),
        ("--limit", "list at most N files (default: 10)", {"metavar": "N"}),
        ("--history", "`User:` and `AI:` lines to use in place of the session's latest turns", {"metavar": "TEXT"}),
        SESSION,
        ("--xml", "print YCE's XML document", FLAG),
        ("--xml-pretty", "the same, indented", FLAG),
        ("--json-pretty", "YCE's other name for --xml-pretty", FLAG),
        ("--timeout-enhance-ms", "how long an external enhancer may run", {"metavar": "N"}),
        ("--timeout-search-ms", "how long the search may run", {"metavar": "N"}),
        ("--no-search", "tell an external enhancer not to search the web", FLAG),
        ("--raw-events", "accepted for YCE's callers; no events are captured", FLAG),
    ]),
}  # fmt: skip
