"""A call in the log: the request before anything is sent, and the outcome after."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from forge.actions.consult import queue
from forge.actions.consult.expert import Channel, Expert
from forge.actions.consult.results import Result
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json, NewEvent

# With a parent, a call's session is never taken for the user's newest. This one stands for a person in a terminal.
_NO_SESSION = "forge:consult"
Outcome = TypeVar("Outcome", bound=Result)


@dataclass(frozen=True)
class Request:
    expert: Expert
    operation: str
    text: str = ""
    options: Json = field(default_factory=dict)
    approved: bool = False


def on_record(workspace: Workspace, request: Request, work: Callable[[Channel], Outcome]) -> Outcome:
    """Do the work once, when its turn comes. Nothing is ever tried again, since it may have been billed."""
    call = queue.new_id()
    request.expert.program()
    with queue.at_the_front(workspace, request.expert, call) as channel:
        session = _log_request(workspace, call, request)
        try:
            done = work(channel)
        except (ForgeError, KeyboardInterrupt, SystemExit) as error:
            code = (error if isinstance(error, ForgeError) else request.expert.error("CANCELLED", "")).code
            with suppress(ForgeError):
                _log_outcome(workspace, call, "cancelled" if code.endswith("_CANCELLED") else "failed", code=code)
            raise
        done["call"], done["expert"] = call, request.expert.name
        result: Json = {**done}
        try:
            if session and "content" in result:
                _say(workspace, session, _message(call, "answer", result["content"]), {"type": "turn/end"})
            state = "partial" if request.operation == "send" and result["status"] == "partial" else "completed"
            _log_outcome(workspace, call, state, conversationId=result.get("conversationId"))
        except ForgeError as error:
            # The answer may have been paid for, so it must reach the caller.
            done["warnings"].append(f"The outcome could not be logged: {error.message}.")
        return done


def _log_request(workspace: Workspace, call: str, request: Request) -> str | None:
    excluded = request.expert.settings.excludes(workspace.cwd)
    session = _log_text(workspace, call, request) if request.text and not excluded else None
    data = {
        "call": call,
        "expert": request.expert.name,
        "operation": request.operation,
        "options": request.options,
        "bytes": len(request.text.encode()),
        "project": None if excluded else workspace.project,
        "session": session,
        "approved": request.approved,
    }
    workspace.decide([{"type": "consult/request", "data": data}])
    return session


def _log_text(workspace: Workspace, call: str, request: Request) -> str | None:
    """The text goes where a subagent's would, so that `forget` and `exclude` cover it with the session that asked."""
    session, parent = f"consult-{call}", workspace.session or _NO_SESSION
    if workspace.session:
        with suppress(ForgeError):  # The name may be a prefix, or that of a session which is not read yet.
            parent = workspace.ask("session", session=workspace.session)["id"]
    start: NewEvent = {"type": "session/start", "data": {"cwd": workspace.cwd, "host": "consult", "parent": parent}}
    return session if _say(workspace, session, start, _message(call, "question", request.text)) else None


def _message(call: str, role: str, text: str) -> NewEvent:
    kind = "user/message" if role == "question" else "assistant/message"
    return {"id": f"{call}-{role}", "type": kind, "data": {"text": text}}


def _say(workspace: Workspace, session: str, *events: NewEvent) -> bool:
    try:
        return not workspace.client.append(session, events).get("excluded")
    except ForgeError as error:
        if error.code != "session_forgotten":
            raise
        return False


def _log_outcome(workspace: Workspace, call: str, state: str, **more: str | None) -> None:
    known = {key: value for key, value in more.items() if value}
    workspace.decide([{"type": "consult/outcome", "data": {"call": call, "state": state, **known}}])
