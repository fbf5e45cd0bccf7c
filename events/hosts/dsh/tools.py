"""DSH's tools."""

from forge.events.hosts.tools import Delegation, Edit, Read, Search, Shell, SkillLoad, Tool, Tools

TOOLS = Tools(
    by_name={
        "bash": Tool(Shell),
        **dict.fromkeys(("read", "read_image"), Tool(Read, ("file_path",))),
        **dict.fromkeys(("write", "edit"), Tool(Edit, ("file_path",))),
        **dict.fromkeys(("grep", "glob"), Tool(Search, ("pattern",))),
        "skill": Tool(SkillLoad, ("name",)),
        **dict.fromkeys(("subagent", "subagent_fork"), Tool(Delegation, ("prompt",))),
    },
    roles={"description": "incidental", "workdir": "folder", "timeoutMs": "plain", "run_in_background": "plain"},
    skill_text=r'<skill_content name="([\w-]+)',
)
