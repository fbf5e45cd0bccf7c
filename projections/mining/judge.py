"""Which turns are worth distilling. The thresholds apply here, at query time."""

from functools import cached_property
from typing import NotRequired, TypedDict

from forge.events.model import iso
from forge.projections.mining import ranking
from forge.projections.mining.turn_work import Holds, worth_a_skill
from forge.projections.query import Context, Session
from forge.projections.views import distilled, turns
from forge.projections.views.turns import Turn


class ShownTurn(TypedDict):
    turn: int
    id: str
    prompt: str
    startAt: str
    endAt: str | None
    eventCount: int
    steps: int
    toolCalls: int
    errors: int
    contextChars: int
    contextTokens: int
    outputTokens: int
    estTokens: int
    wasted: bool
    candidate: bool
    draftable: bool
    reasons: list[str]
    rewound: NotRequired[bool]


class Judge:
    def __init__(self, context: Context, session: Session) -> None:
        self._context, self._session = context, session
        self._distilled = distilled.of_session(context, session)
        self._reasons = ranking.reasons_by_turn(context, session)
        self._holds: dict[int, Holds] = {}

    def _is_open(self, turn: Turn) -> bool:
        return not turn.rewound and turn.opening not in self._distilled

    def look_into(self, among: list[Turn]) -> None:
        """Many at once cost less than one by one."""
        new = [turn for turn in among if self._is_open(turn) and turn.turn not in self._holds]
        self._holds |= worth_a_skill(self._context, self._session, new) if new else {}

    def _held_by(self, turn: Turn) -> Holds:
        self.look_into([turn])
        return self._holds.get(turn.turn, "")

    def is_draftable(self, turn: Turn) -> bool:
        """Whether forge's own draft of it can be kept as it is."""
        return self._held_by(turn) in ("procedure", "fix")

    def reasons(self, turn: Turn) -> list[str]:
        """Why a turn is a candidate; empty if it is not."""
        found = self._reasons.get(turn.turn, []) + ["procedure"] * (self._held_by(turn) == "procedure")
        return list(dict.fromkeys(found)) if self._is_open(turn) else []

    @cached_property
    def every_turn(self) -> list[Turn]:
        return self._context.rows(turns.VIEW, self._session, "ORDER BY turn")

    def eligible(self) -> list[Turn]:
        """The turns that may fill a mark, best first: not rewound or distilled, and past one of the thresholds."""
        settings = self._context.settings
        found = [
            turn
            for turn in self.every_turn
            if self._is_open(turn)
            and (
                turn.tool_calls >= settings.candidate_tool_calls
                or turn.errors >= settings.candidate_errors
                or turn.context_chars >= settings.ctx_signal_chars
            )
        ]
        self.look_into(found)
        return sorted(found, key=self.best_first)

    def notable(self, after: int = 0) -> list[Turn]:
        self.look_into(later := self._context.rows(turns.VIEW, self._session, "AND turn > ? ORDER BY turn", after))
        return list(filter(self.reasons, later))

    def news(self, after: int = 0) -> list[Turn]:
        """Those worth interrupting an agent for: not a fix whose lesson was kept or dismissed."""
        return [turn for turn in self.notable(after) if self._held_by(turn) != "settled fix"]

    def best_first(self, turn: Turn) -> tuple[int, bool, int, int]:
        weight = sum(map(ranking.WEIGHTS.__getitem__, self.reasons(turn)))
        return -weight, not self.is_draftable(turn), -turn.tool_calls - 2 * turn.errors, turn.turn

    def shown(self, turn: Turn) -> ShownTurn:
        return {
            "turn": turn.turn,
            "id": turn.opening,
            "prompt": turn.prompt,
            "startAt": iso(turn.start_at),
            "endAt": None if turn.end_at is None else iso(turn.end_at),
            "eventCount": turn.event_count,
            "steps": turn.steps,
            "toolCalls": turn.tool_calls,
            "errors": turn.errors,
            "contextChars": turn.context_chars,
            "contextTokens": turn.context_tokens,
            "outputTokens": turn.output_tokens,
            "estTokens": turn.context_tokens + turn.last_output_tokens,
            "wasted": turn.opening in self._distilled,
            "candidate": bool(self.reasons(turn)),
            "draftable": self.is_draftable(turn),
            "reasons": self.reasons(turn),
        }
