"""Edits to settings files. Each takes the text and whether forge is wanted, and may raise ValueError."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

import yaml

from forge.actions.setup import launchers, toml_tables
from forge.actions.setup.jsonc import Document
from forge.config.paths import FOLDER_VARIABLES, moved_folders

# None runs before a tool call, so none can block one. Gemini's timeout is in milliseconds.
HOOK_EVENTS = {
    "claude": (("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PreCompact", "Stop"), 5),
    "codex": (("SessionStart", "UserPromptSubmit", "PostToolUse", "PreCompact", "Stop"), 5),
    "gemini": (("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent"), 5000),
}
_BEGIN, _END = "# forge: begin (written by `forge-cli setup`)", "# forge: end"


def hooks(host: str, text: str, wanted: bool) -> str:
    """A hook of ours is changed where it stands and a new one goes last, since Codex trusts hooks by their place."""
    document, (events, timeout) = Document(text), HOOK_EVENTS[host]
    ours = {"type": "command", "command": launchers.hook_line(host), "timeout": timeout}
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


def json_server(text: str, wanted: bool) -> str:
    document = Document(text)
    present = document.get(("mcpServers",), dict).get("forge")
    if (server := _server(present, wanted)) == present:
        return text
    if server:
        document.set(("mcpServers", "forge"), server)
    else:
        document.delete(("mcpServers", "forge"))
    return document.text


def toml_server(text: str, wanted: bool) -> str:
    servers = tomllib.loads(text).get("mcp_servers", {})
    if not isinstance(servers, dict):
        raise ValueError("`mcp_servers` is not a table")
    present = servers.get("forge")
    if (server := _server(present, wanted)) == present:
        return text
    return toml_tables.put(text, "mcp_servers", "forge", server)


def _server(present: Any, wanted: bool) -> Any:
    """What the entry named forge should be. Options that the user added to ours stay."""
    args = present.get("args") if isinstance(present, Mapping) else None
    if present is not None and not (isinstance(args, list) and "forge.cli" in args):
        if wanted:
            raise ValueError("another MCP server is already named forge")
        return present
    if not wanted:
        return None
    present = present or {}
    if not isinstance(variables := present.get("env") or {}, Mapping):
        raise ValueError("the `env` of the server named forge holds an unexpected kind of value")
    theirs = {name: value for name, value in variables.items() if name not in FOLDER_VARIABLES}
    return {**present, **launchers.mcp_server(), "env": theirs | moved_folders()}


def dsh_rows(text: str, wanted: bool) -> str:
    """Our rows stand between two comments, so the rest of the YAML, with its tags, is never rewritten."""
    _rows_of(text)
    block = re.search(rf"^{re.escape(_BEGIN)}\r?\n.*?^{_END}\r?\n", text, re.M | re.S)
    rest = text[: block.start()] + text[block.end() :] if block else text
    if not wanted:
        return rest
    plugin = {"id": "forge", "name": str(launchers.INSTALLED / "dsh-plugin.mjs")}
    server = {"serverName": "forge", "transport": "stdio", **launchers.mcp_server()}
    rows = [
        plugin | {"config": {"hook": launchers.hook_words("dsh")}},
        {"id": "forge-mcp", "name": "@deepseek-ai/dsh-mcp-client", "config": server},
    ]
    line, others = json.dumps({"insert": rows}, ensure_ascii=False), _rows_of(rest)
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
