import json
import os
import sqlite3
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

from forge.cli.asking import Asker
from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.events.client import Client
from forge.events.client.shapes import Json


def events(args: Namespace) -> None:
    found = islice(_followed(args) if args.follow else _stored(args.after, args.session, args.type), args.limit)
    if args.json and not args.follow:
        # The first is fetched before anything is printed, so that an error is the only document.
        first = next(found, None)
        sys.stdout.write('{"events": [' + (json.dumps(first) if first else ""))
        sys.stdout.writelines(", " + json.dumps(event) for event in found)
        print("]}")
    elif args.json:
        for event in found:
            print(json.dumps(event), flush=True)
    else:
        from forge.cli.display import log

        for event in found:
            log.event(event)


def _stored(after: int, session: str | None, types: list[str] | None) -> Iterator[Any]:
    asker, more = Asker(), True
    while more:
        page = asker.ask("events", after=after, session=session, types=types)
        yield from page["events"]
        after, more = page["position"], page["more"]


def _followed(args: Namespace) -> Iterator[Any]:
    client, session = Client(), args.session
    if session:
        try:
            session = client.call("session", session=session)["id"]
        except ForgeError as error:
            # A session may be followed before its first event.
            if error.code != "session_not_found":
                raise
    return client.subscribe(args.after, session, args.type)


def export(_: Namespace) -> None:
    """Every line is an event, so what else a restore needs is a further key of the first."""
    from forge.cli.offline import snapshot
    from forge.events.hosts.export import STAND_IN
    from forge.events.log import carried
    from forge.events.log.database import get_meta
    from forge.events.model import DECISIONS

    events = _stored(0, None, None)
    first = list(islice(events, 1))
    more = carried.from_files(Home())
    with snapshot(Home(), indexes=False) as db:
        carried.add_tables(more, db)
        place = {"position": 0, "origin": get_meta(db, "origin"), "seq": 0, "session": DECISIONS}
    if more != carried.Carried():
        first = first or [place | {"id": carried.KEY, "type": STAND_IN, "time": 0, "data": {}}]
        first[0][carried.KEY] = carried.pack(more)
    sys.stdout.writelines(json.dumps(event, separators=(",", ":")) + "\n" for event in chain(first, events))


def backup(args: Namespace) -> Json:
    """Runs here and not in the daemon, which must not write where a sandboxed caller could not."""
    import tempfile

    from forge.cli.offline import snapshot
    from forge.events.log import carried
    from forge.events.log.database import get_meta, set_meta
    from forge.events.log.read import head, verify

    target = os.path.abspath(args.file)
    if os.path.lexists(target):
        raise ForgeError("file_exists", f"{target} already exists", "Choose a new file.")
    try:
        with snapshot(Home(), indexes=False) as db, tempfile.TemporaryDirectory(dir=os.path.dirname(target)) as folder:
            verify(db)  # A copy of a damaged file would be trusted until the day it is needed.
            position, partial = head(db), os.path.join(folder, "backup")
            with closing(sqlite3.connect(partial, isolation_level=None)) as copy:
                db.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
                set_meta(copy, "backup", os.urandom(8).hex())  # The index beside a restored copy is then made anew.
                # A restored copy that no daemon has opened yet still holds what it came with.
                set_meta(copy, carried.KEY, get_meta(db, carried.KEY) or carried.pack(carried.from_files(Home())))
            os.chmod(partial, 0o600)
            os.rename(partial, target)
    except OSError as error:
        raise ForgeError("io_error", f"cannot write {target}: {error.strerror}", "Choose another folder.") from None
    return {"path": target, "position": position, "bytes": os.path.getsize(target)}


def rebuild(_: Namespace) -> Any:
    return Client().call("rebuild")
