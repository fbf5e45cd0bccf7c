import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

import msgspec

from forge.events.hosts.base import Place, Spent, State, Translator, todo_list
from forge.events.hosts.claude import records, results
from forge.events.hosts.claude.branches import Branches
from forge.events.hosts.claude.prompts import Kind, classify
from forge.events.hosts.claude.queue import Queue, queued_text
from forge.events.hosts.claude.records import Block, Message, Record, Usage
from forge.events.model import STRAY, TITLE, Data, Reading, digest
from forge.events.recent import remember

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CREATED_TASK = re.compile(r"Task #(\w+) created")
_TODO_TOOLS = ("TodoWrite", "TaskCreate", "TaskUpdate")
# A subagent's own file ranks above the partial copy that its parent's progress records relay.
_RELAYED, _OWN_FILE = 0, 1


class Agent(msgspec.Struct, omit_defaults=True):
    """The state of one conversation: the file's own, or that of a subagent or a resumed session in it."""

    running: bool = False
    folder: str | None = None  # for any but the file's own
    steps: dict[str, int] = {}  # output tokens of the latest responses
    todo_calls: dict[str, tuple[str, Data]] = {}  # applied when their result says that they worked
    command: tuple[str, str] | None = None  # a slash command that may turn out to be a prompt
    command_parent: str | None = ""  # the record that it follows
    background: dict[str, tuple[str, str]] = {}  # running commands, by task: the call, and the id of its first result
    branches: Branches = msgspec.field(default_factory=Branches)
    queue: Queue = msgspec.field(default_factory=Queue)


