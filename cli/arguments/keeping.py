from __future__ import annotations

from forge.cli.arguments.kinds import ALL, DATE, FLAG, POSITIVE, SCOPES, SESSION, TOP, numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

COMMANDS: Commands = {
    "search": ("mining", "search prompts, replies, commands and results", [
        ("query", 'words that must all occur; "in double quotes" for a phrase', {"nargs": "+", "metavar": "QUERY"}),
        ALL,
        TOP,
        SESSION,
        ("--kind", "only this kind of text", {"choices": ("prompt", "reply", "command", "result", "error")}),
        ("--host", "only this host's sessions", {"metavar": "HOST"}),
        ("--since", "only from this ISO date or time", DATE),
    ]),
    "candidates": ("mining", "list the scripts that agents keep rewriting", [
        ("id", "show this one, with examples", {"nargs": "?", "metavar": "ID"}), ALL, TOP,
    ]),
    "lessons": ("mining", "list the errors that recur, with what then worked", [
        ("id", "show this one, with examples", {"nargs": "?", "metavar": "ID"}), ALL, TOP,
    ]),
    "draft": ("mining", "draft a skill or a tool from a lesson, a candidate or some turns", [
        ("id", "a lesson or a candidate", {"nargs": "?", "metavar": "ID"}),
        ("--turns", "draft from these turns instead", {"type": numbers, "metavar": "1,2", "default": []}),
        SESSION,
        ALL,
        ("--commit", "keep it as it is: a skill for the hosts, or a candidate in the ledger", FLAG),
        ("--name", "in place of the drafted name", {"metavar": "NAME"}),
        ("--scope", "default: the project that it comes from", SCOPES),
        ("--tool-name", "in place of the drafted tool name", {"metavar": "T"}),
        ("--tool-plugin", "in place of local-tools", {"metavar": "P"}),
    ]),
    "commit": ("skills", "save a skill for your agents, or propose a tool", [
        ("name", "lower-case words joined by hyphens", {"metavar": "NAME"}),
        ("--description", "when the skill applies (default: from the file's front matter)", {"metavar": "D"}),
        ("--body-file", "the Markdown body; - for stdin", {"metavar": "F", "required": True}),
        ("--kind", "default: guidance", {"choices": ("guidance", "workflow", "tool"), "default": "guidance"}),
        ("--scope", "default: user", SCOPES | {"default": "user"}),
        ("--turns", "its source turns, which count as distilled", {"type": numbers, "metavar": "1,2", "default": []}),
        SESSION,
        ("--tool-name", "for a tool: its name", {"metavar": "T", "default": ""}),
        ("--tool-plugin", "for a tool: the plugin to build it in", {"metavar": "P", "default": ""}),
        ("--lesson", "the error that it should prevent, for `skills stats`", {"metavar": "ID", "default": ""}),
        ("--force", "overwrite a skill that was edited by hand or is not forge's", FLAG),
    ]),
    "distill": ("skills", "mark turns as distilled, so that they are not offered again", [
        ("turns", "their numbers", {"type": numbers, "metavar": "1,2"}),
        SESSION,
        ("--undo", "offer them again", FLAG),
    ]),
    "skills": ("skills", "list skills, see whether they helped, or restore or retire one", [
        ("action", "what to do (default: list)", {
            "choices": ("list", "show", "history", "restore", "stats", "retire"), "nargs": "?", "default": "list",
        }),
        ("name", "the skill", {"nargs": "?", "metavar": "NAME"}),
        ("--version", "the version to show or restore (default: the latest)", POSITIVE),
        ("--scope", "which one, if both scopes have the name", SCOPES),
        ALL,
        ("--force", "restore or retire a file that was edited by hand", FLAG),
    ]),
    "tools": ("skills", "list this project's tool candidates, or show or change one", [
        ("tool", "the entry", {"nargs": "?", "metavar": "TOOL"}),
        ("--status", "move it; without TOOL, list these", {"choices": ("candidate", "forged", "abandoned")}),
        ("--plugin", "set its plugin", {"metavar": "P"}),
        ("--note", "add a note", {"metavar": "N"}),
        ALL,
    ]),
}  # fmt: skip
