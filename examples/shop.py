"""Made-up work on a web shop: three weeks of sessions, a skill that helped, and two agents at work now."""

import hashlib
import itertools
import random
import time
import uuid
from pathlib import Path

from forge.events.client import Client
from forge.events.model import DECISIONS

HOUR = 3600 * 1000
MODELS = {"claude": "claude-sonnet-4-5", "codex": "gpt-5"}
# A command, its error, and the command that then worked.
MIGRATION = (
    "make migrate",
    'ERROR: extension "citext" does not exist',
    "psql shop -c 'CREATE EXTENSION citext' && make migrate",
)
PITFALLS = [
    ("python manage.py check", "bash: python: command not found", "python3 manage.py check"),
    ("pytest tests/cart", "ModuleNotFoundError: No module named 'shop'", "PYTHONPATH=src pytest tests/cart"),
    ("npm install", "npm error ERESOLVE unable to resolve dependency tree", "npm install --legacy-peer-deps"),
]
SCRIPTS = [
    "gh api repos/acme/shop/pulls/{}/comments --jq '.[] | {{path: .path, line: .line, body: .body}}'",
    "gh run view 88{} --log-failed | grep -E 'FAILED|Error' | sed 's/.*Z //' | sort | uniq -c | sort -rn | head -20",
    "curl -s localhost:8000/api/orders/{} -H 'Accept: application/json' | jq '.lines[] | [.sku, .quantity, .total]'",
]
TITLES = [
    "Round taxes per line, not per order",
    "Add gift cards to the checkout",
    "Fix the flaky cart test",
    "Speed up the product search",
    "Send the receipt in the buyer's language",
    "Retry failed payment webhooks",
    "Let guests track an order",
    "Export last month's orders as CSV",
]
PROMPTS = [
    "Now add a test for the empty cart.",
    "What did the review say? Deal with each comment.",
    "CI is red. Find out why.",
    "Keep the old endpoint working for the mobile app.",
    "Move that into the pricing module.",
    "Check it against a real order.",
]
RULES = ["Never edit a migration that has been merged.", "Always run the linter before you commit."]
TODOS = ["Add the table and its migration", "Apply a balance at checkout", "Refund to the card", "Update the API docs"]
SKILL = """---
name: migrate-a-new-database
description: Use when a migration fails on a new database
---

The schema needs the `citext` extension, and a migration may not create it.

```sh
psql shop -c 'CREATE EXTENSION citext' && make migrate
```
"""


class Story:
    """One session's events, some seconds apart."""

    def __init__(self, chance: random.Random, folder: str, title: str) -> None:
        self.chance, self.tokens, self.events = chance, 14_000, []
        self.id = str(uuid.UUID(int=chance.getrandbits(128)))
        self.host = chance.choice(list(MODELS))
        self.add("session/start", host=self.host, cwd=folder, contextWindow=200_000)
        self.add("session/title", title=title)

    def add(self, kind: str, **data: object) -> None:
        self.events.append({"type": kind, "data": data})

    def call(self, name: str, given: dict, output: str, code: int = 0) -> None:
        call = f"c{len(self.events)}"
        self.tokens += self.chance.randrange(300, 7000)
        self.add("tool/call", call=call, name=name, input=given)
        used = {"inputTokens": self.tokens, "cacheReadTokens": self.tokens * 9 // 10}
        self.add("step/end", model=MODELS[self.host], outputTokens=self.chance.randrange(60, 900), **used)
        self.add("tool/result", call=call, output=output, exitCode=code)

    def turn(self, prompt: str, pitfall: tuple[str, str, str] | None = None, script: str = "") -> None:
        if self.tokens > 165_000:
            self.add("compaction/start", trigger="auto")
            self.add("compaction/end")
            self.tokens = 22_000
        self.add("user/message", text=prompt)
        self.call("Read", {"path": "src/shop/checkout.py"}, "def total(cart):\n    return sum(cart.lines)")
        if script:
            self.call("Bash", {"command": script.format(self.chance.randrange(100, 400))}, "[…]")
        if pitfall:
            self.call("Bash", {"command": pitfall[0]}, pitfall[1], 1)
            self.add(
                "assistant/message", text="That comes from the set-up, not from the change. I'll run it another way."
            )
            self.call("Bash", {"command": pitfall[2]}, "ok")
        self.add("assistant/message", text="Done. The change is in checkout.py, and the tests pass.")
        self.add("turn/end")

    def work(self, turns: int) -> None:
        for _ in range(turns):
            pitfall = self.chance.choice(PITFALLS) if self.chance.random() < 0.25 else None
            self.turn(self.chance.choice(PROMPTS), pitfall, self.chance.choice([*SCRIPTS, "", "", ""]))

    def todos(self, done: int) -> None:
        states = ["completed"] * done + ["in_progress"] + ["pending"] * len(TODOS)
        self.add("todo/write", todos=[{"content": a, "status": b} for a, b in zip(TODOS, states, strict=False)])

    def send(self, client: Client, end: int) -> None:
        start = end - 9000 * len(self.events)
        client.append(self.id, [event | {"time": start + 9000 * at} for at, event in enumerate(self.events, 1)])


def record(client: Client, folder: str) -> str:
    """Returns the id of the long session that is still running."""
    chance, now = random.Random(7), round(time.time() * 1000)
    for age, title in zip(range(22, 0, -1), itertools.cycle(TITLES)):
        story = Story(chance, folder, title)
        story.turn(f"{title}.", MIGRATION if (age > 10 and age % 3) or age == 9 else None)
        if age <= 10 and age % 2 == 0:
            story.call("Skill", {"skill": "migrate-a-new-database"}, "Loaded.")
        story.work(chance.randrange(2, 7))
        if age % 3:
            story.turn(RULES[age % 3 - 1])
        story.send(client, now - age * 24 * HOUR)
    _commit_the_skill(client, folder, now - 250 * HOUR)

    idle = Story(chance, folder, "Upgrade the payment provider's SDK")
    idle.work(4)
    idle.send(client, now - HOUR // 10)
    running = Story(chance, folder, "Pay with a gift card's balance")
    for done in range(3):
        running.todos(done)
        running.work(13)
    running.turn("A refund should go back to the gift card first.", PITFALLS[1], SCRIPTS[2])
    del running.events[-2:]
    running.add("tool/call", call="last", name="Bash", input={"command": "make test"})
    running.send(client, now)
    return running.id


def _commit_the_skill(client: Client, folder: str, at: int) -> None:
    """As an event, since a commit cannot be dated in the past."""
    lesson = next(each for each in client.call("lessons")["lessons"] if "extension" in each["signature"])
    sources = [
        client.call("turns/names", session=each["session"], turns=[each["turn"]])["names"][0]
        for each in lesson["examples"][1:4]
    ]
    version = {
        "name": "migrate-a-new-database",
        "project": folder,
        "cause": "commit",
        "kind": "guidance",
        "description": "Use when a migration fails on a new database",
        "content": SKILL,
        "sha256": hashlib.sha256(SKILL.encode()).hexdigest(),
        "turns": sources,
        "lessons": [lesson["id"]],
    }
    (file := Path(folder, ".agents/skills/migrate-a-new-database/SKILL.md")).parent.mkdir(parents=True)
    file.write_text(SKILL)
    client.append(DECISIONS, [{"type": "skill/version", "time": at, "data": version}])
