import re

import pytest

from tests.support.forge import event, eventually, prompt, ran
from tests.support.mcp_client import served
from tests.support.plans import NAME, causes, lay, workspace


def project(forge):
    root = workspace(forge).cwd
    forge.append("s", event("session/start", cwd=root), prompt("Build the search index"))
    return root


def test_tasks_and_the_brief_know_a_tree_that_no_plan_command_has_met(forge):
    path = lay(root := project(forge))
    before = (path / "tasks.md").read_bytes()
    assert forge.json("tasks", cwd=root)["plan"]["progress"]["pending"] == 3
    assert NAME not in forge.json("brief", cwd=root)["text"]  # It is older than the session, which has not touched it.
    forge.append("s", *ran("c", f"cat {path}/tasks.md"))
    assert f'Plan "{NAME}' in forge.json("brief", cwd=root)["text"]
    assert causes(forge) == ["seen"] and (path / "tasks.md").read_bytes() == before
    loaded = forge.run("tasks", "--json", cwd=root, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "forge.cli.parser" in loaded and not re.search(r"\| +msgspec$", loaded, re.M)


@pytest.mark.anyio
async def test_a_package_that_another_tool_makes_during_the_session_reaches_the_brief(forge):
    root = project(forge)
    (forge.home / "app/.helloagents/archive").mkdir(parents=True)
    async with served(forge, cwd=root):
        eventually(lambda: list(forge.folder.glob("plans/*")))
    lay(root)
    forge.append("s", prompt(f"Go on with the tasks of {NAME}"))
    eventually(lambda: f'Plan "{NAME}' in forge.call("brief", session="s")["text"])


def test_an_excluded_or_linked_tree_is_left_alone(forge):
    root = project(forge)
    elsewhere = lay(forge.home / "elsewhere").parents[1].rename(forge.home / "notes")
    (forge.home / "app/helloagents").symlink_to(elsewhere)
    assert forge.json("tasks", cwd=root)["plan"] is None

    lay(private := workspace(forge, "private").cwd)
    (forge.folder / "config.toml").write_text(f'exclude = ["{private}"]')
    forge.json("tasks", "--session", "s", cwd=private)
    assert causes(forge) == [] and not list(forge.folder.glob("plans/*"))
