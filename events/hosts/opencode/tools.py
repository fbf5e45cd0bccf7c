"""OpenCode's tools."""

from forge.events.hosts.tools import Delegation, Edit, Read, Search, Shell, SkillLoad, Tool, Tools

TOOLS = Tools(
    by_name={
        "bash": Tool(Shell),
        "read": Tool(Read),
        **dict.fromkeys(("edit", "multiedit", "write"), Tool(Edit)),
        "apply_patch": Tool(Edit, patch_keys=("patchText",)),
        **dict.fromkeys(("grep", "glob", "list"), Tool(Search, ("pattern",))),
        "skill": Tool(SkillLoad, ("name",)),
        "task": Tool(Delegation, ("prompt",), agent_keys=("subagent_type",)),
    },
    roles={"description": "incidental", "timeout": "plain", "workdir": "folder"},
    stops={
        "declined": r"^(?:Error: )?The user (?:rejected permission|dismissed this question)",
        "blocked": r"^(?:Error: )?The user has specified a rule which prevents",
        "invalid": r"^The (?:\w+ tool was called with invalid arguments|arguments provided to the tool are invalid)",
    },
)
