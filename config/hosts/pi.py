from forge.config.hosts.facts import PLAIN_SERVER, Host, OwnFile, Server

_HOME = "${PI_CODING_AGENT_DIR:-~/.pi/agent}"
_SESSIONS = f"${{PI_CODING_AGENT_SESSION_DIR:-{_HOME}/sessions}}"


class Pi(Host):
    title = "pi"
    folder = _HOME
    variables = (_HOME, _SESSIONS)
    transcripts = (_SESSIONS,)
    skills = "~/.agents/skills"
    more_skills, more_project_skills = (f"{_HOME}/skills",), (".pi/skills",)
    hides_manual_skills = True
    instructions = f"{_HOME}/AGENTS.md"
    project_instructions = ("AGENTS.md", "CLAUDE.md")
    reads_first_only = True
    resume = "pi --session {id}"

    variable_prefix = "PI"
    session_variable = "PI_SESSION_ID"
    shell_variables = ("PI_SESSION_FILE",)

    setup = (
        OwnFile("extension", f"{_HOME}/extensions/forge.js", "extension.js"),
        # Otherwise the tools are reached only from scripts, whose calls are written down only when they have ended.
        Server(f"{_HOME}/mcp.json", "mcpServers", PLAIN_SERVER | {"exposure": "direct"}),
    )


HOST = Pi()
