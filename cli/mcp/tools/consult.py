from forge.cli.mcp.tool import Tool

TOOLS: dict[str, Tool] = {}
