from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from urllib.parse import unquote

import msgspec

from forge.events.hosts.base import SideFile, Spent, Translator
from forge.events.hosts.codex import calls, prompts, records
from forge.events.hosts.codex.records import Payload, Record, joined
from forge.events.hosts.codex.state import CodexState
from forge.events.model import Data, digest
from forge.events.recent import remember

_BY_CODEX = {"subagent", "internal"}  # the sources of threads that no person started


class Codex(Translator[CodexState]):
    host = "codex"
    state_type = CodexState
    _ordinal: int | None = None  # of the line that is being read

    @staticmethod
    def recognises(record: Data) -> bool:
        return record.get("type") == "session_meta" and "payload" in record

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        return path.name.startswith("rollout-")

    def side_files(self) -> list[SideFile]:
        folders = (folder for folder in self.place.path.parents if folder.name in ("sessions", "archived_sessions"))
        sessions = next(folders, None) if self.state.session else None
        return [SideFile(sessions.parent, "session_index.jsonl", self._take_name)] if sessions else []

    def _take_name(self, index: str) -> None:
        """Each naming of a thread appends a line to the index."""
        end = len(index)
        while (found := index.rfind(self.state.session, 0, end)) >= 0:
            end, stop = index.rfind("\n", 0, found) + 1, index.find("\n", found)
            with suppress(msgspec.DecodeError):
                entry = msgspec.json.decode(index[end : stop if stop >= 0 else None], type=Payload)
                if entry.id == self.state.session:
                    self.entitle(entry.thread_name, "user")
                    return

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
            self._ordinal = record.ordinal
            folder = str((payload.item or payload).cwd or (payload.thread_settings or {}).get("cwd") or "")
            self.enter(unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder)
            if handle is calls.start or payload.role == "assistant":
                self._start_goal()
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
        continued = meta.history_base and (not meta.forked_from_id or f"{session}_" in self.place.path.name)
        by_codex = meta.thread_source == "subagent" or (isinstance(meta.source, dict) and _BY_CODEX & set(meta.source))
        self.begin(
            session,
            part=f"{state.time:015}" if continued else "",
            cwd=meta.cwd,
            remote=str((meta.git or {}).get("repository_url") or ""),
            branch=str((meta.git or {}).get("branch") or ""),
            parent=parent and str(parent),
            forkOf=meta.forked_from_id or (parent and str(parent)),
            subagent=bool(by_codex) and not parent,
        )
        if continued and meta.history_base and "end_ordinal_exclusive" in meta.history_base:
            self.rewind(f"{session}:{state.time}", ordinal=meta.history_base["end_ordinal_exclusive"])

    def _start_task(self, payload: Payload) -> None:
        state = self.state
        task = payload.turn_id or (f"{state.session}:{state.time}" if payload.type else None)
        if task and task != state.task:
            state.task, state.prompted, state.texts, state.unnamed = task, False, 0, 0
            if state.opening:
                remember(state.openings, task, state.opening, most=16)
        state.model = payload.model or state.model
        if payload.model_context_window and payload.model_context_window != state.window:
            state.window = payload.model_context_window
            self.describe(contextWindow=state.window)

    def _end_task(self, payload: Payload) -> None:
        reason = payload.reason or ("error" if payload.error else "completed")
        self.emit(f"{payload.turn_id or self.state.task or self.state.time}:end", "turn/end", {"reason": reason})
        self.state.task, self.state.prompted, self.state.review = None, False, None

    def _text_id(self, text: str) -> str:
        """Equal in a child's replay of the task, whose timestamps may be new."""
        self.state.texts += 1
        return f"{self.state.task or self.state.session}:{self.state.texts}:{digest(text[:200])}"

    def _typed(self, message: str) -> None:
        state, event_id = self.state, self._text_id(message)
        if state.review != digest(message):
            state.review = None if state.review is None else digest(message)
            state.new_goal = "" if state.new_goal in message else state.new_goal
            self._prompt(event_id, prompts.request(message))

    def _prompt(self, event_id: str, text: str) -> None:
        state = self.state
        data: Data = {"text": text} if self._ordinal is None else {"text": text, "ordinal": self._ordinal}
        if state.prompted and state.task:
            self.emit(event_id, "user/message", data | {"joins": True})
            return
        state.prompted, state.opening = True, event_id
        if state.task:
            remember(state.openings, state.task, event_id, most=16)
        self.emit(event_id, "user/message", data)

    def _goal_updated(self, payload: Payload) -> None:
        """`/goal` writes no message. A goal that is set as part of a turn comes from the model."""
        if payload.goal and payload.goal.status == "active":
            self._note_goal(payload.goal.objective.strip(), by_person=not (payload.goal_turn and self.state.prompted))
        elif payload.goal and payload.goal.status == "complete":
            self.state.goal = self.state.new_goal = ""

    def _note_goal(self, objective: str, by_person: bool) -> None:
        if digest(objective) != self.state.goal:
            self.state.goal = digest(objective)
            self.state.new_goal = objective if by_person and not self.is_paused else ""

    def _start_goal(self) -> None:
        state = self.state
        if objective := state.new_goal:
            state.new_goal = ""
            self._prompt(f"{state.task or state.time}:goal:{state.goal}", objective)

    def _review(self, item: records.Item) -> None:
        self.state.review = "" if item.type.lower().startswith("entered") else None

    def _rolled_back(self, payload: Payload) -> None:
        state = self.state
        self.rewind(f"{state.opening}:{state.time}", prompts=payload.num_turns or 0)

    def _message(self, payload: Payload) -> None:
        text = joined(payload.content)
        if payload.role == "assistant" and text:
            self.state.last_reply = (len(text), digest(text))
            self.emit(self._text_id(text), "assistant/message", {"text": text})
        elif payload.role == "user" and text.startswith("<skill>"):
            self.emit(self._text_id(text), "context/message", {"text": text})
        elif payload.role in ("user", "developer") and (objective := prompts.objective(text)):
            self._note_goal(objective, by_person=not self.state.prompted)
            self._start_goal()

    def _agent_message(self, payload: Payload) -> None:
        """Mail between agents. The event of the same name, which has no recipient, repeats a reply."""
        if payload.recipient is None:
            return
        text = joined(payload.content)
        if self.state.subagent and not self.state.prompted:
            self._prompt(self._text_id(text), text)
        else:
            self.emit(self._text_id(text), "context/message", {"text": text})

    def _item(self, payload: Payload) -> None:
        item = payload.item or payload
        if item.type == "UserMessage":
            self._typed(joined(item.content))
        elif item.type in ("EnteredReviewMode", "ExitedReviewMode"):
            self._review(item)
        elif calls.is_call(item):
            calls.complete(self, item, payload.turn_id)
        elif item.type not in records.BOOKKEEPING:
            self.count_unknown(item.type)

    def _usage_record(self, payload: Payload) -> None:
        self.state.has_usage_records, self.state.model = True, payload.model or self.state.model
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
        cache = usage.cached_input_tokens, usage.cache_write_input_tokens
        tokens = usage.input_tokens or 0, usage.output_tokens or 0
        self.step(step, Spent(*tokens, self.state.model, *cache, service_tier=self.state.service_tier))

    def _settings(self, payload: Payload) -> None:
        """Each record has all of them. Fast mode is the tier `priority`."""
        tier = (payload.thread_settings or {}).get("service_tier")
        self.state.service_tier = tier if tier in ("priority", "fast", "flex", "ultrafast") else None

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
    "thread_settings_applied": Codex._settings,
    "thread_name_updated": lambda codex, payload: codex.entitle(payload.thread_name),
    "user_message": lambda codex, payload: codex._typed(payload.message or ""),
    "thread_goal_updated": Codex._goal_updated,
    "thread_rolled_back": Codex._rolled_back,
    **dict.fromkeys(("entered_review_mode", "exited_review_mode"), Codex._review),
    "message": Codex._message,
    "agent_message": Codex._agent_message,
    "token_usage_record": Codex._usage_record,
    "token_count": Codex._token_count,
    "compacted": Codex._compacted,
    **dict.fromkeys(("task_started", "turn_started", "turn_context"), Codex._start_task),
    **dict.fromkeys(("task_complete", "turn_complete", "turn_aborted"), Codex._end_task),
    **dict.fromkeys(("item_completed", *calls.ENDS), Codex._item),
    **dict.fromkeys(
        ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call"), calls.start
    ),
    **dict.fromkeys(("function_call_output", "custom_tool_call_output", "tool_search_output"), calls.finish),
}
