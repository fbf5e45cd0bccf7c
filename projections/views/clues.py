"""What git and gh said about the folder that a session began in, while it was there."""

import re
from posixpath import join, normpath

import msgspec

from forge.events.hosts.calls import call_of
from forge.events.hosts.tools import Shell
from forge.events.model import Data
from forge.events.projects import normalise_remote
from forge.events.recent import remember
from forge.projections.repositories import reading
from forge.projections.view import Rows, TurnEvent, View

_CD = re.compile(r"""(?:^|[;&|(\n'"]|\b(?:then|do) )\s*(?:cd|pushd|popd)(?: +["']?([^;&|)\n"']*)|\s*(?:$|[;&]))""")
_HOME = re.compile(r"/(?:Users|home)/[^/]+/")
_RESET = "Shell cwd was reset to "
_MOST_WAITING, _READ_CHARS = 20, 4000
# `fold_stirred` has what came or went since `daemon/store/joining.py` last looked, and `fold_joins` what it found.
_STIR = (
    "AFTER {0} ON view_clues BEGIN INSERT INTO fold_stirred VALUES ({1}.session, {1}.kind, {1}.value, {1}.place); END"
)
_SCHEMA = (
    "CREATE INDEX clues_by_value ON view_clues (kind, value, place)",
    "CREATE TABLE fold_stirred (session INTEGER, kind TEXT, value TEXT, place TEXT)",
    "CREATE TABLE fold_joins (place TEXT PRIMARY KEY, joined TEXT, remote TEXT) WITHOUT ROWID",
    f"CREATE TRIGGER clue_came {_STIR.format('INSERT', 'new')}",
    f"CREATE TRIGGER clue_went {_STIR.format('DELETE', 'old')}",
)


class Clue(msgspec.Struct):
    key: str
    kind: str
    value: str
    place: str  # the project that was recorded for the session


class State(msgspec.Struct):
    began_in: str = ""
    place: str = ""
    now_in: str = ""  # Even a folder below may be a submodule or a clone.
    waiting: dict[str, list[str]] = {}  # the questions of each call that has no result yet


def fold(state: State, rows: Rows[Clue], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        found: list[reading.Clue] = []
        if event.type == "session/start":
            found = _start(state, event.data)
        elif event.type == "tool/call" and state.place and isinstance(call := call_of(event.data), Shell):
            _ask(state, event.data["call"], call)
        elif event.type == "tool/result":
            output = event.data["output"]
            for question in state.waiting.pop(event.data["call"], ()):
                found += reading.answers(question, output[:_READ_CHARS].replace("\r", ""), state.began_in)
            found += [("git", "")] if found else []
            if state.now_in != state.began_in and output.rstrip().endswith(_RESET + state.began_in):
                state.now_in = state.began_in
        for kind, value in found:
            rows.add(Clue(f"{kind} {value}", kind, value, state.place))


def _start(state: State, start: Data) -> list[reading.Clue]:
    if folder := start.get("movedTo") or start.get("cwd"):
        state.now_in = normpath(folder)
    if state.place or not (start.get("cwd") and start.get("project")):
        return []
    state.began_in, state.place = normpath(start["cwd"]), start["project"]
    remote = start.get("remote")
    found: list[reading.Clue] = [("start", state.began_in)]
    return [*found, ("git", ""), ("origin", normalise_remote(remote))] if remote else found


def _ask(state: State, name: str, call: Shell) -> None:
    folder = normpath(join(state.now_in, call.folder)) if call.folder else state.now_in
    moves = list(_CD.finditer(call.command, 0, _READ_CHARS)) if "cd" in call.command or "pushd" in call.command else []
    visited = [] if moves and moves[0].start() == 0 else [folder]
    for move in moves:
        home = _HOME.match(state.began_in)
        target = (move[1] or "?").strip().replace("~/", home[0] if home else "?", 1)
        folder = state.now_in = normpath(join(folder, target))[:_READ_CHARS]
        visited.append(folder)
    if not reading.MAY_TELL.search(call.command, 0, _READ_CHARS):
        return
    if asked := reading.questions(call.command, state.began_in, set(visited) == {state.began_in}):
        remember(state.waiting, name, asked, _MOST_WAITING)


VIEW = View("clues", Clue, State, fold, over="own sessions", schema=_SCHEMA)
