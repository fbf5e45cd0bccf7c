import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, cast

from forge.actions.workspace import Workspace
from forge.cli.parser import Invocation
from forge.config.errors import ForgeError, UsageError
from forge.config.paths import Home
from forge.events.client import Client
from forge.events.operation import SESSION, Cli, Command, Group, operation

if TYPE_CHECKING:
    from forge.daemon.forgetting import Forgotten


@operation(command=Command("events", "print the log's events", Group.UPKEEP))
def events(
    workspace: Workspace,
    asked: Invocation,
    session: Annotated[str | None, SESSION] = None,
    after: Annotated[int, Cli("start after this position", "POSITION", least=0)] = 0,
    types: Annotated[
        list[str] | None, Cli("only this type or pattern, such as 'tool/*'; may be repeated", "TYPE", "--type")
    ] = None,
    limit: Annotated[int | None, Cli("stop after N events")] = None,
    follow: Annotated[bool, Cli("go on with each new event; with --json, one object a line")] = False,
) -> None:
    found = islice(_followed(after, session, types) if follow else _stored(workspace, after, session, types), limit)
    if asked.json and not follow:
        # The first is fetched before anything is printed, so that an error is the only document.
        first = next(found, None)
        sys.stdout.write('{"events": [' + (json.dumps(first) if first else ""))
        sys.stdout.writelines(", " + json.dumps(event) for event in found)
        print("]}")
    elif asked.json:
        for event in found:
            print(json.dumps(event), flush=True)
    else:
        from forge.cli.display import log

        for event in found:
            log.event(event)


def _stored(workspace: Workspace, after: int, session: str | None, types: list[str] | None) -> Iterator[Any]:
    more = True
    while more:
        page = workspace.ask("events", after=after, session=session, types=types)
        yield from page["events"]
        after, more = page["position"], page["more"]


def _followed(after: int, session: str | None, types: list[str] | None) -> Iterator[Any]:
    client = Client()
    if session:
        try:
            session = client.call("session", session=session)["id"]
        except ForgeError as error:
            # A session may be followed before its first event.
            if error.code != "session_not_found":
                raise
    return client.subscribe(after, session, types)


@operation(command=Command("export", "write the log to stdout, as lines that `import` reads back", Group.UPKEEP))
def export(workspace: Workspace) -> None:
    """Every line is an event, so what else a restore needs is a further key of the first."""
    from forge.actions.offline import snapshot
    from forge.events.hosts.export import STAND_IN
    from forge.events.log import carried
    from forge.events.log.database import get_meta
    from forge.events.model import DECISIONS

    events = _stored(workspace, 0, None, None)
    first = list(islice(events, 1))
    more = carried.from_files(Home())
    with snapshot(Home(), indexes=False) as db:
        carried.complete_for_export(more, db)
        place = {"position": 0, "origin": get_meta(db, "origin"), "seq": 0, "session": DECISIONS}
    if more != carried.Carried():
        first = first or [place | {"id": carried.KEY, "type": STAND_IN, "time": 0, "data": {}}]
        first[0][carried.KEY] = carried.pack(more)
    sys.stdout.writelines(json.dumps(event, separators=(",", ":")) + "\n" for event in chain(first, events))


class Backup(TypedDict):
    path: str
    position: int
    bytes: int


@operation(command=Command("backup", "copy the database to a new file", Group.UPKEEP))
def backup(workspace: Workspace, file: Annotated[str, Cli("where to write it", word=True)]) -> Backup:
    """Runs here and not in the daemon, which must not write where a sandboxed caller could not."""
    import tempfile

    from forge.actions.offline import snapshot
    from forge.events.log import carried
    from forge.events.log.database import get_meta, set_meta
    from forge.events.log.read import head, verify

    target = os.path.abspath(file)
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


@operation(
    command=Command("forget", "delete sessions, or something that quotes them, for good", Group.UPKEEP), writes=True
)
def forget(
    workspace: Workspace,
    session: Annotated[str | None, SESSION] = None,
    project: Annotated[
        str | None, Cli("this folder's project: every session, or just its --skill, --tool or --plan", "DIR")
    ] = None,
    before: Annotated[int | None, Cli("every session last active before this date", reads="date")] = None,
    skill: Annotated[str | None, Cli("every version of this skill, and its files", "NAME")] = None,
    scope: Annotated[Literal["user", "project"] | None, Cli("which skill, if both scopes have the name")] = None,
    tool: Annotated[str | None, Cli("this entry of the ledger")] = None,
    plan: Annotated[str | None, Cli("this plan's history, but not its files", "P")] = None,
    run: Annotated[str | None, Cli("this run of a workflow", "ID")] = None,
    yes: Annotated[bool, Cli("do it; without this, only say what would go")] = False,
) -> "Forgotten":
    from forge.cli.display.log import preview

    # With a skill, a tool or a plan, --project only says whose it is.
    given = [each for each in (session, before, skill, tool, plan, run) if each is not None] or [project or ""]
    alone = project is None or (session is None and before is None)
    if len(given) != 1 or given[0] == "" or not alone or (scope and not skill):
        options = "--session, --project, --before, --skill, --tool, --plan and --run"
        raise UsageError(f"give one of {options}; --scope goes with --skill")
    folder = project and os.path.abspath(project)
    if skill:
        from forge.actions.skills import forgetting

        there = workspace.changed(cwd=folder or workspace.cwd)
        result = cast("Forgotten", forgetting.forget(there, skill, scope or ("project" if folder else None), yes))
    else:
        folder = (folder or workspace.cwd) if tool or plan else folder
        result = workspace.client.call(
            "forget", session=session, project=folder, before=before, tool=tool, plan=plan, run=run, yes=yes
        )
    if run and not result["events"]:
        raise ForgeError("run_not_found", f"no run has the id {run!r}", "See `forge-cli workflow status`.")
    if tool and not result["events"]:
        raise ForgeError(
            "tool_not_found", f"this project's ledger has no tool {tool!r}", "See `forge-cli tools --all`."
        )
    if not yes and (result["sessions"] or result["events"]):
        raise ForgeError("confirmation_required", preview(result, skill, tool, run), "Add --yes to do it.")
    return result
