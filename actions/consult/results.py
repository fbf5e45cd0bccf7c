"""What `consult` answers. `call` and `expert` are added when a call is put on record."""

from typing import TYPE_CHECKING, NotRequired, TypedDict

if TYPE_CHECKING:
    from forge.projections.views.consults import ShownCall


class Result(TypedDict):
    call: NotRequired[str]
    expert: NotRequired[str]
    warnings: list[str]


class Account(TypedDict):
    """None means that it was not reported."""

    eligible: bool | None
    availablePercent: float | None
    planCode: str | None
    validUntil: str | None
    reason: str | None
    subscriptionExpiresAt: str | None
    nextResetAt: str | None
    billingStatus: str | None


class Status(Result):
    cliVersion: str | None
    loggedIn: bool | None
    gateway: NotRequired[str | None]
    environment: NotRequired[str | None]
    access: NotRequired[Account]
    unfinished: NotRequired["list[ShownCall]"]


class Partners(Result):
    partners: list[dict[str, str | None]]  # each with the fields of `replies.Partner`
    truncated: bool


class Conversation(Result):
    conversationId: str
    partnerId: str
    modelId: str | None
    status: str | None


class Answer(Result):
    status: str
    content: str
    # The rest are whyai's.
    conversationId: NotRequired[str]
    messageId: NotRequired[str | None]
    modelId: NotRequired[str | None]
    finishReason: NotRequired[str | None]
    knowledgeBaseRequested: NotRequired[bool]
