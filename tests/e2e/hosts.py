"""How to configure and run each real host without an account, and how its model calls a tool."""

import json
import os
import subprocess
from pathlib import Path
from uuid import uuid4

from tests.e2e.model import Model, Reply
from tests.support.forge import ROOT

INSTALLED = ROOT / ".venv/hosts"
BIN = INSTALLED / "node_modules/.bin"
SUMMARY = "Some work was done."


class Host:
    name: str
    full_context: int  # makes it compact
    brief_delay = 0  # requests between a compaction and the brief
    lists_descriptions = True

    def __init__(self, forge, project):
        self.forge, self.project, self.model = forge, project, Model(self.aside)
        self.env = forge.env | {"PATH": os.environ["PATH"], "SHELL": "/bin/bash", "TMPDIR": str(forge.home)}
        self.configure()

    def run(self, *command):
        options = {"env": self.env, "cwd": self.project, "stdin": subprocess.DEVNULL, "timeout": 120}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done
        return done.stdout

    def after_setup(self):
        pass

    def before_mcp(self):
        return []


class Claude(Host):
    name, full_context = "claude", 190_000

    def configure(self):
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "scripted"}
        self.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        permissions = {"defaultMode": "default", "allow": ["Bash", "mcp__forge"]}
        self.forge.write(".claude/settings.json", [{"permissions": permissions}])

    def aside(self, request):
        last = [message for message in request["messages"] if message["role"] == "user"][-1]
        if "<summary> block" in json.dumps(last):
            return f"<summary>{SUMMARY}</summary>"
        return None if request.get("tools") else '{"title": "A session"}'

    def session(self, *prompts):
        session = str(uuid4())
        for number, prompt in enumerate(prompts):
            self.run(
                BIN / "claude",
                "-p",
                prompt,
                "--autocompact",
                "200000",
                "--resume" if number else "--session-id",
                session,
            )

    def shell(self, command, **more):
        return Reply(tool="Bash", arguments={"command": command}, **more)

    def before_mcp(self):
        return [
            Reply(tool="ToolSearch", arguments={"query": "select:mcp__forge__skill_marks,mcp__forge__skill_commit"})
        ]

    def mcp(self, tool, **arguments):
        return Reply(tool=f"mcp__forge__{tool}", arguments=arguments)


class Codex(Host):
    name, full_context = "codex", 240_000
    lists_descriptions = False

    def configure(self):
        self.env["SCRIPTED_KEY"] = "scripted"
        settings = f"""
model_provider = "scripted"
model_auto_compact_token_limit = 220000
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false, daemon_auto_start = false, enable_request_compression = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

# The answer to Codex's first question. Its sandbox and its approvals are left at their defaults.
[projects."{self.project}"]
trust_level = "trusted"
"""
        self.forge.write(".codex/config.toml", settings.encode())

    def after_setup(self):
        """Trust the hooks, as the user would on the /hooks screen."""
        assert "not yet trusted" in self.forge.run("doctor").stdout
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen([BIN / "codex", "app-server"], env=self.env, cwd=self.project, **pipes) as server:
            requests = {"initialize": {"clientInfo": {"name": "test", "version": "1"}}}
            for method, params in (requests | {"hooks/list": {"cwds": [str(self.project)]}}).items():
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == method)
            server.stdin.close()
        for hook in reply["result"]["data"][0]["hooks"]:
            trust = f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            self.forge.write(".codex/config.toml", trust.encode(), "ab")

    def aside(self, request):
        kind = json.loads(request["client_metadata"]["x-codex-turn-metadata"]).get("request_kind")
        return None if kind == "turn" else SUMMARY

    def session(self, first, *prompts):
        thread = json.loads(self.run(BIN / "codex", "exec", "--json", first).splitlines()[0])["thread_id"]
        for prompt in prompts:
            self.run(BIN / "codex", "exec", "--json", "resume", thread, prompt)

    def shell(self, command, **more):
        return Reply(tool="exec", arguments=f"text(await tools.exec_command({json.dumps({'cmd': command})}))", **more)

    def mcp(self, tool, **arguments):
        return Reply(tool="exec", arguments=f"text(await tools.mcp__forge__{tool}({json.dumps(arguments)}))")


class Gemini(Host):
    name, full_context = "gemini", 700_000
    brief_delay = 1  # No hook runs after its compaction.

    def configure(self):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "scripted"}
        settings = """{
  // A comment, which setup must keep and Gemini must still accept.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}"""
        self.forge.write(".gemini/settings.json", settings.encode())
        self.forge.write(".gemini/trustedFolders.json", [{str(self.project): "TRUST_FOLDER"}])

    def aside(self, request):
        if any(tool.get("functionDeclarations") for tool in request.get("tools", ())):
            return None
        summarising = "state_snapshot" in json.dumps(request.get("systemInstruction"))
        return f"<state_snapshot>{SUMMARY}</state_snapshot>" if summarising else "{}"

    def session(self, *prompts):
        for number, prompt in enumerate(prompts):
            resume = ["--resume", "latest"] if number else []
            self.run(BIN / "gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", *resume, "-p", prompt)

    def shell(self, command, **more):
        return Reply(tool="run_shell_command", arguments={"command": command}, **more)

    def mcp(self, tool, **arguments):
        return Reply(tool=f"mcp_forge_{tool}", arguments=arguments)


class Dsh(Host):
    name, full_context = "dsh", 900_000

    def configure(self):
        rows = """# The user's own rows.
- id: session-telemetry-otel
  disabled: true
- {id: compaction-basic, config: {retainTokens: 50}}
"""
        self.forge.write(".dsh/cordis.patch.yml", rows.encode())

    def aside(self, request):
        return SUMMARY if "compaction engine" in json.dumps(request["messages"][-1]) else None

    def session(self, *prompts):
        self.run(INSTALLED / "dsh/bin/python", Path(__file__).with_name("dsh_driver.py"), self.model.url, *prompts)

    def shell(self, command, **more):
        return Reply(tool="bash", arguments={"command": command, "description": "Run it"}, **more)

    mcp = Claude.mcp
