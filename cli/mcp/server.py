import json
import os
from collections.abc import Mapping
from typing import Any

import anyio
import mcp_types as types
import msgspec
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from forge.actions.workspace import Workspace
from forge.cli.asking import caller
from forge.cli.mcp import identity
from forge.cli.mcp.tool import schema
from forge.cli.mcp.tools import TOOLS
from forge.config.errors import ForgeError
from forge.config.version import VERSION
from forge.events.client import Client
from forge.events.client.shapes import Json


def serve() -> None:
    async def run() -> None:
        server = Server("forge", version=VERSION, on_list_tools=_list_tools, on_call_tool=_call_tool)
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    anyio.run(run)


async def _list_tools(*_: object) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=schema(tool.arguments),
                annotations=None if tool.writes else types.ToolAnnotations(read_only_hint=True),
            )
            for name, tool in TOOLS.items()
        ]
    )


async def _call_tool(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    client = context.session.client_params
    host = identity.host_of(client.client_info.name) if client else None
    try:
        result = await anyio.to_thread.run_sync(_call, host, params.name, params.arguments or {}, context.meta or {})
    except ForgeError as error:
        result = {"error": error.to_json()}
    text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error="error" in result)


def _call(host: str | None, name: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
    if name not in TOOLS:
        raise ForgeError("unknown_method", f"unknown tool {name!r}", f"Use one of: {', '.join(TOOLS)}.")
    tool = TOOLS[name]
    try:
        # Models send null or an empty string for an argument that they mean to leave out.
        optional = {field.encode_name for field in msgspec.structs.fields(tool.arguments) if not field.required}
        present = {key: value for key, value in arguments.items() if key not in optional or value not in (None, "")}
        given = msgspec.convert(present, tool.arguments, strict=False)
    except msgspec.ValidationError as error:
        raise ForgeError("invalid_params", str(error).replace("$.", ""), "Correct the arguments.") from None

    with Client() as client:
        workspace, needed = Workspace(caller()["cwd"], None, client), tool.needs_session(given)
        uses_folder = tool.writes or not needed
        own = identity.calling_session(workspace, host, name, arguments, meta, wait=uses_folder or not given.session)
        workspace.session = given.session or own
        if needed and not workspace.session:
            raise identity.ask_for_id(workspace)
        if uses_folder and (writer := own or workspace.session):
            # The server's own folder is wherever the host happened to start it.
            workspace.cwd = _folder_of(workspace, writer) or workspace.cwd
        return tool.run(workspace, given)


def _folder_of(workspace: Workspace, session: str) -> str | None:
    try:
        folder: str | None = workspace.ask("session", session=session)["cwd"]
    except ForgeError:
        return None
    return folder if folder and os.path.isdir(folder) else None
