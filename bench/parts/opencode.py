"""Following an OpenCode database of 2,000 sessions while its writer holds it open."""

import json
import random
import shutil
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path

from bench.programs import Programs, row, seconds
from forge.events.client import Client

_RECORDED = Path(__file__).parents[2] / "tests/recordings/opencode-headless/home/.local/share/opencode"
_SESSIONS, _MESSAGES = 2000, 200
_SETTLE_SECONDS, _IDLE_SECONDS = 8, 60


def run(programs: Programs) -> None:
    folder = shutil.copytree(_RECORDED, programs.home / ".local/share/opencode")
    try:
        with closing(sqlite3.connect(folder / "opencode.db")) as db:
            sessions = _multiply(db)
            row(f"OpenCode, import of {len(sessions):,} sessions", f"{seconds(lambda: programs.forge('import')):.1f} s")
            daemon = programs.daemon()
            time.sleep(_SETTLE_SECONDS)
            used = sum(daemon.cpu_times()[:2])
            time.sleep(_IDLE_SECONDS)
            row("OpenCode, idle CPU", f"{(sum(daemon.cpu_times()[:2]) - used) / _IDLE_SECONDS:.2%}", goal="under 1%")
            with Client(programs.forge_home, start=False) as client:
                delays = [_delay(db, client, random.choice(sessions)) for _ in range(_MESSAGES)]
        p99 = statistics.quantiles(delays, n=100)[98]
        row("OpenCode, message to queryable, median", f"{statistics.median(delays) * 1000:.0f} ms")
        row("OpenCode, message to queryable, p99", f"{p99 * 1000:.0f} ms", goal="under 200 ms")
    finally:
        shutil.rmtree(folder)


def _multiply(db: sqlite3.Connection) -> list[str]:
    """The recorded session again and again, each an hour before the last."""
    ((original,),) = db.execute("SELECT id FROM session WHERE parent_id IS NULL")
    for table, owner in (("session", "id"), ("message", "session_id"), ("part", "session_id")):
        columns = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
        changed = {name: f"{name} || :copy" for name in ("id", "session_id", "message_id")}
        changed |= {name: f"{name} - :copy * 3600000" for name in ("time_created", "time_updated")}
        values = ", ".join(changed.get(name, name) for name in columns)
        sql = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {owner} = :original"
        db.executemany(sql, ({"copy": copy, "original": original} for copy in range(1, _SESSIONS - 1)))
    db.commit()
    return [name for (name,) in db.execute("SELECT id FROM session")]


def _delay(db: sqlite3.Connection, client: Client, session: str) -> float:
    def turns() -> int:
        return client.call("signals", session=session, limit=1)["stats"]["totalTurns"]

    before = turns()
    time.sleep(random.uniform(0, 0.2))
    ((now,),) = db.execute("SELECT max(time_updated) + 1000 FROM message WHERE session_id = ?", (session,))
    name, text = f"msg_{session}{now}", json.dumps({"type": "text", "text": "go on"})
    with db:
        db.execute("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", (name, session, now, '{"role": "user"}'))
        db.execute("INSERT INTO part VALUES (?1, ?1, ?2, ?3, ?3, ?4)", (name, session, now, text))
    written = time.perf_counter()
    while turns() == before:
        time.sleep(0.002)
    return time.perf_counter() - written
