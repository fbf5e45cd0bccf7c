"""The tools for asking an outside expert. They are offered only once one is configured."""

from functools import partial
from typing import Annotated, Literal

import msgspec

from forge.actions.consult import operations
from forge.actions.consult.expert import is_configured, is_whyai
from forge.actions.workspace import Workspace
from forge.cli.mcp.tool import InSession, Tool, never
from forge.events.client.shapes import Json


class Partners(InSession, kw_only=True):
    query: str
    type: Literal["T", "C", "P", "R"] | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=50)] | None = None


class New(InSession, kw_only=True):
    partner_id: str
    title: str | None = None


class Send(InSession, kw_only=True):
    message: str
    conversation_id: Annotated[str, msgspec.Meta(description="From consult_new, where that is offered")] = ""
    knowledge_base: bool = False
    use_memory: bool = False


def _new(workspace: Workspace, given: New, approved: str | None = None) -> Json:
    return operations.new(workspace, given.partner_id, given.title, approved)


def _send(workspace: Workspace, given: Send, approved: str | None = None) -> Json:
    return operations.send(
        workspace, given.message, given.conversation_id, given.knowledge_base, given.use_memory, approved
    )


_tool = partial(Tool, needs_session=never, offered=is_configured, invalid_code="INVALID_ARGS", reaches_out=True)

TOOLS = {
    "consult_status": _tool(
        "The outside expert's login and quota, and calls without an outcome. Null means unknown.",
        InSession,
        lambda workspace, _: operations.status(workspace),
    ),
    "consult_partners": _tool(
        "Find the expert's partners by topic. The query leaves this machine.",
        Partners,
        lambda workspace, given: operations.partners(workspace, given.query, given.type, given.limit),
        writes=True,
        offered=is_whyai,
    ),
    "consult_new": _tool(
        "Start a conversation with a partner.", New, _new, writes=True, offered=is_whyai, run_approved=_new
    ),
    "consult_send": _tool(
        "Ask the outside expert. Only the message is sent; it leaves this machine and may be billed, so include "
        "nothing private and do not resend unasked. The answer is unverified advice.",
        Send,
        _send,
        writes=True,
        run_approved=_send,
    ),
}
