"""pi's tools. It has none to load a skill: its model reads the file."""

from forge.events.hosts.tools import Edit, Read, Search, Shell, Tool, Tools

TOOLS = Tools(
    by_name={
        "bash": Tool(Shell),
        "read": Tool(Read),
        **dict.fromkeys(("edit", "write"), Tool(Edit)),
        **dict.fromkeys(("grep", "find", "ls"), Tool(Search, ("pattern",))),
    },
    roles={"timeout": "plain"},
    stops={"blocked": r"^Tool execution was blocked", "invalid": r'^Validation failed for tool "|^Tool \S+ not found$'},
    skill_text=r'<skill name="([\w-]+)" location=',
)
