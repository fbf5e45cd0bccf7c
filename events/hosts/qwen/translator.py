"""Qwen Code: a tree of records in one file for each session, and one for each subagent."""

import zlib
from pathlib import PurePath
from typing import Any

import msgspec

from forge.events.hosts.base import Spent, State, Tokens, Translator, todo_list
from forge.events.hosts.qwen import results
from forge.events.model import Data
from forge.events.recent import remember

_HOOK_CONTEXT = "<qwen:user-prompt-submit-context>"
_FILE_CONTENT = "\n--- Content from referenced files ---"
_NOTICE = "\n\n[forge] "  # A hook's reply is added to a call's error without a mark of its own.
# The other subtypes of `system`, whole or by their start.
_BOOKKEEPING = (
    *("agent_", "attribution_snapshot", "background_task_completed", "branch_checkpoint", "file_history_snapshot"),
    *("goal_", "managed_session_", "omni_recall", "parent_session", "session_", "turn_result", "user_text_elements"),
)


class Function(msgspec.Struct):
    """A call or its response."""

    name: str = ""
    id: str | None = None
    args: Any = None
    response: Data = {}


class Part(msgspec.Struct, rename="camel"):
    text: str | None = None
    thought: bool | None = None
    function_call: Function | None = None
    function_response: Function | None = None


class Message(msgspec.Struct):
    parts: list[Part] = []


class Usage(msgspec.Struct, rename="camel"):
    prompt_token_count: Tokens = None
    candidates_token_count: Tokens = None
    thoughts_token_count: Tokens = None
    total_token_count: Tokens = None
    cached_content_token_count: Tokens = None


class Outcome(msgspec.Struct, rename="camel"):
    call_id: str | None = None
    status: str | None = None
    error_type: str | None = None


class Origin(msgspec.Struct, rename="camel"):
    session_id: str | None = None


class Payload(msgspec.Struct, rename="camel"):
    display_text: str | None = None
    user_text: str | None = None
    raw_command: str | None = None
    sent_to_model: bool | None = None
    custom_title: str | None = None
    title_source: str | None = None
    info: Data = {}
    compressed_history: list[Message] = []
    ui_event: Data = {}


class Record(msgspec.Struct, rename="camel"):
    uuid: str
    type: str
    session_id: str
    subtype: str | None = None
    provenance: str | None = None
    parent_uuid: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    forked_from: Origin | None = None
    message: Message = msgspec.field(default_factory=Message)
    model: str | None = None
    usage_metadata: Usage | None = None
    context_window_size: Tokens = None
    tool_call_result: Outcome = msgspec.field(default_factory=Outcome)
    system_payload: msgspec.Raw = msgspec.Raw(b"null")


class QwenState(State):
    subagent: bool = False
    running: bool = False
    window: int = 0
    parents: list[int] = []  # for each prompt, a checksum of the id that it follows: a rewind names the same
    typed: tuple[str, str] | None = None  # a record's id, and the command or the mention that it expands
    todos: dict[str, Data] = {}  # applied when their call's result says that it worked
    background: dict[str, str] = {}  # the call that each running shell belongs to


_RECORD, _PAYLOAD = msgspec.json.Decoder(Record), msgspec.json.Decoder(Payload | None)


