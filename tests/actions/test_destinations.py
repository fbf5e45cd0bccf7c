"""Where `draft --commit` keeps what it drafted."""

import pytest

from tests.support.dashboard import recurring
from tests.support.forge import event, fixed, prompt


@pytest.fixture
def shop(forge):
    (forge.home / "shop/.git").mkdir(parents=True)
    return forge.home / "shop"


@pytest.fixture
def blog(forge):
    (forge.home / "blog/.git").mkdir(parents=True)
    return forge.home / "blog"


def first(forge, query):
    return forge.call(query)[query][0]["id"]


def folder_of(done):
    return done["path"].partition("/.agents/")[0]


def test_a_finding_is_kept_in_its_own_project_wherever_the_command_is_run(forge, shop, blog):
    recurring(forge, shop)
    lesson = first(forge, "lessons")
    assert f"as it is in {shop}," in forge.run("draft", lesson, cwd=blog).stderr
    assert folder_of(forge.json("draft", lesson, "--commit", "--all", cwd=blog)) == str(shop)
    assert f"comes from {shop}" in forge.run("draft", first(forge, "candidates"), "--commit", cwd=blog).stdout
    assert [each["project"] for each in forge.call("tools")["tools"]] == [str(shop)]
    assert [path.name for path in blog.iterdir()] == [".git"]
    assert folder_of(forge.json("draft", lesson, "--commit", "--scope", "user", cwd=blog)) == str(forge.home)


def test_the_current_project_comes_first_if_the_finding_occurred_in_it(forge, shop, blog):
    recurring(forge, shop)
    forge.append("once", event("session/start", cwd=str(blog)), prompt(), *fixed())
    assert folder_of(forge.json("draft", first(forge, "lessons"), "--commit", cwd=blog)) == str(blog)


def test_turns_are_kept_in_their_sessions_project(forge, shop, blog):
    recurring(forge, shop)
    done = forge.json("draft", "--turns", 1, "--session", "s1", "--commit", cwd=blog)
    assert (folder_of(done), done["session"], done["turns"]) == (str(shop), "s1", [1])


def test_a_drafted_name_is_free_where_the_draft_goes(forge, shop, blog):
    recurring(forge, shop)
    name = forge.json("draft", lesson := first(forge, "lessons"))["name"]
    mine = ("commit", name, "--description", "Mine", "--scope", "project", "--body-file", "-")
    taken = forge.json(*mine, stdin=b"By hand.", cwd=shop)
    assert forge.json("draft", lesson, "--commit", cwd=blog)["path"] != taken["path"]


@pytest.mark.parametrize("bare", [False, True])
def test_without_a_working_folder_nothing_is_kept_until_a_scope_is_chosen(forge, blog, bare):
    if bare:
        forge.write("shop.git/HEAD", b"ref: refs/heads/main\n")
        forge.write("shop/.git", b"gitdir: ../shop.git\n")
    recurring(forge, forge.home / "shop")
    lesson, candidate = first(forge, "lessons"), first(forge, "candidates")
    assert "--scope user" not in forge.run("draft", lesson, cwd=blog).stderr
    for words in ([lesson], [candidate], [candidate, "--scope", "user"], ["--turns", 1, "--session", "s1"]):
        assert forge.error("draft", *words, "--commit", cwd=blog)["code"] == "project_gone"
    assert (forge.call("skills")["skills"], forge.call("tools")["tools"]) == ([], [])
    assert folder_of(forge.json("draft", lesson, "--commit", "--scope", "user", cwd=blog)) == str(forge.home)
    chosen = forge.json("draft", first(forge, "lessons"), "--commit", "--scope", "project", cwd=blog)
    assert folder_of(chosen) == str(blog)
    forge.json("draft", candidate, "--commit", "--scope", "project", cwd=blog)
    assert len(forge.json("tools", cwd=blog)["tools"]) == 1


def test_a_deleted_worktrees_lesson_is_kept_and_measured_in_its_repository(forge, shop, blog):
    recurring(forge, shop / ".worktrees/gone")
    assert folder_of(forge.json("draft", first(forge, "lessons"), "--commit", cwd=blog)) == str(shop)
    (skill,) = forge.json("skills", "stats", cwd=shop)["skills"]
    assert (skill["verdict"], skill["before"]["affected"], skill["before"]["sessions"]) == ("too early to say", 3, 3)
