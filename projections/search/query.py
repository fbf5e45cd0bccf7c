import sqlite3
from typing import Annotated, Literal, NamedTuple, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.database import as_list
from forge.events.log.read import events_at
from forge.events.model import Data, iso
from forge.events.operation import SESSION, Cli, Command, Group, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.query import Context, PeriodParams
from forge.projections.search import marking, text, widening
from forge.projections.search.widening import Match, Wanted

_WEIGHT = """CASE kind WHEN 'prompt' THEN :asked WHEN 'title' THEN :asked WHEN 'reply' THEN 1.5
             WHEN 'result' THEN 0.7 WHEN 'summary' THEN 0.7 ELSE 1 END"""
_RANKED_AT_FIRST = 1000
_NARROW = 0.03  # a share of all sessions, by size
_SIZES = "(SELECT session, turns + tool_calls AS size FROM view_sessions)"
_WORDS = 'words that must all occur; "in double quotes" for an exact phrase'
Kind = Literal["prompt", "reply", "command", "result", "error", "title", "summary"]


class SearchParams(PeriodParams, kw_only=True):
    with_teammates = True
    query: Annotated[str, msgspec.Meta(max_length=1000), Cli(_WORDS, word="rest"), Mcp()]
    limit: Annotated[int, msgspec.Meta(ge=1, le=500), Cli("show at most N (default: 10)"), Mcp(default=5)] = 10
    offset: Annotated[int, msgspec.Meta(ge=0, le=2**40), Cli("skip the first N", least=0), Mcp()] = 0
    session: Annotated[str | None, SESSION, Mcp(hint="Search only this one")] = None
    kind: Annotated[Kind | None, Cli("only this kind of text"), Mcp()] = None
    host: Annotated[str | None, Cli("only this host's sessions")] = None


class Hit(TypedDict):
    session: str
    title: str | None
    sessionAt: str  # its latest activity
    turn: int
    entry: int | None  # its number in the turn's trajectory; a title has none
    kind: str
    at: str
    snippet: str
    match: Match
    matched: list[str]


class Hits(TypedDict):
    hits: list[Hit]
    next: int | None  # the offset of the next page, if there is one


class _Document(NamedTuple):
    session: int
    turn: int
    position: int
    entry: int | None
    kind: str
    at: int


_Found = dict[tuple[int, int], tuple[_Document, Wanted]]  # the best match of each turn, in order


@operation(
    "search",
    command=Command("search", "search prompts, replies, commands and results", Group.KEEPING),
    tool=Tool("search", "Search earlier sessions' prompts, commands and results."),
    scans=True,
    indexed=True,
)
def search(context: Context, params: SearchParams) -> Hits:
    """Exact matches, then other forms of the words, and typos only if there is nothing else."""
    if not (asked := text.phrases(params.query)):
        raise ForgeError("invalid_params", "the query has no letters or digits", "Search for a word.")
    end = params.offset + params.limit
    finder = _Finder(context.db, params, end + 1)
    finder.add(widening.exact(asked))
    for wanted in () if finder.is_full else widening.widened(context.db, asked, with_typos=not finder.found):
        finder.add(wanted)
        if finder.found:
            break
    page = list(finder.found.values())[params.offset : end]
    return {"hits": _hits(context.db, page), "next": end if finder.is_full else None}


class _Finder:
    """Gathers turns until it has enough, so that most searches never come to the costlier ways of looking."""

    def __init__(self, db: sqlite3.Connection, params: SearchParams, enough: int) -> None:
        self.found: _Found = {}
        self._db, self._enough = db, enough
        sessions, values = scope.sessions_of(params)
        if params.session is not None:
            sessions = f"({scope.named(db, params.session).key})"
        sessions = f"""(SELECT session FROM view_sessions
                        WHERE session IN {sessions} AND (:host IS NULL OR host = :host COLLATE NOCASE))"""
        since, until = params.period()
        self._values: Data = values | {"kind": params.kind, "host": params.host, "since": since, "until": until}
        self._conditions = f"""turn IS NOT NULL AND at BETWEEN :since AND :until AND +session IN {sessions}
            AND (:kind IS NULL OR kind = :kind OR (:kind, kind) = ('result', 'error'))"""
        if params.session is not None or params.host or (params.cwd and not params.all):
            sql = f"SELECT total(size * (session IN {sessions})) < {_NARROW} * total(size) FROM {_SIZES}"
            if db.execute(sql, self._values).fetchone()[0]:  # This spares a look at every other session's matches.
                self._conditions += f" AND +terms.rowid IN (SELECT number FROM documents WHERE session IN {sessions})"

    @property
    def is_full(self) -> bool:
        return len(self.found) >= self._enough

    def add(self, wanted: Wanted) -> None:
        """Of very many matches, the prompts and then the latest others are ranked first. They mostly fill the page."""
        # A term has only letters and digits, so it is safe in quotes.
        has = (f"(number IN (SELECT rowid FROM terms WHERE terms MATCH '{each.fts}'))" for each in wanted.preferred)
        # By how many words are as typed, then by BM25. What was said counts for more than what a tool printed.
        score = " - 1e4 * ".join([f"bm25(terms) * {_WEIGHT}", *has])
        columns = ", ".join(_Document._fields)
        sql = f"""SELECT {columns}, min(score) AS best, count(*) FROM (
                      SELECT {columns}, {score} AS score FROM terms CROSS JOIN documents ON number = terms.rowid
                      WHERE terms MATCH :terms AND {self._conditions}
                        AND (session << 32 | turn) NOT IN (SELECT value FROM json_each(:found))
                      ORDER BY terms.rowid DESC LIMIT :most
                  ) GROUP BY session, turn ORDER BY best, at DESC, position LIMIT {self._enough}"""
        values = self._values | {"terms": wanted.fts, "found": as_list(key << 32 | turn for key, turn in self.found)}
        # BM25 adds up a word's variants, of which a long text has many, so a prompt needs more to make up for that.
        values["asked"] = 2 if wanted.match == "exact" else 5
        most = _RANKED_AT_FIRST
        while not self.is_full:
            rows = self._db.execute(sql, values | {"most": most}).fetchall()
            for row in rows:
                self.found.setdefault(row[:2], (_Document(*row[:-2]), wanted))
            if sum(row[-1] for row in rows) < most:
                return
            most *= 4


def _texts(db: sqlite3.Connection, documents: list[_Document]) -> dict[int, str]:
    events = events_at(db, [document.position for document in documents])
    return {position: found[1] for position, event in events.items() if (found := text.searchable(event))}


def _hits(db: sqlite3.Connection, page: list[tuple[_Document, Wanted]]) -> list[Hit]:
    marks: dict[int, marking.Marked] = {}
    for wanted in {wanted.match: wanted for _, wanted in page}.values():
        marks |= marking.marked(_texts(db, [document for document, its in page if its is wanted]), wanted)
    sql = "SELECT id, title, last_at FROM view_sessions JOIN sessions ON key = session WHERE session = ?"
    return [
        {
            "session": name,
            "title": title,
            "sessionAt": iso(last_at),
            "turn": document.turn,
            "entry": document.entry,
            "kind": document.kind,
            "at": iso(document.at or last_at),
            "snippet": marks[document.position].snippet,
            "match": wanted.match,
            "matched": marks[document.position].words,
        }
        for document, wanted in page
        if document.position in marks
        for name, title, last_at in db.execute(sql, (document.session,))
    ]
