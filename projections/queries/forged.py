"""Telling an agent that has written a script by hand that the project has a tool for it."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from forge.projections.calls.shell import clauses_of
from forge.projections.findings import candidates
from forge.projections.findings.identity import Mined, WithTeammates
from forge.projections.mining import needs
from forge.projections.query import Context, ProjectParams, Session
from forge.projections.text import quoted, without_tags
from forge.projections.views import ledger

_RECENT_COMMANDS = 3
_USAGE = re.compile(r"^\W*usage: *\S+(.*)", re.I | re.M)


class Forged:
    """The tools of a session's project that have a script."""

    def __init__(self, context: Context, session: Session, cwd: str, project: str) -> None:
        self._context, self._session, self._cwd, self._project = context, session, cwd, project
        # Every hook comes here, and most users' ledgers have nothing forged.
        any_forged = context.rows(ledger.VIEW, context.decisions(), "AND instr(event, ?) LIMIT 1", b"forged")
        entries = ledger.by_need(context, ProjectParams(cwd=cwd)).values() if any_forged else ()
        self.tools = {tool: entry for tool, entry in entries if entry.forged_at is not None and entry.script}

    def rewritten(self, latest: str, tools: list[str]) -> Iterator[tuple[str, str]]:
        """Those that one of the last few commands did by hand, each with its notice."""
        found = needs.need_of(latest, clauses_of(latest), self._cwd) if latest else None
        mined = Mined(self._context, candidates.KIND, WithTeammates(cwd=self._cwd))
        for tool in tools:
            entry = self.tools[tool]
            keys = [*([found.key, needs.by_shape(found.shape)] if found else ()), *self._recent(entry.forged_at or 0)]
            ids = {needs.need_id(key) for key in keys}
            if not ids or (entry.need not in ids and ids.isdisjoint(mined.heirs(entry.need))):
                continue
            if path := ledger.installed(self._context, self._project, entry, self._cwd):
                call = without_tags(shlex.quote(path)) + _arguments(path)
                yield (
                    tool,
                    f"[forge] This project has a tool for that, in the skill `{entry.skill}`. Next time, run {call}.",
                )

    def _recent(self, since: int) -> Iterator[str]:
        sql = """SELECT need, shape FROM needs WHERE at >= ?3 AND position IN (
                 SELECT position FROM attempts WHERE session = ?1 ORDER BY position DESC LIMIT ?2)"""
        for need, shape in self._context.db.execute(sql, (self._session.key, _RECENT_COMMANDS, since)):
            yield from (need, needs.by_shape(shape))


def _arguments(path: str) -> str:
    """As the script's own opening comment gives them."""
    with suppress(OSError), open(path, errors="replace") as script:
        if (usage := _USAGE.search(script.read(2000))) and (words := usage[1].strip(" \"'")):
            return f" with the arguments {quoted(words, 160)}"
    return ""
