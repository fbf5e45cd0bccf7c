"""Scripts and sequences that agents keep rewriting: one row for each need."""

import heapq
import math
import re
from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple

from forge.events.log.database import as_list
from forge.events.model import Data
from forge.projections.findings.drafting import block, name_for, plain
from forge.projections.findings.finding import (
    Example,
    Finding,
    Group,
    Grouping,
    Kind,
    Occurrence,
    Proposal,
    Result,
    State,
    spread,
)
from forge.projections.mining import needs
from forge.projections.mining.evidence import FAMILY
from forge.projections.query import Context

_MIN_SESSIONS = 2
_MIN_CALLS = 3
_SHORT_CHARS, _LONG_CHARS = 35, 400
_EXAMPLES = 5
_DICTATED = "A prompt dictates this script, so that prompt should ship it."
_TOKEN = re.compile(r"[\w.@~+-]+")


class _Call(NamedTuple):
    where: Occurrence
    command: str
    dictated: bool
    typed: int
    returned: int
    failed: bool


class Variation(Result):
    after: str
    values: list[str]


class Candidate(Finding, kw_only=True):
    calls: int
    typed_chars: int
    output_chars: int
    failures: int
    varies: list[Variation]
    dictated: bool
    tool: str | None


def _group(context: Context, sessions: str, values: Data) -> Grouping:
    by_need, typed = defaultdict(list), {}
    for need, length, *row in context.db.execute(
        f"""SELECT need, typed, position, {FAMILY}, id, turn, at, project
            FROM needs JOIN attempts USING (session, position) JOIN view_sessions USING (session)
            JOIN sessions ON key = session WHERE session IN {sessions} ORDER BY at, position""",
        values,
    ):
        by_need[need].append(call := Occurrence(*row))
        typed[call.position] = length

    def groups(rows: list[tuple[str, list[Occurrence]]]) -> dict[str, Group]:
        return {(key := needs.need_id(need)): Group(key, needs.title(need), calls) for need, calls in rows}

    return Grouping(groups(_ranked(by_need, typed)), groups(list(by_need.items())))


def _worth(need: str, calls: list[Occurrence], lengths: dict[int, int]) -> float:
    """Sessions times the usual length, which is what a tool would save. Very long ones must not drown the rest."""
    families = len({use.family for use in calls})
    if families < _MIN_SESSIONS or len(calls) < _MIN_CALLS:
        return 0
    typed = min(median(lengths[use.position] for use in calls), _LONG_CHARS)
    if typed < _SHORT_CHARS:
        return 0  # Calling a tool would take as much typing.
    return needs.weight(need) * families * math.sqrt(typed) * math.log2(1 + len(calls) / families)


def _ranked(by_need: dict[str, list[Occurrence]], lengths: dict[int, int]) -> list[tuple[str, list[Occurrence]]]:
    """The best need takes its calls, and the others are judged on what is left, so that variants merge."""
    queue = [(-worth, need) for need, calls in by_need.items() if (worth := _worth(need, calls, lengths))]
    heapq.heapify(queue)
    taken: set[int] = set()
    rows = []
    while queue:
        claimed, need = heapq.heappop(queue)
        left = [use for use in by_need[need] if use.position not in taken]
        worth = _worth(need, left, lengths) if 2 * len(left) > len(by_need[need]) else 0
        if worth >= -claimed:
            taken.update(use.position for use in left)
            rows.append((need, left))
        elif worth:
            heapq.heappush(queue, (-worth, need))
    return rows


def _describe(context: Context, group: Group, state: State, tool: str | None) -> Candidate:
    sql = """SELECT position, command, dictated, typed, returned, failed
             FROM attempt_texts CROSS JOIN attempts USING (session, position)
             WHERE position IN (SELECT value FROM json_each(?)) ORDER BY at, position"""
    occurrences = {each.position: each for each in group.occurrences}
    calls = [_Call(occurrences[position], *row) for position, *row in context.db.execute(sql, (as_list(occurrences),))]
    usual, typed = median(call.typed for call in calls), sum(call.typed for call in calls)
    calls.sort(key=lambda call: (call.failed, abs(call.typed - usual), -call.where.at))
    examples = spread(calls, lambda call: call.where.family, _EXAMPLES)
    varies = _varies([call.command for call in calls[:60]])
    dictated = 2 * len({call.where.family for call in calls if call.dictated}) > group.sessions
    return Candidate(
        **group.fields(KIND.name, state),
        calls=len(calls),
        typed_chars=typed,
        output_chars=sum(call.returned for call in calls),
        failures=sum(call.failed for call in calls),
        varies=varies,
        dictated=dictated,
        tool=tool,
        examples=[Example(call.where.session, call.where.turn, call.command) for call in examples],
        facts=[f"{typed:,} characters typed"],
        notes=[_DICTATED] * dictated + [f"Varies after {each.after}: {', '.join(each.values)}" for each in varies],
    )


def _varies(commands: list[str]) -> list[Variation]:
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
    return [Variation(word, [value for value, _ in values.most_common(4)]) for word, values in varied[:4]]


def _draft(candidate: Candidate) -> Proposal:
    cost = f"{candidate.typed_chars:,} characters typed and {candidate.output_chars:,} returned"
    parts = [f"{candidate.title}: {candidate.calls} calls in {candidate.sessions} sessions, {cost}."]
    if candidate.dictated:
        parts.append(_DICTATED)
    if candidate.varies:
        listed = [f"- After `{each.after}`: {', '.join(each.values)}" for each in candidate.varies]
        parts += ["## Parameters", "\n".join(listed)]
    parts += ["## Examples", *(block(example.command, "sh") for example in candidate.examples[:3])]
    name = name_for(candidate.title, candidate.id)
    tool = re.sub(r"^(?=\d)", "tool_", name.replace("-", "_"))
    return Proposal(name, plain(candidate.title), plain("\n\n".join(parts)), "tool", tool)


KIND = Kind("candidate", "Tool candidates", "scripts that agents rewrite", "tool", _group, _describe, _draft)
