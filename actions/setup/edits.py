"""Edits to settings files. Each takes the text and whether forge is wanted, and may raise ValueError."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

import yaml

from forge.actions.setup import launchers, toml_tables
from forge.actions.setup.jsonc import Document
from forge.config.hosts.facts import Hooks, Server
from forge.config.paths import FOLDER_VARIABLES

_BEGIN, _END = "# forge: begin (written by `forge-cli setup`)", "# forge: end"


def hooks(host: str, edit: Hooks, text: str, wanted: bool) -> str:
    """A hook of ours is changed where it stands and a new one goes last, as a host may trust hooks by their place."""
    document, events = Document(text), edit.events
    ours = {"type": "command", "command": launchers.hook_line(host), "timeout": edit.timeout}
    listed = [event for event, groups in document.get(("hooks",), dict).items() if isinstance(groups, list)]
    for event in dict.fromkeys([*events, *listed] if wanted else listed):
        groups = document.get(("hooks", event), list)
        places = [
            (group_index, index)
            for group_index, group in enumerate(groups)
            for index, hook in enumerate(hooks_of(group))
            if launchers.is_our_hook(hook)
        ]
        if wanted and event in events:
            if not places:
                document.set(("hooks", event, len(groups)), {"hooks": [ours]})
            elif groups[(kept := places.pop(0))[0]]["hooks"][kept[1]] != ours:
                document.set(("hooks", event, kept[0], "hooks", kept[1]), ours)
        for group_index, index in reversed(places):
            alone = len(groups[group_index]["hooks"]) == 1
            document.delete(("hooks", event, group_index) if alone else ("hooks", event, group_index, "hooks", index))
    return document.text if wanted or text.strip() else text


def hooks_of(group: Any) -> list[Any]:
    found = group.get("hooks") if isinstance(group, dict) else None
    return found if isinstance(found, list) else []


def json_server(edit: Server, text: str, wanted: bool) -> str:
    document = Document(text)
    present = document.get((edit.key,), dict).get("forge")
    if (server := _server(edit, present, wanted)) == present:
        return text
    if server:
        document.set((edit.key, "forge"), server)
    else:
        document.delete((edit.key, "forge"))
    return document.text


def toml_server(edit: Server, text: str, wanted: bool) -> str:
    servers = tomllib.loads(text).get(edit.key, {})
    if not isinstance(servers, dict):
        raise ValueError(f"`{edit.key}` is not a table")
    present = servers.get("forge")
    if (server := _server(edit, present, wanted)) == present:
        return text
    return toml_tables.put(text, edit.key, "forge", server)


def _server(edit: Server, present: Any, wanted: bool) -> Any:
    """What the entry named forge should be. Options that the user added to ours stay."""
    values = present.values() if isinstance(present, Mapping) else ()
    if present is not None and not any(isinstance(words, list) and "forge.cli" in words for words in values):
        if wanted:
            raise ValueError("another MCP server is already named forge")
        return present
    if not wanted:
        return None
    present, ours = present or {}, launchers.filled(edit.entry)
    for key in (key for key, value in edit.entry.items() if value == "<variables>"):
        if not isinstance(variables := present.get(key) or {}, Mapping):
            raise ValueError(f"the `{key}` of the server named forge holds an unexpected kind of value")
        ours[key] = {name: value for name, value in variables.items() if name not in FOLDER_VARIABLES} | ours[key]
    return {**present, **ours}


def rows(item: dict[str, Any], text: str, wanted: bool) -> str:
    """Our rows stand between two comments, so the rest of the YAML, with its tags, is never rewritten."""
    _rows_of(text)
    block = re.search(rf"^{re.escape(_BEGIN)}\r?\n.*?^{_END}\r?\n", text, re.M | re.S)
    rest = text[: block.start()] + text[block.end() :] if block else text
    if not wanted:
        return rest
    line, others = json.dumps(item, ensure_ascii=False), _rows_of(rest)
    if block and line in block[0]:
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    if others and others.flow_style:
        place, line = others.start_mark.index + 1, line + ","
    else:
        indent = others.start_mark.column if others else 0
        place, line = others.start_mark.index - indent if others else len(rest), f"{' ' * indent}- {line}"
    before = rest[:place] + (newline if place and not rest[:place].endswith("\n") else "")
    edited = before + newline.join([_BEGIN, line, _END, ""]) + rest[place:]
    _rows_of(edited)
    return edited


def _rows_of(text: str) -> yaml.SequenceNode | None:
    try:
        rows = yaml.compose(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    if rows is not None and not isinstance(rows, yaml.SequenceNode):
        raise ValueError("it does not hold a list of patches")
    return rows


def whole_file(content: str, mark: str, text: str, wanted: bool) -> str:
    """For a file that is all ours, which `mark` shows."""
    if text and mark not in text:
        if wanted:
            raise ValueError("it was not written by forge")
        return text
    return content if wanted else ""
