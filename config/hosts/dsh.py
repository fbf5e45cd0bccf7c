from forge.config.hosts.facts import PLAIN_SERVER, SHARED_SKILLS, Host, Rows

_HOME = "${DSH_HOME:-~/.dsh}"
_PLUGIN = {"id": "forge", "name": "<installed>/dsh-plugin.mjs", "config": {"hook": "<hook_words>"}}
_SERVER = {
    "id": "forge-mcp",
    "name": "@deepseek-ai/dsh-mcp-client",
    "config": {"serverName": "forge", "transport": "stdio", **PLAIN_SERVER},
}


class Dsh(Host):
    title = "DSH"
    folder = _HOME
    variables = (_HOME, SHARED_SKILLS.removesuffix("/skills"))
    transcripts = (f"{_HOME}/sessions",)
    skills = SHARED_SKILLS
    more_skills, more_project_skills = (f"{_HOME}/skills",), (".dsh/skills",)
    hides_manual_skills = True
    instructions = f"{_HOME}/AGENTS.md"
    plugin_folder = ".dsh"

    variable_prefix = "DSH"
    session_variable = "DSH_SESSION_ID"
    shell_variables = ("DSH_SHELL",)

    setup = (Rows("plugin and MCP server", f"{_HOME}/cordis.patch.yml", {"insert": [_PLUGIN, _SERVER]}),)


HOST = Dsh()
