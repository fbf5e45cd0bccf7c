import json

from tests.e2e.hosts import BIN, SUMMARY, Host
from tests.e2e.model import Reply


class Pi(Host):
    name, full_context = "pi", 195_000

    def configure(self):
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        provider = {"baseUrl": self.model.url, "api": "anthropic-messages", "apiKey": "scripted"}
        provider["models"] = [{"id": "scripted", "contextWindow": 200_000}]
        self.forge.write(".pi/agent/models.json", [{"providers": {"scripted": provider}}])
        settings = {"defaultProvider": "scripted", "defaultModel": "scripted", "compaction": {"keepRecentTokens": 30}}
        self.forge.write(".pi/agent/settings.json", [settings])

    def aside(self, request):
        return None if request.get("tools") else SUMMARY

    def session(self, first, *prompts):
        session = json.loads(self.run(BIN / "pi", "--mode", "json", "-p", first).partition("\n")[0])["id"]
        for prompt in prompts:
            self.run(BIN / "pi", "--session", session, "-p", prompt)

    def shell(self, command, **more):
        return Reply(tool="bash", arguments={"command": command}, **more)

    def mcp(self, tool, **arguments):
        return Reply(tool=f"mcp__forge__{tool}", arguments=arguments)


DRIVER = Pi
