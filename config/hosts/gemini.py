from forge.config.hosts.facts import LISTS_FORGE, OMITS_FORGE, Hooks, Host, Server, Switch

_HOME = "${GEMINI_CLI_HOME:-~}"
_SETTINGS = f"{_HOME}/.gemini/settings.json"
_EVENTS = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")


class Gemini(Host):
    title = "Gemini CLI"
    folder = f"{_HOME}/.gemini"
    variables = (_HOME,)
    # Its macOS sandbox may not write to the usual folder.
    transcripts = (f"{folder}/tmp", f"{_HOME}/.cache/.gemini/tmp")
    skills = f"{_HOME}/.agents/skills"
    more_skills, more_project_skills = (f"{folder}/skills",), (".gemini/skills",)
    instructions = f"{folder}/GEMINI.md"
    project_instructions = ("GEMINI.md",)
    resume = "gemini --resume {id}"

    variable_prefix = "GEMINI"
    session_variable = "GEMINI_SESSION_ID"
    shell_variables = ("GEMINI_CLI",)

    setup = (Hooks(_SETTINGS, _EVENTS, timeout=5000), Server(_SETTINGS, "mcpServers"))  # in milliseconds
    after_setup = "Gemini CLI loads hooks and MCP servers only in folders that you have told it to trust."
    switches = (
        Switch(_SETTINGS, "hooksConfig.enabled", off=False),
        Switch(_SETTINGS, "mcp.excluded", off=LISTS_FORGE),
        Switch(_SETTINGS, "mcp.allowed", off=OMITS_FORGE),
    )


HOST = Gemini()
