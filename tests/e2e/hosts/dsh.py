import json
from pathlib import Path

from tests.e2e.hosts import INSTALLED, SUMMARY, Host
from tests.e2e.model import Reply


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
        self.run(INSTALLED / "dsh/bin/python", Path(__file__).parents[1] / "dsh_driver.py", self.model.url, *prompts)

    def shell(self, command, **more):
        return Reply(tool="bash", arguments={"command": command, "description": "Run it"}, **more)

    def mcp(self, tool, **arguments):
        return Reply(tool=f"mcp__forge__{tool}", arguments=arguments)


DRIVER = Dsh
