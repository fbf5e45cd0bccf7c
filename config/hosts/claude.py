from forge.config.hosts.facts import Hooks, Host, Plugins, Server, Switch

_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PreCompact", "Stop")


class Claude(Host):
    title = "Claude Code"
    folder = _HOME
    variables = (_HOME,)
    transcripts = (f"{_HOME}/projects",)
    skills = f"{_HOME}/skills"
    project_skills = ".claude/skills"
    hides_manual_skills = True
    plugins = Plugins(
        f"{_HOME}/plugins/installed_plugins.json",
        f"{_HOME}/settings.json",
        (".claude/settings.json", ".claude/settings.local.json"),
    )
    instructions = f"{_HOME}/CLAUDE.md"
    project_instructions = ("CLAUDE.md",)
    resume = "claude --resume {id}"
    worktrees = ".claude/worktrees"

    variable_prefix = "CLAUDE"
    session_variable = "CLAUDE_CODE_SESSION_ID"
    # An older version names no session. The editor extensions set this in people's own terminals too.
    terminal_variables = ("CLAUDECODE",)
    mcp_call_key = "claudecode/toolUseId"  # The desktop app sends none.

    setup = (
        Hooks(f"{_HOME}/settings.json", (*_EVENTS, "SubagentStart", "SessionEnd"), timeout=5),
        # Without the variable, this file is beside the folder rather than in it.
        Server("${CLAUDE_CONFIG_DIR:-~}/.claude.json", "mcpServers"),
    )
    switches = (Switch(f"{_HOME}/settings.json", "disableAllHooks", off=True),)


HOST = Claude()
