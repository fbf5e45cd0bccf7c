from forge.config.hosts.facts import LISTS_FORGE, OMITS_FORGE, Hooks, Host, Server, Switch

_HOME = "${QWEN_HOME:-~/.qwen}"
_RUNTIME = "${QWEN_RUNTIME_DIR:-~/.qwen}"
_SETTINGS = f"{_HOME}/settings.json"
_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PreCompact", "Stop")


class Qwen(Host):
    title = "Qwen Code"
    folder = _HOME
    variables = (_HOME, _RUNTIME)
    transcripts = (f"{_HOME}/projects", f"{_RUNTIME}/projects")
    skills = "~/.agents/skills"
    more_skills, more_project_skills = (f"{_HOME}/skills",), (".qwen/skills",)
    instructions = f"{_HOME}/QWEN.md"
    project_instructions = ("QWEN.md", "AGENTS.md")
    resume = "qwen --resume {id}"
    worktrees = ".qwen/worktrees"

    variable_prefix = "QWEN"
    session_variable = "QWEN_CODE_SESSION_ID"
    shell_variables = ("QWEN_CODE",)

    # From 1000 on it is in milliseconds, which is all that older versions know.
    setup = (Hooks(_SETTINGS, (*_EVENTS, "SessionEnd"), timeout=5000), Server(_SETTINGS, "mcpServers"))
    switches = (
        Switch(_SETTINGS, "disableAllHooks", off=True),
        Switch(_SETTINGS, "mcp.excluded", off=LISTS_FORGE),
        Switch(_SETTINGS, "mcp.allowed", off=OMITS_FORGE),
    )


HOST = Qwen()
