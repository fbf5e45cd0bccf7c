"""Copilot CLI's tools."""

from forge.events.hosts.tools import Delegation, Edit, Read, Search, Shell, SkillLoad, Tool, Tools

TOOLS = Tools(
    by_name={
        **dict.fromkeys(("bash", "powershell"), Tool(Shell)),
        "view": Tool(Read),
        **dict.fromkeys(("create", "edit"), Tool(Edit)),
        "apply_patch": Tool(Edit, patch_keys=("text", "input")),
        **dict.fromkeys(("grep", "rg", "glob"), Tool(Search, ("pattern",))),
        "skill": Tool(SkillLoad, ("skill",)),
        "task": Tool(Delegation, ("prompt",), agent_keys=("agent_type",)),
    },
    roles={
        **dict.fromkeys(("description", "shellId", "initial_wait"), "incidental"),
        **dict.fromkeys(("mode", "detach"), "plain"),
    },
    defaults=("sync",),
    stops={
        "declined": r"^The user rejected this tool call",
        "unpermitted": r"^Permission (?:to run this tool was denied|denied because)",
        "invalid": r"^Tool '[^']+' does not exist",
    },
    skill_text=r'<skill-context name="([\w-]+)"',
)
