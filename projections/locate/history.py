"""Ranks a project's files by what its sessions did: chiefly, in the turns whose prompts were like the question."""

import math
import sqlite3
from collections import defaultdict
from heapq import nlargest
from typing import Annotated, TypedDict

import msgspec

from forge.events.log.database import as_list, column, scalar
from forge.events.model import Millis
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.locate.index import PROMPT_CHARS
from forge.projections.locate.paths import Places
from forge.projections.locate.words import words
from forge.projections.query import Caller, Context, ProjectParams
from forge.projections.search.index import ASKED
from forge.projections.search.text import fts_query, phrases

_Turn = tuple[int, int]  # a session's key and a number
_MOST_WORDS, _MOST_TURNS, _MOST_FILES = 40, 20, 100
_READ = 0.3  # against an edit
_AMONG = "session IN (SELECT value FROM json_each(?))"
_HAS_FILES = "EXISTS (SELECT 1 FROM touches WHERE (touches.session, touches.turn) = (turns.session, turns.turn))"


class HistoryParams(Caller, kw_only=True):
    query: Annotated[str, msgspec.Meta(max_length=100_000)]
    before: Millis | None = None  # only the sessions that had ended by then


class Scored(TypedDict):
    path: str
    score: float


class Ranking(TypedDict):
    files: list[Scored]


@operation("locate/history", scans=True, indexed=True)
def history(context: Context, params: HistoryParams) -> Ranking:
    """Best first, with scores from 0 to 1."""
    db, places = context.db, Places(params.cwd or "/")
    covered, values = scope.sessions_of(ProjectParams(cwd=params.cwd))
    sql = f"SELECT session FROM view_sessions WHERE session IN {covered} AND (:before IS NULL OR last_at < :before)"
    sessions = as_list(key for (key,) in db.execute(sql, values | {"before": params.before}))
    similar = _files(db, places, _similar_turns(db, sessions, params.query))
    recent = _files(db, places, _latest_turns(db, sessions))
    scores = {path: 0.8 * similar.get(path, 0) + 0.2 * recent.get(path, 0) for path in sorted(similar | recent)}
    best = nlargest(_MOST_FILES, scores, key=scores.__getitem__)
    return {"files": [{"path": path, "score": round(scores[path], 4)} for path in best]}


def _similar_turns(db: sqlite3.Connection, sessions: str, query: str) -> dict[_Turn, float]:
    """By the share of the question that a prompt has, with each word weighted by its rarity in these sessions."""
    count = scalar(db, f"SELECT sum(turns) FROM view_sessions WHERE {_AMONG}", sessions)
    scores: defaultdict[_Turn, float] = defaultdict(float)
    whole = 0.0
    for word in list(dict.fromkeys(words(query[:PROMPT_CHARS])))[:_MOST_WORDS]:
        rows = db.execute(
            f"""SELECT DISTINCT session, turn, context_chars, {_HAS_FILES}
                FROM prompts CROSS JOIN documents ON documents.number = prompts.rowid + {ASKED}
                CROSS JOIN view_turns AS turns USING (session, turn)
                WHERE prompts MATCH ? AND +{_AMONG}""",
            (fts_query(phrases(word)) or '""', sessions),
        ).fetchall()
        rarity = math.log(1 + (count or 0) / max(len(rows), 1))
        whole += rarity
        for session, turn, chars, has_files in rows:
            if has_files:
                # A long prompt has many words by chance.
                scores[session, turn] += rarity / (1 + min(chars, PROMPT_CHARS) / PROMPT_CHARS)
    return {turn: (scores[turn] / whole) ** 2 for turn in nlargest(_MOST_TURNS, scores, key=scores.__getitem__)}


def _latest_turns(db: sqlite3.Connection, sessions: str) -> dict[_Turn, float]:
    latest = column(
        db,
        f"SELECT session FROM view_sessions WHERE {_AMONG} ORDER BY last_at DESC LIMIT ?",
        sessions,
        _MOST_TURNS,
    )
    rows = db.execute(
        f"""SELECT session, turn FROM view_turns AS turns WHERE {_AMONG}
            AND {_HAS_FILES} ORDER BY last_at DESC, turn DESC LIMIT ?""",
        (as_list(latest), _MOST_TURNS),
    )
    return {turn: 0.5 * 0.8**age for age, turn in enumerate(rows)}


def _files(db: sqlite3.Connection, places: Places, turns: dict[_Turn, float]) -> dict[str, float]:
    """A turn that touched many files says less about each."""
    votes: defaultdict[str, list[float]] = defaultdict(list)
    for turn, weight in turns.items():
        rows = db.execute(
            """SELECT path, cwd, max(edited) FROM touches JOIN view_sessions USING (session)
               WHERE session = ? AND turn = ? GROUP BY path ORDER BY 3 DESC LIMIT ?""",
            (*turn, _MOST_FILES),
        )
        shares = {places.relative(path, cwd): 1 if edited else _READ for path, cwd, edited in reversed(list(rows))}
        spread = max(sum(shares.values()), 1) ** 0.25
        for path in filter(None, shares):
            votes[path].append(weight * shares[path] / spread)
    return {path: _together(each) for path, each in votes.items()}


def _together(votes: list[float]) -> float:
    """From 0 to 1, with diminishing returns: many turns that are hardly alike do not outweigh one that is."""
    total = sum(vote * 0.7**rank for rank, vote in enumerate(sorted(votes, reverse=True)))
    return total / (0.25 + total)
