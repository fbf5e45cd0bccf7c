from __future__ import annotations

from forge.cli.arguments.kinds import FLAG, SESSION, number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

_ACTIONS = ("validate", "start", "status", "check", "complete", "goto", "journal", "approve", "reject", "trust", "stop")
_PATHS = {"action": "append", "default": [], "dest": "py_paths", "metavar": "PATH"}

COMMANDS: Commands = {
    "workflow": ("workflows", "work through stages that advance only when their checks pass", [
        ("action", "what to do (default: status)", {"choices": _ACTIONS, "nargs": "?"}),
        ("words", "the workflow's FILE; for goto, an INDEX; for journal, approve and reject, a text", {
            "nargs": "*", "metavar": "WHAT",
        }),
        ("--config", "the workflow's file", {"metavar": "FILE"}),
        ("--emulate-config", "the same as validate", FLAG),
        ("--append-py-path", "a folder or a file with custom checkers; may be repeated", _PATHS),
        ("-app", "short for --append-py-path", _PATHS),
        ("--workspace", "the folder to work in (default: this one)", {"metavar": "DIR"}),
        ("--dut", "the value of {DUT} (default: the workspace's name)", {"metavar": "NAME"}),
        ("--out", "the value of {OUT} (default: unity_test)", {"metavar": "DIR"}),
        ("--var", "the value of {NAME}; may be repeated", {"action": "append", "default": [], "metavar": "NAME=VALUE"}),
        ("--restart", "for start: stop the active run and begin anew", FLAG),
        ("--run", "which run, where there are several", {"metavar": "ID"}),
        ("--stage-args", "for check and complete: a JSON object for the checkers", {"metavar": "JSON"}),
        ("--full-output", "for check and complete: give the raw result beside the summary", FLAG),
        ("--timeout", "for check and complete: the seconds that each may take", {"type": number(0), "metavar": "S"}),
        ("--index", "for goto, approve and reject: the stage, counted from 0", {"type": number(0), "metavar": "N"}),
        ("--message", "for journal, approve and reject: the text", {"metavar": "TEXT"}),
        ("--revoke", "for trust: withdraw it", FLAG),
        SESSION,
    ]),
}  # fmt: skip
