"""pi, session formats 1 to 3."""

import re
from pathlib import PurePosixPath

import msgspec

from forge.events.hosts.base import State, Translator
from forge.events.hosts.pi import records
from forge.events.hosts.pi.branches import Branches
from forge.events.hosts.pi.records import Entry, Message, Usage, text_of
from forge.events.model import ABOUT_SESSION, Data, digest

NEWEST_FORMAT = 3
_BOOKKEEPING = frozenset({"context_edit", "custom", "label", "model_change", "thinking_level_change"})
_ENDINGS = {"error": "error", "aborted": "interrupted"}
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>(?=\n\n|\Z)', re.S)
_EXIT_CODE = re.compile(r"(?:\A|\n+)Command exited with code (-?\d{1,10})\Z")
_STOPPED = re.compile(
    r"^(?:(?P<interrupted>(?:Command|Operation) aborted)"
    r"|(?P<timeout>Command timed out after .*)|(?P<denied>Tool execution was blocked))\Z",
    re.M,
)


class PiState(State):
    branches: Branches = msgspec.field(default_factory=Branches)
    busy_until: int = 0  # the time of the latest step or result, while the turn goes on


class Pi(Translator[PiState]):
    host = "pi"
    state_type = PiState

    @staticmethod
    def recognises(record: Data) -> bool:
        return record.get("type") == "session" and "timestamp" in record and "cwd" in record

    def feed(self, line: bytes) -> None:
        entry = records.decode(line)
        self.set_time(entry.timestamp)
        if not self.state.session:
            self._begin(entry if entry.type == "session" else Entry("session"))
        if entry.type == "session":
            return
        # A fork keeps both, and the id alone is too short to be unique.
        event_id = f"{entry.id or digest(line.decode(errors='replace').strip())}:{self.state.time}"
        branches = self.state.branches
        if entry.id and branches.move_to(entry.parent_id):
            self.rewind(event_id, to=branches.leaf)
            self.state.busy_until = 0
        before = len(self._events)
        self._entry(event_id, entry)
        if entry.id:
            branches.add(entry.id, any(not each.id.startswith(ABOUT_SESSION) for each in self._events[before:]))

    def _begin(self, header: Entry) -> None:
        if header.version > NEWEST_FORMAT:
            self.count_unknown(f"format version {header.version}")
        self.begin(
            header.id or _session_in(self.place.path.name),
            part=digest(header.cwd or ""),  # Ids may be chosen by the user, so two projects can have the same one.
            rank=header.version,  # pi migrates an older file in place, with new ids.
            cwd=header.cwd,
            forkOf=header.parent_session and _session_in(header.parent_session),
        )

    def _entry(self, event_id: str, entry: Entry) -> None:
        if entry.type == "message" and entry.message:
            self._message(event_id, entry.message)
        elif entry.type in ("compaction", "branch_summary", "usage"):
            if entry.usage:
                spent = msgspec.to_builtins(entry.usage.spent(entry.model))
                self.emit(f"{event_id}:step", "step/end", spent | {"compaction": True})
            if entry.type == "compaction":
                self.emit(event_id, "compaction/end", {"summary": entry.summary})
            elif entry.summary:
                self.emit(event_id, "context/message", {"text": entry.summary})
        elif entry.type == "custom_message":
            self.emit(event_id, "context/message", {"text": text_of(entry.content)})
        elif entry.type == "session_info":
            self.entitle(entry.name, "user")
        elif entry.type not in _BOOKKEEPING:
            self.count_unknown(entry.type)

    def _message(self, event_id: str, message: Message) -> None:
        if message.role == "user":
            self._user(event_id, message)
        elif message.role == "assistant":
            self._assistant(event_id, message)
        elif message.role == "toolResult":
            self._result(event_id, message)
        elif message.role == "bashExecution":
            if not message.exclude_from_context:
                self.emit(event_id, "context/message", {"text": f"$ {message.command}\n{message.output}"})
        elif message.role in ("custom", "hookMessage"):
            self.emit(event_id, "context/message", {"text": text_of(message.content)})
        elif message.role != "system":
            self.count_unknown(f"message/{message.role}")

    def _user(self, event_id: str, message: Message) -> None:
        text = text_of(message.content)
        skill = _SKILL.match(text)
        data: Data = {"text": f"/skill:{skill[1]} {text[skill.end() :].strip()}".strip() if skill else text}
        # What was typed while the agent worked steers that turn. It is written when the agent takes it up.
        if message.timestamp and message.timestamp < self.state.busy_until:
            data["joins"] = True
        self.emit(event_id, "user/message", data)
        if skill:
            self.emit(f"{event_id}:skill", "context/message", {"text": skill[0]})

    def _assistant(self, event_id: str, message: Message) -> None:
        ending = _ENDINGS.get(message.stop_reason or "")
        # pi runs no call of a reply that broke off.
        blocks = message.content if isinstance(message.content, list) and not ending else []
        calls = [block for block in blocks if block.type == "toolCall"]
        if text := text_of(message.content):
            self.emit(event_id, "assistant/message", {"text": text})
        for index, call in enumerate(calls):
            self.call(f"{event_id}:{index}", call.id, call.name, call.arguments)
        spent = (message.usage or Usage()).spent(message.model)
        if not ending or spent.input_tokens or spent.output_tokens:
            self.step(f"{event_id}:step", spent)
        self.state.busy_until = self.state.time if calls else 0
        if not calls:
            self.emit(f"{event_id}:end", "turn/end", {"reason": ending or "completed"})

    def _result(self, event_id: str, message: Message) -> None:
        output, failed = text_of(message.content), message.is_error
        exited = _EXIT_CODE.search(output[-60:]) if failed else None
        why = _STOPPED.search(output[-400:]) if failed else None
        code = int(exited[1]) if exited else None
        self.result(event_id, message.tool_call_id, output, failed, code, stopped=why and why.lastgroup)
        self.state.busy_until = self.state.time


def _session_in(path: str) -> str:
    """A file is named `TIME_ID.jsonl`."""
    return PurePosixPath(path.replace("\\", "/")).name.partition(".jsonl")[0].split("_", 1)[-1]
