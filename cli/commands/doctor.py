"""`doctor`, and what it checks."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TypedDict

from forge.actions import hosts
from forge.actions.offline import snapshot
from forge.actions.setup import plan, probes
from forge.actions.workspace import Workspace
from forge.cli.display.layout import local_time
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.config.paths import Home, transcript_folders
from forge.config.settings import SettingsFile
from forge.events.client import Client
from forge.events.log.database import scalar
from forge.events.log.read import verify
from forge.events.operation import Command, Group, operation
from forge.projections.health import Source

_LOW_DISK_BYTES = 200 * 1024 * 1024


class Check(TypedDict):
    name: str
    level: str
    detail: str
    nextAction: str


class Checks(TypedDict):
    ok: bool
    checks: list[Check]


@operation(command=Command("doctor", "check the settings, the daemon, the database and the hosts' links", Group.UPKEEP))
def doctor(workspace: Workspace) -> Checks:
    results: list[Check] = []
    for check in (_settings, _daemon, _folder, _database, _indexes, _hosts):
        name = check.__name__.lstrip("_")
        try:
            results.extend(check(workspace.client.home))
        except ForgeError as error:
            results.append(_result(name, "fail", error.message, error.next_action))
        except OSError as error:
            results.append(_result(name, "fail", str(error), "Check FORGE_HOME."))
    return {"ok": all(check["level"] != "fail" for check in results), "checks": results}


def _result(name: str, level: str, detail: str, next_action: str = "") -> Check:
    return {"name": name, "level": level, "detail": detail, "nextAction": next_action}


def _settings(home: Home) -> Iterator[Check]:
    settings = SettingsFile(home.settings).current()
    yield _result("settings", "ok", home.settings if os.path.exists(home.settings) else f"defaults; no {home.settings}")
    for folder in settings.exclude:
        if not os.path.isdir(folder):
            advice = "Check its spelling: a mistyped folder keeps nothing out."
            yield _result("settings", "warn", f"`exclude` names {folder!r}, which is not a folder here", advice)


def _daemon(_: Home) -> Iterator[Check]:
    with Client() as client:
        client.call("sessions", limit=1)  # A query waits for a new daemon's first look at the transcripts.
        status = client.call("status")
    yield _result("daemon", "ok", f"version {status['version']}, pid {status['pid']}")
    if status["paused"]:
        yield _result("recording", "warn", "paused", "Run `forge-cli resume`.")
    for problem in status["problems"]:
        yield _result("recording", "fail", problem)
    watched = {folder for source in status["sources"] for folder in source["folders"]}
    for folder, host in transcript_folders().items():
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            yield _result(host, "fail", f"cannot read {folder}", "Check its permissions.")
        elif folder not in watched and os.path.exists(folder):
            yield _result(host, "warn", f"{folder} is not watched", "Restart the daemon from this shell.")
    for source in status["sources"]:
        yield from _source(source)


def _source(source: Source) -> Iterator[Check]:
    host = source["host"]
    if source["files"]:
        yield _result(
            host, "ok", f"files: {source['files']}, last event: {local_time(source['lastEventAt']) or 'none'}"
        )
    else:
        yield _result(host, "ok", f"no transcripts in {', '.join(source['folders'])}")
    if source["badLines"]:
        yield _result(host, "warn", f"unreadable lines: {source['badLines']}, as in {source['badLineExamples'][0]}")
    if source["unknownRecords"]:
        kinds = ", ".join(f"{kind} ({count})" for kind, count in source["unknownRecords"].items())
        yield _result(host, "warn", f"unknown records: {kinds}", "A newer forge reads them by itself.")


def _hosts(_: Home) -> Iterator[Check]:
    with Client() as client:
        last_hooks = {source["host"]: source["lastHookAt"] for source in client.call("status")["sources"]}
    linked = False
    for host in hosts.installed():
        try:
            if plan.is_linked(host):
                linked = True
                yield from _links(host, last_hooks.get(host))
            else:
                yield _result(host, "warn", "not set up: no notices, brief or MCP", f"Run `forge-cli setup {host}`.")
        except ForgeError as error:
            yield _result(host, "fail", error.message, "Correct the file.")
    if linked:
        try:
            yield _result("mcp", "ok", f"the server offers {', '.join(probes.mcp_tools())}")
        except Exception as error:
            yield _result("mcp", "fail", f"the server did not answer: {error!r}", "Run `forge-cli mcp` to see why.")


def _links(host: str, last_hook: str | None) -> Iterator[Check]:
    if stale := probes.stale_parts(host):
        yield _result(host, "fail", f"missing or outdated: {', '.join(stale)}", f"Run `forge-cli setup {host}`.")
    elif switches := probes.switched_off(host):
        yield _result(host, "fail", f"switched off by {' and '.join(switches)}", "Change that setting.")
    elif problem := probes.hook_problem(host):
        yield _result(host, "fail", problem, "See `forge-cli status`.")
    else:
        last = local_time(last_hook) or "none yet"
        yield _result(host, "ok", f"set up, and the hook reaches the daemon; last hook: {last}")
        if (trust := HOSTS[host].trust) and (events := probes.untrusted_hooks(host, trust)):
            yield _result(host, "warn", f"hooks not yet trusted: {', '.join(events)}", trust.advice)


def _folder(home: Home) -> Iterator[Check]:
    free = shutil.disk_usage(home.root).free
    if os.stat(home.root).st_mode & 0o077:
        yield _result("folder", "fail", f"other users can enter {home.root}", "Run `chmod 700` on it.")
    else:
        yield _result("folder", "ok" if free > _LOW_DISK_BYTES else "warn", f"{home.root}, {free >> 20:,} MiB free")


def _database(home: Home) -> Iterator[Check]:
    with snapshot(home, indexes=False) as db:
        events = verify(db)
    yield _result("database", "ok", f"all {events:,} events can be read")


def _indexes(home: Home) -> Iterator[Check]:
    if not os.path.exists(home.index):
        return
    try:
        with closing(sqlite3.connect(f"{Path(home.index).as_uri()}?mode=ro", uri=True)) as db:
            verdict = scalar(db, "PRAGMA quick_check")
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        yield _result("indexes", "fail", f"cannot read all of {home.index}: {verdict}", "Run `forge-cli rebuild`.")
