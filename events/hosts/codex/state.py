from forge.events.hosts.base import State
from forge.events.model import Data


class CodexState(State):
    paginated: bool = False
    subagent: bool = False
    own_from: int = 0  # the first ordinal after a subagent's copy of its parent's history
    window: int | None = None
    model: str | None = None
    service_tier: str | None = None

    task: str | None = None  # Codex's running turn, which is forge's only if a person started it
    prompted: bool = False
    texts: int = 0  # numbers the task's messages, which have no ids
    unnamed: int = 0  # and its calls that have none
    opening: str | None = None  # the event that opened forge's current turn
    openings: dict[str, str] = {}  # the same for recent tasks, whose commands may end late
    review: str | None = None  # during a review, a digest of its prompt, which is written twice
    goal: str = ""  # a digest of the objective
    new_goal: str = ""  # its text, until work on it starts

    has_usage_records: bool = False
    total: tuple[int, int] | None = None
    inherits_total: bool = False
    last_step: str | None = None
    last_reply: tuple[int, str] | None = None  # length and digest, to recognise a compaction's summary

    calls: dict[str, tuple[bool, int | None]] = {}  # awaiting output: whether it failed, and its exit code
    scripts: dict[str, tuple[str, int, bool]] = {}  # awaiting output: first tool, inner calls, whether one failed
    processes: dict[str, tuple[str, str]] = {}  # still running: the call that started each, and its key
    polls: dict[str, str] = {}  # `write_stdin` calls awaiting output: the process of each
    plans: dict[str, Data] = {}  # applied when their call has worked
    keys: dict[str, str] = {}  # for the latest calls, what their events' ids start with

    def key(self, call: str) -> str:
        return self.keys.get(call, call)
