"""Claude Code's tools."""

from forge.events.hosts.tools import Call, Delegation, Edit, Read, Search, Shell, SkillLoad, Tool, Tools

TOOLS = Tools(
    by_name={
        "Bash": Tool(Shell),
        "Read": Tool(Read, ("file_path",)),
        **dict.fromkeys(("Edit", "MultiEdit", "Write"), Tool(Edit, ("file_path",))),
        "NotebookEdit": Tool(Edit, ("notebook_path",)),
        **dict.fromkeys(("Grep", "Glob", "LS"), Tool(Search, ("pattern",))),
        "Skill": Tool(SkillLoad, ("skill", "command")),
        **dict.fromkeys(("Agent", "Task"), Tool(Delegation, ("prompt",), agent_keys=("subagent_type",))),
        **dict.fromkeys(("SlashCommand", "Monitor"), Tool(Call)),  # Neither result is that of its `command`.
    },
    roles={
        "description": "incidental",
        "timeout": "plain",
        "run_in_background": "plain",
        "dangerouslyDisableSandbox": "escalation",
    },
    stops={
        "declined": r"doesn't want to (?:proceed|take)",
        "unpermitted": r"Permission (?:to use|for this)|command requires approval|requested permissions to ",
        "blocked": r"^(?:Error: )?PreToolUse:\S+ hook",
        "cancelled": r"\[Request interrupted|Interrupted by user|[Ss]ibling tool call|Cancelled: ",
        "timeout": r"Command timed out after",
        "invalid": r"<tool_use_error>",
        "running": r"Command (?:running in|was|did not complete|exceeded) .{0,120}?background",
    },
    reports=r"/tasks/[^/\s]+\.output\b|/subagents/",
    said=r"the user said:",
    skill_text=r"Base directory for this skill: .*/([\w-]+)",
)
