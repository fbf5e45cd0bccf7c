import json
import shlex

import pytest
from markdown_it import MarkdownIt

from tests.support.forge import event, prompt, ran
from tests.support.mcp_client import served


def test_a_session_reads_as_markdown(forge):
    forge.append(
        "s",
        event("session/start", cwd="/app", host="claude", branch="retry"),
        prompt("Fix the upload", time=0),
        *ran("1", "pytest -q", "1 failed", 1),
        *ran("2", "git commit -m Retry", "[retry 1a2b3c4] Retry"),
        event("assistant/message", text="It is **fixed**.\n\nTry `a<b`."),
        prompt("Thanks"),
    )
    shown = forge.json("show", "--turns", 1)
    assert shown["resumeCommand"] == "claude --resume s"
    assert shown["text"].split("\n\n") == [
        "# Fix the upload",
        "- Session: `s`\n- Host: `claude`\n- Folder: `/app`\n- Branch: `retry`\n- Commits: `1a2b3c4`\n"
        "- Resume in that folder: `claude --resume s`",
        "## Turn 1, 1970-01-01 00:00 UTC",
        "**User**",
        "> Fix the upload",
        "- bash `pytest -q` **failed** `1 failed`\n- bash `git commit -m Retry`",
        "**Agent**",
        "> It is **fixed**.\n>\n> Try `a<b`.",
    ]
    assert "> Thanks" in forge.run("show").stdout
    assert forge.error("show", "--turns", "1,3")["code"] == "turn_not_found"


def test_recorded_text_stays_text(forge):
    tag = "<script>x</script> ![a](http://a.example/a.png)"
    texts = [
        tag,
        f"```\n{tag}",
        f"- a\n  ```\n{tag}",
        f"    ```\n{tag}",
        f"`a\nb` {tag} `",
        f"```\n    ```\n```\n{tag}",
        f"| a | b |\n|-|-|\n| `a | {tag}` | c |",
        f"~~~a | {tag}\n-|-\n{tag}",
        f"[a](`) {tag} `",
    ]
    name = "a'; touch $(x) `y`"
    work = [each for text in texts for each in (prompt(text), *ran("1", text, f"error: ` {tag}", 1))]
    forge.append(name, event("session/start", host="codex", cwd="/a`b"), *work)
    shown = forge.call("show", session=name)
    assert shlex.split(shown["resumeCommand"]) == ["codex", "resume", name]
    page = MarkdownIt().enable("table").render(shown["text"])
    assert "<script" not in page and "<img" not in page and page.count("<h2>") == len(texts)
    for name, start in (("--yolo", {}), ("subagent", {"parent": "s"})):
        forge.append(name, event("session/start", host="codex", **start), prompt())
        assert forge.call("show", session=name)["resumeCommand"] is None


@pytest.mark.anyio
async def test_an_agent_gets_an_index_and_then_the_turns_that_it_asks_for(forge):
    forge.append("s", *(prompt(f"Request {number} " + "word " * 900) for number in range(1, 101)))
    async with served(forge, CODEX_THREAD_ID="s") as call:
        index, turn = await call("show"), await call("show", turns=[7])
    assert "- 100: Request 100" in index["text"] and "> Request 7" in turn["text"]
    assert max(len(json.dumps(each, ensure_ascii=False)) for each in (index, turn)) < 2500
