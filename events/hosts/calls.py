"""Reads a call by the hosts' tool tables. Nothing else looks into a call's input.

The tables are taken together, by the tool's name, since a session that is sent over the socket need not have a host.
"""

import re
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path

from forge.events.hosts.tools import (
    Call,
    Delegation,
    Edit,
    Read,
    Role,
    Search,
    Setting,
    Shell,
    SkillLoad,
    Stop,
    Tool,
    Tools,
)
from forge.events.model import Data
from forge.events.types import failed

TABLE_FILES = sorted(Path(__file__).parent.glob("*/tools.py"))
TABLES: list[Tools] = [import_module(f"{__package__}.{file.parent.name}.tools").TOOLS for file in TABLE_FILES]


def _merged(name: str) -> Tool:
    kinds, *keys = zip(*(table.by_name[name] for table in TABLES if name in table.by_name), strict=True)
    return Tool(kinds[0], *(sum(each, ()) for each in keys))


_TOOLS = {name: _merged(name) for table in TABLES for name in table.by_name}
DELEGATING_TOOLS = [name for name, tool in _TOOLS.items() if tool.kind is Delegation]
SCRIPT_TOOLS = {name for table in TABLES for name in table.scripts}
_ROLES: dict[str, Role] = {"command": "incidental", "cwd": "folder"}
_ROLES |= {key: role for table in TABLES for key, role in table.roles.items()}
_FOLDER_KEYS = [key for key, role in _ROLES.items() if role == "folder"]
_INCIDENTAL_KEYS = {key for key, role in _ROLES.items() if role == "incidental"}
_DEFAULTS = [value for table in TABLES for value in table.defaults]
# A narrower reason comes first, since a host may wrap it in the words of a wider one.
_IN_ORDER: tuple[Stop, ...] = ("declined", "unpermitted", "blocked", "cancelled", "timeout", "invalid", "running")
_STOPS = {stop: re.compile("|".join(each.stops[stop] for each in TABLES if stop in each.stops)) for stop in _IN_ORDER}
_STOPPED: dict[str, Stop] = {"denied": "blocked", "interrupted": "cancelled", "timeout": "timeout"}
_SAID = re.compile(rf"(?:{'|'.join(table.said for table in TABLES if table.said)})\s*(.+)", re.S)
_SKILL_TEXT = re.compile("|".join(table.skill_text for table in TABLES if table.skill_text))
_REPORT_FILE = re.compile("|".join(table.reports for table in TABLES if table.reports))
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update) File: (.*\S)", re.M)

# For a tool that no table has.
_COLLECTS = re.compile(r"(?i)agent|task_?output|send_?(?:message|input)|^wait$")  # It fetches a report later.
_PATH_KEYS = ("path", "file_path", "filePath", "filepath", "target_file", "filename", "file")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VERBS: dict[str, type[Call]] = {
    **dict.fromkeys(("read", "view", "open"), Read),
    **dict.fromkeys(("edit", "multiedit", "write", "create", "patch", "replace", "insert", "append"), Edit),
    **dict.fromkeys(("grep", "glob", "search", "list", "ls", "find"), Search),
}
_EDITOR_COMMANDS = ("view", "create", "str_replace", "insert", "undo_edit")
_ESCALATION = re.compile(r"sandbox|escalat|permission|privileg|danger|approv|sudo", re.I)


_recent: dict[int, tuple[Call, Data]] = {}  # by the data's identity, which keeping the data keeps its own
_MOST_RECENT = 256


def call_of(data: Data) -> Call:
    """Of a `tool/call`. Several views and indexes ask in turn, so the result is shared and must not be changed."""
    if not (known := _recent.get(id(data))):
        if len(_recent) >= _MOST_RECENT:
            _recent.clear()
        known = _recent[id(data)] = _read(data), data
    return known[0]


