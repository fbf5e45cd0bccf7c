import shutil
import subprocess

import pytest

from forge.actions.skills import copies
from forge.config.errors import ForgeError
from forge.events.model import DECISIONS
from forge.projections.skills.condition import sha256
from tests.support.forge import event

pytestmark = pytest.mark.usefixtures("started")


def commit(forge, body, *words, **more):
    words = ("commit", "retry", "--description", "When uploads fail", "--body-file", "-", *words)
    return forge.json(*words, stdin=body.encode(), **more)


def installed(forge):
    return {str(path.relative_to(forge.home).parents[2]): path.read_text().split()[-1] for path in files(forge)}


def files(forge):
    return sorted(forge.home.rglob("retry/*"))


@pytest.fixture
def checkouts(forge):
    (forge.home / ".claude").mkdir()
    main = forge.home / "main"
    git = ("git", "-c", "user.name=a", "-c", "user.email=a@example.org", "-C", main)
    main.mkdir()
    for words in ("init", "commit --allow-empty -m one", "worktree add ../tree", "worktree add ../idle"):
        subprocess.run([*git, *words.split()], check=True, capture_output=True)
    return main, forge.home / "tree"


def test_a_skill_from_a_worktree_is_retired_restored_and_replaced_from_the_main_checkout(forge, checkouts):
    main, tree = checkouts
    written = commit(forge, "one", "--scope", "project", cwd=tree)["paths"]
    assert forge.json("skills", "retire", "retry", cwd=main)["paths"] == written
    assert files(forge) == []
    again = forge.json("skills", "retire", "retry", cwd=main)
    assert (again["paths"], again["warnings"]) == ([], ["no file of it was found, so none was removed"])

    everywhere = [f"{checkout}/{folder}" for checkout in ("main", "tree") for folder in (".agents", ".claude")]
    assert sorted(forge.json("skills", "restore", "retry", cwd=main)["paths"]) == list(map(str, files(forge)))
    assert installed(forge) == dict.fromkeys(everywhere, "one")
    commit(forge, "two", "--scope", "project", cwd=main)
    assert installed(forge) == dict.fromkeys(everywhere, "two")

    edited = forge.write("tree/.claude/skills/retry/SKILL.md", b"edited")
    assert str(edited) in commit(forge, "three", "--scope", "project", cwd=main)["warnings"][0]
    assert installed(forge) == dict.fromkeys(everywhere, "three") | {"tree/.claude": "edited"}
    forge.json("skills", "retire", "retry", cwd=main)
    assert files(forge) == []
    assert forge.json("skills", "show", "retry", "--version", 7, cwd=main)["content"] == "edited"
    shutil.rmtree(tree)
    forge.json("skills", "restore", "retry", cwd=main)
    assert not tree.exists()


def test_files_are_found_without_a_record_of_where_they_went(forge, checkouts):
    """As with a version from an earlier release, or a file that git brought to another checkout."""
    main, tree = checkouts
    about = {"name": "retry", "project": str(main), "cause": "commit", "kind": "guidance", "description": "d"}
    forge.append(DECISIONS, event("skill/version", content="a\n", sha256=sha256(b"a\n"), turns=[], **about))
    forge.write("main/.claude/skills/retry/SKILL.md", b"a\n")
    forge.write("idle/.agents/skills/retry/SKILL.md", b"a\r\n")
    (forge.home / ".claude").rmdir()
    assert len(forge.json("skills", "retire", "retry", cwd=tree)["paths"]) == 2
    assert files(forge) == []


def test_a_users_skill_is_followed_into_a_folder_that_a_variable_named(forge):
    (forge.home / "work").mkdir()
    commit(forge, "one", env={"CLAUDE_CONFIG_DIR": str(forge.home / "work")})
    commit(forge, "two")
    assert installed(forge) == {".agents": "two", "work": "two"}
    forge.json("skills", "retire", "retry")
    assert files(forge) == []


def test_a_link_is_retired_with_its_target(forge):
    target = forge.write(".claude/skills/retry/SKILL.md", b"")
    (link := forge.home / ".agents/skills/retry/SKILL.md").parent.mkdir(parents=True)
    link.symlink_to(target)
    commit(forge, "one", "--force")
    forge.json("skills", "retire", "retry")
    assert files(forge) == []


def test_a_retirement_that_fails_changes_nothing(forge):
    commit(forge, "one")
    before = files(forge)
    forge.json("pause")
    assert forge.error("skills", "retire", "retry")["code"] == "paused"
    with pytest.raises(ForgeError, match="missing"), copies.removing([*before, forge.home / "missing"]):
        pytest.fail("it would be logged as retired")
    assert files(forge) == before
