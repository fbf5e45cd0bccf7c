"""Which calls are one need, and which needs are worth a tool."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from forge.events.model import Data
from forge.projections.findings.finding import Group, Grouping, Occurrence
from forge.projections.mining import needs
from forge.projections.mining.evidence import FAMILY
from forge.projections.query import Context

_MIN_CALLS = 3
_SHORT_CHARS, _LONG_CHARS = 35, 400
# These name only what a script touches, so the same script on other things is a need of its own.
_LOOSE = ("", "document", "library")
# These say little of a call's purpose. They count only where some call was written again, with other arguments at most.
# Asking `gh` for other fields each time is its plain use, and a package in node_modules takes no finding.
_VAGUE = ("steps:", "around:", "library:", "script:", "program:gh ", "program:glab ", "outside:node_modules")
# Chaining whichever checks are due takes no tool, unless one chain is the custom or they are typed this often.
# Nor do looks into one kind of file for something else each time, unless there are as many or most sessions need one.
_OFTEN, _LOOKS = 30, ("rows:", "document:")
# git does this in one command, so a tool pays only where that is the custom.
_GITS_OWN, _CUSTOM_SESSIONS = "outside:git's trees and objects", 5
# What few of a project's sessions need must have cost about as much as building its tool would.
_FEW_SESSIONS, _CHEAP_CHARS = 0.1, 8000
_SAME_JOB = {"endpoint:gh api jobs/*/logs": "program:gh run view"}
_SPECIFIC = ("around:git init", "around:git stash")


class _Call(NamedTuple):
    where: Occurrence
    typed: int
    shape: int
    telling: bool
    returned: int


def group(context: Context, sessions: str, values: Data) -> Grouping:
    """A group's title is its need, until its calls are read."""
    sql = f"""SELECT session, {FAMILY}, id, project FROM view_sessions JOIN sessions ON key = session
              WHERE session IN {sessions}"""
    known = {key: rest for key, *rest in context.db.execute(sql, values)}
    by_need: dict[str, list[_Call]] = defaultdict(list)
    sql = f"""SELECT need, session, position, turn, at, typed, shape, telling, returned FROM needs
              WHERE session IN {sessions} ORDER BY at, position"""
    new = tuple.__new__  # twice as quick as the classes' own, and there may be tens of thousands
    for need, key, position, turn, at, typed, shape, telling, returned in context.db.execute(sql, values):
        family, session, project = known[key]
        where = new(Occurrence, (position, family, session, turn, at, project))
        by_need[_SAME_JOB.get(need, need)].append(new(_Call, (where, typed, shape, telling, returned)))
    by_need = {need: calls for need, calls in by_need.items() if not need.startswith(needs.USE)}
    sizes = Counter(project for _, project in {(family, project) for family, _, project in known.values()})
    scripts = dict(_scripts(by_need))
    every = {need: calls for need, calls in by_need.items() if need} | scripts
    rows = {need: (calls, worth) for need, calls in scripts.items() if (worth := _worth(need, calls, sizes))}
    taken = {call.shape for calls, _ in rows.values() for call in calls[:1]}
    for need, calls in by_need.items():
        left = [call for call in calls if call.shape not in taken] if _kind(need) in _LOOSE else calls
        if need and (worth := _worth(need, left, sizes)):
            rows[need] = left, worth
    groups = {need: _group(need, calls) for need, calls in every.items()}
    ranked = sorted(rows, key=lambda need: (-rows[need][1], need))
    listed = (groups[need] if rows[need][0] is every[need] else _group(need, rows[need][0]) for need in ranked)
    return Grouping({each.id: each for each in listed}, {each.id: each for each in groups.values()})


def _group(need: str, calls: list[_Call]) -> Group:
    return Group(needs.need_id(need), need, [call[0] for call in calls])


def _kind(need: str) -> str:
    return need.partition(":")[0]


def _scripts(by_need: dict[str, list[_Call]]) -> Iterator[tuple[str, list[_Call]]]:
    """The calls of each shape that no one need holds."""
    calls, holders = defaultdict(list), defaultdict(set)
    for need in (need for need in by_need if _kind(need) in _LOOSE):
        for call in by_need[need]:
            calls[call.shape].append(call)
            holders[call.shape].add(need)
    for shape, held in holders.items():
        if len(held) > 1 or "" in held:
            yield needs.by_shape(shape), sorted(calls[shape], key=lambda call: (call.where.at, call.where.position))


def _worth(need: str, calls: list[_Call], sizes: Counter[str | None]) -> float:
    """Sessions times the usual length, which is what a tool would save. Very long ones must not drown the rest."""
    if len(calls) < _MIN_CALLS:
        return 0
    wheres, lengths, shapes, telling, returned = zip(*calls, strict=True)
    families = [where[1] for where in wheres]
    sessions, typed = len(set(families)), min(median(lengths), _LONG_CHARS)
    if sessions < 2 or typed < _SHORT_CHARS or 2 * sum(telling) < len(calls):
        return 0
    shown_in = {family for family, tells in zip(families, telling, strict=True) if tells}
    share = sessions / max(sizes[project] for project in {where[5] for where in wheres})
    is_rare = share < _FEW_SESSIONS
    if is_rare and sum(lengths) + sum(returned) < _CHEAP_CHARS:
        return 0
    if _kind(need) == "checks" and len(calls) < _OFTEN and (is_rare or 2 * max(Counter(shapes).values()) <= len(calls)):
        return 0
    if need == _GITS_OWN and len(shown_in) < _CUSTOM_SESSIONS:
        return 0
    is_stray = need.startswith(_LOOKS) and len(calls) < _OFTEN and share < 0.5
    if len(shown_in) < 3 or is_stray or (need.startswith(_VAGUE) and need not in _SPECIFIC):
        sessions_of_shape = Counter(shape for shape, _ in set(zip(shapes, families, strict=True)))
        if 3 * sum(sessions_of_shape[shape] > 1 for shape in shapes) < len(calls):
            return 0
    # Checks are in nearly every session, and quick to type.
    weight = 0.3 if _kind(need) == "checks" else 1
    return weight * sessions * math.sqrt(typed) * math.log2(1 + len(calls) / sessions)
