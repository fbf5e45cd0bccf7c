import re
from pathlib import PurePath

import msgspec

from forge.events.hosts.base import Place, State, Translator, todo_list
from forge.events.hosts.claude import records
from forge.events.hosts.claude.prompts import Kind, classify
from forge.events.hosts.claude.records import Block, Message, Record, Usage
from forge.events.model import Data, Reading, digest
from forge.events.recent import remember

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\b")
_CREATED_TASK = re.compile(r"Task #(\w+) created")
_TODO_TOOLS = ("TodoWrite", "TaskCreate", "TaskUpdate")
# A subagent's own file ranks above the partial copy that its parent's progress records relay.
_RELAYED, _OWN_FILE = 0, 1


class Agent(msgspec.Struct, omit_defaults=True):
    """The state of one conversation: the file's own, or that of a subagent that it relays."""

    running: bool = False
    steps: dict[str, int] = {}  # output tokens of the latest responses
    todo_calls: dict[str, tuple[str, Data]] = {}  # applied when their result says that they worked
    command: tuple[str, str] | None = None  # a slash command that may turn out to be a prompt


class ClaudeState(State):
    cwd: str | None = None
    recorded_as: str | None = None
    original: str | None = None
    title: str = ""
    main: Agent = msgspec.field(default_factory=Agent)
    relayed: dict[str, Agent] = {}


class _TaskOutcome(msgspec.Struct):
    success: bool = True
    task: Data = {}


