import json

from tests.e2e.hosts import BIN, SUMMARY, Host
from tests.e2e.model import Reply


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


DRIVER = Gemini
