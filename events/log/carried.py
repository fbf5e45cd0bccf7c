"""What a whole restore needs besides the events. A backup and an export each carry it as one packed value."""

import base64
import os
import sqlite3
from pathlib import Path
from typing import Annotated

import msgspec

from forge.config.exclusion import at_end_of, trail_to, unnamed
from forge.config.paths import Home
from forge.config.settings import SettingsFile, folders_of
from forge.events import zstd
from forge.events.log import pauses, streams
from forge.events.log.database import column, scalar
from forge.events.model import Millis, Name, short_id
from forge.events.scrub.secrets import redact

KEY = "carried"  # in an export's first line, and in a backup's `meta`
_MOST_BYTES = 1 << 30
_ReceiptName = Annotated[str, msgspec.Meta(pattern=r"\A\w+\.receipts\Z")]


class Forgotten(msgspec.Struct, array_like=True):
    """How copies of a forgotten transcript are recognised."""

    session: str
    origin: str
    copy_of: str | None
    ids: list[str]
    landmarks: list[str]


class Carried(msgspec.Struct, omit_defaults=True):
    # These two are files beside the database.
    exclude: list[str] = []
    receipts: dict[_ReceiptName, str] = {}
    trails: list[list[str]] = []  # An export may be handed on, so it has these in place of `exclude`.
    # A backup has the rest in its tables.
    origins: list[Name] = []
    pauses: list[tuple[Millis, Millis | None]] = []
    forgotten: list[Forgotten] = []
    excluded_sessions: list[str] = []
    team_forgotten: list[tuple[str, str]] = []


def pack(carried: Carried) -> str:
    return base64.b64encode(zstd.compress(msgspec.json.encode(carried))).decode()


def unpack(packed: str) -> Carried:
    """Raises ValueError for a damaged one."""
    try:
        content = zstd.ZstdDecompressor().decompress(base64.b64decode(packed), _MOST_BYTES)
        return msgspec.json.decode(content, type=Carried)
    except (zstd.ZstdError, msgspec.DecodeError) as error:
        raise ValueError(str(error)) from None


def from_files(home: Home) -> Carried:
    """A receipt may hold a workflow's variables. Without a secret among them it no longer fits, and grants nothing."""
    receipts = {
        file.name: redact(file.read_text("utf-8", "replace"))
        for file in sorted(receipts_folder(home).glob("*.receipts"))
    }
    return Carried(list(SettingsFile(home.settings).current().exclude), receipts)


def complete_for_export(carried: Carried, db: sqlite3.Connection) -> None:
    carried.trails, carried.exclude = list(map(trail_to, carried.exclude)), []
    carried.origins = streams.former_origins(db)
    carried.pauses = db.execute("SELECT since, until FROM pauses").fetchall()
    carried.excluded_sessions = column(db, "SELECT digest FROM excluded_sessions")
    carried.team_forgotten = db.execute("SELECT remote, id FROM team_forgotten").fetchall()
    landmarks: dict[int, list[str]] = {}
    for landmark, stream in db.execute("SELECT digest, stream FROM landmarks"):
        landmarks.setdefault(stream, []).append(landmark)
    sql = """SELECT streams.key, id, origin, copy_of FROM sessions JOIN streams ON session = sessions.key
             WHERE forgotten AND part IS NOT NULL"""
    for stream, session, origin, copy_of in db.execute(sql).fetchall():
        ids = column(db, "SELECT id FROM ids WHERE stream = ?", stream)
        carried.forgotten.append(Forgotten(session, origin, copy_of, ids, landmarks.get(stream, [])))


def restore_tables(carried: Carried, db: sqlite3.Connection) -> None:
    """After the events, so that the tombstones are there. Doing it twice adds nothing."""
    for since, until in carried.pauses:
        if scalar(db, "SELECT 1 FROM pauses WHERE since = ? AND (?2 IS NULL OR until = ?2)", since, until):
            continue
        if until is None:
            pauses.pause(db, since)
        else:
            pauses.add(db, (since, until))
    db.executemany("INSERT OR IGNORE INTO excluded_sessions VALUES (?)", zip(carried.excluded_sessions))
    db.executemany("INSERT OR IGNORE INTO team_forgotten VALUES (?, ?)", carried.team_forgotten)
    sql = """SELECT key FROM sessions WHERE id = ? AND origin = ? AND forgotten
             AND NOT EXISTS (SELECT 1 FROM streams WHERE session = sessions.key AND part IS NOT NULL)"""
    for session, each in [(scalar(db, sql, each.session, each.origin), each) for each in carried.forgotten]:
        if session:
            sql = """INSERT INTO streams (session, part, rank, attempt, current, copy_of) VALUES (?, '', 0, 0, 0, ?)
                     RETURNING key"""
            stream = scalar(db, sql, session, each.copy_of)
            names = [(stream, short_id(name)) for name in each.ids]
            db.executemany("INSERT OR IGNORE INTO ids VALUES (?, ?, 0)", names)
            db.executemany("INSERT OR IGNORE INTO landmarks VALUES (?, ?)", [(mark, stream) for mark in each.landmarks])


def restore_exclude(carried: Carried, settings: SettingsFile) -> None:
    known = settings.current().exclude
    found = [folder for trail in carried.trails for folder in at_end_of(trail)]
    for folder in set(folders_of(carried.exclude + found, "the restored copy")) - {*known, *map(unnamed, known)}:
        settings.kept.add(folder)


def restore_receipts(carried: Carried, home: Home) -> None:
    """This grants trust and approval, so nothing that a client sends may lead here. Receipts that exist are newer."""
    for name, content in carried.receipts.items():
        receipts_folder(home).mkdir(mode=0o700, exist_ok=True)
        if not (file := receipts_folder(home) / name).exists():
            with open(file, "x", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as written:
                written.write(content)


def receipts_folder(home: Home) -> Path:
    return Path(home.root, "workflows")
