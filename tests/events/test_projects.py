import subprocess

import pytest

from forge.events.projects import normalise_remote, project_of, remote_of
from tests.support.forge import event, prompt


@pytest.fixture
def repository(tmp_path):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words], check=True)

    git("init", "-q", "app")
    git("-C", "app", "commit", "-q", "--allow-empty", "-m", "first")
    git("-C", "app", "remote", "add", "origin", "git@example.org:team/app.git")
    git("-C", "app", "worktree", "add", "-q", "../branch")
    (tmp_path / "app/src").mkdir()
    return tmp_path / "app"


def test_a_project_is_a_repository_with_its_worktrees(repository, tmp_path):
    assert {project_of(str(folder)) for folder in (repository, repository / "src", tmp_path / "branch")} == {
        str(repository)
    }


@pytest.mark.parametrize(
    "url", ["git@Example.org:Team/App.git", "https://me:pw@example.org/team/app/", "ssh://git@example.org:22/team/app"]
)
def test_the_forms_of_a_remote_are_one_project(url):
    assert normalise_remote(url) == "example.org/team/app"


@pytest.mark.parametrize(
    ("config", "remote"),
    [
        ('[remote "upstream"]\n\turl = h:a\n', "h/a"),
        ('[remote "upstream"]\n\turl = h:a\n[remote "origin"]\n\turl = h:b\n\turl = h:c\n', "h/b"),
        ('[remote "one"]\n\turl = h:a\n[remote "two"]\n\turl = h:b\n', None),
        ('\ufeff [Remote "origin"]\r\n# [old]\r\n pushurl = h:x\r\n URL="h:a b" ; why\r\n', "h/a b"),
        ('[remote "origin"]\n\tprune = true\n[submodule "lib"]\n\turl = h:a\n', None),
    ],
)
def test_the_remote_is_origin_or_the_only_one(tmp_path, config, remote):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/config").write_bytes(config.encode())
    assert remote_of(str(tmp_path)) == remote


def test_a_submodule_and_a_bare_repository_keep_their_own_remotes(repository, tmp_path):
    def git(*words):
        subprocess.run(["git", "-c", "protocol.file.allow=always", *map(str, words)], check=True, capture_output=True)

    git("clone", "--bare", repository, tmp_path / "lib.git")
    git("-C", tmp_path / "lib.git", "worktree", "add", tmp_path / "lib")
    git("-C", repository, "submodule", "add", tmp_path / "lib.git", "lib")
    for folder in (str(repository / "lib"), str(tmp_path / "lib")):
        assert remote_of(project_of(folder)) == remote_of(folder) not in (None, remote_of(str(repository)))


def test_queries_cover_the_current_project(forge, repository, tmp_path):
    starts = {
        "worktree": {"cwd": str(tmp_path / "branch")},
        "deleted": {"cwd": str(repository / ".worktrees/old")},
        "elsewhere": {"cwd": "/gone", "remote": "https://example.org/team/app"},
        "other": {"cwd": "/another/project"},
    }
    for time, (name, start) in enumerate(starts.items()):
        forge.append(name, event("session/start", time=time, **start), prompt(time=time))
    listed = forge.json("sessions", cwd=repository / "src")["sessions"]
    assert [session["id"] for session in listed] == ["elsewhere", "deleted", "worktree"]
    assert forge.json("signals", cwd=repository)["session"] == "elsewhere"
    assert len(forge.json("sessions", "--all", cwd=repository)["sessions"]) == 4


def test_a_repository_without_sessions_is_not_given_another_projects(forge, repository):
    forge.append("other", event("session/start", cwd="/another/project"), prompt())
    assert forge.error("signals", cwd=repository)["code"] == "session_not_found"
    assert forge.json("signals")["session"] == "other"
