"""Gemini CLI's tools."""

from forge.events.hosts.tools import Delegation, Edit, Read, Search, Shell, SkillLoad, Tool, Tools

TOOLS = Tools(
    by_name={
        "run_shell_command": Tool(Shell),
        "read_file": Tool(Read, ("file_path", "absolute_path")),
        "read_many_files": Tool(Read, ("include",)),
        **dict.fromkeys(("write_file", "replace"), Tool(Edit, ("file_path",))),
        **dict.fromkeys(("glob", "grep_search", "search_file_content", "list_directory"), Tool(Search, ("pattern",))),
        "activate_skill": Tool(SkillLoad, ("name",)),
        "invoke_agent": Tool(Delegation, ("prompt",), agent_keys=("agent_name",)),
    },
    roles={"description": "incidental", "dir_path": "folder", "directory": "folder", "is_background": "plain"},
    stops={
        "declined": r"User (?:denied|rejected|did not allow)",
        "cancelled": r"^(?:\[Operation Cancelled\]|Command was cancelled by user)",
        "timeout": r"^Command was automatically cancelled",
        "running": r"(?:Output: )?Command (?:is running in|moved to) (?:the )?background",
    },
)
