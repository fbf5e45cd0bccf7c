"""The files that each turn touched, and the prompts alone, which are too few to be found quickly among all text."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from forge.events.hosts.calls import call_of
from forge.projections.calls.files import files_of
from forge.projections.index import TEXTS_AT_ONCE, Index, insert_many
from forge.projections.search.text import spaced
from forge.projections.view import NoState, TurnEvent

# A prompt's rowid is its position, by which the search index's `documents` know its turn and whether it still counts.
_SCHEMA = """
CREATE VIRTUAL TABLE prompts USING fts5 (text, columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TABLE touches (
    session INTEGER, turn INTEGER, path TEXT, edited INTEGER, PRIMARY KEY (session, turn, path, edited)
) WITHOUT ROWID;
"""
PROMPT_CHARS = 1000
_Row = tuple[Any, ...]  # of `prompts` if it has two values


def derive(session: int, _: NoState, events: list[TurnEvent]) -> Iterator[_Row]:
    for turn, event in events:
        if event.type == "tool/call":
            for path, edited in files_of(call_of(event.data)):
                yield session, turn, path, edited
        elif event.type == "user/message":
            yield event.position, spaced(event.data["text"][:PROMPT_CHARS])


def store(db: sqlite3.Connection, rows: list[_Row]) -> None:
    prompts = [row for row in rows if len(row) == 2]
    insert_many(db, "INSERT OR REPLACE INTO prompts (rowid, text)", prompts, TEXTS_AT_ONCE)
    insert_many(db, "INSERT OR IGNORE INTO touches", list({row for row in rows if len(row) > 2}))


def clear(db: sqlite3.Connection, session: int) -> None:
    db.execute("DELETE FROM touches WHERE session = ?", (session,))


INDEX = Index("locate", _SCHEMA, NoState, derive, store, clear)
