"""The MCP server: the same queries and actions as the commands."""
