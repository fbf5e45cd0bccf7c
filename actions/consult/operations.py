"""The four operations. Each checks all that it was given before anything is asked, logged or sent."""

import re
import shlex
import time
from dataclasses import replace

from forge.actions.consult import approval, history, plain, whyai
from forge.actions.consult.expert import WHYAI, Expert, configured
from forge.actions.consult.record import Request, on_record
from forge.actions.consult.replies import UUID
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.events.scrub.refusal import require_no_secret

_REMINDER_SECONDS = 7 * 86_400


def status(workspace: Workspace) -> Json:
    expert = configured(workspace.settings)
    found = (
        on_record(workspace, Request(expert, "status"), whyai.status) if expert.name == WHYAI else plain.status(expert)
    )
    since = round((time.time() - _REMINDER_SECONDS) * 1000)
    return found | {"unfinished": history.calls(workspace.ask, workspace.client.home, openSince=since)}


def partners(workspace: Workspace, query: str, kind: str | None = None, limit: int | None = None) -> Json:
    expert = _whyai(workspace, "partners")
    _require_text("query", query, 512)
    if query.startswith("-") or "\0" in query:
        raise _invalid("the query is an argument of whyai's, so it cannot start with `-` or hold a NUL")
    if kind not in (None, "T", "C", "P", "R"):
        raise _invalid("the type must be T, C, P or R")
    most = expert.settings.consult_partner_limit if limit is None else limit
    if not 1 <= most <= 50:
        raise _invalid("the limit must be from 1 to 50")
    request = Request(expert, "partners", query, {"type": kind} if kind else {})
    return on_record(workspace, request, lambda line: whyai.partners(line, query, kind, most))


def new(workspace: Workspace, partner_id: str, title: str | None = None, approved: str | None = None) -> Json:
    expert = _whyai(workspace, "new")
    _require_id("partner", partner_id)
    if title is not None:
        _require_text("title", title, 1024)
    data, most = whyai.conversation_data(partner_id, title), expert.settings.consult_prompt_max_bytes
    if len(data) > most:
        raise expert.error("INPUT_OVERFLOW", f"the request is over {most:,} bytes", "See `consult_prompt_max_bytes`.")
    request = _permitted(workspace, Request(expert, "new", title or "", {"partnerId": partner_id}), approved)
    return on_record(workspace, request, lambda line: whyai.new(line, partner_id, data))


def send(
    workspace: Workspace,
    message: str,
    conversation_id: str | None = None,
    knowledge_base: bool = False,
    use_memory: bool = False,
    approved: str | None = None,
) -> Json:
    expert = configured(workspace.settings)
    _require_text("message", message, expert.settings.consult_prompt_max_bytes)
    if expert.name != WHYAI:
        if conversation_id or knowledge_base or use_memory:
            raise _invalid(f"{expert.name} takes only a message: it has no conversations, knowledge base or memory")
        request = _permitted(workspace, Request(expert, "send", message), approved)
        return on_record(workspace, request, lambda line: plain.send(line, message))
    if not conversation_id:
        raise _invalid("whyai needs a conversation's id; `consult new` makes one")
    _require_id("conversation", conversation_id)
    options = {"conversationId": conversation_id, "knowledgeBase": knowledge_base, "useMemory": use_memory}
    request = _permitted(workspace, Request(expert, "send", message, options), approved)
    return on_record(
        workspace, request, lambda line: whyai.send(line, message, conversation_id, knowledge_base, use_memory)
    )


def _whyai(workspace: Workspace, operation: str) -> Expert:
    expert = configured(workspace.settings)
    if expert.name != WHYAI:
        raise ForgeError("INVALID_ARGS", f"only whyai has `{operation}`", f"Ask {expert.name} with `consult send`.")
    return expert


def _permitted(workspace: Workspace, request: Request, approved: str | None) -> Request:
    """A yes counts only for the very program, options and text that the user was shown."""
    if not approval.is_required(workspace):
        return request
    what = "Send this to" if request.operation == "send" else "Start a conversation with"
    lines = [f"{what} {request.expert.name} ({shlex.join(request.expert.command)})? It may be billed."]
    lines += [f"{name}: {value}" for name, value in request.options.items() if value]
    if (question := "\n".join([*lines, "", request.text]).rstrip()) != approved:
        raise approval.ApprovalNeeded(question)
    return replace(request, approved=True)


def _require_text(label: str, text: str, most_bytes: int) -> None:
    if len(content := text.encode(errors="replace")) > most_bytes:
        raise _invalid(f"the {label} is over {most_bytes:,} bytes")
    if content.decode() != text:
        raise _invalid(f"the {label} is not UTF-8")
    if not text.strip():
        raise _invalid(f"the {label} is blank")
    require_no_secret(label, text)


def _require_id(label: str, text: str) -> None:
    if not re.match(UUID, text):
        raise _invalid(f"the {label}'s id must be a UUID")


def _invalid(problem: str) -> ForgeError:
    return ForgeError("INVALID_ARGS", problem, "Correct it. Nothing was sent.")
