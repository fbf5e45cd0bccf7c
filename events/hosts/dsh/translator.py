"""DeepSeek Harness, log formats 0 to 4."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import msgspec

from forge.events.hosts.base import Spent, State, Tokens, Translator, todo_list, tool_input
from forge.events.model import Count, Data, Millis, digest
from forge.events.recent import remember

NEWEST_FORMAT = 4
_EXIT_CODE = re.compile(r"\[exit code: (-?\d{1,10})\]\s*$")
_JOB_EXIT = re.compile(r"exit code: (-?\d{1,10})\b")
_TIMED_OUT = re.compile(r"^\[timed out after \d+ ?ms\]$", re.M)
_BOOKKEEPING = frozenset({
    "approval/policy", "assistant/attempt", "assistant/chunk", "compaction/prune", "developer/message",
    "goal/change", "permission/preset", "reasoning-chunks", "sandbox/mode",
    "session-log-deepseek/delivery-accepted", "session/end-seed", "step/end", "step/start", "subagent/catalog",
    "system/message", "text-chunks", "tool-call-chunks", "tool/code-dispatch-start", "tool/ptc-dispatch-start",
})  # fmt: skip


class Block(msgspec.Struct, rename="camel"):
    type: str = ""
    text: str = ""
    content: "list[Block] | str | None" = None
    is_error: bool | None = None


class Source(msgspec.Struct, rename="camel"):
    kind: str = "user"
    call_id: str | None = None
    model: str | None = None


class Message(msgspec.Struct, rename="camel"):
    id: str | None = None
    content: list[Block] | str | None = None
    source: Source = msgspec.field(default_factory=Source)
    tool_call_id: str | None = None
    is_error: bool | None = None


class Usage(msgspec.Struct, rename="camel"):
    input_tokens: Tokens = None
    cache_read_tokens: Tokens = None
    cache_write_tokens: Tokens = None
    output_tokens: Tokens = None


class Named(msgspec.Struct):
    name: str = ""


class RequestHeader(msgspec.Struct):
    tools: list[Named] = []


class Body(Message):
    """The `data` of the events that forge uses. Early formats put a message's fields here directly."""

    message: Message | None = None
    inserted: list[Message] = []
    usage: Usage | None = None
    turn: Count | None = None
    reason: Any = None
    call_id: str = ""
    root_call_id: str = ""
    sub_call_id: str = ""
    name: str = ""
    arguments: Any = None
    todos: Any = None
    summary: list[Block] | str | None = None
    error: Any = None
    source_command_id: Any = None
    header: RequestHeader | None = None
    context_window: Tokens = None
    title: str | None = None
    label: str | None = None
    cwd: str | None = None
    job_id: str | int = ""
    tool_call: Source | None = None
    status: Any = None
    detail: Any = None


class Record(msgspec.Struct, rename="camel"):
    type: str
    time: Millis | None = None
    data: msgspec.Raw = msgspec.Raw(b"{}")
    surface_op: Any = None


class Header(msgspec.Struct, rename="camel"):
    id: str
    version: Count = 0
    created_at: Millis = 0
    cwd: str | None = None
    parent_session: str | None = None
    origin: str | None = None


class DshState(State):
    # Events are numbered from the last message, whose id survives both a fork and a migration; `seq` does not.
    anchor: str = ""
    since_anchor: int = 0
    scripts: dict[str, bool] = {}  # running `run_code` calls: whether each has made an inner call
    jobs: dict[str, tuple[str, bool]] = {}  # not settled: the call of each, and whether that has returned


_RECORD = msgspec.json.Decoder(Record)
_BODY = msgspec.json.Decoder(Body)


