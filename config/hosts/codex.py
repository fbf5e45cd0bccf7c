from forge.config.hosts.facts import Hooks, Host, Server, Switch, Trust

_HOME = "${CODEX_HOME:-~/.codex}"
_SETTINGS = f"{_HOME}/config.toml"
_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PreCompact", "Stop", "SubagentStart")


class Codex(Host):
    title = "Codex"
    folder = _HOME
    variables = (_HOME,)
    transcripts = (f"{_HOME}/sessions", f"{_HOME}/archived_sessions")
    skills = "~/.agents/skills"
    more_skills, more_project_skills = (f"{_HOME}/skills",), (".codex/skills",)
    bundled_skills = f"{_HOME}/skills/.system"
    instructions = f"{_HOME}/AGENTS.md"
    resume = "codex resume {id}"

    variable_prefix = "CODEX"
    session_variable = "CODEX_THREAD_ID"
    mcp_session_key = "threadId"

    setup = (Hooks(f"{_HOME}/hooks.json", _EVENTS, timeout=5), Server(_SETTINGS, "mcp_servers"))
    after_setup = "Codex runs only hooks that you trust: start it, enter /hooks, and trust the ones that name forge."
    switches = (
        Switch(_SETTINGS, "mcp_servers.forge.enabled", off=False),
        Switch(_SETTINGS, "features.hooks", off=False),
    )
    trust = Trust(_SETTINGS, "hooks.state", "Enter /hooks in Codex.")


HOST = Codex()
