"""forge's MCP server, through the SDK's own client."""

import json
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp_types import Implementation

from tests.support.forge import CLI


@asynccontextmanager
async def served(forge, client="test", cwd=None, **variables):
    info = Implementation(name=client, version="1")
    where = {"env": forge.env | variables, "cwd": cwd or forge.home}
    server = StdioServerParameters(command=CLI[0], args=[*CLI[1:], "mcp"], **where)
    async with stdio_client(server) as streams, ClientSession(*streams, client_info=info) as session:
        greeting = await session.initialize()

        async def call(tool, meta=None, /, **arguments):
            result = await session.call_tool(tool, arguments, meta=meta)
            content = json.loads(result.content[0].text)
            assert result.is_error == ("error" in content)
            return content

        call.tools = (await session.list_tools()).tools
        call.instructions = greeting.instructions
        yield call
