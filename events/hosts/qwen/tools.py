"""Qwen Code's tools."""

from forge.events.hosts.tools import Call, Delegation, Edit, Read, Search, Shell, SkillLoad, Tool, Tools

TOOLS = Tools(
    by_name={
        "run_shell_command": Tool(Shell),
        "read_file": Tool(Read, ("file_path",)),
        **dict.fromkeys(("edit", "write_file"), Tool(Edit, ("file_path",))),
        "notebook_edit": Tool(Edit, ("notebook_path",)),
        **dict.fromkeys(("grep_search", "glob", "list_directory"), Tool(Search, ("pattern",))),
        "skill": Tool(SkillLoad, ("skill",)),
        **dict.fromkeys(("agent", "task"), Tool(Delegation, ("prompt",), agent_keys=("subagent_type",))),
        "monitor": Tool(Call),  # Its result is not that of its `command`.
    },
    roles={"description": "incidental", "timeout": "plain", "is_background": "plain", "directory": "folder"},
    stops={
        "declined": r"^\[Operation Cancelled\] Reason: User did not allow",
        "unpermitted": r"^Qwen Code requires permission to use",
        "invalid": r'^Tool "[^"]+" not found in registry',
    },
    skill_text=r"Base directory for this skill: .*/([\w-]+)",
)
