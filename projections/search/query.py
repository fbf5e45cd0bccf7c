import sqlite3
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal, NamedTuple, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.read import events_at
from forge.events.model import Data, iso
from forge.events.operation import SESSION, Cli, Command, Group, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.query import Context, PeriodParams
from forge.projections.search import marking, text, widening
from forge.projections.search.widening import Match, Wanted

_WEIGHT = """CASE kind WHEN 'prompt' THEN 2 WHEN 'title' THEN 2 WHEN 'reply' THEN 1.5
             WHEN 'result' THEN 0.7 WHEN 'summary' THEN 0.7 ELSE 1 END"""
_MATCHES_FOR_A_HIT = 20
_READ_AT_ONCE = 200
# This also keeps those of one block together.
_LATEST_SESSION_FIRST = "(SELECT last_at FROM view_sessions WHERE session = documents.session) DESC, position DESC"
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
    for wanted in () if finder.is_full else widening.widened(context.db, asked):
        if not (finder.found and wanted.match == "typo"):
            finder.add(wanted)
        if finder.found:
            break
    page = list(finder.found.values())[params.offset : end]
    return {"hits": _hits(context.db, page, finder.marks), "next": end if finder.is_full else None}


class _Finder:
    """Gathers turns until it has enough, so that most searches never come to the costlier ways of looking."""

    def __init__(self, db: sqlite3.Connection, params: SearchParams, enough: int) -> None:
        self.found: _Found = {}
        self.marks: dict[int, marking.Marked] = {}  # of the listings that had to be read, by position
        self._db, self._enough = db, enough
        sessions, values = scope.sessions_of(params)
        if params.session is not None:
            key = scope.named(db, params.session).key
            # The bounds spare a look at every other session's matches.
            bounds = db.execute("SELECT min(id), max(id) FROM documents WHERE session = ?", (key,)).fetchone()
            sessions = f"(SELECT {key}) AND words.rowid BETWEEN {bounds[0] or 0} AND {bounds[1] or 0}"
        self._conditions = f"""turn IS NOT NULL AND at BETWEEN :since AND :until AND session IN {sessions}
            AND (:kind IS NULL OR kind = :kind OR (:kind, kind) = ('result', 'error'))
            AND (:host IS NULL OR session IN (SELECT session FROM view_sessions WHERE host = :host COLLATE NOCASE))"""
        since, until = params.period()
        self._values: Data = values | {"kind": params.kind, "host": params.host, "since": since, "until": until}

    @property
    def is_full(self) -> bool:
        return len(self.found) >= self._enough

    def add(self, wanted: Wanted) -> None:
        for source in (self._ranked, self._listed):
            for document in () if self.is_full else source(wanted):
                self.found.setdefault(document[:2], (document, wanted))
                if self.is_full:
                    return

    def _ranked(self, wanted: Wanted) -> Iterator[_Document]:
        """By how many words are as typed, then by BM25. What was said counts for more than what a tool printed."""
        # A term has only letters and digits, so it is safe in quotes.
        has = (f"(id IN (SELECT rowid FROM terms WHERE terms MATCH '{each.fts}'))" for each in wanted.preferred)
        order = f"{' + '.join(has) or 'NULL'} DESC, bm25(terms) * {_WEIGHT}, at DESC, position"
        # Sorting only the best few is much quicker, and they nearly always come from enough different turns.
        few = _MATCHES_FOR_A_HIT * self._enough
        yield from (best := list(self._select("terms", wanted.fts, f"{order} LIMIT {few}")))
        if len(best) == few:
            yield from self._select("terms", wanted.fts, order)

    def _listed(self, wanted: Wanted) -> Iterator[_Document]:
        """The index says only that a listing has a phrase's words, so those are read."""
        if self._values["kind"] not in (None, "result"):
            return
        has_phrase = any(len(phrase.terms) > 1 for choice in wanted.choices for phrase in choice)
        listed = self._select("listings", wanted.fts_in_any_order, _LATEST_SESSION_FIRST)
        seems_to = marking.sieve(wanted)
        # Where most have the phrase, a few fill the page. Where few do, reading many at once shares their blocks.
        count = self._enough - len(self.found)
        while some := list(islice((each for each in listed if each[:2] not in self.found), count)):
            count = min(2 * count, _READ_AT_ONCE)
            texts = _texts(self._db, some) if has_phrase else {}
            for each in (each for each in some if each[:2] not in self.found):
                its = texts.get(each.position, "")
                if not has_phrase or (seems_to(its) and self._mark({each.position: its}, wanted)):
                    yield each

    def _mark(self, texts: dict[int, str], wanted: Wanted) -> bool:
        self.marks |= (marks := marking.marked(texts, wanted))
        return bool(marks)

    def _select(self, table: str, fts: str, order: str) -> Iterator[_Document]:
        sql = f"""SELECT {", ".join(_Document._fields)} FROM {table} AS words CROSS JOIN documents ON id = words.rowid
                  WHERE {table} MATCH :terms AND {self._conditions} ORDER BY {order}"""
        return map(_Document._make, self._db.execute(sql, self._values | {"terms": fts}).fetchall())


def _texts(db: sqlite3.Connection, documents: list[_Document]) -> dict[int, str]:
    events = events_at(db, [document.position for document in documents])
    return {position: found[1] for position, event in events.items() if (found := text.searchable(event))}


def _hits(db: sqlite3.Connection, page: list[tuple[_Document, Wanted]], marks: dict[int, marking.Marked]) -> list[Hit]:
    for wanted in {wanted.match: wanted for _, wanted in page}.values():
        unread = [document for document, its in page if its is wanted and document.position not in marks]
        marks |= marking.marked(_texts(db, unread), wanted)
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
