"""The views' tables, made from their row types."""

import sqlite3
from functools import cache
from typing import Any

import msgspec

from forge.projections.view import Key, Row, Rows, View


def create(db: sqlite3.Connection, view: View[Any, Any]) -> None:
    fields = view.row.__struct_fields__
    db.execute(
        f"CREATE TABLE {view.table} (session INTEGER, {', '.join(fields)}, PRIMARY KEY (session, {fields[0]}))"
        " WITHOUT ROWID"
    )
    for statement in view.schema:
        db.execute(statement)


def select(db: sqlite3.Connection, view: View[Any, Row], session: int, clause: str = "", *values: Any) -> list[Row]:
    """One session's rows. `clause` continues the WHERE clause."""
    sql = f"SELECT * FROM {view.table} WHERE session = ? {clause}"
    rows = [view.row(*row[1:]) for row in db.execute(sql, (session, *values))]
    for field in _booleans(view.row):
        for row in rows:
            setattr(row, field, bool(getattr(row, field)))
    return rows


@cache
def _booleans(row: type[msgspec.Struct]) -> list[str]:
    """SQLite has no such type, and gives numbers back."""
    return [field.name for field in msgspec.structs.fields(row) if field.type is bool]


def rows_of(db: sqlite3.Connection, view: View[Any, Row], session: int) -> Rows[Row]:
    def load(key: Key) -> Row | None:
        return next(iter(select(db, view, session, f"AND {view.row.__struct_fields__[0]} = ?", key)), None)

    return Rows(load)


def save(db: sqlite3.Connection, view: View[Any, Row], session: int, rows: Rows[Row]) -> None:
    for key in rows.removed:
        db.execute(
            f"DELETE FROM {view.table} WHERE session = ? AND {view.row.__struct_fields__[0]} = ?", (session, key)
        )
    if rows.touched:
        sql = f"INSERT OR REPLACE INTO {view.table} VALUES (?{', ?' * len(view.row.__struct_fields__)})"
        db.executemany(sql, [(session, *msgspec.structs.astuple(row)) for row in rows.touched.values()])


def clear(db: sqlite3.Connection, view: View[Any, Any], session: int) -> None:
    db.execute(f"DELETE FROM {view.table} WHERE session = ?", (session,))
