"""The search index holds terms only; a hit's text comes from the log."""

import sqlite3
from collections.abc import Iterator

from forge.events.log.database import as_list, scalar
from forge.projections.index import Index, insert_many
from forge.projections.search.text import searchable, spaced
from forge.projections.view import NoState, TurnEvent

# Terms cannot be taken out of such a table without their text, so a document that no longer counts loses its turn.
_SCHEMA = """
CREATE VIRTUAL TABLE terms USING fts5 (text, content = '', tokenize = 'unicode61 remove_diacritics 2');
INSERT INTO terms (terms, rank) VALUES ('hashsize', 4194304), ('automerge', 0), ('crisismerge', 96);
CREATE TABLE documents (id INTEGER PRIMARY KEY, session INTEGER, position INTEGER, turn INTEGER, kind TEXT, at INTEGER);
CREATE INDEX documents_by_session ON documents (session);
CREATE INDEX documents_by_position ON documents (position);
"""
_Document = tuple[int, int, int, str, int, bytes]  # the table's columns after the id, and the text


def derive(session: int, _: NoState, events: list[TurnEvent]) -> Iterator[_Document]:
    for turn, event in events:
        if found := searchable(event):
            yield session, event.position, turn, found[0], event.time, spaced(found[1])


def store(db: sqlite3.Connection, found: list[_Document]) -> None:
    sql = "SELECT position, id FROM documents WHERE position IN (SELECT value FROM json_each(?))"
    indexed = dict(db.execute(sql, (as_list(document[1] for document in found),)))
    last = scalar(db, "SELECT max(id) FROM documents") or 0
    documents, terms = [], []
    for document in found:
        if (number := indexed.get(document[1])) is None:
            number = last = last + 1
            terms.append((number, document[-1]))
        documents.append((number, *document[:-1]))
    insert_many(db, "INSERT OR REPLACE INTO documents", documents)
    insert_many(db, "INSERT INTO terms (rowid, text)", terms)


def clear(db: sqlite3.Connection, session: int) -> None:
    db.execute("UPDATE documents SET turn = NULL WHERE session = ?", (session,))


INDEX = Index("search", _SCHEMA, NoState, derive, store, clear, with_rewound=True)
