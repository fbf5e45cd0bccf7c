"""OpenCode 1. A message comes again each time it changes, and the log knows what it already has by the ids."""

import re
from pathlib import PurePath

import msgspec

from forge.events.hosts.base import State, Translator, todo_list
from forge.events.hosts.opencode import records
from forge.events.hosts.opencode.records import Message, Part, Session
from forge.events.hosts.opencode.tables import TABLES
from forge.events.model import Data, within

_BOOKKEEPING = frozenset({"agent", "file", "patch", "reasoning", "retry", "snapshot", "step-finish", "step-start"})
_TRANSLATED = frozenset({"compaction", "subtask", "text", "tool"})
_ENDED = ("completed", "error")
_UNTITLED = re.compile(r"(New|Child) session - \d{4}-")
_USERS_COMMAND = "The following tool was executed by the user"
_REFUSED = re.compile(
    r"(?:Error: )?(?:(?P<denied>The user (?:rejected permission|has specified a rule|dismissed this question))"
    r"|(?P<interrupted>Tool execution aborted|Cancelled$))"
)
_FEEDBACK = "specific tool call with the following feedback: "
_CUT_SHORT = re.compile(
    r"<(?:shell_|bash_)?metadata>\n(?:(?P<timeout>\w+ tool terminated command after)|(?P<interrupted>User aborted))"
)
_ORDINALS = 2**40  # A prompt's ordinal is its time, which has to fit.


class OpenCodeState(State):
    created: int = 0
    prefix: str = ""  # of the ids
    busy_until: int = 0  # when the latest step ended, if the turn goes on
    by_user: bool = False  # The next reply is a command that the user ran.
    overflow: int = 0  # the time of a compaction after which the host repeats the prompt
    repeat: int = 0  # the time of that repeat


