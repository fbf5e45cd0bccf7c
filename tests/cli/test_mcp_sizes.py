"""Every word of the tool list is in each session's context, and every reply stays there."""

import random
import shutil
from pathlib import Path

import pytest

from forge.cli.mcp import replies
from tests.support.forge import event, fixed, prompt, ran
from tests.support.mcp_client import served

pytestmark = pytest.mark.anyio
CHARS_PER_TOKEN = 4.2  # A little less than o200k_base and cl100k_base take for this list.
NEEDED = {
    "search": {"query": "python3"},
    "skill_extract": {"startTurn": 1, "endTurn": 30},
    "draft": {"turns": list(range(1, 9))},
    "skill_commit": {"name": "n", "description": "d", "body": "b" * 9000},
    "plan": {"action": "create", "name": "Big", "tasks": [f"step {number} " * 20 for number in range(60)]},
    "locate": {"query": "python3", "cwd": str(Path(__file__).parent)},
}


async def test_the_tool_list_and_every_default_reply_are_short_and_detail_gives_the_rest(forge):
    wordy = 'say "why" and\nhow ' * 30
    todos = [
        {"content": f"{number} {wordy}", "status": "completed" if number < 30 else "pending"} for number in range(33)
    ]
    for name in "abcs":
        forge.append(name, event("session/start", cwd=str(forge.home)))
        for turn in range(30):
            program = f"tool{chr(97 + turn % 8)}"
            failure = ran(f"f{turn}", f"{program} {'--flag ' * 60}", f"bash: {program}: command not found", 127)
            script = ran(f"c{turn}", f"curl http://{program}.test/v1/jobs/{turn} {'-H a:b ' * 60}", wordy)
            forge.append(name, prompt(f"Never touch {program}. {wordy}"), *fixed(), *failure, *script)
        forge.append(name, event("todo/write", todos=todos), event("compaction/end"))
    (forge.home / "bin").mkdir()
    (forge.home / "bin/rg").symlink_to(shutil.which("rg"))
    async with served(forge, CODEX_THREAD_ID="s") as call:
        listed = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in call.tools]
        assert len(replies.as_text(listed)) < 2200 * CHARS_PER_TOKEN

        answers = {tool.name: await call(tool.name, **NEEDED.get(tool.name, {})) for tool in call.tools}
        assert {name for name, answer in answers.items() if "error" in answer} == {"keep", "workflow"}
        assert [name for name, answer in answers.items() if len(replies.as_text(answer)) >= 2500] == []
        assert "carried out" in answers["plan"]["shortened"]
        assert [each["status"] for each in answers["tasks"]["todos"][-3:]] == ["pending"] * 3

        for tool, words in {
            "lessons": ["lessons", "--limit", 5],
            "skill_signals": ["signals"],
            "tasks": ["tasks"],
        }.items():
            assert "shortened" in answers[tool]
            assert await call(tool, detail=True) == forge.json(*words)
        first = answers["lessons"]["lessons"][0]
        assert "examples" not in first and (await call("lessons", id=first["id"]))["lessons"][0]["examples"]
        assert len((await call("skill_signals", limit=30))["turns"]) == 30
        assert await call("skill_extract", startTurn=1, endTurn=30, maxChars=20_000) == forge.json("extract", 1, 30)


def test_any_result_is_made_to_fit_and_says_so():
    chance = random.Random(3)

    def text():
        return "".join(chance.choices('ab "\n\\界', k=int(chance.paretovariate(0.7) * 9) % 9000))

    for _ in range(200):
        rows = [{"id": f"r{at}", "text": text(), "notes": [text(), text()]} for at in range(chance.randrange(60))]
        result = {"session": "s" * 256, "text": text(), "rows": rows}
        before = replies.as_text(result)
        short = replies.shortened("tasks", result, {}, False)
        assert len(replies.as_text(short)) < 2500 and replies.as_text(result) == before
        assert (short == result) != ("shortened" in short) and short["session"] == result["session"]
        assert [row["id"] for row in short["rows"]] == [row["id"] for row in rows[: len(short["rows"])]]


def test_a_stages_task_and_a_paid_answer_are_never_cut():
    standing = {"stage": {"task": ["do this " * 900]}, "tips": []}
    assert replies.shortened("workflow", standing, {}, True) == standing
    assert replies.shortened("consult_send", {"content": "a" * 9000}, {}, True) == {"content": "a" * 9000}
