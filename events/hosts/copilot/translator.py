"""Copilot CLI: one file of events for a session and its subagents. Its title and todos are in files beside it."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec

from forge.events.hosts.base import Place, SideFile, Spent, State, Translator
from forge.events.hosts.copilot.records import BOOKKEEPING, NEWEST_FORMAT, Body, Record, Said, Usage
from forge.events.hosts.copilot.results import ShellOutput, saved_in, shell_output, without_guidance
from forge.events.model import Data, Event, digest
from forge.events.recent import remember

_RECORD, _BODY = msgspec.json.Decoder(Record), msgspec.json.Decoder(Body)
_STEPS = (None, "conversation-agent", "conversation-subagent", "conversation-user")
_SHELLS = ("bash", "powershell")
_STOPPED = {"denied": "denied", "rejected": "denied", "timeout": "timeout", "aborted": "interrupted"}
_FEEDBACK = " User feedback: "
_FORKED = re.compile(r"Forked from .*\(([\w-]{36})\).*\(([\w-]{36})\)\.?", re.S)
_WRITES_TODOS = re.compile(r"\b(?:insert|replace|update|delete)\b[\w\s]{0,30}?\W+todos\b", re.I)
_TODOS = (
    ("todos",),
    "SELECT title, coalesce(replace(status, 'done', 'completed'), 'pending') FROM todos ORDER BY rowid",
)
# What a call that has no result yet is for.
_RUN, _POLL, _PLAN, _BY_HOST, _OTHER = range(5)


class Agent(msgspec.Struct, omit_defaults=True):
    running: bool = False
    spent: Spent | None = None  # recorded before the reply that it is for
    sent_back: str = ""  # a digest of why a hook would not let it stop


class CopilotState(State):
    main: Agent = msgspec.field(default_factory=Agent)
    subagents: dict[str, Agent] = {}
    prompts: int = 0
    metered: bool = False  # whether this version records usage apart from replies
    window: int = 0
    calls: dict[str, int] = {}
    background: dict[str, str] = {}  # the call that each running shell belongs to
    rewritten: bool = False  # since forge began to follow it
    was_paused: bool = False  # The host's own title may then quote a prompt that is not to be stored.


class _Gap(NamedTuple):
    """Where an event belongs whose content is in a side file."""

    place: int  # among the session's events of this read
    id: str
    time: int
    prompts: int


class Copilot(Translator[CopilotState]):
    host = "copilot"
    state_type = CopilotState

    def __init__(self, place: Place, saved: bytes | None = None) -> None:
        super().__init__(place, saved)
        self._title_at: _Gap | None = None
        self._todos_at: list[_Gap] = []

    @staticmethod
    def recognises(record: Data) -> bool:
        data = record.get("data")
        return record.get("type") == "session.start" and isinstance(data, dict) and "sessionId" in data

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        # The agent keeps files of its own further down.
        return path.name == "events.jsonl" and "session-state" not in path.parts[-6:-3]

    def start_over(self, earlier: CopilotState) -> None:
        self.state.rewritten, self.state.has_lost = True, earlier.has_lost

    def feed(self, line: bytes) -> None:
        record, state = _RECORD.decode(line), self.state
        if not (translate := _TRANSLATED.get(record.type)):
            if not record.type.startswith(BOOKKEEPING):
                self.count_unknown(record.type)
            return
        body = _BODY.decode(record.data)
        self.set_time(record.timestamp)
        if not state.session:
            self.begin(body.session_id or self.place.path.parent.name, cwd=body.context and body.context.cwd)
        state.was_paused |= self.is_paused
        self._title_at = self._title_at or self._gap("")
        if not (subagent := record.agent_id or body.parent_tool_call_id):
            translate(self, record.id, body, state.main)
        elif record.type not in _SESSION_ONLY:
            self.write_to(subagent, state.reading)
            try:
                translate(self, record.id, body, self._subagent(subagent, body))
            finally:
                self.write_to(state.session, state.reading)

    def _subagent(self, name: str, body: Body) -> Agent:
        state = self.state
        if name not in state.subagents:
            sender = (body.source or "").removeprefix("agent-")
            self.describe(
                host=self.host, cwd=state.folder, parent=sender if sender in state.subagents else state.session
            )
        agent = state.subagents.pop(name, None) or Agent()
        remember(state.subagents, name, agent)
        return agent

    def _opened(self, event_id: str, body: Body, agent: Agent) -> None:
        if body.version > NEWEST_FORMAT:
            self.count_unknown(f"format version {body.version}")
        self.enter(body.context.cwd if body.context else body.cwd)

    def _info(self, event_id: str, body: Body, agent: Agent) -> None:
        if body.info_type == "rewind":
            # The file no longer has the turns that were undone. Those that the log has start at the next number.
            self.rewind(event_id, ordinal=self.state.prompts)
            self.state.has_lost |= self.state.rewritten
        elif body.info_type == "fork" and (named := _FORKED.fullmatch(body.message or "")):
            self.describe(forkOf=named[1] if named[2] == self.state.session else None)

    def _hook_ended(self, event_id: str, body: Body, agent: Agent) -> None:
        if isinstance(body.output, dict) and body.output.get("decision") == "block":
            agent.sent_back = digest(str(body.output.get("reason")))

    def _user(self, event_id: str, body: Body, agent: Agent) -> None:
        text, is_main = body.content or "", agent is self.state.main
        typed = body.source in (None, "user") or (not is_main and str(body.source).startswith("agent-"))
        data: Data = {"text": text}
        if is_main:
            data["ordinal"] = self.state.prompts
            self.state.prompts += 1
        if not typed or body.is_autopilot_continuation or digest(text) == agent.sent_back:
            self.emit(event_id, "context/message", {"text": text})
        else:
            self.emit(event_id, "user/message", data | ({"joins": True} if body.delivery == "steering" else {}))
        agent.running, agent.sent_back = True, ""

    def _notified(self, event_id: str, body: Body, agent: Agent) -> None:
        if (ended := body.kind) and ended.type in ("shell_completed", "shell_detached_completed"):
            self._end_background(event_id, ShellOutput("", ended.shell_id, ended.exit_code), None)
        self.emit(event_id, "context/message", {"text": body.content or ""})

    def _usage(self, event_id: str, body: Body, agent: Agent) -> None:
        if not body.usage or body.usage.interaction_type not in _STEPS:
            return
        self.state.metered, agent.spent = True, _spent(body.usage)
        if agent is self.state.main and (window := body.usage.max_prompt_tokens) and window != self.state.window:
            self.state.window = window
            self.describe(contextWindow=window)

    def _reply(self, event_id: str, body: Body, agent: Agent) -> None:
        state, requests = self.state, body.tool_requests or []
        if state.metered and body.turn_id is None and not agent.spent and requests:
            # The host fetches a background agent's report in the model's name.
            for request in requests:
                remember(state.calls, request.tool_call_id, _BY_HOST, most=128)
            return
        agent.running = True
        if body.content:
            self.emit(event_id, "assistant/message", {"text": body.content})
        for index, request in enumerate(requests):
            remember(state.calls, request.tool_call_id, _purpose(request.name, request.arguments), most=128)
            self.call(f"{event_id}:{index}", request.tool_call_id, request.name, request.arguments)
        if (body.chunk_index or 0) + 1 < (body.chunk_count or 1):
            return
        self.step(f"{event_id}:step", agent.spent or Spent(0, body.output_tokens or 0, body.model))
        agent.spent = None
        if not requests:
            self._end_turn(event_id, body, agent, "completed")

    def _result(self, event_id: str, body: Body, agent: Agent) -> None:
        call, failed = body.tool_call_id, body.success is False
        if (purpose := self.state.calls.pop(call, None)) is None:
            return  # The person ran this command.
        error = body.error if isinstance(body.error, Said) else Said(message=body.error)
        text = without_guidance(error.message or (body.result and body.result.content) or "")
        if purpose == _BY_HOST:
            self.emit(event_id, "context/message", {"text": text})
            return
        stopped, said = _STOPPED.get(error.code or ""), ""
        if stopped == "denied":
            text, _, said = text.partition(_FEEDBACK)
        ran = shell_output(text) if purpose in (_RUN, _POLL) else ShellOutput(text)
        if body.shell_execution:
            ran = ran._replace(exit_code=body.shell_execution.exit_code)
        if purpose == _POLL:
            # The exit status is that of the call that started the command.
            self.result(event_id, call, text, failed, None, stopped=stopped)
            if not ran.running:
                self._end_background(event_id, ran, "interrupted" if ran.exit_code is None else None)
        else:
            self.result(event_id, call, ran.output, failed, ran.exit_code, stopped=stopped, running=ran.running)
            if saved := saved_in(text, self.state.time):
                self.output_is_in(saved.parent, saved.name)
            if ran.running and ran.shell:
                remember(self.state.background, ran.shell, call)
        if said:
            self.emit(f"{event_id}:said", "user/message", {"text": said, "joins": True})
        if purpose == _PLAN and not failed and agent is self.state.main:
            # The database has only the list as it is now, which says nothing about earlier turns.
            this_turn = [gap for gap in self._todos_at if gap.prompts == self.state.prompts]
            self._todos_at = [*this_turn, self._gap(f"{event_id}:todo")]

    def _end_background(self, event_id: str, ran: ShellOutput, stopped: str | None) -> None:
        if call := self.state.background.pop(ran.shell or "", None):
            self.result(f"{event_id}:exit", call, ran.output, False, ran.exit_code, stopped=stopped)

    def _compacted(self, event_id: str, body: Body, agent: Agent) -> None:
        if body.compaction_tokens_used:
            spent = msgspec.to_builtins(_spent(body.compaction_tokens_used))
            self.emit(f"{event_id}:step", "step/end", spent | {"compaction": True})
        outcome = {"error": True} if body.success is False else {"summary": body.summary_content}
        self.emit(event_id, "compaction/end", {"trigger": "manual" if body.trigger == "manual" else "auto", **outcome})

    def _end_turn(self, event_id: str, body: Body, agent: Agent, reason: str) -> None:
        if agent.running:
            agent.running = False
            self.emit(f"{event_id}:end", "turn/end", {"reason": reason})

    def _gap(self, event_id: str) -> _Gap:
        return _Gap(len(self._events), event_id, self.state.time, self.state.prompts)

    def side_files(self) -> list[SideFile]:
        folder, todos, title = self.place.path.parent, self._todos_at, self._title_at
        self._todos_at, self._title_at = [], None
        wanted = super().side_files()
        wanted += [SideFile(folder, "session.db", partial(self._take_todos, todos), _TODOS)] if todos else []
        return [*wanted, SideFile(folder, "workspace.yaml", partial(self._take_title, title))] if title else wanted

    def _take_todos(self, gaps: list[_Gap], rows: str) -> None:
        for gap in reversed(gaps):
            todos = [{"content": str(text), "status": str(status)} for text, status in msgspec.json.decode(rows)]
            self._events.insert(gap.place, Event(gap.id, "todo/write", gap.time, {"todos": todos}))

    def _take_title(self, gap: _Gap, text: str) -> None:
        import yaml  # It is slow to load, and only this host needs it in the daemon.

        count = len(self._events)
        with suppress(yaml.YAMLError, RecursionError):
            known = yaml.load(text, yaml.BaseLoader)
            if isinstance(known, dict) and isinstance(name := known.get("name"), str):
                by_user = known.get("user_named") == "true"
                self.entitle(name if by_user or not self.state.was_paused else None, "user" if by_user else "host")
        if len(self._events) > count:
            self._events.insert(gap.place, msgspec.structs.replace(self._events.pop(), time=gap.time))


_TRANSLATED: dict[str, Callable[[Copilot, str, Body, Agent], None]] = {
    "session.start": Copilot._opened,
    "session.resume": Copilot._opened,
    "session.context_changed": Copilot._opened,
    "session.info": Copilot._info,
    "hook.end": Copilot._hook_ended,
    "user.message": Copilot._user,
    "system.notification": Copilot._notified,
    "session.usage_record": Copilot._usage,
    "assistant.message": Copilot._reply,
    "tool.execution_complete": Copilot._result,
    "session.compaction_complete": Copilot._compacted,
    "session.error": partial(Copilot._end_turn, reason="error"),
    "abort": partial(Copilot._end_turn, reason="interrupted"),
}
_SESSION_ONLY = ("session.start", "session.resume", "session.context_changed", "session.info", "hook.end")


def _purpose(tool: str, arguments: Any) -> int:
    if tool.rpartition("_")[2] in _SHELLS:
        return _RUN if tool in _SHELLS else _POLL
    query = arguments.get("query") if tool == "sql" and isinstance(arguments, dict) else None
    return _PLAN if isinstance(query, str) and _WRITES_TODOS.search(query) else _OTHER


def _spent(usage: Usage) -> Spent:
    tokens = usage.input_tokens or 0, usage.output_tokens or 0
    return Spent(*tokens, usage.model, usage.cache_read_tokens, usage.cache_write_tokens)
