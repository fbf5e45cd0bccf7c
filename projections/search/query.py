from typing import Annotated, Any, Literal, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.database import scalar
from forge.events.log.read import events_at
from forge.events.model import Millis, iso
from forge.events.operation import SESSION, Cli, Command, Group, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.query import Context, ProjectParams
from forge.projections.search import text

_WEIGHT = "CASE kind WHEN 'prompt' THEN 2 WHEN 'reply' THEN 1.5 WHEN 'result' THEN 0.7 ELSE 1 END"
_MATCHES_FOR_A_HIT = 20
_WORDS = 'words that must all occur; "in double quotes" for a phrase'
Kind = Literal["prompt", "reply", "command", "result", "error"]


class SearchParams(ProjectParams, kw_only=True):
    with_teammates = True
    query: Annotated[str, msgspec.Meta(max_length=1000), Cli(_WORDS, word="rest"), Mcp()]
    limit: Annotated[int, msgspec.Meta(ge=1, le=500), Cli("show at most N (default: 10)"), Mcp(default=5)] = 10
    session: Annotated[str | None, SESSION, Mcp(hint="Search only this one")] = None
    kind: Annotated[Kind | None, Cli("only this kind of text"), Mcp()] = None
    host: Annotated[str | None, Cli("only this host's sessions")] = None
    since: Annotated[Millis, Cli("only from this ISO date or time", reads="date")] = 0


class Hit(TypedDict):
    session: str
    turn: int
    kind: str
    at: str
    snippet: str


class Hits(TypedDict):
    hits: list[Hit]


@operation(
    "search",
    command=Command("search", "search prompts, replies, commands and results", Group.KEEPING),
    tool=Tool("search", "Search earlier sessions' prompts, commands and results."),
    scans=True,
    indexed=True,
)
def search(context: Context, params: SearchParams) -> Hits:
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
    sql = f"""SELECT session, turn, position, kind, at FROM terms CROSS JOIN documents ON id = terms.rowid
              WHERE terms MATCH :terms AND turn IS NOT NULL AND at >= :since AND session IN {sessions}
              AND (:kind IS NULL OR kind = :kind OR (:kind, kind) = ('result', 'error'))
              AND (:host IS NULL OR session IN (SELECT session FROM view_sessions WHERE host = :host COLLATE NOCASE))
              ORDER BY bm25(terms) * {_WEIGHT}, at DESC, position LIMIT :most"""
    values |= {"terms": text.fts_query(wanted), "kind": params.kind, "host": params.host, "since": params.since}
    # Sorting only the best few is much quicker, and they nearly always come from enough different turns.
    for most in (_MATCHES_FOR_A_HIT * params.limit, -1):
        matches = context.db.execute(sql, values | {"most": most}).fetchall()
        best: dict[tuple[int, int], Any] = {}
        for match in matches:
            best.setdefault(match[:2], match)
        if len(best) >= params.limit or len(matches) < most:
            break
    rows = list(best.values())[: params.limit]
    events = events_at(context.db, [row[2] for row in rows])
    return {
        "hits": [
            {
                "session": scalar(context.db, "SELECT id FROM sessions WHERE key = ?", session),
                "turn": turn,
                "kind": kind,
                "at": iso(at),
                "snippet": text.snippet(found[1], wanted),
            }
            for session, turn, position, kind, at in rows
            if position in events and (found := text.searchable(events[position]))
        ]
    }
