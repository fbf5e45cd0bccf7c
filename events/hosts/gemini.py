"""Gemini CLI: a header, then messages that are written again as they progress. Older versions wrote one document."""

import re
from pathlib import PurePath
from typing import Any

import msgspec

from forge.events.hosts.base import State, Tokens, Translator, todo_list
from forge.events.model import Data, digest
from forge.events.recent import remember

_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,10})$(?!(?s:.*)^Exit Code: )", re.M)
_HOOK_CONTEXT = re.compile(r"\n?<hook_context>.*?(?:</hook_context>(?:\n\n)?|\Z)", re.S)
_FILE_CONTENT = "--- Content from referenced files ---"
_INJECTED = (
    "<session_context>",
    "This is the Gemini CLI. We are setting up",
    "System: Please continue.",
    "System: Potential loop detected.",
)
_NOTICES = ("info", "warning", "error")


class Response(msgspec.Struct):
    id: str | None = None
    response: Data = {}


class Part(msgspec.Struct, rename="camel"):
    text: str | None = None
    thought: bool = False
    function_response: Response | None = None


Content = str | Part | list[Part | str] | None


class ToolCall(msgspec.Struct):
    name: str
    id: str = ""
    args: Any = None
    status: str = ""
    result: Content = None


class Usage(msgspec.Struct):
    input: Tokens = None
    output: Tokens = None
    thoughts: Tokens = None


class Record(msgspec.Struct, rename="camel"):
    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    content: Content = None
    display_content: Content = None
    tokens: Usage | None = None
    tool_calls: list[ToolCall] | None = None
    session_id: str | None = None
    start_time: str | None = None
    kind: str | None = None
    directories: list[str] | None = None
    summary: str | None = None
    messages: "list[Record] | None" = None
    set: "Record | None" = msgspec.field(name="$set", default=None)
    patch: dict[str, msgspec.Raw] | None = msgspec.field(name="$patch", default=None)
    rewind_to: str | None = msgspec.field(name="$rewindTo", default=None)


class GeminiState(State):
    subagent: bool = False
    latest: str = ""  # the id of the latest message
    prompt: str = ""  # a digest of the latest
    replaying: bool = False  # between a compaction's snapshot and the end of the history that it writes again
    written: dict[str, str] = {}  # digests of the latest events, to tell a repeat from a revision


_DECODER = msgspec.json.Decoder(Record)


