"""Opening the database, its schema version, and transactions."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from forge.config.errors import ForgeError
from forge.events.model import short_id

SCHEMA_VERSION = 3
_FIRST_VERSION = 2  # Its file in schema/ makes a database. Each later N.sql leads from version N - 1 to N.
_BUSY_SECONDS = 10


def open_for_writing(path: str) -> sqlite3.Connection:
    if os.path.exists(path):
        _refuse_if_emptied(path)
        # Checked read-only first: closing a writable connection would checkpoint a file that we refuse.
        with closing(_connect(path, "ro")) as probe:
            _version(probe, path)
    with storage_errors():
        db = _connect(path, "rwc")
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
        db.executescript("PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -2048;")
        if (version := _version(db, path)) < SCHEMA_VERSION:
            _upgrade(db, version)
    return db


def _refuse_if_emptied(path: str) -> None:
    """SQLite takes an empty file for a new database. The files beside it show that there was one."""
    if not os.path.getsize(path) and any(map(os.path.exists, (f"{path}-wal", str(Path(path).with_name("index.db"))))):
        raise damaged(f"{path} is empty")


def _upgrade(db: sqlite3.Connection, version: int) -> None:
    """In one transaction, so that an interrupted upgrade leaves the file as it was."""
    numbers = range(version + 1 if version else _FIRST_VERSION, SCHEMA_VERSION + 1)
    script = "".join((Path(__file__).parent / f"schema/{number}.sql").read_text("utf-8") for number in numbers)
    db.create_function("short_id", 1, short_id, deterministic=True)
    db.executescript(f"BEGIN; {script} PRAGMA user_version = {SCHEMA_VERSION};")
    if not version:
        set_meta(db, "origin", os.urandom(8).hex())
    db.execute("COMMIT")


def open_for_reading(path: str, index: str | None = None) -> sqlite3.Connection:
    if os.path.exists(path):
        _refuse_if_emptied(path)
        db = _connect(path, "ro")
        if 0 < (version := _version(db, path)) < SCHEMA_VERSION:
            message = f"{path} must be upgraded for this version of forge"
            raise ForgeError("views_outdated", message, "Run `forge-cli daemon start` where the daemon can start.")
        if version:
            if index and os.path.exists(index):
                _attach(db, index)
            return db
    raise ForgeError("no_database", f"nothing is recorded yet in {path}", "Run `forge-cli import`.")


def open_index(path: str, log: str) -> sqlite3.Connection:
    """The file of the indexes, with the log attached. All of it is derived, so a damaged one is replaced."""
    db = _connect(path, "rwc", cached_statements=0)  # A cached statement would hold on to its megabytes of values.
    try:
        with storage_errors():
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; SELECT * FROM sqlite_master;")
    except ForgeError as error:
        db.close()
        if error.code != "database_damaged":
            raise
        for file in (path, f"{path}-wal", f"{path}-shm"):
            Path(file).unlink(missing_ok=True)
        return open_index(path, log)
    db.executescript("PRAGMA journal_size_limit = 8388608; PRAGMA temp_store = MEMORY;")
    _attach(db, log)
    return db


def _attach(db: sqlite3.Connection, path: str) -> None:
    with storage_errors():
        db.execute("ATTACH ? AS other", (f"{Path(path).as_uri()}?mode=ro",))


def _connect(path: str, mode: str, cached_statements: int = 128) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < (3, 37):  # the first with `pragma_table_list`
        message = f"forge needs SQLite 3.37 or newer, and this Python has {sqlite3.sqlite_version}"
        raise ForgeError("sqlite_too_old", message, "Install forge under a newer Python, such as one from uv or conda.")
    with storage_errors():
        uri = f"{Path(path).as_uri()}?mode={mode}"
        return sqlite3.connect(
            uri, uri=True, isolation_level=None, timeout=_BUSY_SECONDS, cached_statements=cached_statements
        )


def _version(db: sqlite3.Connection, path: str) -> int:
    with storage_errors():
        version: int = scalar(db, "PRAGMA user_version")
        if version < _FIRST_VERSION and scalar(db, "SELECT count(*) FROM sqlite_master"):
            raise ForgeError("database_damaged", f"{path} is not a forge database", "Choose another FORGE_HOME.")
    if version > SCHEMA_VERSION:
        message = f"{path} was written by a newer forge (schema {version}; this version reads {SCHEMA_VERSION})"
        raise ForgeError("database_too_new", message, "Upgrade forge. The file was not changed.")
    return version


@contextmanager
def transaction(db: sqlite3.Connection, write: bool = True) -> Iterator[None]:
    with storage_errors():
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn the failures of the disk or the file into errors that name the cause."""
    try:
        yield
    except sqlite3.Error as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL:
                raise ForgeError("disk_full", "the disk is full; nothing was stored", "Free space and retry.") from None
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                raise damaged(str(error)) from None
            case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_BUSY:
                next_action = "Check the free space, the permissions and other programs that have forge.db open."
                raise ForgeError("storage_failed", f"cannot use the database: {error}", next_action) from None
        raise


def damaged(detail: str) -> ForgeError:
    next_action = (
        "Stop the daemon and delete index.db*, which is derived. If the error stays, "
        "move forge.db* aside, then restore a backup or run `forge-cli import`."
    )
    return ForgeError("database_damaged", f"the database is damaged: {detail}", next_action)


def scalar(db: sqlite3.Connection, sql: str, *values: Any) -> Any:
    row = db.execute(sql, values).fetchone()
    return row[0] if row else None


def column(db: sqlite3.Connection, sql: str, *values: Any) -> list[Any]:
    return [row[0] for row in db.execute(sql, values).fetchall()]


def as_list(values: Iterable[str | int]) -> str:
    """A parameter for `json_each(?)`: one statement then does what would take one per value."""
    return msgspec.json.encode(list(values)).decode()


def get_meta(db: sqlite3.Connection, key: str) -> Any:
    return scalar(db, "SELECT value FROM meta WHERE key = ?", key)


def set_meta(db: sqlite3.Connection, key: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))
