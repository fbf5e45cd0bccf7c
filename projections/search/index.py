"""The search index holds terms only; a hit's text comes from the log."""

import sqlite3
from collections.abc import Iterator
from hashlib import sha1
from typing import NamedTuple

import msgspec

from forge.events.hosts.calls import call_of, stop_of
from forge.events.hosts.tools import Call, Edit, Read, Search, Shell
from forge.events.log.database import as_list, column
from forge.events.model import Data
from forge.events.recent import remember
from forge.events.types import failed, shown_chars
from forge.projections.calls import vocabulary
from forge.projections.calls.outcomes import outcome_of
from forge.projections.calls.shell import clauses_of
from forge.projections.engine.timeline import is_entry
from forge.projections.index import TEXTS_AT_ONCE, Index, insert_many
from forge.projections.search.text import TOKENIZER, searchable, spaced, unnumbered, words_in
from forge.projections.view import TurnEvent

# A text's number is the position of the first event that had it. Prompts and titles have this added, and so come first
# when matches are read from the highest number down.
ASKED = 2**34
# Terms cannot be taken out of such a table without their text, so a document that no longer counts loses its turn.
_SCHEMA = f"""
CREATE VIRTUAL TABLE terms USING fts5 (text, content = '', tokenize = '{TOKENIZER}');
INSERT INTO terms (terms, rank) VALUES ('hashsize', 4194304), ('automerge', 0), ('crisismerge', 96);
CREATE VIRTUAL TABLE term_counts USING fts5vocab (terms, row);
CREATE TABLE documents (
    number INTEGER, shift INTEGER, session INTEGER, turn INTEGER, entry INTEGER, kind TEXT, at INTEGER,
    position AS (number + shift),  -- The shift is mostly 0, which takes no space.
    PRIMARY KEY (number, shift)
) WITHOUT ROWID;
CREATE INDEX documents_by_session ON documents (session);
-- Long results recur, as when a file is read again, and are indexed once.
CREATE TABLE long_results (digest INTEGER PRIMARY KEY, number INTEGER);
-- The words of all but listings, one to a line, in their own case. `term_counts` is too slow to read whole.
CREATE TABLE vocabulary (lines BLOB);
-- For `usage`, whose view knows only the failures that were flagged. Every outcome is worked out here anyway.
CREATE TABLE unflagged_failures (position INTEGER PRIMARY KEY, session INTEGER, at INTEGER, tool TEXT, chars INTEGER);
CREATE INDEX unflagged_failures_by_session ON unflagged_failures (session);
"""
_LONG = 500
_LISTING_GIT = (["diff"], ["show"], ["grep"], ["blame"], ["ls-files"], ["ls-tree"])
_MOST_VOCABULARY_ROWS = 500


class _Document(NamedTuple):
    position: int
    session: int
    turn: int
    entry: int | None
    kind: str
    at: int
    is_listing: bool  # the long output of a read, which two thirds of all text is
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
            opened = _Open(entry, command, isinstance(call, Read | Search | Edit), False, call.name)
            remember(state.calls, data["call"], opened, most=128)
        elif kind == "result":
            ended = state.calls.get(data["call"])
            entry, kind, is_listing = _ended(state, data)
            if kind == "error" and ended and not (failed(data) or stop_of(data)):
                unflagged = ended.tool, shown_chars(data)
            elif ended and ended.reads:
                text = unnumbered(text)
        # A title is of the whole session, so its hit opens the first turn.
        place = (1, None) if kind == "title" else (turn, entry)
        yield _Document(event.position, session, *place, kind, event.time, is_listing, spaced(text), unflagged)


def _ended(state: State, result: Data) -> tuple[int | None, str, bool]:
    """A result's entry, which is its call's; its kind; and whether it is a listing."""
    opened = state.calls.pop(result["call"], None) or _Open()
    outcome = outcome_of(Call() if opened.command is None else Shell(opened.command), result, opened.has_result)
    if outcome.status == "running":
        state.calls[result["call"]] = msgspec.structs.replace(opened, has_result=True)
    if outcome.status == "failed" or outcome.stop == "timeout":
        return opened.entry, "error", False
    is_long = len(result["output"]) > _LONG
    return opened.entry, "result", is_long and (opened.reads or bool(opened.command and _lists(opened.command)))


def _lists(command: str) -> bool:
    return all(
        vocabulary.is_glue(clause)
        or (clause.program == "git" and [*vocabulary.subcommands(clause)][:1] in _LISTING_GIT)
        for clause in clauses_of(command)
    )


def store(db: sqlite3.Connection, found: list[_Document]) -> None:
    numbers = _numbers(db, found)
    sql = "SELECT number FROM documents WHERE number IN (SELECT value FROM json_each(?))"
    new = dict(zip(numbers, found, strict=True))
    for number in column(db, sql, as_list(new)):
        new.pop(number, None)
    documents = [(number, each.position - number, *each[1:-3]) for number, each in zip(numbers, found, strict=True)]
    insert_many(db, "INSERT OR REPLACE INTO documents", documents)
    failures = [(each.position, each.session, each.at, *each.unflagged) for each in found if each.unflagged]
    insert_many(db, "INSERT OR REPLACE INTO unflagged_failures", failures)
    # A number that is lower than the one before would make FTS5 write out a segment.
    texts = [(number, new[number].text) for number in sorted(new)]
    insert_many(db, "INSERT INTO terms (rowid, text)", texts, TEXTS_AT_ONCE)
    if words := words_in([each.text for each in new.values() if not each.is_listing]):
        _add_words(db, words)


def _numbers(db: sqlite3.Connection, found: list[_Document]) -> list[int]:
    digests = {
        each.position: int.from_bytes(sha1(each.text, usedforsecurity=False).digest()[:8], signed=True)
        for each in found
        if each.kind == "result" and len(each.text) > _LONG
    }
    insert_many(db, "INSERT OR IGNORE INTO long_results", [(digest, at) for at, digest in digests.items()])
    sql = "SELECT digest, number FROM long_results WHERE digest IN (SELECT value FROM json_each(?))"
    firsts = dict(db.execute(sql, (as_list(digests.values()),)))
    return [
        firsts.get(digests.get(each.position)) or each.position + ASKED * (each.kind in ("prompt", "title"))
        for each in found
    ]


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


def merge(db: sqlite3.Connection) -> bool:
    """Each term is looked up in every segment. Merging them as they are written would slow an import."""
    before = db.total_changes
    db.execute("INSERT INTO terms (terms, rank) VALUES ('merge', 200)")
    return db.total_changes - before > 1


INDEX = Index("search", _SCHEMA, State, derive, store, clear, with_rewound=True, tidy=merge)
