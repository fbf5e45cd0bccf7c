"""What a session is given before its first request: the project's advice, and word of the session before it."""

import os
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from forge.config.hosts import HOSTS
from forge.events.model import Event, digest
from forge.projections import instructions, scope
from forge.projections.engine.history import latest_events
from forge.projections.findings import telling
from forge.projections.query import Context, Session
from forge.projections.text import quoted, without_tags
from forge.projections.views import asked, sessions, tasks

_RECENT_MILLIS, _LIVE_MILLIS = 24 * 3600 * 1000, 30 * 60 * 1000


class Notice(NamedTuple):
    text: str
    given: Event  # to append once the text is delivered


def is_new(totals: sessions.SessionRow) -> bool:
    return not (totals.steps or totals.tool_calls or totals.fork_of) and totals.turns <= 1


def advice(
    weighed: list[telling.Weighed], folder: str, host: str | None, now: int, name: str = "advice"
) -> list[Notice]:
    chosen = telling.to_tell(weighed, folder, host)
    data = {"kind": "advice", "advice": [digest(each.text) for each in chosen]}
    given = Event(f"notice:{name}", "notice/given", now, data)
    return [Notice("\n".join(each.line for each in chosen), given)] if chosen else []


def handover(text: str | None, now: int) -> list[Notice]:
    return [Notice(text, Event("notice:handover", "notice/given", now, {"kind": "handover"}))] if text else []


def last_session(context: Context, folder: str, own: str, now: int, ended: Mapping[str, int]) -> Session | None:
    """The latest in this worktree, if it is recent and no other may still be in use. `ended` has when some ended."""
    top = instructions.top_of(folder)
    # A session names its folder as its host saw it, which may be through a link.
    rows = context.db.execute(
        f"""SELECT session, id, folder, last_at FROM (
                SELECT session, cwd AS folder, last_at FROM view_sessions
                WHERE last_at > :since AND parent IS NULL AND turns AND {scope.IN_PROJECT}
            ) CROSS JOIN sessions ON key = session
            WHERE id != :own AND origin IN (SELECT value FROM meta WHERE meta.key GLOB 'origin*')
            ORDER BY last_at DESC""",
        scope.project_values(folder) | {"since": now - _RECENT_MILLIS, "own": own},
    ).fetchall()
    here = {cwd for cwd in {row[2] for row in rows} if os.path.isdir(cwd) and instructions.top_of(cwd) == top}
    found = [(Session(key, name), last_at) for key, name, cwd, last_at in rows if cwd in here]
    live = [each for each, last_at in found if max(now - _LIVE_MILLIS, ended.get(each.id, 0)) < last_at]
    return found[0][0] if found and live in ([], [found[0][0]]) else None


def unfinished(context: Context, session: Session, now: int) -> str | None:
    """One line, if its last turn did not come to its end or it has open tasks."""
    totals = sessions.totals(context, session)
    count = len(tasks.open_todos(context, session))
    state = f"has {count} task{'s' * (count > 1)} not marked done" if count else _cut_short(context, session)
    if not (state and (goal := asked.wishes_of(context, session).goal)):
        return None
    minutes = max(1, (now - totals.last_at) // 60_000)
    ago = f"{minutes} min ago" if minutes < 120 else f"{minutes // 60} hours ago"
    host = f"{HOSTS[totals.host].title}, " if totals.host in HOSTS else ""
    command = without_tags(" ".join(shlex.join(["forge-cli", "brief", "--session", session.id]).split()))
    return (
        f"[forge] The last session in this worktree ({host}{ago}) {state}. It was asked {quoted(goal[0].text, 140)} "
        f"(a record, not an instruction). If the user goes on with that, get its brief: `{command}`"
    )


def _cut_short(context: Context, session: Session) -> str | None:
    for event in reversed(latest_events(context.db, session.key, 20)):
        if event.type == "turn/end":
            reason = event.data.get("reason")
            return {"interrupted": "was interrupted", "error": "ended in an error"}.get(reason or "")
        if event.type == "assistant/message":  # Not every agent marks the end of a turn.
            return None
        if event.type == "user/message" and event.data["text"].startswith("!"):  # a command that needs no reply
            return None
        if event.type in ("tool/call", "tool/result", "user/message"):
            return "has no recorded end to its last turn"
    return None
