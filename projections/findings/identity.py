"""Which of today's findings an id means. A release may regroup what happened, but what happened stays the same."""

import math
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from forge.events.log.database import column, scalar
from forge.projections import scope
from forge.projections.findings import candidates, habits, lessons
from forge.projections.findings.finding import Group, Grouping, Kind
from forge.projections.mining.needs import need_id
from forge.projections.query import Context, ProjectParams
from forge.projections.views import dismissed, finding_events

KINDS = [lessons.KIND, habits.KIND, candidates.KIND]


class WithTeammates(ProjectParams, kw_only=True):
    with_teammates = True


# One page or command asks several queries that need the same groups. The daemon empties this when it rests.
RECENT: dict[Hashable, Grouping] = {}
_MOST_RECENT = 4 * len(KINDS)


def _grouped(context: Context, kind: Kind, covered: ProjectParams) -> Grouping:
    db, (sessions, values) = context.db, scope.sessions_of(covered)
    # A file's version changes with each commit to it by another connection.
    versions = [scalar(db, f"PRAGMA {name}.data_version") for _, name, _ in db.execute("PRAGMA database_list")]
    (keys,) = db.execute(f"SELECT group_concat(session) FROM {sessions}", values).fetchone()
    key = (db, db.total_changes, *versions, kind.name, keys)
    if not (found := RECENT.get(key)):
        if len(RECENT) >= _MOST_RECENT:
            RECENT.clear()
        found = RECENT[key] = kind.group(context, sessions, values)
    return found


def possible_kinds(context: Context, finding: str) -> list[Kind]:
    """The likeliest first. Most ids are digests of something in the index, which tells their kind without grouping."""
    if scalar(context.db, "SELECT 1 FROM attempts WHERE lesson = ?", finding):
        return [lessons.KIND]
    if finding in map(need_id, column(context.db, "SELECT DISTINCT need FROM needs")):
        return [candidates.KIND]
    return sorted(KINDS, key=lambda kind: kind is lessons.KIND)


class Mined:
    """The findings of one kind in the sessions that a query covers."""

    def __init__(self, context: Context, kind: Kind, covered: ProjectParams) -> None:
        self.context, self.kind, self._covered = context, kind, covered

    @cached_property
    def here(self) -> Grouping:
        return _grouped(self.context, self.kind, self._covered)

    @cached_property
    def _everywhere(self) -> Grouping:
        return _grouped(self.context, self.kind, WithTeammates())

    @cached_property
    def _holders(self) -> list[dict[int, Group]]:
        """By position. A call may be in one row here, and in another across all projects."""
        groupings = [self.here] if self.here is self._everywhere else [self.here, self._everywhere]
        return [
            {each.position: group for group in grouping.listed.values() for each in group.occurrences}
            for grouping in groupings
        ]

    @cached_property
    def _first_seen(self) -> dict[str, int]:
        return finding_events.first_seen(self.context)

    def _since(self, finding: str) -> float:
        return self._first_seen.get(f"{self.kind.name}:{finding}", math.inf)

    def _is_of_another_kind(self, finding: str) -> bool:
        """Known without grouping anything."""
        kinds = [kind for kind in KINDS if f"{kind.name}:{finding}" in self._first_seen]
        return bool(kinds) and self.kind not in kinds

    def heirs(self, finding: str) -> list[str]:
        """The id itself, and then those of the findings that it was merged or split into, the largest share first."""
        if self._is_of_another_kind(finding):
            return [finding]
        positions = finding_events.positions(self.context, self.kind.name, finding)
        if former := (self.here.former is not None and (self._everywhere.former or {}).get(finding)):
            positions |= {each.position for each in former.occurrences}
        shares: dict[str, int] = {}
        for holders in self._holders if positions else ():
            held = defaultdict(list)
            for position in positions & holders.keys():
                held[holders[position].id].append(position)
            groups = [holders[each[0]] for each in held.values()]
            times = [each.at for group in groups for each in group.occurrences if each.position in positions]
            first, last = min(times, default=0), max(times, default=0)
            for group in groups:
                # What has happened since says nothing about whether the two are the same.
                size = sum(first <= each.at <= last for each in group.occurrences)
                # One that still exists was not merged, and what stood beside it from the start was not split off it.
                exists = finding in self._everywhere.every
                if exists and self._since(group.id) <= self._since(finding) < math.inf:
                    continue
                if 2 * len(held[group.id]) > (size if exists else min(size, len(times))):
                    shares.setdefault(group.id, len(held[group.id]))
        return list(dict.fromkeys([finding, *sorted(shares, key=lambda heir: (-shares[heir], heir))]))

    def dismissed(self) -> set[str]:
        """Of the decisions that bear on a finding, the latest holds."""
        decisions = dismissed.in_order(self.context, self.kind.name)
        undone = {heir: each.undone for each in decisions for heir in self.heirs(each.finding)}
        return {finding for finding in undone if not undone[finding]}

    def groups(self, finding: str) -> list[Group]:
        """All that has happened here of a finding."""
        heirs = [] if self._is_of_another_kind(finding) else self.heirs(finding)
        return [self.here.every[heir] for heir in heirs if heir in self.here.every]
