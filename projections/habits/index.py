"""The requests that people made, and the prompts that hold them."""

from collections.abc import Iterator
from functools import partial

from forge.projections.habits.requests import requests_in
from forge.projections.index import Index, TableRow, clear_rows, store_rows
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


def derive(session: int, _: NoState, events: list[TurnEvent]) -> Iterator[TableRow]:
    for turn, event in events:
        if (said := words_of(event)) and (found := requests_in(said)):
            yield "request_prompts", (event.position, session, said[:_PROMPT_CHARS].strip())
            for each in found:
                terms = " ".join(each.terms)
                yield "requests", (terms, session, event.position, event.time, turn, each.stressed, each.rides)
                yield "request_texts", (event.position, terms, session, each.clause, each.sentence)


INDEX = Index("habits", _SCHEMA, NoState, derive, partial(store_rows, _TABLES), partial(clear_rows, _TABLES))
