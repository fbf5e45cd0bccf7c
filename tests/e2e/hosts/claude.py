import json
from uuid import uuid4

from tests.e2e.hosts import BIN, SUMMARY, Host
from tests.e2e.model import Reply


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


DRIVER = Claude
