from __future__ import annotations

from forge.cli.arguments.kinds import ALL, FLAG, POSITIVE, SESSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

COMMANDS: Commands = {
    "consult": ("consult", "ask an outside expert's CLI a question, or list past calls", [
        ("action", "what to do", {"choices": ("status", "partners", "new", "send", "calls")}),
        ("words", "partners: a query; new: a partner's id; send: the message (default: stdin); calls: a call's id", {
            "nargs": "*", "metavar": "TEXT", "default": [],
        }),
        ("--type", "partners: only this type (T, C, P or R)", {"metavar": "T"}),
        ("--limit", "partners, calls: show at most N (default: 10)", POSITIVE),
        ("--title", "new: the conversation's title", {"metavar": "TITLE"}),
        ("--conversation", "send: the id that `new` gave", {"metavar": "ID"}),
        ("--knowledge-base", "send: let whyai use its knowledge base", FLAG),
        ("--use-memory", "send: let whyai use the account's memory", FLAG),
        SESSION,
        ALL,
    ]),
}  # fmt: skip