class Claude(Translator[ClaudeState]):
    host = "claude"
    state_type = ClaudeState

    def __init__(self, place: Place, saved: bytes | None = None) -> None:
        super().__init__(place, saved)
        self._early_titles: list[Record] = []

    @staticmethod
    def recognises(record: Data) -> bool:
        return record.get("type") in ("user", "assistant") and "sessionId" in record and "message" in record

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        return "subagents" not in path.parts[-5:] or path.name.startswith("agent-")

    def feed(self, line: bytes) -> None:
        record = records.decode(line)
        if record.type not in records.TRANSLATED:
            if record.type not in records.BOOKKEEPING:
                self.count_unknown(record.type)
            return
        if record.ai_title or record.custom_title or record.summary:
            self._title(record)
            return
        self.set_time(record.timestamp)
        if not self.state.session:
            if not (record.cwd or record.message or record.subtype):
                return  # The folder decides whether the session may be stored, so wait for a record that names it.
            self._begin(record)
        if not self.state.cwd and record.cwd:
            self.state.cwd = record.cwd
            self.describe(cwd=record.cwd)
        if record.type == "progress":
            progress = record.data
            if progress and progress.agent_id and isinstance(progress.message, Record):
                self._relay(progress.agent_id, progress.message, line)
        elif record.is_sidechain and self.state.recorded_as == self.state.session:
            self._relay(record.agent_id or f"{self.state.session}-sidechain", record, line)
        else:
            self._note_original(record)
            self._translate(record, self.state.main, line)

    def _begin(self, record: Record) -> None:
        stem = self.place.path.name.partition(".jsonl")[0]
        self.state.cwd = record.cwd
        if record.is_sidechain and (record.agent_id or stem.startswith("agent-")):
            session = record.agent_id or stem.removeprefix("agent-")
            self.begin(session, rank=_OWN_FILE, cwd=record.cwd, parent=record.session_id, copy=True)
        else:
            # Old versions resume into a new file whose copied records keep the old session's id.
            session = self.state.recorded_as = stem if _UUID.fullmatch(stem) else record.session_id or stem
            self.begin(session, rank=_OWN_FILE, cwd=record.cwd, copy=record.session_kind == "bg")
        for titled in self._early_titles:
            self._title(titled)

    def _note_original(self, record: Record) -> None:
        original = record.request_session_id or record.session_id
        if original and self.state.recorded_as and original not in (self.state.session, self.state.original):
            self.state.original = original
            self.describe(forkOf=original)

    def _title(self, record: Record) -> None:
        title = record.custom_title or record.ai_title or record.summary or ""
        if not self.state.session:
            self._early_titles.append(record)
        elif self.state.title != digest(title):
            self.state.title = digest(title)
            self.entitle(title, "user" if record.custom_title else "host" if record.ai_title else "summary")

    def _relay(self, agent_id: str, record: Record, line: bytes) -> None:
        self.write_to(agent_id, Reading("", _RELAYED, self.place.attempt))
        try:
            if agent_id not in self.state.relayed:
                remember(self.state.relayed, agent_id, Agent(), most=16)
                self.describe(host=self.host, cwd=self.state.cwd, parent=self.state.session)
            self._translate(record, self.state.relayed[agent_id], line)
        finally:
            self.write_to(self.state.session, self.state.reading)

    def _translate(self, record: Record, agent: Agent, line: bytes) -> None:
        uuid = record.uuid or digest(line.decode(errors="replace").strip())
        if record.type in ("assistant", "user"):
            if record.message is None:
                raise ValueError(f"{record.type} record without a message")
            translate = self._assistant if record.type == "assistant" else self._user
            translate(uuid, record, record.message, agent)
        elif record.subtype == "compact_boundary":
            trigger = record.compact_metadata.trigger if record.compact_metadata else None
            self.emit(uuid, "compaction/end", {"trigger": trigger})
        elif record.subtype in ("turn_duration", "stop_hook_summary"):
            self._end_turn(uuid, agent, "completed")
        elif record.subtype == "local_command":
            agent.command = None
        elif (queued := record.attachment) and queued.type == "queued_command" and queued.prompt:
            kind, text = classify(queued.prompt)
            if kind is Kind.TYPED and queued.command_mode == "prompt" and _by_person(queued.origin):
                self.emit(uuid, "user/message", {"text": text, "joins": True})
            else:
                self.emit(uuid, "context/message", {"text": text})

    def _assistant(self, uuid: str, record: Record, message: Message, agent: Agent) -> None:
        if record.is_api_error_message or message.model == "<synthetic>":
            agent.command = None
            self._end_turn(uuid, agent, "error" if record.is_api_error_message else "completed")
            return
        self._confirm_command(agent)
        agent.running = True
        blocks = [Block("text", message.content)] if isinstance(message.content, str) else message.content
        spoke = False
        for index, block in enumerate(blocks):
            if block.type == "text" and block.text:
                spoke = True
                self.emit(f"{uuid}:{index}", "assistant/message", {"text": block.text})
            elif block.type in ("tool_use", "server_tool_use"):
                # Behind some gateways a call's id is unique only in its response.
                self.call(f"{message.id or uuid}:{block.id or index}", block.id, block.name, block.input)
                if block.name in _TODO_TOOLS and isinstance(block.input, dict) and not self.is_paused:
                    remember(agent.todo_calls, block.id, (block.name, _todo_change(block.name, block.input)))
        self._step(message.id or uuid, message.usage or Usage(), agent)
        if spoke and message.stop_reason == "end_turn":
            self._end_turn(uuid, agent, "completed")

    def _step(self, step: str, usage: Usage, agent: Agent) -> None:
        """Every line of a response repeats its usage, and the largest output is the right one."""
        outputs, earlier = usage.output_tokens or 0, agent.steps.get(step)
        if earlier is not None and outputs <= earlier:
            return
        remember(agent.steps, step, outputs, most=8)
        cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        inputs = (usage.input_tokens or 0) + cached
        if earlier is None:
            self.step(step, inputs, outputs)
        else:
            self.step(f"{step}:{outputs}", inputs, outputs, supersedes=step)

    def _user(self, uuid: str, record: Record, message: Message, agent: Agent) -> None:
        content = message.content
        results = [] if isinstance(content, str) else [block for block in content if block.type == "tool_result"]
        for block in results:
            self._result(f"{uuid}:{block.tool_use_id}", block, record, agent)
        if results and len(results) == len(content):
            return
        kind, text = classify(content)
        if record.is_compact_summary:
            self.emit(uuid, "compaction/summary", {"text": text})
        elif kind is Kind.LOCAL_OUTPUT:
            agent.command = None
        elif kind is Kind.INTERRUPT:
            self._end_turn(uuid, agent, "interrupted")
        elif record.is_meta:
            self._confirm_command(agent)
            self.emit(uuid, "context/message", {"text": text})
        elif kind is Kind.INJECTED or not _by_person(record.origin) or record.turn_origin not in (None, "human", "sdk"):
            agent.command = None
            self.emit(uuid, "context/message", {"text": text})
        elif results:
            # What a person adds while answering a permission prompt.
            if text:
                self.emit(uuid, "user/message", {"text": text, "joins": True})
        else:
            agent.command = (uuid, text)
            if kind is Kind.TYPED or record.turn_origin or self.is_paused:
                self._confirm_command(agent)

    def _confirm_command(self, agent: Agent) -> None:
        if agent.command:
            self.emit(agent.command[0], "user/message", {"text": agent.command[1]})
            agent.command, agent.running = None, True

    def _result(self, event_id: str, block: Block, record: Record, agent: Agent) -> None:
        call, output = block.tool_use_id, records.output_text(block.content)
        exited = _EXIT_CODE.match(output) if block.is_error else None
        self.result(event_id, call, output, block.is_error, int(exited[1]) if exited else None)
        tool, change = agent.todo_calls.pop(call, ("", {}))
        if not tool or block.is_error:
            return
        raw = bytes(record.tool_use_result)
        outcome = msgspec.json.decode(raw, type=_TaskOutcome) if raw.startswith(b"{") else _TaskOutcome()
        if tool == "TaskCreate":
            created = _CREATED_TASK.match(output)
            change["task"] = str(outcome.task.get("id") or (created[1] if created else call))
        if outcome.success:
            self.emit(f"{event_id}:todo", "todo/write" if tool == "TodoWrite" else "todo/update", change)

    def _end_turn(self, uuid: str, agent: Agent, reason: str) -> None:
        if agent.running:
            agent.running = False
            self.emit(f"{uuid}:end", "turn/end", {"reason": reason})


def _by_person(origin: records.Origin | None) -> bool:
    return origin is None or origin.kind == "human"


def _todo_change(tool: str, arguments: Data) -> Data:
    if tool == "TodoWrite":
        return todo_list(arguments.get("todos"), "content")
    names = {"task": "taskId", "content": "subject", "status": "status"}
    return {"task": ""} | {ours: str(arguments[theirs]) for ours, theirs in names.items() if arguments.get(theirs)}
