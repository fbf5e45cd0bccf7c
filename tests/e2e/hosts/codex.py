import json
import subprocess

from tests.e2e.hosts import BIN, SUMMARY, Host
from tests.e2e.model import Reply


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


DRIVER = Codex
