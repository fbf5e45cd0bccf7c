"""The known event types and what their `data` must hold. Further keys are kept."""

from typing import Annotated, Any, Literal, NotRequired, Required, TypedDict

import msgspec

from forge.events.model import ERASED, REWIND, TOMBSTONE, Count, Data, ExitCode, Millis, Name
from forge.events.types import plans, workflows

Stopped = Literal["denied", "interrupted", "timeout"]
EventName = tuple[str, str]  # the ids of a session and of one of its events


class Empty(TypedDict):
    pass


class SessionStart(TypedDict, total=False):
    cwd: str | None
    host: str | None
    parent: Name | None
    forkOf: Name | None
    copy: bool
    movedTo: str
    branch: str | None
    subagent: bool  # for one whose parent is not known
    remote: str | None
    project: str | None
    tools: list[str] | None
    contextWindow: Count | None


class SessionTitle(TypedDict, total=False):
    title: Required[str]
    by: Literal["summary", "host", "user"]


class TurnStart(TypedDict, total=False):
    number: Count | None


class TurnEnd(TypedDict, total=False):
    reason: str | None


class Rewind(TypedDict, total=False):
    """Undoes everything from one event up to this one. A host says which in one of these ways."""

    first: str  # its id
    prompts: Count  # it is this many prompts back, not counting those already undone
    ordinal: Count  # it is the first prompt whose `ordinal` is at least this
    # Or the history is again as it was after the last event whose id is this up to its first colon, even if that was
    # undone. Empty for the start.
    to: str


class Text(TypedDict):
    text: str


class UserMessage(Text, total=False):
    joins: bool
    chars: Count
    ordinal: Count  # its place in the host's own numbering


class Usage(TypedDict, total=False):
    model: str | None
    inputTokens: Count | None  # the whole input, cache reads and writes included
    outputTokens: Count | None
    cacheReadTokens: Count | None
    cacheWriteTokens: Count | None
    cacheWrite1hTokens: Count | None  # those of the writes that are kept for an hour
    serviceTier: str | None  # if it has prices of its own, as `priority`, `fast` and `flex` do


class StepEnd(Usage, total=False):
    contextTokens: Count | None  # where the step made several requests, so that its input is more than its context
    shares: list[Usage]  # where other models took part: the step's tokens, divided among them
    compaction: bool


class ToolCall(TypedDict, total=False):
    call: Required[str]
    name: Required[str]
    input: Required[Data]
    turnId: str


class ToolResult(TypedDict, total=False):
    call: Required[str]
    output: Required[str]
    error: bool | None
    exitCode: ExitCode | None
    turnId: str
    running: bool  # a later result will say how it ended
    shownChars: Count  # where the agent saw only a preview of `output`, its length
    stopped: Stopped  # why it did not run to its end


class Script(TypedDict):
    call: str
    code: str


class Compaction(TypedDict, total=False):
    trigger: str | None
    summary: str | None
    error: str | bool | None
    hook: bool
    unconfirmable: bool


class Todo(TypedDict):
    content: str
    status: str


class TodoWrite(TypedDict):
    todos: list[Todo]


class TodoUpdate(TypedDict, total=False):
    task: Required[str]
    content: str
    status: str


class TurnName(TypedDict):
    session: str
    id: str  # of the turn's opening event


class Distilled(TypedDict, total=False):
    turns: Required[list[TurnName]]
    undo: bool


class SkillScript(TypedDict):
    name: str
    content: str
    sha256: str


class SkillVersion(TypedDict):
    name: str
    project: str | None  # None for the user's own skills
    cause: Literal["commit", "edit", "edited", "restore", "displaced", "retire", "accept"]  # `edited` is by hand
    kind: str
    description: str
    content: str
    sha256: str
    turns: list[TurnName]
    scripts: NotRequired[list[SkillScript]]
    lessons: NotRequired[list[str]]  # the ids of the errors that it is meant to prevent
    remote: NotRequired[str | None]
    offer: NotRequired[str]  # the id of the teammate's offer that was accepted


