import json
from uuid import uuid4

from tests.e2e.hosts import BIN, SUMMARY, Host
from tests.e2e.model import Reply


class Qwen(Host):
    name, full_context = "qwen", 180_000
    brief_delay = 1  # In mid-turn, it has built the next request before its hook runs.

    def configure(self):
        self.env |= {"OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_API_KEY": "scripted"}
        self.env["OPENAI_MODEL"] = "qwen3-coder-plus"
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "model": {"generationConfig": {"contextWindowSize": 200_000}},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False},
        }
        self.forge.write(".qwen/settings.json", [settings])

    def aside(self, request):
        first, last = request["messages"][0], request["messages"][-1]
        if "state_snapshot" in json.dumps(first) or "<analysis>" in json.dumps(last):
            return f"<state_snapshot>{SUMMARY}</state_snapshot>"
        return None if len(request.get("tools", ())) > 2 else "A session"

    def session(self, *prompts):
        session = str(uuid4())
        for number, prompt in enumerate(prompts):
            flag = "--resume" if number else "--session-id"
            self.run(BIN / "qwen", "--approval-mode", "yolo", flag, session, "-p", prompt)

    def shell(self, command, **more):
        return Reply(tool="run_shell_command", arguments={"command": command}, **more)

    def mcp(self, tool, **arguments):
        return Reply(tool="tool_call", arguments={"name": f"mcp__forge__{tool}", "arguments": arguments})


DRIVER = Qwen
