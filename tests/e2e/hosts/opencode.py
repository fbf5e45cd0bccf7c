import json
import platform

from tests.e2e.hosts import INSTALLED, SUMMARY, Host
from tests.e2e.model import Reply

PROGRAM = INSTALLED / f"node_modules/opencode-linux-{'x64' if platform.machine() == 'x86_64' else 'arm64'}/bin/opencode"


class OpenCode(Host):
    name, full_context = "opencode", 199_000

    def configure(self):
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off}
        self.env |= {"PWD": str(self.project), "npm_config_offline": "true", "npm_config_registry": self.model.url}
        provider = {"npm": "@ai-sdk/anthropic", "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "scripted"}}
        provider["models"] = {"scripted": {"limit": {"context": 200_000, "output": 8000}}}
        settings = {"model": "scripted/scripted", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
        commented = f"// A comment, which setup must keep.\n{json.dumps(settings, indent=2)}"
        self.forge.write(".config/opencode/opencode.jsonc", commented.encode())

    def aside(self, request):
        if request.get("tools"):
            return None
        return "A session" if "title generator" in json.dumps(request) else SUMMARY

    def session(self, first, *prompts):
        # It puts quotes around an argument that has a space.
        said = self.run(PROGRAM, "run", "--format", "json", *first.split())
        for prompt in prompts:
            self.run(PROGRAM, "run", "-s", json.loads(said.partition("\n")[0])["sessionID"], *prompt.split())

    def shell(self, command, **more):
        return Reply(tool="bash", arguments={"command": command, "description": "Run it"}, **more)

    def mcp(self, tool, **arguments):
        return Reply(tool=f"forge_{tool}", arguments=arguments)


DRIVER = OpenCode
