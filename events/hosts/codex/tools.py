"""Codex's tools. It has none to load a skill: its model reads the file."""

from forge.events.hosts.tools import Delegation, Edit, Read, Search, Shell, Tool, Tools

TOOLS = Tools(
    by_name={
        **dict.fromkeys(("exec_command", "shell", "shell_command", "local_shell", "exec"), Tool(Shell, ("cmd",))),
        **dict.fromkeys(("read_file", "view_image"), Tool(Read, ("file_path",))),
        "apply_patch": Tool(Edit, patch_keys=("text", "input", "command")),
        **dict.fromkeys(("grep_files", "list_dir"), Tool(Search, ("pattern",))),
        "spawn_agent": Tool(Delegation, ("message",)),
    },
    roles={
        **dict.fromkeys(("justification", "code", "yield_time_ms", "max_output_tokens", "prefix_rule"), "incidental"),
        **dict.fromkeys(("timeout_ms", "tty", "login"), "plain"),
        **dict.fromkeys(("sandbox_permissions", "with_escalated_permissions"), "escalation"),
        **dict.fromkeys(("workdir", "working_directory"), "folder"),
    },
    defaults=("use_default",),
    stops={
        "declined": r"rejected by user",
        "unpermitted": r"approval review failed",
        "cancelled": r"aborted by user",
        "timeout": r"^command timed out after",
        "running": r"Script running with cell ID",
    },
    scripts=("exec",),
    skill_text=r"<skill>\s*<name>([\w-]+)",
)
