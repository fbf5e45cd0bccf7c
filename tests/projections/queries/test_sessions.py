import json
from datetime import datetime

import pytest

from tests.support.forge import event, prompt, ran
from tests.support.mcp_client import served

WHOLE = "1a2b3c4d" * 5


def found(forge, *options, **how):
    return sorted(each["id"] for each in forge.json("sessions", *options, **how)["sessions"])


def edit(path, error=False):
    call = event("tool/call", call=path, name="Edit", input={"file_path": path})
    return [call, event("tool/result", call=path, output="", error=error)]


def test_only_the_session_that_made_a_commit_or_pull_request_is_found(forge):
    address, made = "https://github.com/a/b/pull/12", "[main 1a2b3c4] Retry\n"
    work = {
        "maker": [
            *ran("1", "git commit -m Retry && git push", made + "rejected", 1),
            *ran("2", "gh pr create", address),
        ],
        "quiet": ran("1", "git commit -qm 'Back off' && git log --oneline -2", "99aa77b Back off\n1a2b3c4 Retry"),
        "reader": [*ran("1", "git log; cat ci.log", f"commit {WHOLE}\n{made}"), *ran("2", "gh pr view", address)],
        "late": [
            *ran("1", "git commit -m Retry; git log --oneline", "nothing to commit\n1a2b3c4 Retry"),
            *ran("2", "gh pr create", f'a pull request for branch "x" already exists:\n{address}', 1),
        ],
    }
    for name, events in work.items():
        forge.append(name, prompt(), *events)
    for option, value in (
        ("commit", WHOLE),
        ("commit", "1A2B3"),
        ("pr", 12),
        ("pr", "#12"),
        ("pr", f"{address}/files"),
    ):
        assert found(forge, f"--{option}", value) == ["maker"]
    assert found(forge, "--commit", "99aa77b") == ["quiet"]
    assert found(forge, "--pr", 1) == found(forge, "--pr", address.replace("/b/", "/c/")) == []
    assert forge.call("sessions", pr=12)["total"] == 1
    assert "hash" in forge.error("sessions", "--commit", "HEAD")["message"]
    assert "No session matches" in forge.run("sessions", "--pr", "1").stdout


def test_a_file_is_the_same_in_every_worktree(forge):
    app, twin = forge.home / "app", forge.home / "twin"
    for folder in (app / ".git/worktrees/twin", app / "src", app / "docs/src", twin):
        folder.mkdir(parents=True)
    (twin / ".git").write_text(f"gitdir: {app}/.git/worktrees/twin\n")
    (app / ".git/worktrees/twin/commondir").write_text("../..\n")
    work = {
        "main": (app, edit(f"{app}/src/a.py")),
        "twin": (twin, edit("src/a.py")),
        "visitor": (app, edit(f"{twin}/src/a.py")),
        "gone": (app / ".claude/worktrees/x", edit("src/a.py")),
        "shell": (app, ran("1", "cd src && cat > a.py <<EOF\nx\nEOF")),
        "namesake": (app, edit(f"{app}/docs/src/a.py")),
        "refused": (app, [*edit(f"{app}/src/a.py", error=True), *ran("1", "cat src/a.py")]),
    }
    for name, (folder, events) in work.items():
        forge.append(name, event("session/start", cwd=str(folder)), prompt(), *events)
    editors = ["gone", "main", "shell", "twin", "visitor"]
    for folder, path in ((app, "src/a.py"), (app / "src", "./a.py"), (twin, app / "src/a.py"), (app, "src/")):
        assert found(forge, "--file", path, cwd=folder) == editors, path
    assert found(forge, "--file", app / ".claude/worktrees/x/src/a.py", cwd=app) == editors
    assert found(forge, "--file", "a.py", cwd=app) == sorted([*editors, "namesake"])


def test_a_period_has_the_sessions_that_were_active_in_it(forge):
    def on(day):
        return prompt(time=int(datetime(2026, 3, day, 12).timestamp() * 1000))

    forge.append("resumed", on(1), on(9))
    forge.append("once", on(5))
    forge.append("now", event("session/start", host="codex"), prompt())
    assert found(forge, "--since", "2026-03-02", "--until", "2026-03-05") == ["once"]
    assert found(forge, "--until", "2026-03-01") == ["resumed"]
    assert found(forge, "--since", "3d") == found(forge, "--host", "Codex") == ["now"]
    assert forge.call("sessions", until="yesterday")["total"] == 2


@pytest.mark.anyio
async def test_the_table_and_the_tool_fold_subagents_into_their_parent(forge):
    for number in range(30):
        forge.append(f"{number:036}", prompt("A long title " * 20))
    forge.append("parent", prompt("Ship it"))
    forge.append("child", event("session/start", parent="parent"), prompt())
    forge.append("below", event("session/start", parent="child"), prompt(), *ran("1", "git commit", "[a 1a2b3c4] X"))
    assert found(forge, "--commit", WHOLE) == ["below"]
    assert "(+1 subagent) Ship it" in forge.run("sessions", "--commit", WHOLE).stdout
    table = forge.run("sessions").stdout
    assert "(+2 subagents) Ship it" in table and "child" not in table and "20 of 31" in table
    async with served(forge) as call:
        assert [each["id"] for each in (await call("sessions", commit=WHOLE, since="1d"))["sessions"]] == ["parent"]
        assert len(json.dumps(await call("sessions"))) < 2500
