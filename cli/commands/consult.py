import os
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial

from forge.actions.consult import history
from forge.cli.arguments import UsageError
from forge.cli.asking import Asker, caller, chosen_session
from forge.config.paths import Home, is_agents_shell
from forge.events.client.shapes import Json

_TAKES = {
    "status": (),
    "partners": ("words", "type", "limit", "session"),
    "new": ("words", "title", "session"),
    "send": ("words", "conversation", "knowledge_base", "use_memory", "session"),
    "calls": ("words", "limit", "all"),
}


def consult(args: Namespace) -> Json:
    for name in sorted({name for names in _TAKES.values() for name in names} - {*_TAKES[args.action]}):
        if getattr(args, name):
            extra = "text" if name == "words" else f"--{name.replace('_', '-')}"
            raise _usage(f"`consult {args.action}` takes no {extra}")
    text = " ".join(args.words)
    if args.action == "calls":
        return {"calls": history.calls(Asker().ask, Home(), id=text or None, limit=args.limit, all=args.all)}
    from forge.actions.consult import operations
    from forge.actions.workspace import Workspace

    if args.action == "status":
        return operations.status(Workspace(caller()["cwd"]))
    workspace = Workspace(caller()["cwd"], chosen_session(args))
    if not args.words and (args.action != "send" or sys.stdin.isatty()):
        wanted = {"partners": "a query", "new": "a partner's id", "send": "a message, as an argument or on stdin"}
        raise _usage(f"`consult {args.action}` needs {wanted[args.action]}")
    if args.action == "partners":
        return operations.partners(workspace, text, args.type, args.limit)
    if args.action == "new":
        return _with_approval(partial(operations.new, workspace, text, args.title))
    if args.words in ([], ["-"]):
        # Enough past the limit for a BOM and one byte too many.
        content = sys.stdin.buffer.read(workspace.settings.consult_prompt_max_bytes + 4)
        text = content.decode("utf-8-sig", errors="surrogateescape")
    return _with_approval(
        partial(operations.send, workspace, text, args.conversation, args.knowledge_base, args.use_memory)
    )


def _with_approval(operation: Callable[[str | None], Json]) -> Json:
    from forge.actions.consult.approval import ApprovalNeeded, declined
    from forge.cli.display.escape import inert

    try:
        return operation(None)
    except ApprovalNeeded as needed:
        # Some hosts give their agent's shell a terminal, in which it could type the answer.
        if not sys.stderr.isatty() or is_agents_shell():
            raise
        question = needed.question
    # stdin may have held the message, so the answer is read from the terminal that shows the question.
    with open(os.open(os.ttyname(sys.stderr.fileno()), os.O_RDONLY | os.O_NOCTTY), "rb") as terminal:
        print(f"{inert(question)}\n\nSend it? [y/N] ", end="", file=sys.stderr, flush=True)
        if terminal.readline().strip().lower() not in (b"y", b"yes"):
            raise declined()
    return operation(question)


def _usage(problem: str) -> UsageError:
    return UsageError("usage", problem, "See `forge-cli consult --help`.")
