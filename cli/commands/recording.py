import json
import os
import re
import select
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatch
from glob import escape, glob
from typing import TYPE_CHECKING, Annotated, Any

from forge.actions.workspace import Workspace, forge_variables, require_person
from forge.cli.parser import Invocation
from forge.config.errors import ForgeError, UsageError
from forge.config.hosts import HOSTS
from forge.config.paths import Home, transcript_folders
from forge.events.client import Client, wire
from forge.events.client.shapes import Appended, Json
from forge.events.jsonline import LineSplitter
from forge.events.locks import locked
from forge.events.operation import Cli, Command, Group, operation

if TYPE_CHECKING:
    from forge.actions.plugin_files import PluginFiles
    from forge.daemon import methods

    class Imported(methods.Imported, total=False):
        plugin: PluginFiles | None
        paused: bool  # These two follow an export.
        trustLeftOut: bool


_PLUGIN_FILES = "skill-forge-*.json"
_BATCH_BYTES = 4 * 1024 * 1024
_BATCH_EVENTS = 20_000
_IDLE_SECONDS = 0.05
_ONE_A_LINE = "Write each event as one JSON object on a line of its own. Nothing was stored."


def _recorder() -> Client:
    client = Client()
    client.call("hello", variables=forge_variables())
    return client


@operation(command=Command("import", "read the hosts' transcripts, or the given files and folders"), writes=True)
def import_(
    workspace: Workspace,
    asked: Invocation,
    paths: Annotated[Sequence[str], Cli("transcripts, exports, or folders of them", "PATH", word=True)] = (),
    again: Annotated[bool, Cli("read them anew from the start; the views then use the new reading")] = False,
    restore: Annotated[bool, Cli("take an export as your own, with its workflows' trust and approvals")] = False,
) -> "Imported":
    paths = [os.path.abspath(path) for path in paths]
    transcripts = [path for path in paths if not fnmatch(os.path.basename(path), _PLUGIN_FILES)]
    # With only the plugin's files named, no folder is read.
    params: Json = {"paths": transcripts, "folders": {} if paths else transcript_folders(), "again": again}
    if restore:
        if len(paths) != 1 or not os.path.isfile(paths[0]):
            raise UsageError("--restore takes one file, which `export` wrote")
        advice = "It grants trust and approvals. Ask the user to run it in a terminal of their own."
        require_person("import --restore", advice)
        params["restore"] = True
    with _before_the_hosts_folders(transcripts):
        client = _recorder()
        if asked.json:
            result: Imported = client.call("import", progress=True, **params)
        else:
            from forge.cli.display.recording import import_progress

            with import_progress() as show:
                result = client.call("import", show, progress=True, **params)
    if transcripts and any(source["host"] == "export" for source in result["sources"]):
        from forge.daemon.sources.restoring import carried_by
        from forge.events.log.carried import restore_receipts

        carried = [carried_by(path) for path in transcripts if os.path.isfile(path)]
        if restore:  # Receipts are written here and not by the daemon, which any agent can reach.
            restore_receipts(carried[0], client.home)
        result["paused"] = client.call("status")["paused"]
        result["trustLeftOut"] = not restore and any(each.receipts for each in carried)
    return result | {"plugin": _import_plugin_files(workspace.changed(client=client), paths, result)}


@contextmanager
def _before_the_hosts_folders(paths: list[str]) -> Iterator[None]:
    """A new log's daemon waits for this lock. An export must come first, since it says what is not to be read again."""
    home = Home()
    with ExitStack() as held:
        if paths and not os.path.exists(home.database):
            with suppress(OSError):  # Starting the daemon reports a folder that cannot be used.
                home.create()
                held.enter_context(locked(home.restore_lock))
        yield


def _import_plugin_files(workspace: Workspace, paths: list[str], imported: "Imported") -> "PluginFiles | None":
    """Those that were named, or else those in this folder and in the folders where a host had the plugin."""
    places = paths or [workspace.cwd]
    kept_in = {name: host.plugin_folder for name, host in HOSTS.items() if host.plugin_folder}
    if not paths and any(source["host"] in kept_in and source["sessions"] for source in imported["sources"]):
        sessions = workspace.client.call("sessions", all=True)["sessions"]
        places += {session["cwd"] for session in sessions if session["host"] in kept_in and session["cwd"]}
    files = [path for path in paths if fnmatch(os.path.basename(path), _PLUGIN_FILES)]
    for folder in (
        escape(os.path.join(place, inner)).rstrip("/") for place in places for inner in ("", *kept_in.values())
    ):
        files += sorted(glob(f"{folder}/{_PLUGIN_FILES}"))
    if not files:
        return None
    from forge.actions.plugin_files import import_files

    return import_files(workspace, list(dict.fromkeys(files)), strict=bool(paths))


@operation(command=Command("emit", "append events from stdin, one JSON object a line", Group.UPKEEP), writes=True)
def emit(workspace: Workspace, session: Annotated[str, Cli("the session to append to", "ID")]) -> Appended:
    client = _recorder()
    total: Appended = {"position": 0, "appended": 0, "duplicates": 0}
    try:
        for lines in _batches():
            result = _append(client, session, lines)
            result["appended"] += total["appended"]
            result["duplicates"] += total["duplicates"]
            total |= result
    except ForgeError as error:
        if total["appended"]:
            error.next_action = f"The {total['appended']} events of earlier batches were stored; this batch was not."
        raise
    return total


def _append(client: Client, session: str, lines: dict[int, bytes]) -> Appended:
    events = [_event(number, line) for number, line in lines.items()]
    try:
        return client.append(session, events)
    except ForgeError as error:
        if index := re.search(r"events\[(\d+)\]", error.message):
            cause = re.sub(r"^events\[\d+\] |events\[\d+\]\.| - at `events\[\d+\]`", "", error.message)
            cause = re.sub(r"^\((\S+)\):", r"\1:", cause)
            error.message = f"line {list(lines)[int(index[1])]}: {cause}"
        raise


def _event(number: int, line: bytes) -> Any:
    try:
        event = json.loads(line.decode("utf-8-sig"), parse_constant=_no_constant)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise ForgeError("parse_error", f"line {number}: not JSON in UTF-8: {cause}", _ONE_A_LINE) from None
    if not isinstance(event, dict):
        raise ForgeError("invalid_event", f"line {number}: an event is a JSON object", _ONE_A_LINE)
    return event


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _batches() -> Iterator[dict[int, bytes]]:
    """Lines by number. A batch ends when it is large or stdin falls silent, so that a live pipe is not held up."""
    splitter, stdin = LineSplitter(wire.MAX_REQUEST_BYTES), sys.stdin.fileno()
    batch: dict[int, bytes] = {}
    number = size = 0
    while True:
        received = os.read(stdin, 65536)
        for line in splitter.feed(received or b"\n"):
            number += 1
            if line is None:
                raise ForgeError("request_too_large", f"line {number}: {wire.too_large().message}", "Shorten it.")
            if line.strip(b" \t\r\xef\xbb\xbf"):
                batch[number] = line
                size += len(line)
        if not received:
            yield batch
            return
        full = size >= _BATCH_BYTES or len(batch) >= _BATCH_EVENTS
        if batch and (full or not select.select([stdin], [], [], _IDLE_SECONDS)[0]):
            yield batch
            batch, size = {}, 0
