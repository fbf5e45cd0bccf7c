from collections.abc import Callable
from pathlib import PurePath

import msgspec

from forge.events.hosts.base import Translator
from forge.events.hosts.codex import calls, records
from forge.events.hosts.codex.records import Payload, Record, joined
from forge.events.hosts.codex.state import CodexState
from forge.events.model import Data, digest
from forge.events.recent import remember


class Codex(Translator[CodexState]):
    host = "codex"
    state_type = CodexState

    @staticmethod
    def recognises(record: Data) -> bool:
        return record.get("type") == "session_meta" and "payload" in record

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        return path.name.startswith("rollout-")

    def feed(self, line: bytes) -> None:
        try:
            record = records.DECODER.decode(line)
        except msgspec.ValidationError:
            # A record of another type may use the same field names for other things.
            if (kind := records.kind_of(line)) in _HANDLERS or not kind:
                raise
            record = Record(kind)
        payload = record.payload
        kind = payload.type or record.type
        handle = _HANDLERS.get(kind)
        if handle is None:
            if kind not in records.BOOKKEEPING:
                self.count_unknown(kind)
            return
        self.set_time(record.timestamp)
        if not self.state.session:
            self._begin(payload if kind == "session_meta" else Payload())
        copied = record.ordinal is not None and record.ordinal < self.state.own_from
        if not copied and not (record.metadata and record.metadata.compaction_output):
            handle(self, payload)

    def _begin(self, meta: Payload) -> None:
        """The first `session_meta` names the session; later ones come from a resume or a replayed parent."""
        state = self.state
        session = meta.id or self.place.path.name.partition(".jsonl")[0].partition("_")[0][-36:]
        subagent = meta.source.get("subagent") if isinstance(meta.source, dict) else None
        spawn = subagent.get("thread_spawn", {}) if isinstance(subagent, dict) else {}
        parent = meta.parent_thread_id or spawn.get("parent_thread_id")
        state.paginated, state.subagent = meta.history_mode == "paginated", bool(parent)
        state.own_from = meta.subagent_history_start_ordinal or 0
        state.inherits_total = bool(meta.history_base)
        # Reverting a turn continues the thread in a further file.
        continued = meta.history_base and not meta.forked_from_id
        self.begin(
            session,
            part=f"{state.time:015}" if continued else "",
            cwd=meta.cwd,
            remote=str((meta.git or {}).get("repository_url") or ""),
            parent=parent and str(parent),
            forkOf=meta.forked_from_id or (parent and str(parent)),
        )

    def _start_task(self, payload: Payload) -> None:
        state = self.state
        task = payload.turn_id or (f"{state.session}:{state.time}" if payload.type else None)
        if task and task != state.task:
            state.task, state.prompted, state.texts = task, False, 0
            if state.opening:
                remember(state.openings, task, state.opening, most=16)
        if payload.model_context_window and payload.model_context_window != state.window:
            state.window = payload.model_context_window
            self.describe(contextWindow=state.window)

    def _end_task(self, payload: Payload) -> None:
        reason = payload.reason or ("error" if payload.error else "completed")
        self.emit(f"{payload.turn_id or self.state.task or self.state.time}:end", "turn/end", {"reason": reason})
        self.state.task, self.state.prompted = None, False

    def _text_id(self, text: str) -> str:
        """Equal in a child's replay of the task, whose timestamps may be new."""
        self.state.texts += 1
        return f"{self.state.task or self.state.session}:{self.state.texts}:{digest(text[:200])}"

    def _prompt(self, text: str) -> None:
        state, event_id = self.state, self._text_id(text)
        if state.prompted and state.task:
            self.emit(event_id, "user/message", {"text": text, "joins": True})
            return
        state.prompted, state.opening = True, event_id
        if state.task:
            remember(state.openings, state.task, event_id, most=16)
        self.emit(event_id, "user/message", {"text": text})

    def _message(self, payload: Payload) -> None:
        text = joined(payload.content)
        if payload.role == "assistant" and text:
            self.state.last_reply = (len(text), digest(text))
            self.emit(self._text_id(text), "assistant/message", {"text": text})
        elif payload.role == "user" and text.startswith("<skill>"):
            self.emit(self._text_id(text), "context/message", {"text": text})

    def _agent_message(self, payload: Payload) -> None:
        """Mail between agents. The event of the same name, which has no recipient, repeats a reply."""
        if payload.recipient is None:
            return
        text = joined(payload.content)
        if self.state.subagent and not self.state.prompted:
            self._prompt(text)
        else:
            self.emit(self._text_id(text), "context/message", {"text": text})

    def _item(self, payload: Payload) -> None:
        item = payload.item or payload
        if item.type == "UserMessage":
            self._prompt(joined(item.content))
        elif item.type in calls.ITEMS:
            calls.complete(self, item, payload.turn_id)
        elif item.type not in records.BOOKKEEPING:
            self.count_unknown(item.type)

    def _usage_record(self, payload: Payload) -> None:
        self.state.has_usage_records = True
        self._step(payload.response_id or f"{self.state.task}:{self.state.time}", payload.usage or records.Usage())

    def _token_count(self, payload: Payload) -> None:
        """Without usage records, a step is a count whose total differs from the one before."""
        state, info = self.state, payload.info
        if state.has_usage_records or not (info and info.total_token_usage and info.last_token_usage):
            return
        total = (info.total_token_usage.input_tokens or 0, info.total_token_usage.output_tokens or 0)
        repeated = total == state.total or (state.inherits_total and not (state.last_reply or state.calls))
        state.total, state.inherits_total = total, False
        if not repeated and (info.last_token_usage.input_tokens or info.last_token_usage.output_tokens):
            self._step(f"{state.opening or state.session}:{total[0]}+{total[1]}", info.last_token_usage)

    def _step(self, step: str, usage: records.Usage) -> None:
        self.state.last_step = step
        self.step(step, usage.input_tokens or 0, usage.output_tokens or 0)

    def _compacted(self, payload: Payload) -> None:
        state, summary = self.state, payload.message or ""
        request = payload.compaction_response_id
        if not request and state.last_reply and digest(summary[-state.last_reply[0] :]) == state.last_reply[1]:
            request = state.last_step
        if request and request == state.last_step:
            self.emit(f"{request}:compaction", "step/end", {"compaction": True}, supersedes=request)
        self.emit(f"{self._text_id(summary)}:compacted", "compaction/end", {"summary": summary} if summary else {})


_HANDLERS: dict[str, Callable[[Codex, Payload], None]] = {
    "session_meta": lambda codex, payload: None,
    "thread_name_updated": lambda codex, payload: codex.entitle(payload.thread_name),
    "user_message": lambda codex, payload: codex._prompt(payload.message or ""),
    "message": Codex._message,
    "agent_message": Codex._agent_message,
    "token_usage_record": Codex._usage_record,
    "token_count": Codex._token_count,
    "compacted": Codex._compacted,
    **dict.fromkeys(("task_started", "turn_started", "turn_context"), Codex._start_task),
    **dict.fromkeys(("task_complete", "turn_complete", "turn_aborted"), Codex._end_task),
    **dict.fromkeys(("item_completed", "exec_command_end", "patch_apply_end", "mcp_tool_call_end"), Codex._item),
    **dict.fromkeys(
        ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call"), calls.start
    ),
    **dict.fromkeys(("function_call_output", "custom_tool_call_output", "tool_search_output"), calls.finish),
}