class ToolChange(TypedDict, total=False):
    project: Required[str]
    tool: Required[str]
    plugin: str
    skill: str
    description: str
    why: str
    status: Literal["candidate", "forged", "abandoned"]
    note: str
    turns: list[TurnName]
    need: str  # the id of the mined candidate that it comes from
    script: str  # the name of the skill's script that is the tool
    replaces: bool  # The entry is now for another candidate.
    importedTurns: list[Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]]
    importedTimes: tuple[Millis, Millis]  # when the original plugin created and last changed the entry
    remote: str | None
    # The daemon adds these two. Changes apply in their order, and so give the same entry on every machine.
    clock: Millis
    origin: str


class SkillOffer(TypedDict):
    """A teammate's `skill/version`, as it is logged here."""

    remote: str
    origin: str
    name: str
    kind: str
    description: str
    content: str
    retired: bool
    scripts: NotRequired[list[SkillScript]]


class Dismissed(TypedDict):
    kind: str
    finding: str  # Its id is a digest, so no text of a session outlives `forget` here.
    undo: NotRequired[bool]


class KeptLine(TypedDict):
    finding: str
    project: str
    kind: NotRequired[str]
    sessions: NotRequired[list[str]]  # those that it comes from
    undo: NotRequired[bool]


class Seen(TypedDict):
    kind: str
    finding: str
    events: list[EventName]


class ConsultRequest(TypedDict):
    """It holds none of the text, since decisions are never forgotten."""

    call: Name
    expert: str
    operation: Literal["status", "partners", "new", "send"]
    options: Data  # what is sent beside the text: ids and switches
    bytes: Count  # of the text
    project: str | None  # None in an excluded folder
    session: str | None  # the session that holds the text and the answer
    approved: bool


class ConsultOutcome(TypedDict):
    call: Name
    state: Literal["completed", "partial", "failed", "cancelled"]
    code: NotRequired[str]
    conversationId: NotRequired[str]


class NoticeGiven(TypedDict, total=False):
    kind: Required[Literal["baseline", "work", "pressure", "brief", "hint", "advice", "handover"]]
    advice: list[str]  # the digests of its sentences
    steps: Count
    toolCalls: Count
    lastTurn: str
    before: Millis


DECISION_TYPES: dict[str, Any] = {
    "turn/distilled": Distilled,
    "skill/version": SkillVersion,
    "tool-candidate/change": ToolChange,
    "skill/offer": SkillOffer,
    "finding/dismissed": Dismissed,
    "finding/kept": KeptLine,
    "finding/seen": Seen,
    "consult/request": ConsultRequest,
    "consult/outcome": ConsultOutcome,
    **plans.DECISIONS,
    **workflows.DECISIONS,
}
# The only decisions that go to a team, and that are taken from one. Trust, approvals, plans and the rest stay here.
TRAVELLING = ("tool-candidate/change", "skill/version")
# forge's own events, which are not a session's activity.
OWN_TYPES: dict[str, Any] = DECISION_TYPES | {"notice/given": NoticeGiven}

KNOWN: dict[str, Any] = OWN_TYPES | {
    "session/start": SessionStart,
    "session/title": SessionTitle,
    "turn/start": TurnStart,
    "turn/end": TurnEnd,
    REWIND: Rewind,
    "user/message": UserMessage,
    "assistant/message": Text,
    "context/message": Text,
    "step/end": StepEnd,
    "tool/call": ToolCall,
    "tool/result": ToolResult,
    "script/run": Script,
    "compaction/start": Compaction,
    "compaction/end": Compaction,
    "compaction/summary": Text,
    "todo/write": TodoWrite,
    "todo/update": TodoUpdate,
    TOMBSTONE: Empty,
    ERASED: Empty,
}

# msgspec caches a Struct's compiled checks, but compiles a bare TypedDict's on every call.
_CHECKS = {kind: msgspec.defstruct("Check", [("data", shape)]) for kind, shape in KNOWN.items()}


def validate(kind: str, data: Data) -> None:
    """Raise msgspec.ValidationError if `data` does not fit a known type."""
    if check := _CHECKS.get(kind):
        msgspec.convert({"data": data}, check)


def failed(result: Data) -> bool:
    """Whether a `tool/result` was flagged by its host or exited non-zero."""
    return bool(result.get("error") or result.get("exitCode"))


def shown_chars(result: Data) -> int:
    """How much of a `tool/result`'s output the model was given."""
    shown, whole = result.get("shownChars"), len(result["output"])
    return shown if isinstance(shown, int) and 0 <= shown < whole else whole
