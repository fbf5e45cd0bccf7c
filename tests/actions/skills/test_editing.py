import os
import shutil

import pytest
import skills_ref

from forge.events.model import DECISIONS
from forge.projections.skills.condition import sha256
from tests.support.forge import event
from tests.support.mcp_client import served

pytestmark = pytest.mark.usefixtures("started")

THEIRS = b"---\r\nname: ship\r\ndescription: >\r\n  To\r\n  tag\r\nallowed-tools: Bash(git:*)\r\n---\r\nTag it.\r\n"


def commit(forge, *words, run="json", **more):
    words = ("commit", "retry", "--description", "When uploads fail", "--body-file", "-", *words)
    return getattr(forge, run)(*words, stdin=b"Retry once.", **more)


def causes(forge, name="retry", **more):
    return [each["cause"] for each in forge.json("skills", "history", name, **more)["versions"]]


def problem(forge, *words, **more):
    (skill,) = forge.json("skills", *words, **more)["skills"]
    return skill["problem"]


def test_a_hand_edit_is_a_version_that_retire_and_restore_keep(forge):
    (forge.home / ".claude").mkdir()
    first, second = (forge.home / each / "skills/retry" for each in (".agents", ".claude"))
    commit(forge, "--script", forge.write("go.sh", b"#!/bin/sh\necho one\n"))
    (second / "scripts/go.sh").write_text("#!/bin/sh\nexport TOKEN=ghp_" + "a1" * 18)
    assert "edited by hand" in problem(forge)
    assert causes(forge) == causes(forge) == ["commit", "edited"]
    assert "skills edit" in commit(forge, run="error")["nextAction"]

    (second / "SKILL.md").write_text("---\nname: retry\ndescription: Mine\n---\nRetry twice.")
    edited = {path.name: path.read_bytes() for path in second.rglob("*.*")}
    forge.json("skills", "retire", "retry")
    assert not first.exists() and not second.exists()
    forge.json("skills", "restore", "retry")
    assert {path.name: path.read_bytes() for path in first.rglob("*.*")} == edited
    assert causes(forge) == ["commit", "edited", "edited", "retire", "restore"]
    assert (problem(forge), forge.json("skills")["skills"][0]["description"]) == (None, "Mine")


@pytest.mark.parametrize("looks_between", [False, True])
def test_hand_edits_of_different_files_in_different_copies_are_both_spread(forge, looks_between):
    (forge.home / ".claude").mkdir()
    first, second = (forge.home / each / "skills/retry" for each in (".agents", ".claude"))
    commit(forge, "--script", forge.write("go.sh", b"#!/bin/sh\necho one\n"))
    (first / "scripts/go.sh").write_text("#!/bin/sh\necho two\n")
    if looks_between:
        causes(forge)
    (second / "SKILL.md").write_text("---\nname: retry\ndescription: Mine\n---\nRun scripts/go.sh twice.")
    forge.json("skills", "restore", "retry")
    assert "echo two" in (second / "scripts/go.sh").read_text() and "twice" in (first / "SKILL.md").read_text()


def test_the_editor_gets_the_text_and_a_refused_one_is_not_lost(forge):
    path = forge.home / commit(forge)["path"]
    assert (
        forge.json("skills", "edit", "retry", env={"PATH": os.defpath, "EDITOR": "sed -i s/once/twice/"})["version"]
        == 2
    )
    assert path.read_text().endswith("fail\n---\n\nRetry twice.\n")
    env = {"PATH": os.defpath, "EDITOR": "sed -i 's/When/When: it/'", "TMPDIR": str(forge.home)}
    refusal = forge.error("skills", "edit", "retry", env=env)
    (kept,) = forge.home.glob("SKILL-*.md")
    assert (str(kept) in refusal["nextAction"], "When: it" in kept.read_text()) == (True, True)
    assert forge.error("skills", "edit", "retry", env={"EDITOR": "false"})["code"] == "editor_failed"
    assert forge.run("skills", "edit", "retry", env={"EDITOR": "true"}).stdout == "Nothing was changed.\n"
    assert causes(forge) == ["commit", "edit"]


def test_a_hand_edit_of_a_skill_from_the_first_release_is_kept_too(forge):
    about = {"name": "retry", "project": None, "cause": "commit", "kind": "guidance", "description": "d"}
    forge.append(DECISIONS, event("skill/version", content="a", sha256=sha256(b"a"), turns=[], **about))
    path = forge.write(".agents/skills/retry/SKILL.md", b"Mine.")
    forge.json("skills", "retire", "retry")
    forge.json("skills", "restore", "retry")
    assert path.read_text() == "Mine."


@pytest.mark.anyio
async def test_another_s_skill_is_edited_where_it_is_and_keeps_its_front_matter(forge):
    path = forge.write(".claude/skills/ship/SKILL.md", THEIRS)
    async with served(forge) as call:
        await call("skill_commit", name="ship", description="Use when: releasing", body="Sign the tag.", edit=True)
    assert list(forge.home.rglob("SKILL.md")) == [path]
    read = skills_ref.read_properties(path.parent)
    assert (read.description, read.allowed_tools) == ("Use when: releasing", "Bash(git:*)")
    assert path.read_text().endswith("Sign the tag.\n")
    forge.json("skills", "retire", "ship")
    forge.json("skills", "restore", "ship", "--version", 1)
    assert (list(forge.home.rglob("SKILL.md")), path.read_bytes()) == ([path], THEIRS)


def test_a_skill_that_is_named_otherwise_than_its_folder_is_edited_but_not_renamed(forge):
    path = forge.write(".agents/skills/release/SKILL.md", THEIRS)
    forge.json("skills", "edit", "release", "--description", "To ship")
    assert "name: ship\n" in path.read_text() and "To ship" in path.read_text()
    renamed = THEIRS.replace(b"ship", b"other")
    assert "must name" in forge.error("skills", "edit", "release", "--body-file", "-", stdin=renamed)["message"]


def test_another_s_skill_is_retired_only_with_force_and_comes_back_where_it_was(forge):
    path = forge.write(".codex/skills/ship/SKILL.md", THEIRS)
    assert "did not write" in forge.error("skills", "retire", "ship")["message"]
    assert forge.json("skills", "retire", "ship", "--force")["paths"] == [str(path)]
    assert (forge.json("skills", "restore", "ship")["paths"], path.read_bytes()) == ([str(path)], THEIRS)


def test_deleted_files_and_a_moved_project_are_noticed_with_the_next_step(forge):
    (old := forge.home / "old").mkdir()
    commit(forge, "--scope", "project", cwd=old)
    shutil.rmtree(old / ".agents")
    assert "is missing. `forge-cli skills restore retry`" in problem(forge, cwd=old)
    forge.json("skills", "restore", "retry", cwd=old)

    new = old.rename(forge.home / "new")
    assert "is gone" in problem(forge, "--all")
    assert "has moved here" in problem(forge, cwd=new)
    forge.json("skills", "restore", "retry", cwd=new)
    assert (problem(forge, "--all"), causes(forge, cwd=new)) == (None, ["commit", "restore", "restore"])
    assert not old.exists()
    forge.json("forget", "--skill", "retry", "--yes", cwd=new)
    assert (forge.json("skills", "--all")["skills"], list(new.rglob("SKILL.md"))) == ([], [])
