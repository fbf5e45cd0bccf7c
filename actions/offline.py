"""Reads the database directly and read-only, with the code that the daemon uses."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.config.settings import SettingsFile
from forge.events import protocol
from forge.events.client import wire
from forge.events.log.database import get_meta, open_for_reading, transaction
from forge.events.model import Data
from forge.events.scrub import RULES_VERSION


@contextmanager
def snapshot(home: Home, indexes: bool = True) -> Iterator[sqlite3.Connection]:
    with closing(open_for_reading(home.database, home.index if indexes else None)) as db, transaction(db, write=False):
        if get_meta(db, "redaction") != RULES_VERSION:
            message = f"{home.database} must be redacted again for this version of forge"
            raise ForgeError("views_outdated", message, "Run `forge-cli daemon start` where the daemon can start.")
        yield db


def answer(home: Home, name: str, params: Data) -> Data:
    from forge.projections import catalog  # It loads every view, and `snapshot` needs none.

    query = catalog.QUERIES[name]
    given = protocol.decode_params(protocol.decode_request(wire.request(name, params)), query.params)
    with snapshot(home) as db:
        if name != "events":
            catalog.require_current_views(db)
        result: Data = msgspec.to_builtins(catalog.answer(db, SettingsFile(home.settings), query, given))
    return result
