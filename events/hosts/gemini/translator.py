"""Gemini CLI: a header, then messages that are written again as they progress. Older versions wrote one document."""

import hashlib
import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import PurePath
from typing import Any

import msgspec

from forge.events.hosts.base import Spent, State, Tokens, Translator, todo_list
from forge.events.model import FILE_START, Data, digest
from forge.events.recent import remember

_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,10})$(?!(?s:.*)^Exit Code: )", re.M)
_HOOK_CONTEXT = re.compile(r"\n?<hook_context>.*?(?:</hook_context>(?:\n\n)?|\Z)", re.S)
_FILE_CONTENT = "--- Content from referenced files ---"
_SAVED_OUTPUT = re.compile(r"(?:<tool_output_masked>\s*)?Output too large\..{0,99}\sFor full output see: .*[/\\](.+)")
_BACKGROUND = re.compile(r"(?:Output: )?Command (?:moved to|is running in) (?:the )?background")
_STOPPED = re.compile(
    r"(?P<denied>\[Operation Cancelled\] Reason: User (?:denied|did not allow)|Tool execution .{0,80}denied by policy)"
    r"|(?P<timeout>Command was automatically cancelled because it exceeded the timeout)"
    r"|(?P<interrupted>\[Operation Cancelled\]|Command was cancelled by user)"
)
_OPENING = ("<session_context>", "This is the Gemini CLI. We are setting up")
_INJECTED = (
    *_OPENING,
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: Please continue.",
    "System: Potential loop detected.",
)
_UNSAFE = re.compile(r"[^\w-]")  # in the name of a session's folder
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
    cached: Tokens = None


class Record(msgspec.Struct, rename="camel"):
    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    content: Content = None
    display_content: Content = None
    tokens: Usage | None = None
    model: str | None = None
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
    recorded_as: str | None = None
    latest: str = ""  # the id of the latest message
    prompt: str = ""  # a digest of the latest
    # After a compaction, or to mask old output, the history is written again under new ids and without tokens.
    replaying: bool = False
    reopened: bool = False  # the latest messages are the context that a history opens with
    first: str = ""  # a digest of what the history starts with: the first prompt, or a snapshot
    prompts: dict[str, str] = {}  # the same for the latest ones that stand, by id
    copies: dict[str, str] = {}  # the original's id for each copy of those
    doubted: tuple[str, str] | None = None  # the latest message and the prompt that it repeats, or copies
    written: dict[str, str] = {}  # digests of the latest events, to tell a repeat from a revision


