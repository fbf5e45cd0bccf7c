from __future__ import annotations

from forge.cli.arguments.kinds import DATE, FLAG, SESSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

COMMANDS: Commands = {
    "plan": ("plans", "keep a plan for long work, in a HelloAGENTS package", [
        ("action", "what to do (default: show)", {
            "choices": ("create", "update", "reopen", "snapshot", "archive", "scan", "validate", "show", "history"),
            "nargs": "?", "default": "show",
        }),
        ("words", "create: FEATURE. update: [PACKAGE] TASK STATUS [NOTE]. reopen: [PACKAGE] TASK. Others: [PACKAGE], "
                  "a name or a folder (default: the only or the current one)", {"nargs": "*", "metavar": "WORD"}),
        ("--task", "create: a task, given once for each; update: the task", {
            "action": "append", "default": [], "metavar": "TEXT",
        }),
        ("--tasks-file", "create: tasks, one a line, with # headings for phases; - for stdin", {"metavar": "F"}),
        ("--type", "create: default implementation", {"choices": ("implementation", "overview")}),
        ("--language", "create: default the tree's own, or en", {"choices": ("en", "zh")}),
        ("--summary", "create: the goal; archive: the text for the index and changelog", {"metavar": "TEXT"}),
        ("--package", "the package", {"metavar": "P"}),
        ("--status", "update: completed, failed, skipped, running or reopen; snapshot: paused or running; "
                     "archive: skipped, for a plan that was not run", {"metavar": "S"}),
        ("--note", "update: the result, or why it failed or was skipped", {"metavar": "TEXT"}),
        ("--reopen", "update: retry a failed or uncertain task", FLAG),
        ("--current", "snapshot: the task in hand, or what is being done", {"metavar": "TEXT"}),
        ("--version", "show: a number from `plan history`; archive: the changelog's version", {"metavar": "V"}),
        ("--at", "show: as it stood at this ISO time", DATE),
        ("--category", "archive: the changelog's section", {
            "choices": ("added", "fixed", "changed", "removed", "docs"),
        }),
        ("--module", "archive: the module that the changelog names", {"metavar": "M"}),
        ("--force", "archive: although tasks are pending", FLAG),
        SESSION,
    ]),
}  # fmt: skip
