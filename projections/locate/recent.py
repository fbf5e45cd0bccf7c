"""What a session's latest turns were about, which is what "this" and "那块" refer to."""

from typing import TypedDict

import msgspec
from msgspec.structs import asdict

from forge.events.log.database import column
from forge.events.log.read import events_at
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.locate.paths import Places
from forge.projections.query import Caller, Context, ProjectParams, Session, SessionParams
from forge.projections.text import clipped
from forge.projections.views import sessions

_TURNS = 5


class RecentTurn(TypedDict):
    prompt: str
    reply: str
    files: list[str]


class Recent(TypedDict):
    session: str | None
    turns: list[RecentTurn]


@operation("locate/recent", scans=True, indexed=True)
def recent(context: Context, params: SessionParams) -> Recent:
    """Newest first: each turn's prompts, last reply and files."""
    db, places = context.db, Places(params.cwd or "/")
    if not (session := _session(context, params)):
        return {"session": None, "turns": []}
    totals = sessions.totals(context, session)
    said = db.execute(
        """SELECT turn, kind, max(position) AS last FROM documents WHERE session = ? AND turn > ?
           AND kind IN ('prompt', 'reply') GROUP BY turn, iif(kind = 'prompt', position, 0) ORDER BY last""",
        (session.key, totals.turns - _TURNS),
    ).fetchall()
    events = events_at(db, [position for _, _, position in said])

    def text(number: int, wanted: str) -> str:
        texts = (
            events[at].data["text"] for turn, kind, at in said if (turn, kind) == (number, wanted) and at in events
        )
        return clipped("\n".join(texts), 1500, 500)

    def files(number: int) -> list[str]:
        sql = "SELECT path FROM touches WHERE session = ? AND turn = ? ORDER BY edited DESC LIMIT 50"
        paths = (places.relative(path, totals.cwd) for path in column(db, sql, session.key, number))
        return list(dict.fromkeys(filter(None, paths)))

    numbers = range(totals.turns, max(totals.turns - _TURNS, 0), -1)
    turns = [RecentTurn(prompt=text(each, "prompt"), reply=text(each, "reply"), files=files(each)) for each in numbers]
    return {"session": session.id, "turns": turns}


def _session(context: Context, params: SessionParams) -> Session | None:
    """Unless one is named, the project's newest. Another project's would explain nothing here."""
    if params.session is not None:
        return scope.named(context.db, params.session)
    covered, values = scope.sessions_of(ProjectParams(cwd=params.cwd))
    row = context.db.execute(
        f"""SELECT session, (SELECT id FROM sessions WHERE key = session) FROM view_sessions
            WHERE session IN {covered} AND parent IS NULL AND turns
            ORDER BY project IS NULL, last_at DESC, session DESC LIMIT 1""",
        values,
    ).fetchone()
    return Session(*row) if row else None


class LocateSettings(TypedDict):
    locate_enhancer: str
    locate_enhancer_timeout_ms: int
    locate_engine: str
    locate_engine_timeout_ms: int


@operation("locate/settings")
def settings(context: Context, _: Caller) -> LocateSettings:
    """Reading them itself would take the command longer than a search does."""
    return msgspec.convert(asdict(context.settings), LocateSettings)
