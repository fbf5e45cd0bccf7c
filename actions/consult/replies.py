"""Reads what whyai printed. Only the fields named here get through, and no word of an error does."""

import json
import re
from typing import Annotated, Any, TypeVar

import msgspec

from forge.actions.runner import Ran
from forge.config.errors import ForgeError

UUID = r"(?i)\A[0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}\Z"
Id = Annotated[str, msgspec.Meta(pattern=UUID)]
Text = Annotated[str, msgspec.Meta(min_length=1)]
Shape = TypeVar("Shape")


class Login(msgspec.Struct):
    logged_in: bool
    gateway: Text | None = None
    environment: Text | None = None


class Access(msgspec.Struct):
    eligible: bool
    available_percent: (
        Annotated[int, msgspec.Meta(ge=0, le=100)] | Annotated[float, msgspec.Meta(ge=0, le=100)] | None
    ) = None
    plan_code: Text | None = None
    valid_until: Text | None = None
    reason: Text | None = None


class Summary(msgspec.Struct):
    plan_source: Text | None = None
    plan_expires_at: Text | None = None
    next_reset_at: Text | None = None


class Partner(msgspec.Struct):
    id: Id
    name: Text
    description: Text | None = None
    tcpr_type: Text | None = None
    tcpr_label: Text | None = None


class Conversation(msgspec.Struct):
    id: Id
    partner_id: Id
    model_id: Text | None = None
    status: Text | None = None


class Message(msgspec.Struct):
    conversation_id: Id
    content: str
    message_id: Text | None = None
    model_id: Text | None = None
    finish_reason: Text | None = None


def printed(ran: Ran) -> Any:
    """The JSON on stdout. Only a command that failed may print none."""
    return _json(ran.stdout, "reply") if ran.stdout.strip() or not ran.status else None


def read(ran: Ran, shape: type[Shape]) -> Shape:
    value = printed(ran)
    if ran.status:
        raise failure(ran)
    return fitted(value, shape)


def fitted(value: Any, shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:  # It names fields and types, and quotes no value.
        raise malformed(f"reply is not as expected: {error}") from None


def failure(ran: Ran) -> ForgeError:
    """The error that the last line of stderr describes, in our words. Raises if that line describes none."""
    last = ran.stderr.strip().rpartition(b"\n")[2]
    match _json(last, "error") if last else None:
        case {"error": {"message": str(message)} as error}:
            status = error.get("status") if type(error.get("status")) is int and 100 <= error["status"] < 600 else None
            code = str(error["code"]).upper() if isinstance(error.get("code"), str | int) else ""
            name, words, next_action = _classified(message.lower(), status, code)
            return ForgeError(f"WHYAI_{name}", f"{words} (status {status})" if status else words, next_action)
    raise ForgeError("WHYAI_PROCESS_FAILED", f"whyai exited with status {ran.status}", "Run it yourself to see why.")


def _classified(message: str, status: int | None, code: str) -> tuple[str, str, str]:
    if "not logged in" in message:
        return "NOT_LOGGED_IN", "whyai is not logged in", "Run `whyai login`."
    if "exhausted" in message.partition("quota")[2] or "QUOTA" in code:
        return "QUOTA_EXHAUSTED", "the whyai quota is used up", "See `forge-cli consult status` for its next reset."
    if "disabled" in message.partition("account")[2]:
        return "ACCOUNT_DISABLED", "the whyai account is disabled", "Ask the service why."
    if "active paid plan" in message:
        return "PAID_PLAN_REQUIRED", "whyai needs an active paid plan", "See `forge-cli consult status`."
    if "partner not found" in message:
        return "PARTNER_NOT_FOUND", "whyai has no such partner", "Find one with `forge-cli consult partners`."
    if status == 404 or code == "NOT_FOUND":
        return "NOT_FOUND", "whyai did not find what was named", "Check the id."
    if "PERSIST" in code:
        return "PERSIST_FAILED", "whyai could not save its answer", "It may have been billed; check before you retry."
    return "COMMAND_FAILED", "whyai reported a failure", "Run it yourself to see why."


def version(ran: Ran) -> str:
    if ran.status:
        raise ForgeError("WHYAI_COMMAND_FAILED", "`whyai --version` failed", "Run it yourself to see why.")
    if not re.fullmatch(rb"\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?", ran.stdout.strip()):
        raise malformed("version is not of the form X.Y.Z")
    return ran.stdout.strip().decode()


def malformed(problem: str) -> ForgeError:
    return ForgeError("WHYAI_MALFORMED_OUTPUT", f"whyai's {problem}", "Check its version; forge follows 0.5.7.")


def _json(content: bytes, label: str) -> Any:
    try:
        value = json.loads(content.decode("utf-8-sig", errors="replace"))
        # JavaScript can cut a text in the middle of a character, which must not cost the whole answer.
        return msgspec.json.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        raise malformed(f"{label} is not JSON") from None
