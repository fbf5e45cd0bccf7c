from forge.config.hosts.facts import Host, OwnFile, Server

_CONFIG, _DATA = "${XDG_CONFIG_HOME:-~/.config}", "${XDG_DATA_HOME:-~/.local/share}"
_HOME = f"${{OPENCODE_CONFIG_DIR:-{_CONFIG}/opencode}}"
_DATABASE = f"${{OPENCODE_DB:-{_DATA}/opencode/opencode.db}}"
_SERVER: dict[str, object] = {"type": "local", "command": "<command>", "environment": "<variables>"}


class OpenCode(Host):
    title = "OpenCode"
    folder = _HOME
    variables = (_CONFIG, _DATA, _HOME, _DATABASE)
    file_variables = ("OPENCODE_DB",)
    transcripts = (_DATABASE,)
    skills = "~/.agents/skills"
    more_skills = (f"{_HOME}/skills", "~/.claude/skills")
    more_project_skills = (".opencode/skills", ".claude/skills")
    instructions = f"{_HOME}/AGENTS.md"
    project_instructions = ("AGENTS.md", "CLAUDE.md")
    reads_first_only = True
    resume = "opencode -s {id}"

    variable_prefix = "OPENCODE"
    session_variable = "OPENCODE_SESSION_ID"  # forge's plugin sets it
    shell_variables = ("OPENCODE_PID",)

    setup = (
        OwnFile("plugin", f"{_HOME}/plugins/forge.js", "plugin.js"),
        Server((f"{_HOME}/opencode.json", f"{_HOME}/opencode.jsonc"), "mcp", _SERVER),
    )


HOST = OpenCode()
