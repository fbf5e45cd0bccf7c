"""A folder that is gone joins its repository on evidence, and on nothing less."""

import random
import subprocess

from tests.support.forge import event, prompt, ran

APP, FORK = "github.com/acme/app", "github.com/me/app"
PUSHED = "To github.com:acme/app.git\n   1a2b3c4..5d6e7f8  fix -> fix"
LOG = "5d6e7f8 (HEAD -> fix) Round the totals once\n1a2b3c4 Add the invoice table"
MOVED = "remote: This repository moved. Please use the new location:  \nremote:   git@github.com:acme/app.git\n"
# Each folder below /gone/user/code, with what ran there and the project that follows. None is the folder itself.
CASES = {
    "pushed": ([("git add -A && git push -u origin fix 2>&1 | tail -3", PUSHED), ("git log --oneline", LOG)], APP),
    "asked": ([("git remote -v", "origin\thttps://github.com/Acme/app (fetch)\nup\thttps://x.org/a/b (fetch)")], APP),
    "renamed": ([("git push", f"{MOVED}To github.com:acme/old.git")], APP),
    "old-name": ([("git pull", "From github.com:acme/old")], APP),
    "same-commit": ([("git commit -m 'Round the totals once'", "[fix 5d6e7f8] Round the totals once\n 1 file")], APP),
    "maker": ([("git fetch", "From github.com:acme/app"), ("git worktree add -b x ../made", "HEAD is now at 1")], APP),
    "made": ([], APP),
    "pushed/web": ([], APP),
    "by-gh": ([("gh pr create --fill", "https://github.com/acme/site/pull/3")], "github.com/acme/site"),
    "drifted": ([("cd web", ""), ("git -C /gone/user/code/drifted push", PUSHED)], APP),
    "came-back": ([("cd web", ""), ("cd .. && git push", PUSHED)], APP),
    "fork": ([("git push", "To github.com:me/app.git"), ("gh pr create", f"https://{APP}/pull/4")], FORK),
    "maybe-a-fork": ([("gh pr view 4", f"url:\thttps://{APP}/pull/4")], None),
    "pushed-2": ([], None),
    "upstream": ([("git fetch upstream", "From github.com:acme/app")], None),
    "cloned": ([("git clone x y && git pull", "From github.com:acme/app")], None),
    "other-repo": ([("gh pr create -R acme/site", "https://github.com/acme/site/pull/5")], None),
    "elsewhere": ([("cd ../pushed && git push", PUSHED), ("git log --oneline", LOG)], None),
    "submodule": ([("cd vendor/app", ""), ("git push", PUSHED)], None),
    "pointed": ([("git -C ../pushed push", PUSHED), ("GIT_DIR=x git push", PUSHED)], None),
    "quoted": ([("cat notes.txt; git push -q", PUSHED), ("ssh box git push", PUSHED)], None),
    "reused": ([("git push", PUSHED), ("git push", "To github.com:acme/site.git")], None),
    "same-digits": ([("git log --oneline", "5d6e7f8 Something else entirely")], None),
    "pushed/vendored": ([("git log --oneline", "9999999 Release the parser")], None),
}


def work(forge, name, folder, calls):
    results = [each for number, call in enumerate(calls) for each in ran(f"c{number}", *call)]
    forge.append(name, event("session/start", cwd=str(folder)), prompt())
    for each in results:
        forge.append(name, each)


def projects(forge):
    return {name: session["project"] for name, session in forge.sessions().items()}


def test_folders_join_on_evidence_in_any_order_and_after_a_rebuild(forge):
    for name in random.Random(1).sample(list(CASES), len(CASES)):
        work(forge, name, f"/gone/user/code/{name}", CASES[name][0])
    expected = {name: project or f"/gone/user/code/{name}" for name, (_, project) in CASES.items()}
    assert projects(forge) == expected
    forge.json("rebuild")
    assert projects(forge) == expected


def test_a_commit_that_a_fork_has_too_joins_nothing_and_forgetting_takes_evidence_back(forge):
    work(forge, "unknown", "/gone/a/b/unknown", [("git log --oneline", LOG)])
    work(forge, "app", "/gone/a/b/app", [("git push", PUSHED), ("git log --oneline", LOG)])
    assert projects(forge)["unknown"] == APP
    work(forge, "fork", "/gone/a/b/fork", [("git push", "To github.com:me/app"), ("git log --oneline", LOG)])
    assert projects(forge) == {"unknown": "/gone/a/b/unknown", "app": APP, "fork": FORK}
    forge.json("forget", "--session", "app", "--yes")
    assert projects(forge)["unknown"] == FORK


def test_a_clone_on_disk_names_the_project_and_is_never_moved(forge, tmp_path):
    clone, second, local = (tmp_path.resolve() / name for name in ("clone", "second", "local"))
    for folder in (clone, second, local):
        subprocess.run(["git", "init", "-q", folder], check=True)
    for folder in (clone, second):
        subprocess.run(["git", "-C", folder, "remote", "add", "origin", f"https://{APP}"], check=True)
    (leftover := tmp_path / "task").mkdir()
    work(forge, "gone", leftover, [("git push", PUSHED)])
    work(forge, "gone-local", "/gone/a/b/other", [("git log --oneline", LOG)])
    work(forge, "clone", clone, [])
    work(forge, "local", local, [("git log --oneline", LOG)])
    assert projects(forge) == {"gone": str(clone), "clone": str(clone), "gone-local": str(local), "local": str(local)}
    assert [each["id"] for each in forge.call("sessions", cwd=str(second))["sessions"]] == ["gone"]
