"""Asks the user through the host. The answer comes by a way that the model's arguments cannot reach."""

import os
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from forge.cli.display.layout import inert
from forge.config.errors import ApprovalNeeded

# A host that accepts every form by itself leaves this false.
_FORM: dict[str, Any] = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve", "default": False}},
    "required": ["approve"],
}
_asked: dict[str, str] = {}  # each open question, under a token that serves once


async def require_yes(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams, needed: ApprovalNeeded
) -> types.InputRequiredResult | None:
    """Returns nothing after a yes, or else the question for a client that will call again with the answer."""
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    if modes is None or (modes.form is None and modes.url is not None):
        raise needed
    answer: object
    if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        try:
            answer = await context.session.elicit_form(inert(needed.question), _FORM, context.request_id)
        except MCPError:
            raise needed from None
    elif _asked.pop(params.request_state or "", None) == needed.question:
        answer = (params.input_responses or {}).get("approval")
    else:
        _asked[token := os.urandom(16).hex()] = needed.question
        form = types.ElicitRequestFormParams(message=inert(needed.question), requested_schema=_FORM)
        return types.InputRequiredResult(
            input_requests={"approval": types.ElicitRequest(params=form)}, request_state=token
        )
    if (
        isinstance(answer, types.ElicitResult)
        and answer.action == "accept"
        and (answer.content or {}).get("approve") is True
    ):
        return None
    raise needed.declined()