def _read(data: Data) -> Call:
    name, given = data["name"], data["input"]
    kind, keys, patch_keys, agent_keys = _TOOLS.get(name) or _guessed(name, given)
    folder = "" if given.keys().isdisjoint(_FOLDER_KEYS) else _text(given, *_FOLDER_KEYS)
    if kind is Shell and (command := _text(given, "command", *keys)):
        if given.keys() <= _INCIDENTAL_KEYS:  # as most are
            return Shell(command, name=name)
        settings = [
            Setting(key, value if len(str(value)) < 300 else str(value)[:300], _role(key))
            for key in sorted(given.keys() - _INCIDENTAL_KEYS)
            if key not in keys and (value := given[key]) not in _DEFAULTS
        ]
        return Shell(command, settings, name=name, paths=_paths(given, "path"), folder=folder)
    if kind is Read or kind is Edit:
        paths = (patch_keys and patched(_text(given, *patch_keys))) or _paths(given, "paths", *keys, *_PATH_KEYS)
        return kind(name=name, paths=paths, folder=folder)
    if kind is Shell or kind is Call:
        return Call(name=name, paths=_paths(given, "path"), folder=folder)
    if kind is Delegation:
        return Delegation(_text(given, *keys), _text(given, *agent_keys), name=name, folder=folder)
    with_subject: Callable[..., Call] = kind
    return with_subject(_text(given, *keys), name=name, paths=_paths(given, "path"), folder=folder)


def _guessed(name: str, given: Data) -> Tool:
    command, paths = given.get("command"), _paths(given, "paths", *_PATH_KEYS)
    if paths and command in _EDITOR_COMMANDS:
        return Tool(Read if command == "view" else Edit)
    if isinstance(command, str):
        return Tool(Shell)
    words = [word.lower() for word in _WORD.findall(name.rpartition("__")[2])]
    kind = next((_VERBS[word] for word in words if word in _VERBS), Call)
    # Issues, todos and folders are created and written too.
    of_a_file = (paths and "directory" not in words) or words[-1:] in (["edit"], ["patch"], ["file"])
    return Tool(kind, ("pattern", "query") * (kind is Search), ("text", "patch")) if of_a_file else Tool(Call)


def _role(key: str) -> Role:
    return _ROLES.get(key) or ("escalation" if _ESCALATION.search(key) else "unknown")


def _text(given: Data, *keys: str) -> str:
    for key in keys:
        if isinstance(value := given.get(key), str):
            return value
    return ""


def _paths(given: Data, *keys: str) -> list[str]:
    for key in keys:
        if (value := given.get(key)) and isinstance(value, str | list):
            return [value] if isinstance(value, str) else [path for path in value if isinstance(path, str)]
    return []


def patched(patch: str) -> list[str]:
    """The files that a patch adds or changes."""
    return _PATCHED.findall(patch) if "*** Begin Patch" in patch else []


def arguments(data: Data) -> Data:
    """All of a `tool/call`'s arguments, to show; the path comes first."""
    return dict(sorted(data["input"].items(), key=lambda item: item[0] != "path"))


def texts(data: Data) -> list[str]:
    """Every string in a `tool/call`'s arguments."""
    return _strings(data["input"].values())


def brings_a_report(data: Data) -> bool:
    """Whether a `tool/call`'s result may hold a subagent's words. A host may run a skill in one."""
    call = call_of(data)
    collects = type(call) is Call and _COLLECTS.search(call.name)
    return isinstance(call, Delegation | SkillLoad) or bool(collects) or any(map(_REPORT_FILE.search, texts(data)))


def _strings(values: Iterable[object]) -> list[str]:
    found = []
    for value in values:
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, (dict, list)):
            found += _strings(value.values() if isinstance(value, dict) else value)
    return found


def stop_of(result: Data) -> Stop | None:
    """Of a `tool/result`. Only a failure's text is searched, since any other may be quoting these words."""
    if failed(result):
        for stop, pattern in _STOPS.items():
            if stop != "running" and pattern.search(result["output"], 0, 300):
                return stop
    elif result.get("running") or _STOPS["running"].match(result["output"]):
        return "running"
    return _STOPPED.get(result.get("stopped", ""))


def said_in(result: Data) -> str:
    """What a person typed while declining a call, where that was stored as part of its result."""
    said = _SAID.search(result["output"], 0, 1000) if failed(result) else None
    return said[1] if said else ""


def injected_skill(text: str) -> str:
    """The name of the skill that a `context/message` holds, if any."""
    found = _SKILL_TEXT.match(text)
    return "".join(found.groups("")) if found else ""
