import json
from uuid import uuid4

from tests.e2e.hosts import BIN, SUMMARY, Host
from tests.e2e.model import Reply


class Copilot(Host):
    name, full_context = "copilot", 190_000
    brief_delay = 2  # It compacts beside the next request, and no hook follows.

    def configure(self):
        provider = {"TYPE": "openai", "BASE_URL": f"{self.model.url}/v1", "API_KEY": "scripted"}
        provider["MAX_PROMPT_TOKENS"] = "192000"
        self.env |= {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": "scripted"}
        self.forge.write(".copilot/mcp-config.json", [{"mcpServers": {}}])

    def aside(self, request):
        if "checkpoint_title" in json.dumps(request["messages"][-1]):
            return f"<overview>{SUMMARY}</overview>"
        return None if request.get("tools") else "A session"

    def session(self, *prompts):
        session = uuid4()
        for number, prompt in enumerate(prompts):
            self.run(
                BIN / "copilot", "--allow-all", f"--{'resume' if number else 'session-id'}={session}", "-p", prompt
            )

    def shell(self, command, **more):
        return Reply(tool="bash", arguments={"command": command, "description": "Run it"}, **more)

    def before_mcp(self):
        """It takes up the summary between steps, and writes its transcript a little late."""
        return [self.shell("sleep 2"), self.shell("sleep 2")]

    def mcp(self, tool, **arguments):
        return Reply(tool=f"forge-{tool}", arguments=arguments)


DRIVER = Copilot
