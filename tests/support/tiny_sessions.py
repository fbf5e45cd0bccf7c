"""Many tiny sessions of each shape, recorded without a daemon."""

from forge.config.settings import SettingsFile
from forge.daemon.store.recorder import Recorder
from forge.events.log import cursors
from forge.events.log.database import get_meta, open_for_writing, transaction
from forge.events.model import DECISIONS, Batch, Event, Reading
from forge.projections import catalog

SHAPES = ("socket", "transcripts", "subagents", "forks", "forks that stay")


def record(home, shape, count):
    """Returns the open database. `count` sessions are in /gone and from 1970; the others are neither."""
    db = open_for_writing(str(home / "forge.db"))
    with transaction(db):
        recorder = recorder_on(db, home)
        recorder.projector.install(catalog.fingerprint())
        for number in range(count):
            for batch in _batches(shape, number):
                recorder.record(batch)
                if batch.reading:
                    cursors.save(db, f"/{batch.session}.jsonl", "claude", batch.session, cursors.Cursor())
        # With a ledger entry, `forget` must also read the sessions to see whether it quotes them.
        entry = {"project": "/stays", "tool": "t", "why": "It quotes none of these sessions."}
        recorder.record(Batch(DECISIONS, [Event("entry", "tool-candidate/change", 3000, entry)]))
        recorder.fold()
    return db


def recorder_on(db, home):
    return Recorder(db, get_meta(db, "origin"), SettingsFile(str(home / "config.toml")))


def _batches(shape, number):
    def session(name, prompts, cwd="/gone", time=1000, **start):
        events = [Event("session:start", "session/start", time, {"cwd": cwd, **start})]
        events += [Event(f"p{each}", "user/message", time, {"text": f"Prompt {each}"}) for each in prompts]
        return Batch(name, events, reading=None if shape == "socket" else Reading("", 0, 0))

    first = number - number % 4  # Families are of four.
    if shape == "subagents" and number != first:
        yield session(f"s{number}", [number], parent=f"s{first}")
    elif shape == "forks" and number != first:
        yield session(f"s{number}", [first, number], time=2000 + number)
    else:
        yield session(f"s{number}", [number])
    if shape == "forks that stay" and number == first:
        yield session(f"f{number}", [number, -1 - number], "/stays", 2 * 10**12, forkOf=f"s{number}")
