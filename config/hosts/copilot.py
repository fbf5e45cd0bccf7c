from forge.config.hosts.facts import PLAIN_SERVER, Host, OwnFile, Server, Switch

_HOME = "${COPILOT_HOME:-~/.copilot}"
# Under these names, rather than its own in camel case, a payload says which event it is.
_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PreCompact", "Stop")
_HOOKS = {event: [{"type": "command", "bash": "<hook_line>", "timeoutSec": 5}] for event in (*_EVENTS, "SessionEnd")}


class Copilot(Host):
    title = "Copilot CLI"
    folder = _HOME
    variables = (_HOME,)
    transcripts = (f"{_HOME}/session-state",)
    skills = "~/.agents/skills"
    more_skills, more_project_skills = (f"{_HOME}/skills",), (".github/skills", ".claude/skills")
    instructions = f"{_HOME}/copilot-instructions.md"
    project_instructions = ("AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md")
    resume = "copilot --resume={id}"

    variable_prefix = "COPILOT"
    session_variable = "COPILOT_AGENT_SESSION_ID"
    shell_variables = ("COPILOT_CLI",)

    setup = (
        OwnFile("hooks", f"{_HOME}/hooks/forge.json", {"version": 1, "hooks": _HOOKS}),
        Server(f"{_HOME}/mcp-config.json", "mcpServers", {"type": "local", **PLAIN_SERVER, "tools": ["*"]}),
    )
    switches = (Switch(f"{_HOME}/settings.json", "disableAllHooks", off=True),)


HOST = Copilot()
