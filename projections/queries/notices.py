"""The reminders that are due in a session. One counts as given only when its event is in the log."""

import time
from functools import cached_property
from sqlite3 import Connection
from typing import TypedDict

from forge.events.log import ids
from forge.events.log.database import scalar
from forge.events.log.streams import current_readings, team_of
from forge.events.model import Event
from forge.events.operation import Command, operation
from forge.projections import scope
from forge.projections.findings import telling
from forge.projections.mining import hints
from forge.projections.mining.judge import Judge
from forge.projections.queries import opening
from forge.projections.queries.forged import Forged
from forge.projections.queries.opening import Notice
from forge.projections.query import Context, Session, SessionParams
from forge.projections.views import reminded, sessions, turns
from forge.projections.views.reminded import Reminded
from forge.projections.views.turns import Turn

# In a transcript that forge had not been following, what is older than this is history and raises no notice.
_HISTORY_MILLIS = 60 * 60 * 1000
_HOW = "read them with skill_extract and keep what is reusable with skill_commit (or `forge-cli extract` and `commit`)"


def was_given(db: Connection, session: Session, event_id: str) -> bool:
    return bool(ids.positions(db, session.key, [event_id]))


class Reminders:
    def __init__(self, context: Context, session: Session, all_live: bool = False) -> None:
        self._context, self._session, self._now = context, session, time.time_ns() // 1_000_000
        self.judged = False  # whether what is due depends on the indexes
        self.sought_a_fix = False  # or on them, but not on the latest failures
        self.totals = sessions.totals(context, session)
        self.so_far = next(iter(context.rows(reminded.VIEW, session)), Reminded())
        self.baseline = None if self.so_far.watched else self._baseline(all_live)
        if self.baseline:
            self.so_far = reminded.with_event(self.so_far, self.baseline)

    def due(self, latest: hints.Outcome | None = None) -> list[Notice]:
        """`latest` is the call that a hook reports, which the transcript may not have yet."""
        if self.totals.parent is not None or team_of(self._context.db, self._session.key):
            return []
        return list(filter(None, (self._hint(latest), self._tool(latest), self._pressure(), self._work())))

    def at_start(self) -> list[Notice]:
        """For an agent on the socket. A host's hooks get this from the daemon, which has it ready."""
        context, totals, notices = self._context, self.totals, []
        if not (totals.cwd and opening.is_new(totals)):
            return []
        if context.settings.handover_enabled and totals.parent is None:
            last = opening.last_session(context, totals.cwd, self._session.id, self._now, {})
            notices += opening.handover(last and opening.unfinished(context, last, self._now), self._now)
        if context.settings.advice_enabled:
            notices += opening.advice(telling.weigh(context, totals.cwd), totals.cwd, totals.host, self._now)
        return [each for each in notices if not was_given(context.db, self._session, each.given.id)]

    def _hint(self, latest: hints.Outcome | None) -> Notice | None:
        if not self._context.settings.hints_enabled:
            return None
        # A session that is new to the log may bring earlier calls, which the indexes do not have yet.
        self.judged |= not latest or self.baseline is not None
        project = self.totals.project
        messages = [hints.message_of(latest, project)] if latest else []
        # An earlier call's hook may have come before the host had written anything of the session.
        if self.totals.steps > self.so_far.old_steps or not self.so_far.last_turn:
            messages += hints.unfixed_messages(self._context, self._session)
        for message in dict.fromkeys(filter(None, messages)):
            self.sought_a_fix = True
            if hint := hints.hint(self._context, self._session, project, message):
                given = self._event(f"hint:{hint.lesson}", "hint")
                if not was_given(self._context.db, self._session, given.id):
                    return Notice(hint.text, given)
        return None

    def _tool(self, latest: hints.Outcome | None) -> Notice | None:
        context, totals = self._context, self.totals
        if not (context.settings.hints_enabled and totals.cwd and totals.project):
            return None
        forged = Forged(context, self._session, totals.cwd, totals.project)
        untold = [tool for tool in forged.tools if not was_given(context.db, self._session, f"notice:tool:{tool}")]
        for tool, text in forged.rewritten(latest.command if latest else "", untold) if untold else ():
            return Notice(text, self._event(f"tool:{tool}", "hint"))
        return None

    def briefed(self) -> Event:
        return self._event(f"brief:{self.so_far.briefed_at or 0}", "brief")

    def _baseline(self, all_live: bool) -> Event:
        before, old = self._now - _HISTORY_MILLIS, []
        if current_readings(self._context.db, self._session.key) and not all_live:
            old = self._context.rows(turns.VIEW, self._session, "AND last_at < ? ORDER BY turn", before)
        if not old:
            return self._event("baseline", "baseline")
        counts = {"steps": sum(turn.steps for turn in old), "toolCalls": sum(turn.tool_calls for turn in old)}
        return self._event("baseline", "baseline", before=before, lastTurn=old[-1].opening, **counts)

    def _work(self) -> Notice | None:
        settings, so_far, totals = self._context.settings, self.so_far, self.totals
        tracks = {}
        if totals.steps - so_far.steps >= settings.notify_after_steps:
            tracks["steps"] = totals.steps
        if totals.tool_calls - so_far.tool_calls >= settings.notify_after_tools:
            tracks["toolCalls"] = totals.tool_calls
        if not (tracks and settings.notify_enabled):
            return None
        sql = f"SELECT turn FROM {turns.VIEW.table} WHERE session = ? AND opening = ?"
        told = scalar(self._context.db, sql, self._session.key, so_far.last_turn) or 0
        if not (new := self._judge.news(after=told)):
            return None
        text = (
            f"[forge] This session has run {totals.steps} steps and {totals.tool_calls} tool calls. "
            f"New turns that may be worth a skill: {self._listed(new)}. At a natural break, {_HOW}. "
            "If nothing would help another session, carry on."
        )
        return Notice(text, self._event(f"work:{so_far.work_notices + 1}", "work", lastTurn=new[-1].opening, **tracks))

    def _pressure(self) -> Notice | None:
        settings, so_far, window = self._context.settings, self.so_far, self.totals.context_window
        if not settings.compact_hint_enabled or so_far.hinted or so_far.compacting or so_far.compacted:
            return None
        if self.totals.steps <= so_far.old_steps:
            return None
        latest = self._context.rows(turns.VIEW, self._session, "AND steps ORDER BY turn DESC LIMIT 1")
        tokens = latest[0].context_tokens if latest else 0
        if tokens < settings.compact_hint_tokens and not (window and tokens >= window * settings.compact_hint_share):
            return None
        text = f"[forge] The context is at about {round(tokens / 1000)}k tokens; a compaction may come soon."
        self.judged = True
        if notable := self._judge.news():
            text += f" Turns that may be worth a skill: {self._listed(notable)}. While you have the details, {_HOW}."
        return Notice(text, self._event(f"pressure:{so_far.segment + 1}", "pressure"))

    def _event(self, name: str, kind: str, **data: object) -> Event:
        return Event(f"notice:{name}", "notice/given", self._now, {"kind": kind, **data})

    @cached_property
    def _judge(self) -> Judge:
        self.sought_a_fix = True
        return Judge(self._context, self._session)

    def _listed(self, notable: list[Turn]) -> str:
        best = sorted(notable, key=self._judge.best_first)[:5]
        others = f" and {len(notable) - len(best)} more" if len(notable) > len(best) else ""
        return ", ".join(f"{turn.turn} ({', '.join(self._judge.reasons(turn))})" for turn in best) + others


class ShownNotice(TypedDict):
    id: str
    kind: str
    text: str


class Notices(TypedDict):
    session: str
    notices: list[ShownNotice]


@operation("notices", command=Command("notices", "show the reminders that are due"), session="needed", indexed=True)
def notices(context: Context, params: SessionParams) -> Notices:
    session = scope.resolve(context.db, params)
    reminders = Reminders(context, session)
    due = reminders.at_start() + reminders.due()
    shown: list[ShownNotice] = [
        {"id": notice.given.id, "kind": notice.given.data["kind"], "text": notice.text} for notice in due
    ]
    return {"session": session.id, "notices": shown}
