from typing import Annotated, Literal

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.read import events_at
from forge.events.model import Data, Millis, iso
from forge.projections import scope
from forge.projections.query import Context, Query, Wide
from forge.projections.search import text


class SearchParams(Wide, kw_only=True):
    with_teammates = True
    query: Annotated[str, msgspec.Meta(max_length=1000)]
    limit: Annotated[int, msgspec.Meta(ge=1, le=500)] = 10
    session: str | None = None
    kind: Literal["prompt", "reply", "command", "result", "error"] | None = None
    host: str | None = None
    since: Millis = 0


def search(context: Context, params: SearchParams) -> Data:
    """The best match of each turn, by BM25. What was said counts for more than what a tool printed."""
    wanted = text.phrases(params.query)
    if not wanted:
        raise ForgeError("invalid_params", "the query has no letters or digits", "Search for a word.")
    sessions, values = scope.sessions_of(params)
    if params.session is not None:
        key = scope.named(context.db, params.session).key
        # The bounds spare a look at every other session's matches.
        bounds = context.db.execute("SELECT min(id), max(id) FROM documents WHERE session = ?", (key,)).fetchone()
        sessions = f"(SELECT {key}) AND terms.rowid BETWEEN {bounds[0] or 0} AND {bounds[1] or 0}"
    rows = context.db.execute(
        f"""WITH matches AS MATERIALIZED (
                SELECT session, turn, position, kind, at, bm25(terms) *
                    CASE kind WHEN 'prompt' THEN 2 WHEN 'reply' THEN 1.5 WHEN 'result' THEN 0.7 ELSE 1 END AS score
                FROM terms CROSS JOIN documents ON id = terms.rowid
                WHERE terms MATCH :terms AND turn IS NOT NULL AND at >= :since AND session IN {sessions}
                AND (:kind IS NULL OR kind = :kind OR (:kind, kind) = ('result', 'error')))
            SELECT (SELECT id FROM sessions WHERE key = session), turn, position, kind, at, min(score)
            FROM matches JOIN view_sessions USING (session) WHERE :host IS NULL OR host = :host COLLATE NOCASE
            GROUP BY session, turn ORDER BY min(score), at DESC LIMIT :limit""",
        values
        | {
            "terms": text.fts_query(wanted),
            "kind": params.kind,
            "host": params.host,
            "since": params.since,
            "limit": params.limit,
        },
    ).fetchall()
    events = events_at(context.db, [row[2] for row in rows])
    return {
        "hits": [
            {"session": session, "turn": turn, "kind": kind, "at": iso(at), "snippet": text.snippet(found[1], wanted)}
            for session, turn, position, kind, at, _ in rows
            if position in events and (found := text.searchable(events[position]))
        ]
    }


QUERIES = [Query("search", SearchParams, search, scans=True, indexed=True)]
