"""The search index holds terms only; a hit's text comes from the log.

Two thirds of all text is what reads and listings printed. Of those, `listings` knows only which words each one has,
and not where or how often, so they are not ranked, and a phrase has to be confirmed in the log.
"""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from forge.events.hosts.calls import call_of, stop_of
from forge.events.hosts.tools import Call, Read, Search, Shell
from forge.events.log.database import as_list, column, scalar
from forge.events.model import Data
from forge.events.recent import remember
from forge.events.types import failed, shown_chars
from forge.projections.calls import vocabulary
from forge.projections.calls.outcomes import outcome_of
from forge.projections.calls.shell import clauses_of
from forge.projections.engine.timeline import is_entry
from forge.projections.index import TEXTS_AT_ONCE, Index, insert_many
from forge.projections.search.text import TOKENIZER, searchable, spaced, words_in
from forge.projections.view import TurnEvent

_SETTINGS = "('hashsize', 4194304), ('automerge', 0), ('crisismerge', 96)"
# Terms cannot be taken out of such tables without their text, so a document that no longer counts loses its turn.
_SCHEMA = f"""
CREATE VIRTUAL TABLE terms USING fts5 (text, content = '', tokenize = '{TOKENIZER}');
CREATE VIRTUAL TABLE listings USING fts5 (text, content = '', detail = none, columnsize = 0, tokenize = '{TOKENIZER}');
INSERT INTO terms (terms, rank) VALUES {_SETTINGS};
INSERT INTO listings (listings, rank) VALUES {_SETTINGS};
CREATE TABLE documents (
    id INTEGER PRIMARY KEY, session INTEGER, position INTEGER, turn INTEGER, entry INTEGER, kind TEXT, at INTEGER
);
CREATE INDEX documents_by_session ON documents (session);
CREATE INDEX documents_by_position ON documents (position);
-- The words of `terms`, one to a line. A query reads them all in a millisecond, which fts5vocab cannot do.
CREATE TABLE vocabulary (lines BLOB);
-- For `usage`, whose view knows only the failures that were flagged. Every outcome is worked out here anyway.
CREATE TABLE unflagged_failures (position INTEGER PRIMARY KEY, session INTEGER, at INTEGER, tool TEXT, chars INTEGER);
CREATE INDEX unflagged_failures_by_session ON unflagged_failures (session);
"""
_LISTING_CHARS = 500  # A shorter one saves nothing.
_LISTING_GIT = (["diff"], ["show"], ["grep"], ["blame"], ["ls-files"], ["ls-tree"])
_MOST_VOCABULARY_ROWS = 500


class _Document(NamedTuple):
    session: int
    position: int
    turn: int
    entry: int | None
    kind: str
    at: int
    is_listing: bool
    text: bytes
    unflagged: tuple[str, int] | None  # for a failure that only its output shows: the tool, and the output's size


class _Open(msgspec.Struct, array_like=True):
    """A call that has not ended."""

    entry: int | None = None
    command: str | None = None
    reads: bool = False
    has_result: bool = False
    tool: str = ""


class State(msgspec.Struct):
    entries: dict[int, int] = {}  # how many each of the latest turns has
    calls: dict[str, _Open] = {}


def derive(session: int, state: State, events: list[TurnEvent]) -> Iterator[_Document]:
    for turn, event in events:
        entry, is_listing, unflagged, data = None, False, None, event.data
        if is_entry(event):
            remember(state.entries, turn, entry := state.entries.get(turn, 0) + 1)
        if not (found := searchable(event)):
            continue
        kind, text = found
        if kind == "command":
            call = call_of(data)
            command = call.command if isinstance(call, Shell) else None
            opened = _Open(entry, command, isinstance(call, Read | Search), False, call.name)
            remember(state.calls, data["call"], opened, most=128)
        elif kind == "result":
            ended = state.calls.get(data["call"])
            entry, kind, is_listing = _ended(state, data)
            if kind == "error" and ended and not (failed(data) or stop_of(data)):
                unflagged = ended.tool, shown_chars(data)
        # A title is of the whole session, so its hit opens the first turn.
        place = (1, None) if kind == "title" else (turn, entry)
        yield _Document(session, event.position, *place, kind, event.time, is_listing, spaced(text), unflagged)


def _ended(state: State, result: Data) -> tuple[int | None, str, bool]:
    """A result's entry, which is its call's; its kind; and whether it is a listing."""
    opened = state.calls.pop(result["call"], None) or _Open()
    outcome = outcome_of(Call() if opened.command is None else Shell(opened.command), result, opened.has_result)
    if outcome.status == "running":
        state.calls[result["call"]] = msgspec.structs.replace(opened, has_result=True)
    if outcome.status == "failed" or outcome.stop == "timeout":
        return opened.entry, "error", False
    is_long = len(result["output"]) > _LISTING_CHARS
    return opened.entry, "result", is_long and (opened.reads or bool(opened.command and _lists(opened.command)))


def _lists(command: str) -> bool:
    return all(
        vocabulary.is_glue(clause)
        or (clause.program == "git" and [*vocabulary.subcommands(clause)][:1] in _LISTING_GIT)
        for clause in clauses_of(command)
    )


def store(db: sqlite3.Connection, found: list[_Document]) -> None:
    sql = "SELECT position, id FROM documents WHERE position IN (SELECT value FROM json_each(?))"
    indexed = dict(db.execute(sql, (as_list(document.position for document in found),)))
    last = scalar(db, "SELECT max(id) FROM documents") or 0
    documents = []
    terms: list[tuple[int, bytes]] = []
    listings: list[tuple[int, bytes]] = []
    for document in found:
        if (number := indexed.get(document.position)) is None:
            number = last = last + 1
            (listings if document.is_listing else terms).append((number, document.text))
        documents.append((number, *document[:-3]))
    insert_many(db, "INSERT OR REPLACE INTO documents", documents)
    failures = [(each.position, each.session, each.at, *each.unflagged) for each in found if each.unflagged]
    insert_many(db, "INSERT OR REPLACE INTO unflagged_failures", failures)
    insert_many(db, "INSERT INTO terms (rowid, text)", terms, TEXTS_AT_ONCE)
    insert_many(db, "INSERT INTO listings (rowid, text)", listings, TEXTS_AT_ONCE)
    if words := words_in([text for _, text in terms]):
        _add_words(db, "\n".join(words).encode())


def _add_words(db: sqlite3.Connection, lines: bytes) -> None:
    """Repeats are taken out only when the rest has outgrown the first row, so that adding a few words is cheap."""
    db.execute("INSERT INTO vocabulary VALUES (?)", (lines,))
    first, *rest = column(db, "SELECT length(lines) FROM vocabulary ORDER BY rowid")
    if sum(rest) > first or len(rest) > _MOST_VOCABULARY_ROWS:
        merged = b"\n".join(set(known_words(db).split()))
        db.execute("DELETE FROM vocabulary")
        db.execute("INSERT INTO vocabulary VALUES (?)", (merged,))


def known_words(db: sqlite3.Connection) -> bytes:
    return b"\n".join(column(db, "SELECT lines FROM vocabulary"))


def clear(db: sqlite3.Connection, session: int) -> None:
    db.execute("UPDATE documents SET turn = NULL WHERE session = ?", (session,))
    db.execute("DELETE FROM unflagged_failures WHERE session = ?", (session,))


INDEX = Index("search", _SCHEMA, State, derive, store, clear, with_rewound=True)