class Projects(msgspec.Struct):
    projects: dict[str, str]  # the name of each folder's place in `tmp`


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

    @staticmethod
    def is_document(path: PurePath) -> bool:
        return path.suffix == ".json" and path.name.startswith("session-")

    @staticmethod
    def folder_of(path: PurePath, text_of: Callable[[PurePath], str], known: Iterable[str]) -> str | None:
        """A file beside `chats/` names it, or else `projects.json`. Older versions left only its SHA-256."""
        project = next((parent.parent for parent in path.parents if parent.name == "chats"), None)
        if project is None:
            return None
        if named := text_of(project / ".project_root").strip():
            return named
        try:
            slugs = msgspec.json.decode(text_of(project.parent.parent / "projects.json"), type=Projects).projects
        except msgspec.DecodeError:
            slugs = {}
        for folder in chain(slugs, known if len(project.name) == 64 else ()):
            if project.name in (slugs.get(folder), hashlib.sha256(folder.encode(errors="surrogateescape")).hexdigest()):
                return folder
        return None

    def feed(self, line: bytes) -> None:
        record = _DECODER.decode(line)
        self.set_time(record.timestamp or record.start_time)
        if record.messages and record.session_id not in (None, self.state.session, self.state.recorded_as):
            self.state = GeminiState(time=self.state.time)
        if not self.state.session:
            self._begin(record)
        if record.id and record.type:
            self._message(record.id, record)
        elif whole := record.set or (record if record.session_id else None):
            for folder in whole.directories or ():
                self.enter(folder)
            messages = whole.messages or []
            # A document is rewritten whole, but only its last message changes.
            ids = [message.id for message in messages]
            if not self.state.replaying:
                self._note_missing(ids)
            for message in messages[ids.index(self.state.latest) if self.state.latest in ids else 0 :]:
                self.set_time(message.timestamp)
                self._message(message.id or digest(repr(message)), message)
            if whole.messages:
                self.state.replaying = False
            if not self.state.subagent:
                self.entitle(whole.summary)
        elif record.patch is not None:
            self.state.replaying &= "removeIds" not in record.patch
        elif record.rewind_to is not None:
            self.state.replaying = False
            self._rewind_to(record.rewind_to)
        else:
            self.count_unknown(record.type or "(no type)")

    def _begin(self, header: Record) -> None:
        path = self.place.path
        parent = path.parent.name if path.parent.parent.name == "chats" else None
        self.state.subagent = bool(parent) or header.kind == "subagent"
        cwd = self.place.cwd or next(iter(header.directories or ()), None)
        session = self.state.recorded_as = header.session_id or path.stem
        if self.state.subagent and not parent and path.name.startswith("session-"):
            # Some versions file a subagent beside its parent, under the parent's id.
            session, parent = f"agent-{digest(f'{session}{header.start_time}')}", session
        self.begin(session, cwd=cwd, parent=parent, subagent=self.state.subagent and not parent)
        if header.start_time:
            # Older versions go on in a new file after each compaction.
            self.emit(f"{FILE_START}{self.state.time}", "session/start", {})

    def _note_missing(self, ids: list[str | None]) -> None:
        """A history that is written whole shows a rewind only by lacking its last prompts."""
        listed, prompts = {self.state.copies.get(each or "", each) for each in ids}, list(self.state.prompts)
        kept = [index for index, prompt in enumerate(prompts) if prompt in listed]
        if kept and (missing := prompts[kept[-1] + 1 :]):
            self._rewind_to(missing[0])

    def _rewind_to(self, message_id: str) -> None:
        state = self.state
        first, prompts = state.copies.get(message_id, message_id), list(state.prompts)
        self.rewind(f"{first}:{state.latest}", first=first)
        for prompt in prompts[prompts.index(first) :] if first in prompts else ():
            del state.prompts[prompt]
        state.doubted = None

    def _message(self, message_id: str, message: Record) -> None:
        state = self.state
        state.latest = message_id
        if message.type == "user":
            self._user(message_id, message)
        elif message.type == "gemini":
            # A reply that the model has just given is a string.
            copied = message.tokens is None and isinstance(message.content, list) and not message.tool_calls
            if copied and state.doubted:
                copy, state.copies[copy] = state.doubted
                state.prompts.pop(copy, None)
                self.emit(f"{copy}:copy", "context/message", {"text": ""}, supersedes=copy)
            state.replaying |= copied and bool(state.doubted or state.reopened)
            state.replaying &= message.tokens is None
            state.reopened, state.doubted = False, None
            if not state.replaying:
                self._reply(message_id, message)
        elif message.type not in _NOTICES:
            self.count_unknown(str(message.type))

    def _user(self, message_id: str, message: Record) -> None:
        state, parts, whole = self.state, _parts(message.content), _text(message.content)
        if whole.lstrip().startswith("<state_snapshot>") or whole.rstrip().endswith("</state_snapshot>"):
            if digest(whole) != state.first:
                self.emit(message_id, "compaction/end", {"summary": whole})
            state.replaying, state.first = True, digest(whole)
            return
        state.reopened |= bool(state.first) and whole.lstrip().startswith(_OPENING)
        # Neighbouring messages may be written again as one, so the context is told apart part by part.
        text = _text([part for part in parts if not (part.text or "").lstrip().startswith(_INJECTED)])
        content = _HOOK_CONTEXT.sub("", text.partition(f"\n{_FILE_CONTENT}")[0])
        if (whole and not content) or message_id in state.copies:
            return
        said, is_new = digest(content), message_id not in state.prompts
        original = next((each for each in reversed(state.prompts) if state.prompts[each] == said), "") if is_new else ""
        state.replaying |= state.reopened and is_new and (said == state.first or bool(original))
        state.reopened = False
        if state.replaying:
            if original:
                remember(state.copies, message_id, original)
        elif not any(part.function_response for part in parts):
            typed = _HOOK_CONTEXT.sub("", _text(message.display_content)) or content
            if digest(typed) == state.prompt and typed not in text:
                # A hook sent the agent back to work; its reason is still displayed as the last prompt.
                self.emit(message_id, "context/message", {"text": text})
                return
            state.doubted = (message_id, original) if original or (is_new and said == state.first) else None
            state.prompt, state.first = digest(typed), state.first or said
            if is_new:
                remember(state.prompts, message_id, said, most=64)
            self._revisable(message_id, "user/message", {"text": typed})

    def _reply(self, message_id: str, message: Record) -> None:
        if text := _text(message.content):
            self._revisable(message_id, "assistant/message", {"text": text})
        if usage := message.tokens:
            spent = Spent(usage.input or 0, (usage.output or 0) + (usage.thoughts or 0), message.model, usage.cached)
            self._revisable(f"{message_id}:step", "step/end", msgspec.to_builtins(spent))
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
        is_shell, failed = call.name == "run_shell_command", call.status != "success"
        exited = _EXIT_CODE.search(output[-2000:]) if is_shell else None
        why = _STOPPED.match(output) if is_shell or failed else None
        self.result(
            f"{call_id}:result",
            call_id,
            output,
            failed,
            int(exited[1]) if exited else None,
            stopped=why.lastgroup if why else "interrupted" if call.status == "cancelled" else None,
            running=is_shell and bool(_BACKGROUND.match(output)),
        )
        chats = next((folder for folder in self.place.path.parents if folder.name == "chats"), None)
        if chats and (saved := _SAVED_OUTPUT.match(output)):
            owner = self.place.path.parent.name if self.place.path.parent != chats else self.state.recorded_as
            self.output_is_in(chats.parent / "tool-outputs" / f"session-{_UNSAFE.sub('_', owner or '')}", saved[1])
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
