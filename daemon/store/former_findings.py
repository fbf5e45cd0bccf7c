"""Before an earlier release's index is discarded, the log takes note of what its findings' ids meant."""

import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

from forge.daemon.store.recorder import Recorder, now
from forge.events.log.database import as_list, scalar
from forge.events.log.read import head
from forge.events.log.streams import find_session
from forge.events.model import DECISIONS, Batch, Event, digest
from forge.projections import catalog
from forge.projections.engine import indexer
from forge.projections.views.finding_events import MOST

# Kinds, ids and positions. A release that changes these tables adds a query, and keeps those for the earlier ones.
_LAYOUTS = (
    "SELECT 'lesson', lesson, session, position FROM attempts WHERE lesson IS NOT NULL",
    "SELECT 'candidate', substr(digest(need), 1, 8), session, position FROM needs WHERE need != ''",
    """SELECT 'candidate', substr(digest(printf('script:%x', shape)), 1, 8), session, position FROM needs
       WHERE need = '' OR need GLOB 'document:*' OR need GLOB 'library:*'""",
)


def note(recorder: Recorder, index: str) -> None:
    found: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    # An index may be missing or damaged, and nothing depends on it.
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{Path(index).absolute().as_uri()}?mode=ro", uri=True)) as old,
    ):
        code, _, log = (scalar(old, "SELECT edition FROM index_edition") or "").partition(" ")
        if code == catalog.fingerprint() or f" {log}" != indexer.edition(recorder.db, ""):
            return
        if indexer.reached(old) > head(recorder.db):
            return
        old.create_function("digest", 1, digest)
        for sql in _LAYOUTS:
            with suppress(sqlite3.OperationalError):
                for kind, finding, session, position in old.execute(sql):
                    found[kind, finding][position] = session
    recurring = {key: sorted(calls)[-MOST:] for key, calls in found.items() if len(set(calls.values())) > 1}
    if not recurring:
        return
    sql = """SELECT position, sessions.id, ids.id FROM ids JOIN streams ON stream = streams.key
             JOIN sessions ON session = sessions.key WHERE position IN (SELECT value FROM json_each(?))"""
    rows = recorder.db.execute(sql, (as_list(position for each in recurring.values() for position in each),))
    names, batch, at = {position: name for position, *name in rows}, Batch(DECISIONS, []), now()
    for (kind, finding), positions in recurring.items():
        data = {"kind": kind, "finding": finding, "events": [names[each] for each in positions if each in names]}
        batch.events.append(Event(f"seen:{digest(repr(data))}", "finding/seen", at, data))
    recorder.store(batch, find_session(recorder.db, batch, recorder.origin))