class OpenCode(Translator[OpenCodeState]):
    host = "opencode"
    tables = TABLES
    state_type = OpenCodeState

    @staticmethod
    def recognises(record: Data) -> bool:
        return False

    def feed(self, line: bytes) -> None:
        record = records.decode(line)
        if isinstance(record, Session):
            self._session(record)
            return
        for kind in {part.type for part in record.parts} - _TRANSLATED - _BOOKKEEPING:
            self.count_unknown(f"part/{kind}")
        # A fork's copies keep nothing else that could name them.
        name = f"{self.state.prefix}{record.created}.{record.ties}"
        self.state.time = record.created
        if record.info.role == "user":
            self._user(name, record)
        elif record.info.role != "assistant":
            self.count_unknown(record.info.role)
        elif not self._is_being_copied(record):
            self._assistant(name, record)

    def _session(self, session: Session) -> None:
        state = self.state
        state.time = state.created = session.created
        if not state.session:
            if (major := session.version.partition(".")[0]).isdecimal() and int(major) > 1:
                self.count_unknown(f"version {major}")
            self.begin(session.id, cwd=session.directory, parent=session.parent)
        if session.has_twin:
            state.prefix = f"{session.id}:"
        self.describe(forkOf=session.original)
        if not _UNTITLED.match(session.title):
            if within(session.updated, self.place.pauses):
                state.time = session.updated
            self.entitle(session.title)
        if session.kept_until < session.read_until:
            state.time, state.busy_until, state.has_lost = session.read_until, 0, True
            self.rewind(f"{session.kept_until}-{session.read_until}", ordinal=(session.kept_until + 1) % _ORDINALS)

    def _is_being_copied(self, message: Message) -> bool:
        """A fork gets each finished message first, and then its parts."""
        is_copy = message.created < self.state.created and message.is_last and message.info.finish is not None
        return is_copy and not any(part.type == "step-finish" for part in message.parts)

    def _user(self, name: str, message: Message) -> None:
        state, parts = self.state, [part for part in message.parts if not part.ignored]
        if compaction := next((part for part in parts if part.type == "compaction"), None):
            self.emit(name, "compaction/start", {"trigger": "auto" if compaction.auto else "manual"})
            state.overflow = message.created if compaction.auto and compaction.overflow else 0
            return
        if state.overflow:
            state.overflow, state.repeat = 0, message.created
        if message.created == state.repeat:
            return
        # The other parts are attachments, and what OpenCode and its plugins add.
        typed = [each.text or each.prompt for each in parts if each.type in ("text", "subtask") and not each.synthetic]
        if not typed and any(part.type == "file" for part in parts) and not message.is_last:
            typed = [""]
        state.by_user = not typed and any(part.text == _USERS_COMMAND for part in parts)
        for index, text in enumerate(typed):
            joins = {"joins": True} if index or message.created < state.busy_until else {}
            self.emit(f"{name}:{index}", "user/message", {"text": text, "ordinal": message.created % _ORDINALS} | joins)
        if parts and not (typed or state.by_user or message.is_last):
            self.emit(name, "context/message", {"text": "\n".join(part.text for part in parts if part.text)})

    def _assistant(self, name: str, message: Message) -> None:
        state, info = self.state, message.info
        if state.by_user:
            for call in (part.state for part in message.parts if part.state.status in _ENDED):
                command = call.input.get("command") if isinstance(call.input, dict) else ""
                self.emit(name, "context/message", {"text": f"$ {command}\n{call.output}"})
            return
        self.enter(info.path.cwd if info.path else None)
        if info.summary is not True:
            self._parts(name, message)
        if not info.time.completed:
            return
        state.time, spent = info.time.completed, info.tokens.spent(info.model)
        if info.summary is True:
            self.emit(f"{name}:step", "step/end", msgspec.to_builtins(spent) | {"compaction": True})
            summary = "\n".join(part.text for part in message.parts if part.type == "text")
            self.emit(name, "compaction/end", {"error": info.error.name} if info.error else {"summary": summary})
            state.overflow *= not info.error
            return
        if spent.input_tokens or spent.output_tokens or any(part.type == "step-finish" for part in message.parts):
            self.step(f"{name}:step", spent)
        calls = any(part.type == "tool" for part in message.parts)
        goes_on = not info.error and (calls or info.finish in (None, "tool-calls", "unknown"))
        state.busy_until = state.time if goes_on else 0
        if not goes_on:
            reason = "completed" if not info.error else "interrupted" if "Aborted" in info.error.name else "error"
            self.emit(f"{name}:end", "turn/end", {"reason": reason})

    def _parts(self, name: str, message: Message) -> None:
        """In the order in which they happened, which is the same whether a message is read once or as it grows."""
        happenings: list[tuple[int, bool, int, Part]] = []
        latest = message.created
        for index, part in enumerate(message.parts):
            if part.type == "text" and not (part.time.end or message.info.time.completed):
                break
            if part.type == "text" or (part.type == "tool" and part.state.status != "pending"):
                latest = max(latest, part.time.start or part.state.time.start or 0)
                happenings.append((latest, False, index, part))
                if part.state.status in _ENDED:
                    happenings.append((max(latest, part.state.time.end or 0), True, index, part))
        for self.state.time, is_result, index, part in sorted(happenings, key=lambda each: each[:3]):
            if is_result:
                self._result(f"{name}:{index}:result", part, message.created < self.state.created)
            elif part.type == "tool":
                self.call(f"{name}:{index}", part.call, part.tool, _with_path(part.state.input))
            elif part.text:
                self.emit(f"{name}:{index}", "assistant/message", {"text": part.text})

    def _result(self, event_id: str, part: Part, is_copy: bool) -> None:
        call, noted = part.state, part.state.metadata or {}
        failed, is_shell = call.status == "error" or part.tool == "invalid", part.tool == "bash"
        output = call.error or call.output
        why = _REFUSED.match(output) if failed else _CUT_SHORT.search(output[-600:]) if is_shell else None
        code = noted.get("exit") if is_shell and isinstance(noted.get("exit"), int) else None
        self.result(event_id, part.call, output, failed or why, code, stopped=why and why.lastgroup)
        if is_shell and not why and isinstance(saved := noted.get("outputPath"), str):
            self.output_is_in(self.place.path.parent / "tool-output", PurePath(saved).name)
        if why and why.lastgroup == "denied" and (said := output.partition(_FEEDBACK)[2]):
            self.emit(f"{event_id}:said", "user/message", {"text": said, "joins": True})
        # A fork starts without its original's todos.
        if part.tool == "todowrite" and not (failed or is_copy) and isinstance(call.input, dict):
            self.emit(f"{event_id}:todo", "todo/write", todo_list(call.input.get("todos"), "content"))


def _with_path(arguments: object) -> object:
    if isinstance(arguments, dict) and "filePath" in arguments:
        return {"path" if name == "filePath" else name: value for name, value in arguments.items()}
    return arguments