class Gemini(Translator[GeminiState]):
    host = "gemini"
    state_type = GeminiState

    @staticmethod
    def recognises(record: Data) -> bool:
        return "sessionId" in record and "projectHash" in record

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        return "chats" in path.parts[-3:-1]

    def feed(self, line: bytes) -> None:
        record = _DECODER.decode(line)
        self.set_time(record.timestamp or record.start_time)
        if record.messages and record.session_id not in (None, self.state.session):
            self.state = GeminiState(time=self.state.time)
        if not self.state.session:
            self._begin(record)
        if record.id and record.type:
            self._message(record.id, record)
        elif whole := record.set or (record if record.session_id else None):
            messages = whole.messages or []
            # A document is rewritten whole, but only its last message changes.
            ids = [message.id for message in messages]
            for message in messages[ids.index(self.state.latest) if self.state.latest in ids else 0 :]:
                self.set_time(message.timestamp)
                self._message(message.id or digest(repr(message)), message)
            if whole.messages:
                self.state.replaying = False
            if not self.state.subagent:
                self.entitle(whole.summary)
        elif record.patch is not None:
            self.state.replaying &= "removeIds" not in record.patch
        elif record.rewind_to is None:
            self.count_unknown(record.type or "(no type)")

    def _begin(self, header: Record) -> None:
        path = self.place.path
        parent = path.parent.name if path.parent.parent.name == "chats" else None
        self.state.subagent = bool(parent) or header.kind == "subagent"
        cwd = self.place.cwd or next(iter(header.directories or ()), None)
        self.begin(header.session_id or path.stem, cwd=cwd, parent=parent)

    def _message(self, message_id: str, message: Record) -> None:
        self.state.latest = message_id
        if message.type == "user":
            self._user(message_id, message)
        elif message.type == "gemini":
            self.state.replaying &= message.tokens is None
            if not self.state.replaying:
                self._reply(message_id, message)
        elif message.type not in _NOTICES:
            self.count_unknown(str(message.type))

    def _user(self, message_id: str, message: Record) -> None:
        text = _text(message.content)
        if text.lstrip().startswith("<state_snapshot>") or text.rstrip().endswith("</state_snapshot>"):
            self.state.replaying = True
            self.emit(message_id, "compaction/end", {"summary": text})
        elif self.state.replaying or text.lstrip().startswith(_INJECTED):
            return
        elif not any(part.function_response for part in _parts(message.content)):
            shown = _text(message.display_content) or text.partition(f"\n{_FILE_CONTENT}")[0]
            typed = _HOOK_CONTEXT.sub("", shown)
            if digest(typed) == self.state.prompt and typed not in text:
                # A hook sent the agent back to work; its reason is still displayed as the last prompt.
                self.emit(message_id, "context/message", {"text": text})
            elif typed or not text:
                self.state.prompt = digest(typed)
                self._revisable(message_id, "user/message", {"text": typed})

    def _reply(self, message_id: str, message: Record) -> None:
        if text := _text(message.content):
            self._revisable(message_id, "assistant/message", {"text": text})
        if usage := message.tokens:
            data = {"inputTokens": usage.input or 0, "outputTokens": (usage.output or 0) + (usage.thoughts or 0)}
            self._revisable(f"{message_id}:step", "step/end", data)
        for index, call in enumerate(message.tool_calls or ()):
            self._call(call.id or f"{message_id}:{index}", call)
        if text and not message.tool_calls and self._is_new(f"{message_id}:end"):
            # Gemini records no end of turn. If calls are added to this reply, they open the turn again.
            self.emit(f"{message_id}:end", "turn/end", {"reason": "completed"})

    def _call(self, call_id: str, call: ToolCall) -> None:
        if self._is_new(call_id):
            self.call(call_id, call_id, call.name, call.args)
        if call.status not in ("success", "error", "cancelled") or not self._is_new(f"{call_id}:result"):
            return
        responses = [part.function_response for part in _parts(call.result) if part.function_response]
        own = next((each for each in responses if each.id == call.id), responses[0] if responses else Response())
        output = str(own.response.get("output") or own.response.get("error") or _text(call.result))
        exited = _EXIT_CODE.search(output[-2000:]) if call.name == "run_shell_command" else None
        self.result(f"{call_id}:result", call_id, output, call.status != "success", int(exited[1]) if exited else None)
        if call.name == "write_todos" and call.status == "success" and isinstance(call.args, dict):
            self.emit(f"{call_id}:todo", "todo/write", todo_list(call.args.get("todos"), "description"))

    def _is_new(self, event_id: str) -> bool:
        new = event_id not in self.state.written
        remember(self.state.written, event_id, "")
        return new

    def _revisable(self, event_id: str, kind: str, data: Data) -> None:
        """The last copy of a message wins."""
        earlier, now = self.state.written.get(event_id), digest(repr(data))
        remember(self.state.written, event_id, now)
        if earlier is None:
            self.emit(event_id, kind, data)
        elif earlier != now:
            self.emit(f"{event_id}:{earlier}:{now}", kind, data, supersedes=event_id)


def _parts(content: Content) -> list[Part]:
    listed = content if isinstance(content, list) else [] if content is None else [content]
    return [Part(part) if isinstance(part, str) else part for part in listed]


def _text(content: Content) -> str:
    return "\n".join(part.text for part in _parts(content) if part.text and not part.thought)
