"""Scripts and sequences that agents keep rewriting: one row for each need."""

import heapq
import math
import re
from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple, TypedDict

from forge.events.log.database import as_list
from forge.events.model import Data, iso
from forge.events.operation import Command, Group, Tool, operation
from forge.projections import scope
from forge.projections.mining import needs
from forge.projections.mining.evidence import FAMILY, commonest_first, spread
from forge.projections.mining.triage import Finding, FindingsParams, State, Triage
from forge.projections.query import Context
from forge.projections.views import dismissed, ledger

_MIN_SESSIONS = 2
_MIN_CALLS = 3
_SHORT_CHARS, _LONG_CHARS = 35, 400
_EXAMPLES = 5
_TOKEN = re.compile(r"[\w.@~+-]+")


class Use(NamedTuple):
    position: int
    family: str  # A subagent's calls count for its parent.
    session: str
    turn: int
    at: int
    typed: int
    returned: int
    failed: bool
    project: str | None


def _uses(context: Context, sessions: str, values: Data) -> dict[str, list[Use]]:
    found = defaultdict(list)
    for need, *use in context.db.execute(
        f"""SELECT need, position, {FAMILY}, id, turn, at, typed, returned, failed, project
            FROM needs JOIN attempts USING (session, position) JOIN view_sessions USING (session)
            JOIN sessions ON key = session WHERE session IN {sessions} ORDER BY at, position""",
        values,
    ):
        found[need].append(Use(*use))
    return found


def _worth(need: str, calls: list[Use]) -> float:
    """Sessions times the usual length, which is what a tool would save. Very long ones must not drown the rest."""
    families = len({use.family for use in calls})
    if families < _MIN_SESSIONS or len(calls) < _MIN_CALLS:
        return 0
    typed = min(median(use.typed for use in calls), _LONG_CHARS)
    if typed < _SHORT_CHARS:
        return 0  # Calling a tool would take as much typing.
    return needs.weight(need) * families * math.sqrt(typed) * math.log2(1 + len(calls) / families)


def _ranked(by_need: dict[str, list[Use]]) -> list[tuple[str, list[Use]]]:
    """The best need takes its calls, and the others are judged on what is left, so that variants merge."""
    queue = [(-worth, need) for need, calls in by_need.items() if (worth := _worth(need, calls))]
    heapq.heapify(queue)
    taken: set[int] = set()
    rows = []
    while queue:
        claimed, need = heapq.heappop(queue)
        left = [use for use in by_need[need] if use.position not in taken]
        worth = _worth(need, left) if 2 * len(left) > len(by_need[need]) else 0
        if worth >= -claimed:
            taken.update(use.position for use in left)
            rows.append((need, left))
        elif worth:
            heapq.heappush(queue, (-worth, need))
    return rows


class Varying(TypedDict):
    after: str
    values: list[str]


class Candidate(Finding):
    title: str
    calls: int
    typedChars: int
    outputChars: int
    failures: int
    varies: list[Varying]
    dictated: bool
    tool: str | None


class Candidates(TypedDict):
    candidates: list[Candidate]
    counts: dict[str, int]


@operation(
    "candidates",
    command=Command("candidates", "list the scripts that agents keep rewriting", Group.KEEPING),
    tool=Tool("candidates", "Scripts that agents keep rewriting."),
    scans=True,
    indexed=True,
)
def candidates(context: Context, params: FindingsParams) -> Candidates:
    decided = ledger.by_need(context, params)
    triage = Triage(dismissed.of_kind(context, "candidate"), decided)
    by_need = _uses(context, *scope.sessions_of(params))
    ranked = {needs.need_id(row[0]): row for row in _ranked(by_need)}
    if params.wants_own_part and params.id not in ranked:
        ranked |= {key: row for row in by_need.items() if (key := needs.need_id(row[0])) == params.id}
    # What was abandoned or forged is settled; the ledger shows whether a forged one's rewriting stopped.
    settled = {key for key, (_, entry) in decided.items() if entry.status != "candidate"}
    listed = [key for key in ranked if triage.lists(key, params) and (params.id or params.state or key not in settled)]
    shown = [
        _shown(context, *ranked[key], triage.state(key), decided[key][0] if key in decided else None)
        for key in listed[: params.limit]
    ]
    return {"candidates": shown, "counts": triage.counts(ranked)}


def _shown(context: Context, need: str, calls: list[Use], state: State, tool: str | None) -> Candidate:
    sql = "SELECT position, command, dictated FROM attempt_texts WHERE position IN (SELECT value FROM json_each(?))"
    texts = {row[0]: row[1:] for row in context.db.execute(sql, (as_list(use.position for use in calls),))}
    usual = median(use.typed for use in calls)
    typical_first = sorted(calls, key=lambda use: (use.failed, abs(use.typed - usual), -use.at))
    examples = spread(typical_first, lambda use: use.family, _EXAMPLES)
    families = {use.family for use in calls}
    return {
        "id": needs.need_id(need),
        "title": needs.title(need),
        "sessions": len(families),
        "calls": len(calls),
        "typedChars": sum(use.typed for use in calls),
        "outputChars": sum(use.returned for use in calls),
        "failures": sum(use.failed for use in calls),
        "varies": _varies([texts[use.position][0] for use in typical_first[:60]]),
        "dictated": 2 * len({use.family for use in calls if texts[use.position][1]}) > len(families),
        "lastAt": iso(calls[-1].at),
        "projects": commonest_first(use.project for use in calls),
        "examples": [{"session": use.session, "turn": use.turn, "command": texts[use.position][0]} for use in examples],
        "state": state,
        "tool": tool,
    }


def _varies(commands: list[str]) -> list[Varying]:
    """The future tool's parameters: places after a word that most calls share, where their next words differ."""
    tokens = [_TOKEN.findall(command[:1500]) for command in commands]
    spread_of = Counter(word for words in tokens for word in set(words))
    following: dict[str, Counter[str]] = defaultdict(Counter)
    for words in tokens:
        for word, value in dict(zip(reversed(words[:-1]), reversed(words[1:]), strict=True)).items():
            if 2 * spread_of[word] > len(tokens) and 4 * spread_of[value] <= 3 * len(tokens) and len(word) > 1:
                following[word][value] += 1
    varied = [
        (word, values) for word, values in following.items() if len(values) > 1 and 2 * values.total() > len(tokens)
    ]
    varied.sort(key=lambda pair: -len(pair[1]))
    return [{"after": word, "values": [value for value, _ in values.most_common(4)]} for word, values in varied[:4]]