class Qwen(Translator[QwenState]):
    host = "qwen"
    state_type = QwenState

    @staticmethod
    def recognises(record: Data) -> bool:
        message = record.get("message")
        return "uuid" in record and "sessionId" in record and isinstance(message, dict) and "parts" in message

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        # Other files beside a chat have more in their names, such as `ID.ledger.jsonl`.
        is_chat = "chats" in path.parts[-3:-1] and path.name.partition(".")[2].startswith("jsonl")
        return is_chat or ("subagents" in path.parts[-3:-1] and path.name.startswith("agent-"))

    def feed(self, line: bytes) -> None:
        record = _RECORD.decode(line)
        self.set_time(record.timestamp)
        if not self.state.session:
            self._begin(record)
        self.enter(record.cwd)
        if record.type == "user":
            self._user(record)
        elif record.type == "assistant":
            self._reply(record)
        elif record.type == "tool_result":
            for index, part in enumerate(record.message.parts):
                if part.function_response:
                    self._result(f"{record.uuid}:{index}", part.function_response, record.tool_call_result)
        elif record.type != "system":
            self.count_unknown(record.type)
        elif not (record.subtype or "").startswith(_BOOKKEEPING):
            self._system(record, _payload(record))

    def _begin(self, record: Record) -> None:
        if record.is_sidechain and record.agent_id:
            self.state.subagent = True
            # An agent is named after its call, and some providers number their calls anew in each session.
            self.begin(f"{record.agent_id}.{record.session_id[:8]}", cwd=record.cwd, parent=record.session_id)
        else:
            self.begin(record.session_id, cwd=record.cwd, forkOf=record.forked_from and record.forked_from.session_id)

    def _system(self, record: Record, payload: Payload) -> None:
        state, kind = self.state, record.subtype
        if kind == "ui_telemetry":
            # The only trace of a refused request. The host's own requests and its subagents' have other ids.
            request, event = str(payload.ui_event.get("prompt_id")), payload.ui_event.get("event.name")
            if event == "qwen-code.api_error" and request.partition("########")[2].isdecimal():
                self._end_turn(record.uuid, "error")
        elif kind == "chat_compression":
            trigger = "manual" if payload.info.get("triggerReason") == "manual" else "auto"
            summary = _text(payload.compressed_history[0]) if payload.compressed_history else None
            self.emit(record.uuid, "compaction/end", {"trigger": trigger, "summary": summary})
        elif kind == "rewind":
            point = _checksum(record.parent_uuid)
            if undone := [ordinal for ordinal, parent in enumerate(state.parents) if parent == point]:
                self.rewind(record.uuid, ordinal=undone[-1])
        elif kind == "custom_title":
            self.entitle(payload.custom_title, "host" if payload.title_source == "auto" else "user")
        elif kind in ("at_command", "slash_command"):
            typed = payload.raw_command if payload.sent_to_model else payload.user_text
            state.typed = (record.uuid, typed) if typed and not self.is_paused else None
        else:
            self.count_unknown(f"system/{kind}")

    def _user(self, record: Record) -> None:
        state, text = self.state, _text(record.message)
        expanded, state.typed = state.typed, None
        state.running = True
        if record.subtype not in (None, "mid_turn_user_message") or record.provenance not in (None, "real_user"):
            for ended in results.endings(text) if state.background else ():
                if call := state.background.pop(ended.shell, None):
                    stopped = "interrupted" if ended.status == "cancelled" else None
                    failed, event_id = ended.status == "failed", f"{record.uuid}:{ended.shell}"
                    self.result(event_id, call, ended.output, failed, ended.exit_code, stopped=stopped)
            self.emit(record.uuid, "context/message", {"text": text})
            return
        command = expanded[1] if expanded and expanded[0] == record.parent_uuid else None
        said = text.partition(_FILE_CONTENT)[0].rstrip("\n") if _FILE_CONTENT in text else text
        typed = _payload(record).display_text or command or said
        if record.subtype:
            self.emit(record.uuid, "user/message", {"text": typed, "joins": True})
            return
        self.emit(record.uuid, "user/message", {"text": typed, "ordinal": len(state.parents)})
        state.parents.append(_checksum(record.parent_uuid))
        if typed.startswith("/") and typed != said:
            self.emit(f"{record.uuid}:expanded", "context/message", {"text": said})

    def _reply(self, record: Record) -> None:
        state, uuid = self.state, record.uuid
        state.running = True
        if record.context_window_size and record.context_window_size != state.window:
            state.window = record.context_window_size
            self.describe(contextWindow=state.window)
        if text := _text(record.message):
            self.emit(uuid, "assistant/message", {"text": text})
        calls = [part.function_call for part in record.message.parts if part.function_call]
        for index, call in enumerate(calls):
            name, arguments = call.name, call.args
            if name == "tool_call" and isinstance(arguments, dict) and isinstance(arguments.get("name"), str):
                name, arguments = arguments["name"], arguments.get("arguments")  # a tool that is loaded on demand
            self.call(f"{uuid}:{index}", call.id or f"{uuid}:{index}", name, arguments)
            if name == "todo_write" and isinstance(arguments, dict) and call.id and not self.is_paused:
                remember(state.todos, call.id, todo_list(arguments.get("todos"), "content"), most=4)
        # A subagent's calls follow their step in lines of their own, which open its turn again.
        if record.usage_metadata or not state.subagent:
            self.step(f"{uuid}:step", _spent(record.usage_metadata or Usage(), record.model))
        if not calls and (text or not state.subagent):
            self._end_turn(uuid, "completed")

    def _result(self, event_id: str, given: Function, outcome: Outcome) -> None:
        call, response = given.id or outcome.call_id or "", given.response
        failed = "error" in response or outcome.status in ("error", "cancelled")
        text = str(response.get("error") or response.get("output") or "")
        is_shell = given.name == "run_shell_command"
        output, exit_code = results.shell_output(text) if is_shell else (text, None)
        if failed and exit_code is None:
            output = output.partition(_NOTICE)[0]
        stopped = results.why_stopped(text) if failed or is_shell else None
        if outcome.error_type == "execution_denied":
            stopped = "denied"
        elif outcome.status == "cancelled":
            stopped = stopped or "interrupted"
        if shell := is_shell and results.started_shell(text):
            remember(self.state.background, shell, call)
        self.result(event_id, call, output, failed, exit_code, stopped=stopped, running=bool(shell))
        if (todos := self.state.todos.pop(call, None)) and not failed:
            self.emit(f"{event_id}:todo", "todo/write", todos)

    def _end_turn(self, uuid: str, reason: str) -> None:
        if self.state.running:
            self.state.running = False
            self.emit(f"{uuid}:end", "turn/end", {"reason": reason})


def _payload(record: Record) -> Payload:
    return _PAYLOAD.decode(record.system_payload) or Payload()


def _text(message: Message) -> str:
    texts = (part.text for part in message.parts if part.text and not part.thought)
    return "".join(text for text in texts if not text.startswith(_HOOK_CONTEXT))


def _spent(usage: Usage, model: str | None) -> Spent:
    context, output = usage.prompt_token_count or 0, usage.candidates_token_count or 0
    # Only some providers count reasoning apart from the rest of the output, and then the total shows it.
    apart = min(usage.thoughts_token_count or 0, max(0, (usage.total_token_count or 0) - context - output))
    return Spent(context, output + apart, model, usage.cached_content_token_count)


def _checksum(uuid: str | None) -> int:
    return zlib.crc32((uuid or "").encode())