class ClaudeState(State):
    cwd: str | None = None
    branch: str = ""
    recorded_as: str | None = None
    original: str | None = None
    has_own: bool = False  # whether a record has carried the file's own session id
    stray: tuple[str, str] | None = None  # the session and the part of the latest record, if it is another's
    summaries: dict[str, str] = {}  # by the record that each ends at, which has not been seen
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
        has_content = isinstance(message := record.get("message"), dict) and "content" in message
        return record.get("type") in ("user", "assistant") and "sessionId" in record and has_content

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        return "subagents" not in path.parts[-5:] or path.name.startswith("agent-")

    def can_resume(self) -> bool:
        """A waiting command is read again instead of being saved: it may be a copy of one that is then forgotten."""
        return super().can_resume() and not self.state.main.command

    def feed(self, line: bytes) -> None:
        record = records.decode(line)
        if record.type not in records.TRANSLATED:
            if record.type not in records.BOOKKEEPING:
                self.count_unknown(record.type)
            return
        if record.ai_title or record.custom_title or record.summary:
            self._title(record)
            return
        if record.type == "queue-operation" and not self.state.session:
            return
        self.set_time(record.timestamp)
        if not self.state.session:
            if not (record.cwd or record.message or record.subtype):
                return  # The folder decides whether the session may be stored, so wait for a record that names it.
            self._begin(record)
        if not self.state.cwd and record.cwd:
            self.state.cwd = self.state.folder = record.cwd
            self.describe(cwd=record.cwd)
        if record.type == "progress":
            progress = record.data
            if progress and progress.agent_id and isinstance(progress.message, Record):
                progress.message.cwd = progress.message.cwd or record.cwd
                self._relay(progress.agent_id, progress.message, line)
        elif record.is_sidechain and self.state.recorded_as == self.state.session:
            self._relay(record.agent_id or f"{self.state.session}-sidechain", record, line)
        elif self.state.has_own and record.session_id and record.session_id != self.state.session:
            self._misfiled(record.session_id, record, line)
        else:
            self._own(record, line)

    def _own(self, record: Record, line: bytes) -> None:
        state = self.state
        if record.message:
            state.has_own, state.stray = state.has_own or record.session_id == state.recorded_as == state.session, None
        if record.type != "queue-operation":
            self._note_original(record)
        self.enter(record.relocated_cwd or record.cwd)
        if record.git_branch and record.git_branch != state.branch:
            state.branch = record.git_branch
            self.describe(branch=state.branch, since=state.time)  # The time tells a return to a branch from a repeat.
        self._translate(record, state.main, line)
        if state.summaries:
            self.entitle(state.summaries.pop(record.uuid, None), "summary")

    def _misfiled(self, session: str, record: Record, line: bytes) -> None:
        """After `/resume`, some versions go on writing to the file of the session that was left."""
        state = self.state
        is_new = not state.stray or state.stray[0] != session
        if is_new and not record.message:
            return
        if is_new or not state.stray:
            state.stray = (session, f"{STRAY}{state.time:015}")
            remember(state.relayed, session, Agent(folder=record.cwd), most=16)
        with self._writing_to(session, Reading(state.stray[1], _OWN_FILE, self.place.attempt)):
            if is_new:
                self.describe(host=self.host, cwd=record.cwd or state.cwd)
            self._translate(record, state.relayed.setdefault(session, Agent()), line)

    @contextmanager
    def _writing_to(self, session: str, reading: Reading) -> Iterator[None]:
        self.write_to(session, reading)
        try:
            yield
        finally:
            self.write_to(self.state.session, self.state.reading)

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
        state, by = self.state, "user" if record.custom_title else "host" if record.ai_title else "summary"
        title = record.custom_title or record.ai_title or record.summary or ""
        if not state.session:
            self._early_titles.append(record)
        elif record.leaf_uuid and not state.main.branches.has(record.leaf_uuid):
            # Most such summaries are of other sessions, and do not say which.
            if not self.is_paused:
                remember(state.summaries, record.leaf_uuid, title, most=8)
        elif not (state.recorded_as and record.session_id) or record.session_id in (state.session, state.original):
            self.entitle(title, by)
        elif state.has_own:
            with self._writing_to(
                record.session_id, Reading(f"{STRAY}{state.time:015}", _OWN_FILE, self.place.attempt)
            ):
                self.describe(host=self.host, cwd=state.cwd)
                self.emit(TITLE + digest(by + title), "session/title", {"title": title, "by": by})

    def _relay(self, agent_id: str, record: Record, line: bytes) -> None:
        state = self.state
        with self._writing_to(agent_id, Reading("", _RELAYED, self.place.attempt)):
            if agent_id not in state.relayed:
                remember(state.relayed, agent_id, Agent(folder=state.cwd), most=16)
                self.describe(host=self.host, cwd=state.cwd, parent=state.stray[0] if state.stray else state.session)
            self._translate(record, state.relayed[agent_id], line)

    def _translate(self, record: Record, agent: Agent, line: bytes) -> None:
        uuid = record.uuid or digest(line.decode(errors="replace").strip())
        if agent is not self.state.main and record.cwd and record.cwd != agent.folder:
            agent.folder = record.cwd
            self.describe(movedTo=record.cwd)
        if record.type == "queue-operation":
            text = queued_text(record)
            self._end_background(text, agent)
            agent.queue.apply(record, "" if self.is_paused else text, self.state.time)
        elif record.type in ("assistant", "user"):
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
            agent.queue.recorded(text)
            self._end_background(text, agent)
            if kind is Kind.TYPED and queued.command_mode == "prompt" and _by_person(queued.origin):
                self.emit(uuid, "user/message", {"text": text, "joins": True})
            else:
                self.emit(uuid, "context/message", {"text": text})
        if record.uuid and not record.is_sidechain and (agent is self.state.main or self.state.stray):
            agent.branches.note(record)

    def _assistant(self, uuid: str, record: Record, message: Message, agent: Agent) -> None:
        if record.is_api_error_message or message.model == "<synthetic>":
            agent.command = None
            self._end_turn(uuid, agent, "error" if record.is_api_error_message else "completed")
            return
        self._confirm_command(agent)
        self._say_queued(agent)
        agent.running = True
        blocks = [Block("text", message.content)] if isinstance(message.content, str) else message.content
        spoke = False
        for index, block in enumerate(blocks):
            if block.type == "text" and block.text:
                spoke = True
                self.emit(f"{uuid}:{index}", "assistant/message", {"text": block.text})
            elif block.type in ("tool_use", "server_tool_use", "mcp_tool_use"):
                # Behind some gateways a call's id is unique only in its response.
                self.call(f"{message.id or uuid}:{block.id or index}", block.id, block.name, block.input)
                if block.name in _TODO_TOOLS and isinstance(block.input, dict) and not self.is_paused:
                    remember(agent.todo_calls, block.id, (block.name, _todo_change(block.name, block.input)))
            elif block.type.endswith("_tool_result"):
                failed = block.is_error or (isinstance(block.content, Block) and block.content.error_code)
                output = records.output_text(block.content)
                self.result(f"{uuid}:{block.tool_use_id}", block.tool_use_id, output, failed, None)
        self._step(message.id or uuid, records.spent(message.usage or Usage(), message.model), agent)
        if spoke and message.stop_reason == "end_turn":
            self._end_turn(uuid, agent, "completed")

    def _say_queued(self, agent: Agent) -> None:
        for time, text in agent.queue.answered(self.state.time) if agent.queue.given else ():
            self.emit(f"queued:{time}:{digest(text)}", "user/message", {"text": text, "joins": True})

    def _step(self, step: str, spent: Spent, agent: Agent) -> None:
        """Every line of a response repeats its usage, and the largest output is the right one."""
        outputs, earlier = spent.output_tokens, agent.steps.get(step)
        if earlier is not None and outputs <= earlier:
            return
        remember(agent.steps, step, outputs, most=8)
        if earlier is None:
            self.step(step, spent)
        else:
            self.step(f"{step}:{outputs}", spent, supersedes=step)

    def _user(self, uuid: str, record: Record, message: Message, agent: Agent) -> None:
        content = message.content
        answers = [] if isinstance(content, str) else [block for block in content if block.type == "tool_result"]
        for block in answers:
            self._result(f"{uuid}:{block.tool_use_id}", block, record, agent)
        if answers and len(answers) == len(content):
            return
        kind, text = classify(content)
        agent.queue.recorded(text)
        if kind is Kind.FROM_AGENT and record.is_sidechain:
            kind = Kind.TYPED  # Nobody types to a subagent; these are its prompts.
        by_host = not _by_person(record.origin) or record.turn_origin not in (None, "human", "sdk")
        if record.is_compact_summary:
            self.emit(uuid, "compaction/summary", {"text": text})
        elif kind is Kind.LOCAL_OUTPUT:
            agent.command = None
            agent.branches.pass_over(record)
            if text == "/clear":
                agent.branches.restart()
        elif kind is Kind.INTERRUPT:
            self._end_turn(uuid, agent, "interrupted")
        elif record.is_meta:
            self._confirm_command(agent)
            self.emit(uuid, "context/message", {"text": text})
        elif by_host or kind in (Kind.INJECTED, Kind.FROM_AGENT):
            agent.command = None
            self._end_background(text, agent)
            self.emit(uuid, "context/message", {"text": text})
        elif answers:
            # What a person adds while answering a permission prompt.
            if text:
                self.emit(uuid, "user/message", {"text": text, "joins": True})
        else:
            self._say_queued(agent)
            agent.command = (uuid, text)
            agent.command_parent = "" if record.is_sidechain or agent.branches.has(uuid) else record.parent_uuid
            if kind is Kind.TYPED or record.turn_origin or self.is_paused:
                self._confirm_command(agent)
            else:
                agent.branches.pass_over(record)

    def _confirm_command(self, agent: Agent) -> None:
        if agent.command:
            uuid, text = agent.command
            if undone := agent.branches.replaced_by(uuid, agent.command_parent):
                self.rewind(uuid, first=undone)
            self.emit(uuid, "user/message", {"text": text})
            agent.command, agent.running = None, True

    def _end_background(self, text: str, agent: Agent) -> None:
        for task, status, output, exit_code in results.endings(text) if agent.background else ():
            if status in ("completed", "failed", "killed", "stopped") and task in agent.background:
                call, started = agent.background.pop(task)
                stopped = None if status in ("completed", "failed") else "interrupted"
                self.result(f"{started}:exit", call, output, status == "failed", exit_code, stopped=stopped)

    def _own_folder(self) -> PurePath:
        """The folder that is named after the session. Its subagents share it."""
        path = self.place.path
        above = (folder.parent for folder in path.parents[:3] if folder.name == "subagents")
        return next(above, path.with_name(path.name.partition(".jsonl")[0]))

    def _result(self, event_id: str, block: Block, record: Record, agent: Agent) -> None:
        call, ended = block.tool_use_id, results.outcome(records.output_text(block.content), block.is_error)
        output, stopped = ended.output, ended.stopped or (record.tool_denial_kind and "denied")
        self.result(event_id, call, output, block.is_error, ended.exit_code, stopped=stopped, running=bool(ended.task))
        if ended.saved_as:
            self.output_is_in(self._own_folder() / "tool-results", ended.saved_as)
        if ended.said:
            self.emit(f"{event_id}:said", "user/message", {"text": ended.said, "joins": True})
        if ended.task:
            remember(agent.background, ended.task, (call, event_id))
        self._end_background(output, agent)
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