class Dsh(Translator[DshState]):
    host = "dsh"
    state_type = DshState

    @staticmethod
    def recognises(record: Data) -> bool:
        return record.get("type") == "session" and "createdAt" in record

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        return path.name.startswith("session.")

    def feed(self, line: bytes) -> None:
        record = _RECORD.decode(line)
        if record.type == "session":
            self._begin(msgspec.json.decode(line, type=Header))
        elif handle := _HANDLERS.get(record.type):
            body = _BODY.decode(record.data)
            self.state.time = record.time or self.state.time
            if not self.state.session:
                self._begin(Header(self.place.path.parent.name, created_at=self.state.time))
            # A replacing event rewrites the model's context; it is not new activity.
            if not isinstance(record.surface_op, dict):
                handle(self, body)
        elif record.type not in _BOOKKEEPING:
            # DSH adds types without changing its format version, so a later forge may have a use for this one.
            self.count_unknown(record.type)
            event_id = f"{self.state.anchor}:{record.time}:{digest(bytes(record.data).decode())}"
            self.emit(event_id, f"dsh/{record.type}"[:256], {"data": msgspec.json.decode(record.data)})

    def _begin(self, header: Header) -> None:
        if self.state.session:
            return
        if header.version > NEWEST_FORMAT:
            self.count_unknown(f"format version {header.version}")
        self.state.time, self.state.anchor = header.created_at, header.id
        self.begin(
            header.id,
            # Ids may be chosen by the user, so two projects can have the same one.
            part=digest(header.cwd or ""),
            rank=header.version,
            cwd=header.cwd,
            parent=header.parent_session if header.origin == "subagent" else None,
            forkOf=header.parent_session,
        )

    def _next_id(self, message: Message | None = None) -> str:
        if message and message.id and message.id != self.state.anchor:
            self.state.anchor, self.state.since_anchor = message.id, 0
        self.state.since_anchor += 1
        return f"{self.state.anchor}:{self.state.since_anchor}:{self.state.time}"

    def _queued(self, body: Body) -> None:
        """Sibling forks share everything up to here; the queued prompt gives their next events different ids."""
        if body.inserted and body.inserted[0].id:
            self._next_id(Message(f"{body.inserted[0].id}:queued"))

    def _user(self, body: Body) -> None:
        message = body.message or body
        text = "".join(_texts(message.content))
        if message.source.kind == "user":
            self.emit(self._next_id(message), "user/message", {"text": text, "joins": True})
        elif message.source.kind != "runtime-context":
            self.emit(self._next_id(message), "context/message", {"text": text, "kind": message.source.kind})

    def _assistant(self, body: Body) -> None:
        message, usage = body.message or body, body.usage or Usage()
        if text := "\n".join(_texts(message.content)):
            self.emit(self._next_id(message), "assistant/message", {"text": text})
        inputs = (usage.input_tokens or 0) + (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0)
        cache = usage.cache_read_tokens, usage.cache_write_tokens
        self.step(self._next_id(message), Spent(inputs, usage.output_tokens or 0, message.source.model, *cache))

    def _call(self, body: Body) -> None:
        if body.name == "run_code":
            remember(self.state.scripts, body.call_id, False)
            arguments = tool_input(body.arguments)
            self.emit(
                self._next_id(), "script/run", {"call": body.call_id, "code": str(arguments.get("code", arguments))}
            )
        else:
            self.call(self._next_id(), body.call_id, body.name, body.arguments)

    def _result(self, body: Body) -> None:
        message = body.message or body
        call = message.tool_call_id or message.source.call_id or body.call_id
        content, error = message.content, message.is_error
        if isinstance(content, list) and content and content[0].type == "tool-result":
            wrapped = content[0]
            content, error = wrapped.content, wrapped.is_error
        if call in self.state.scripts:
            if self.state.scripts.pop(call):
                if error:
                    self.emit(self._next_id(), "context/message", {"text": "\n".join(_texts(content))})
                return
            self.call(self._next_id(), call, "run_code", {})
        self._outcome(call, content, error)

    def _inner_call(self, body: Body) -> None:
        if body.root_call_id in self.state.scripts:
            self.state.scripts[body.root_call_id] = True
        self.call(self._next_id(), body.sub_call_id, body.name, body.arguments)
        self._outcome(body.sub_call_id, body.content, body.is_error)

    def _outcome(self, call: str, content: list[Block] | str | None, error: bool | None) -> None:
        output = "\n".join(_texts(content))
        exited = _EXIT_CODE.search(output[-60:])
        jobs = {job: (call, True) for job, (started_by, _) in self.state.jobs.items() if started_by == call}
        self.state.jobs |= jobs
        code, stopped = int(exited[1]) if exited else None, "timeout" if _TIMED_OUT.search(output[-200:]) else None
        self.result(self._next_id(), call, output, error, code, running=bool(jobs) and not exited, stopped=stopped)

    def _job_started(self, body: Body) -> None:
        if body.tool_call and body.tool_call.call_id:
            remember(self.state.jobs, str(body.job_id), (body.tool_call.call_id, False))

    def _job_settled(self, body: Body) -> None:
        call, in_background = self.state.jobs.pop(str(body.job_id), ("", False))
        if in_background:
            detail = str(body.detail or "")
            exited = _JOB_EXIT.match(detail)
            self.result(
                f"{self.state.anchor}:{call}:exit",
                call,
                detail,
                body.status == "failed",
                int(exited[1]) if exited else None,
                stopped="interrupted" if body.status == "killed" else None,
            )

    def _add(self, kind: str, **data: Any) -> None:
        self.emit(self._next_id(), kind, {name: value for name, value in data.items() if value is not None})


def _texts(content: list[Block] | str | None) -> list[str]:
    if isinstance(content, list):
        return [block.text for block in content if block.type == "text"]
    return [content] if content else []


def _reason(reason: Any) -> str | None:
    return str(reason.get("kind") if isinstance(reason, dict) else reason) if reason else None


_HANDLERS: dict[str, Callable[[Dsh, Body], None]] = {
    "agent/inbox/spliced": Dsh._queued,
    "user/message": Dsh._user,
    "steering/message": Dsh._user,
    "assistant/message": Dsh._assistant,
    "tool/call": Dsh._call,
    "tool/result": Dsh._result,
    "tool/code-dispatch": Dsh._inner_call,
    "tool/ptc-dispatch": Dsh._inner_call,
    "working-directory/change": lambda dsh, body: dsh.enter(body.cwd),
    "job/registered": Dsh._job_started,
    "job/settled": Dsh._job_settled,
    "turn/start": lambda dsh, body: dsh._add("turn/start", number=body.turn),
    "turn/end": lambda dsh, body: dsh._add("turn/end", reason=_reason(body.reason)),
    "todo/write": lambda dsh, body: dsh._add("todo/write", **todo_list(body.todos, "content")),
    "compaction/start": lambda dsh, body: dsh._add(
        "compaction/start", trigger="manual" if body.source_command_id else "auto"
    ),
    "compaction/summary": lambda dsh, body: dsh._add("compaction/summary", text="\n".join(_texts(body.summary))),
    "compaction/end": lambda dsh, body: dsh._add("compaction/end", error=str(body.error) if body.error else None),
    "request/header": lambda dsh, body: dsh.describe(tools=body.header and [tool.name for tool in body.header.tools]),
    "request/context": lambda dsh, body: dsh.describe(contextWindow=body.context_window),
    "session/title": lambda dsh, body: dsh.entitle(body.title),
    "subagent/descriptor": lambda dsh, body: dsh.entitle(body.label),
}
