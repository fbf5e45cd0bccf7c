"""The tools. Every word of a description costs each agent context, so there are few."""

from forge.cli.mcp.tools import consult, locate, plans, sessions, workflows

TOOLS = sessions.TOOLS | plans.TOOLS | workflows.TOOLS | locate.TOOLS | consult.TOOLS
