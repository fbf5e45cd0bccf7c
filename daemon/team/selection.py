"""What may leave the machine for one shared project. Where there is doubt, it stays."""

import sqlite3
from typing import NamedTuple

import msgspec

from forge.config.settings import Settings
from forge.daemon.store.excluding import has_entered
from forge.daemon.team import parcels
from forge.events.log.database import as_list, column, scalar
from forge.events.log.team import Share
from forge.events.model import TEAM_PROJECT, Data, Event, digest, qualified
from forge.events.types import DECISION_TYPES, TRAVELLING
from forge.projections.engine import forks


class _Lineage(NamedTuple):
    located: bool  # A subagent that names no folder is in its parent's project.
    ancestors: list[int]


class Selection:
    def __init__(self, db: sqlite3.Connection, share: Share, settings: Settings) -> None:
        self._db, self._share, self._settings = db, share, settings
        self._lineages: dict[int, _Lineage | None] = {}

    def concerned(self, after: int) -> list[int]:
        """The sessions that may be of the project and grew after a position, or whose relatives did."""
        share = self._share
        rows = self._db.execute(
            """WITH RECURSIVE changed (key) AS (
                   SELECT session FROM blocks CROSS JOIN streams ON streams.key = stream
                   CROSS JOIN sessions ON sessions.key = session WHERE last > :after AND team IS NULL
                   UNION SELECT session FROM changed JOIN sessions USING (key) JOIN subagents ON parent = id
                   UNION SELECT theirs.session FROM changed JOIN streams AS ours ON ours.session = changed.key
                   JOIN kin ON stream = ours.key JOIN streams AS theirs ON theirs.key = other)
               SELECT key FROM changed JOIN sessions USING (key) WHERE team IS NULL AND NOT forgotten
               AND (remote_digest = :key OR coalesce(project_digest, :project) = :project
                    OR remote_digest IS NULL AND instr(cwd, :folder || '/') = 1) ORDER BY key""",
            {"after": after, "key": share.key, "project": digest(share.folder), "folder": share.folder},
        )
        return [key for (key,) in rows]

    def travels(self, session: int) -> bool:
        """A subagent or a fork holds its ancestors' text, so they must all be known to be of this project too."""
        family, located = [session], False
        for member in family:
            if member not in self._lineages:
                self._lineages[member] = self._lineage(member)
            if (lineage := self._lineages[member]) is None:
                return False
            located |= lineage.located
            family += [ancestor for ancestor in lineage.ancestors if ancestor not in family]
        return located

    def _lineage(self, session: int) -> _Lineage | None:
        """None if the session is of another project, or descends from one that is not in the log."""
        db, share = self._db, self._share
        sql = "SELECT cwd, project_digest, remote_digest, team FROM sessions WHERE key = ?"
        cwd, project, remote, team = db.execute(sql, (session,)).fetchone()
        if team:
            return _Lineage(True, []) if team == share.remote else None
        parents = column(db, "SELECT parent FROM subagents WHERE session = ?", session)
        # A transcript that is read again after its folder has gone no longer shows its remote.
        sql = """SELECT cwd, project_digest, remote_digest FROM view_starts
                 WHERE session = ? AND (cwd != ? OR remote_digest IS NOT NULL)"""
        places = [(cwd, project, remote), *db.execute(sql, (session, cwd))]
        if not (all(self._is_in_project(*place) for place in places) if project else parents):
            return None
        if has_entered(db, session, cwd, self._settings.exclude):
            return None
        declared = column(db, "SELECT copy_of FROM streams WHERE session = ? AND copy_of IS NOT NULL", session)
        # Once an original is forgotten, only the blanks that it left show that it was one.
        sql = """SELECT DISTINCT theirs.session FROM streams AS ours JOIN kin ON stream = ours.key
                 JOIN streams AS theirs ON theirs.key = other JOIN sessions ON sessions.key = theirs.session
                 WHERE ours.session = ?1 AND (other IN (SELECT value FROM json_each(?2))
                                              OR forgotten AND EXISTS (SELECT 1 FROM erased WHERE session = ?1))"""
        originals = column(db, sql, session, as_list(forks.originals(db, session)))
        named = [self._named(name) for name in parents + declared if name]
        if not all(named) or (declared and not any(declared) and not originals):
            return None
        return _Lineage(bool(project), [*originals, *(key for keys in named for key in keys)])

    def _is_in_project(self, cwd: str | None, project: str, remote: str | None) -> bool:
        """`project` and `remote` are digests, which a forgotten session still has."""
        ours = remote == self._share.key if remote else project == digest(self._share.folder)
        return ours and not (cwd and self._settings.excludes(cwd))

    def _named(self, name: str) -> list[int]:
        return column(self._db, "SELECT key FROM sessions WHERE id = ?", name)

    def is_about_project(self, decision: Event) -> bool:
        data = decision.data
        if decision.type not in TRAVELLING or not data["project"] or data["project"].startswith(TEAM_PROJECT):
            return False
        ours = data["remote"] == self._share.remote if data.get("remote") else data["project"] == self._share.folder
        # A file that was only found on disk is nothing that the user chose to offer.
        return ours and data.get("cause") not in ("displaced", "edited") and "offer" not in data

    def decision(self, event: Event) -> Data | None:
        """Its data as it travels; None if it was drawn from a session that stays here."""
        turns = []
        for turn in event.data.get("turns", ()):
            sql = "SELECT key, origin, team, project_digest FROM sessions WHERE id = ?"
            for key, origin, team, project in self._db.execute(sql, (turn["session"],)).fetchall():
                if self.travels(key):
                    name = turn["session"] if team else qualified(turn["session"], origin)
                    turns.append({"session": name, "id": turn["id"]})
                elif team or project or scalar(self._db, "SELECT 1 FROM subagents WHERE session = ?", key):
                    return None
        if self._settings.excludes(event.data["project"]):
            return None
        known: Data = msgspec.convert(event.data, DECISION_TYPES[event.type])
        if event.type == "skill/version":
            known = parcels.skill_to_send(known)
        return known | {"project": self._share.remote, "turns": turns}
