"""The whyai profile: the commands that it is given, and the results made from its replies."""

import json
from typing import Any

import msgspec

from forge.actions.consult import replies
from forge.actions.consult.expert import Channel, Survived, warnings
from forge.actions.consult.results import Account, Answer, Conversation, Partners, Status
from forge.actions.runner import Ran
from forge.config.errors import ForgeError
from forge.config.spelling import camel


def status(channel: Channel) -> Status:
    version = replies.version(channel.run(["--version"]))
    ran = channel.run(["--json", "status"])
    login = replies.read(ran._replace(status=0) if _is_logged_out(ran) else ran, replies.Login)
    if not login.logged_in:
        return {"cliVersion": version, "loggedIn": False, "warnings": warnings(ran)}
    account, warned = access(channel)
    found: Status = _fields(login)
    return found | {"cliVersion": version, "access": account, "warnings": warnings(ran) or warned}


def _is_logged_out(ran: Ran) -> bool:
    value = replies.printed(ran)
    quiet = ran.status == 1 and not ran.stderr.strip()
    return quiet and isinstance(value, dict) and value.get("logged_in") is False and "error" not in value


def access(channel: Channel) -> tuple[Account, list[str]]:
    """Quota and expiry as reported. What is missing stays None, and one date never stands in for another."""
    ran = channel.run(["--json", "billing", "access"])
    account: Account = _fields(replies.read(ran, replies.Access))
    try:
        summary, billing = replies.read(channel.run(["--json", "billing", "summary"]), replies.Summary), "ok"
    except ForgeError as error:
        if channel.cancelled.is_set() or isinstance(error, Survived):
            raise
        summary, billing = replies.Summary(), "unavailable"
    expires = summary.plan_expires_at if summary.plan_source == "subscription" else None
    return account | {
        "subscriptionExpiresAt": expires,
        "nextResetAt": summary.next_reset_at,
        "billingStatus": billing,
    }, warnings(ran)


def partners(channel: Channel, query: str, kind: str | None, limit: int) -> Partners:
    ran = channel.run(
        ["--json", "partners", "search", query, "--scope", "official", *(["--type", kind] if kind else [])]
    )
    found = replies.read(ran, list[replies.Partner])
    return {"partners": list(map(_fields, found[:limit])), "truncated": len(found) > limit, "warnings": warnings(ran)}


def conversation_data(partner_id: str, title: str | None) -> bytes:
    data = {"partner_id": partner_id} | ({"title": title} if title else {})
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()


def new(channel: Channel, partner_id: str, data: bytes) -> Conversation:
    ran = channel.run(["--json", "conversations", "create", "--data", "-"], data)
    made = replies.read(ran, replies.Conversation)
    _require_same("partner", made.partner_id, partner_id)
    return Conversation(
        conversationId=made.id, partnerId=partner_id, modelId=made.model_id, status=made.status, warnings=warnings(ran)
    )


def send(channel: Channel, message: str, conversation_id: str, knowledge_base: bool, use_memory: bool) -> Answer:
    switches = ["--knowledge-base"] * knowledge_base + ["--no-memory"] * (not use_memory)
    ran = channel.run(["--json", "chat", "-", "--conversation", conversation_id, *switches], message.encode())
    value, warned = replies.printed(ran), warnings(ran)
    if ran.status:
        error = replies.failure(ran)
        if not (isinstance(value, dict) and all(isinstance(value.get(k), str) for k in ("conversation_id", "content"))):
            raise error
        warned = [f"The answer is partial: {error.message} ({error.code})."]
    reply = replies.fitted(value, replies.Message)
    _require_same("conversation", reply.conversation_id, conversation_id)
    state = "partial" if ran.status else "completed"
    answer: Answer = _fields(reply)
    return answer | {"status": state, "knowledgeBaseRequested": knowledge_base, "warnings": warned}


def _require_same(what: str, replied: str, asked: str) -> None:
    if replied != asked:
        next_action = "The reply was dropped. Give the id exactly as whyai spells it."
        raise ForgeError("WHYAI_RESPONSE_MISMATCH", f"whyai replied for another {what}", next_action)


def _fields(reply: msgspec.Struct) -> Any:
    return {camel(name): value for name, value in msgspec.structs.asdict(reply).items()}
