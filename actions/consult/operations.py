"""The four operations. Each checks all that it was given before anything is asked, logged or sent."""

import re
import shlex
import time
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal, cast

import msgspec

from forge.actions.consult import calls, queue, whyai
from forge.actions.consult.expert import WHYAI, Channel, Expert, configured, is_configured, is_whyai, warnings
from forge.actions.consult.record import Request, on_record
from forge.actions.consult.replies import UUID
from forge.actions.consult.results import Account, Answer, Conversation, Partners, Status
from forge.actions.workspace import Workspace
from forge.config.errors import ApprovalNeeded, ForgeError
from forge.config.settings import SettingsFile
from forge.events.client.shapes import Json
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation
from forge.events.scrub.refusal import require_no_secret

_REMINDER_SECONDS = 7 * 86_400
_QUOTA_SECONDS = 10  # The wait for another call counts too.
_UNKNOWN = cast(Account, dict.fromkeys(Account.__annotations__) | {"billingStatus": "unavailable"})
_FEW = Annotated[int, msgspec.Meta(ge=1, le=50)]
_tool = partial(Tool, offered=is_configured, invalid_code="INVALID_ARGS", reaches_out=True)


@operation(
    command=Command("consult status", "ask an outside expert's CLI a question, or list past calls", Group.HELPERS),
    tool=_tool(
        "consult_status", "The outside expert's login and quota, and calls without an outcome. Null means unknown."
    ),
)
def status(workspace: Workspace) -> Status:
    expert = configured(workspace.settings)
    if expert.name == WHYAI:
        found = on_record(workspace, Request(expert, "status"), whyai.status)
    else:
        expert.program()  # It is only looked for, since any run of it may count as a question.
        found = {"expert": expert.name, "cliVersion": None, "loggedIn": None, "access": _UNKNOWN, "warnings": []}
    since = round((time.time() - _REMINDER_SECONDS) * 1000)
    return found | {"unfinished": calls.logged(workspace, openSince=since)}


def quota(workspace: Workspace) -> Json | None:
    """For a page that asks often: it sends no text, and is not logged. None when no expert is configured."""
    if not is_configured(settings := workspace.settings):
        return None
    expert, account = configured(settings), _UNKNOWN
    if expert.name == WHYAI:
        with queue.at_the_front(workspace, expert, queue.new_id(), time.monotonic() + _QUOTA_SECONDS) as channel:
            account, _ = whyai.access(channel)
    return {"expert": expert.name} | {key: value for key, value in account.items() if key not in ("planCode", "reason")}


@operation(
    command="consult partners",
    tool=_tool(
        "consult_partners", "Find the expert's partners by topic. The query leaves this machine.", offered=is_whyai
    ),
    writes=True,
    session="one",
)
def partners(
    workspace: Workspace,
    query: Annotated[str, Cli("a query", word="rest"), Mcp()],
    kind: Annotated[
        str | None, Cli("only this type (T, C, P or R)", "T", "--type"), Mcp("type", shape=Literal["T", "C", "P", "R"])
    ] = None,
    limit: Annotated[int | None, Cli("show at most N (default: 10)"), Mcp(shape=_FEW)] = None,
) -> Partners:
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
    return on_record(workspace, request, lambda channel: whyai.partners(channel, query, kind, most))


@operation(
    command="consult new",
    tool=_tool("consult_new", "Start a conversation with a partner.", offered=is_whyai),
    writes=True,
    session="one",
)
def new(
    workspace: Workspace,
    partner_id: Annotated[str, Cli("a partner's id", "ID", word=True), Mcp()],
    title: Annotated[str | None, Cli("the conversation's title"), Mcp()] = None,
) -> Conversation:
    expert = _whyai(workspace, "new")
    _require_id("partner", partner_id)
    if title is not None:
        _require_text("title", title, 1024)
    data, most = whyai.conversation_data(partner_id, title), expert.settings.consult_prompt_max_bytes
    if len(data) > most:
        raise expert.error("INPUT_OVERFLOW", f"the request is over {most:,} bytes", "See `consult_prompt_max_bytes`.")
    request = _permitted(workspace, Request(expert, "new", title or "", {"partnerId": partner_id}))
    return on_record(workspace, request, lambda channel: whyai.new(channel, partner_id, data))


@operation(
    command="consult send",
    tool=_tool(
        "consult_send",
        "Ask the outside expert. Only the message is sent; it leaves this machine and may be billed, so include "
        "nothing private and do not resend unasked. The answer is unverified advice.",
    ),
    writes=True,
    session="one",
)
def send(
    workspace: Workspace,
    message: Annotated[str, Cli("the message (default: stdin)", word="rest", reads="stdin"), Mcp()],
    conversation_id: Annotated[
        str | None,
        Cli("the id that `new` gave", "ID", "--conversation"),
        Mcp(hint="From consult_new, where that is offered"),
    ] = None,
    knowledge_base: Annotated[bool, Cli("let whyai use its knowledge base"), Mcp()] = False,
    use_memory: Annotated[bool, Cli("let whyai use the account's memory"), Mcp()] = False,
) -> Answer:
    expert = configured(workspace.settings)
    _require_text("message", message, expert.settings.consult_prompt_max_bytes)
    if expert.name != WHYAI:
        if conversation_id or knowledge_base or use_memory:
            raise _invalid(f"{expert.name} takes only a message: it has no conversations, knowledge base or memory")
        request = _permitted(workspace, Request(expert, "send", message))
        return on_record(workspace, request, lambda channel: _ask_plainly(channel, message))
    if not conversation_id:
        raise _invalid("whyai needs a conversation's id; `consult new` makes one")
    _require_id("conversation", conversation_id)
    options = {"conversationId": conversation_id, "knowledgeBase": knowledge_base, "useMemory": use_memory}
    request = _permitted(workspace, Request(expert, "send", message, options))
    return on_record(
        workspace, request, lambda channel: whyai.send(channel, message, conversation_id, knowledge_base, use_memory)
    )


def _ask_plainly(channel: Channel, message: str) -> Answer:
    """Any other program gets the question on stdin, and answers on stdout."""
    expert, ran = channel.expert, channel.run([], message.encode())
    if ran.status:
        problem = f"{expert.name} exited with status {ran.status}"
        raise expert.error("COMMAND_FAILED", problem, "Run it yourself to see why.")
    if not (content := ran.stdout.decode(errors="replace").rstrip()):
        raise expert.error("MALFORMED_OUTPUT", f"{expert.name} printed no answer", "Check `consult_command`.")
    return {"status": "completed", "content": content, "warnings": warnings(ran)}


def _whyai(workspace: Workspace, operation: str) -> Expert:
    expert = configured(workspace.settings)
    if expert.name != WHYAI:
        raise ForgeError("INVALID_ARGS", f"only whyai has `{operation}`", f"Ask {expert.name} with `consult send`.")
    return expert


def _permitted(workspace: Workspace, request: Request) -> Request:
    """A yes counts only for the very program, options and text that the user was shown."""
    # An agent can set a variable, so one can turn approval on but never off.
    in_file = SettingsFile(workspace.client.home.settings).for_caller({})
    if not (request.expert.settings.consult_require_approval or in_file.consult_require_approval):
        return request
    what = "Send this to" if request.operation == "send" else "Start a conversation with"
    lines = [f"{what} {request.expert.name} ({shlex.join(request.expert.command)})? It may be billed."]
    lines += [f"{name}: {value}" for name, value in request.options.items() if value]
    if (question := "\n".join([*lines, "", request.text]).rstrip()) != workspace.approved:
        raise ApprovalNeeded(question, "`consult_require_approval` is on", "consult")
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
