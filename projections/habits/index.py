"""The requests that people made, and the prompts that hold them."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from forge.projections.habits.requests import requests_in
from forge.projections.index import Index, insert_many
from forge.projections.mining.corrections import words_of
from forge.projections.view import NoState, TurnEvent

_SCHEMA = """
CREATE TABLE requests (
    terms TEXT, session INTEGER, position INTEGER, at INTEGER, turn INTEGER, stressed INTEGER, rides INTEGER,
    PRIMARY KEY (terms, session, position)
) WITHOUT ROWID;
CREATE TABLE request_texts (
    position INTEGER, terms TEXT, session INTEGER, clause TEXT, sentence TEXT, PRIMARY KEY (position, terms)
) WITHOUT ROWID;
CREATE TABLE request_prompts (position INTEGER PRIMARY KEY, session INTEGER, text TEXT);
CREATE INDEX requests_by_session ON requests (session);
CREATE INDEX request_texts_by_session ON request_texts (session);
CREATE INDEX request_prompts_by_session ON request_prompts (session);
"""
_TABLES = ("requests", "request_texts", "request_prompts")
_PROMPT_CHARS = 2000
_Row = tuple[str, tuple[Any, ...]]  # a table and its values


def derive(session: int, _: NoState, events: list[TurnEvent]) -> Iterator[_Row]:
    for turn, event in events:
        if (said := words_of(event)) and (found := requests_in(said)):
            yield "request_prompts", (event.position, session, said[:_PROMPT_CHARS].strip())
            for each in found:
                terms = " ".join(each.terms)
                yield "requests", (terms, session, event.position, event.time, turn, each.stressed, each.rides)
                yield "request_texts", (event.position, terms, session, each.clause, each.sentence)


def store(db: sqlite3.Connection, rows: list[_Row]) -> None:
    for table in _TABLES:
        insert_many(db, f"INSERT OR REPLACE INTO {table}", [row for its_table, row in rows if its_table == table])


def clear(db: sqlite3.Connection, session: int) -> None:
    for table in _TABLES:
        db.execute(f"DELETE FROM {table} WHERE session = ?", (session,))


INDEX = Index("habits", _SCHEMA, NoState, derive, store, clear)
