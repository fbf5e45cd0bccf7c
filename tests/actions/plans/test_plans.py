import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from forge.actions.plans import create as creating
from forge.actions.plans import reading
from forge.actions.plans.create import NewPlan, create
from forge.actions.plans.recording import Recording
from forge.actions.plans.update import add, snapshot, update
from forge.config.errors import ForgeError
from forge.plans.package import Package
from forge.plans.validation import validate
from tests.support.forge import ROOT, event, prompt
from tests.support.mcp_client import served
from tests.support.plans import NAME, causes, files, lay, made, workspace


def refusal(action, *arguments):
    with pytest.raises(ForgeError) as raised:
        action(*arguments)
    return raised.value.code


def test_the_example_in_the_docs_runs(forge):
    root = workspace(forge).cwd
    (block,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/plans.md").read_text(), re.S)
    done = [forge.run(*shlex.split(line)[1:], cwd=root) for line in block.splitlines()]
    assert [each.returncode for each in done] == [0] * len(done)
    assert "[X] 1.2 Return 429 (The proxy rewrites the status)" in done[-2].stdout
    assert causes(forge) == ["create", *["update"] * 5, "archive"]
    assert forge.json("plan", "show", "rate-limiting", "--version", 2, cwd=root)["progress"]["completed"] == 1


def test_the_natural_command_lines_work(forge):
    where = workspace(forge)
    outline = b"\xef\xbb\xbf# Build\r\n- first\r\n  - a detail\r\n2. 3 retries\r\n\r\n## Check\r\n-v flag\r\nlast\r\n"
    path = forge.json("plan", "create", "Add", "login!", "--tasks-file", "-", stdin=outline, cwd=where.cwd)["path"]
    assert re.fullmatch(r"\d{12}_add-login", Path(path).name)
    assert (
        "- [ ] 1.1 first\n  - a detail\n- [ ] 1.2 3 retries\n\n### 2. Check\n\n- [ ] 2.1 -v flag"
        in Path(path, "tasks.md").read_text()
    )
    for words, expected in {
        ("add-login", "1-1", "done"): ("completed", ""),
        (path, "1.2", "failed", "it", "broke"): ("failed", "it broke"),
        (Path(path).name, "1.2", "--reopen"): ("pending", ""),
        ("--task", "last", "--status", "skipped", "--note", "n"): ("skipped", "n"),
    }.items():
        task = forge.json("plan", "update", *words, cwd=where.cwd)["task"]
        assert (task["status"], task["note"]) == expected
    assert forge.error("plan", "update", "1.2", status=2, cwd=where.cwd)["code"] == "usage"
    assert forge.error("plan", "scan", "--note", "n", status=2, cwd=where.cwd)["code"] == "usage"


def test_only_a_pending_task_changes_and_a_reopen_retries_a_failure(forge):
    path = made(where := workspace(forge))
    update(where, None, "1.1", "completed")
    update(where, None, "1.2", "failed", "why")
    before = files(path)
    assert refusal(update, where, None, "1.1", "failed", "n") == "task_not_pending"
    assert refusal(update, where, None, "1.2", "pending") == "task_not_pending"
    assert refusal(update, where, None, "1.3", "reopen") == "task_not_failed"
    assert refusal(update, where, None, "1.3", "skipped", " \n") == "note_required"
    assert refusal(update, where, None, "7.7", "completed") == "task_not_found"
    assert refusal(update, where, "other", "1.3", "completed") == "plan_not_found"
    assert files(path) == before
    assert update(where, None, "1.2", "reopen")["state"] == "running"
    assert snapshot(where, None, "paused", "1-3").items() >= {"state": "paused", "current": "1.3 three"}.items()


def test_a_clash_gets_a_version_and_an_overview_runs_nothing(forge, monkeypatch):
    monkeypatch.setattr(creating, "timestamp", lambda: "2027-01-02 03:04:05")
    where = workspace(forge)
    assert [made(where, "A ``` b").name[12:] for _ in range(3)] == ["_a-b", "_a-b_v2", "_a-b_v3"]
    assert create(where, NewPlan("Notes", "overview")).items() >= {"type": "overview", "issues": []}.items()
    assert refusal(update, where, "notes", "1", "completed") == "plan_not_executable"
    assert refusal(create, where, NewPlan("!?")) == "invalid_params"


def test_a_feature_with_two_versions_must_be_named_in_full(forge, monkeypatch):
    monkeypatch.setattr(creating, "timestamp", lambda: "2027-01-02 03:04:05")
    where = workspace(forge)
    first, second = made(where), made(where)
    assert refusal(update, where, "Search", "1.1", "completed") == "ambiguous_plan"
    assert update(where, first.name, "1.1", "completed")["name"] == first.name
    assert update(where, "search_v2", "1.1", "completed")["name"] == second.name


def test_a_title_does_not_set_the_type(forge):
    assert create(workspace(forge), NewPlan("Page type: overview", tasks=["a"]))["type"] == "implementation"


@pytest.mark.parametrize("place", ["nowhere", "inside", "beside"])
def test_a_start_and_a_pause_last_wherever_the_status_is_kept(forge, place):
    where, status = workspace(forge), '{"status": "pending", "total": 5, "current": null}\n'
    path = lay(where.cwd, f"## LIVE_STATUS\n{status}" * (place == "inside") + "- [ ] 1.1 a\n- [ ] 1.2 b\n")
    if place == "beside":
        (path / ".status.json").write_text(status)
        assert validate(Package(str(path)))["issues"][0]["message"].startswith(".status.json: the header disagrees")
    assert update(where, None, "1.1", "pending", "later")["state"] == "pending"
    update(where, None, "1.2", "running")
    assert reading.show(where, None).items() >= {"state": "running", "current": "1.2 b"}.items()
    snapshot(where, None, "paused")
    assert forge.call("plan/show", package=str(path)).items() >= {"state": "paused", "current": "1.2 b"}.items()
    assert ("LIVE_STATUS_BEGIN" in (path / "tasks.md").read_text()) == (place == "nowhere")
    assert refusal(snapshot, where, None, None, "9.9") == "task_not_found"


def test_a_tree_with_only_an_archive_is_used(forge):
    where = workspace(forge)
    Path(where.cwd, ".helloagents").mkdir()
    Path(where.cwd, "web/helloagents/archive").mkdir(parents=True)
    where.cwd += "/web"
    assert made(where).parent == Path(where.cwd, "helloagents/plan")


def test_a_name_that_is_not_text_is_no_package(forge):
    where = workspace(forge)
    lay(where.cwd)
    try:
        lay(where.cwd, name="202701010000_\udcff")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert reading.scan(where)["leftovers"] == [NAME]


def test_an_existing_tree_is_used_in_its_language_and_scanned_for_leftovers(forge):
    where = workspace(forge)
    old = lay(where.cwd)
    lay(where.cwd, name="202501010000_older")
    lay(where.cwd, name="not-a-package")
    (old / ".status.json").write_text('{"completed": 0, "extra": true}\n')
    assert refusal(update, where, None, "1.1", "completed") == "ambiguous_plan"
    update(where, "search", "1.1", "completed")
    assert update(where, None, "1.2", "completed")["name"] == NAME
    assert forge.json("plan", "validate", cwd=where.cwd)["name"] == NAME
    assert (old / ".status.json").read_text() == '{"completed": 2, "extra": true}\n'

    (below := Path(where.cwd, "src")).mkdir()
    where.cwd = str(below)
    new = made(where, "Export")
    assert new.parent == old.parent and "# 任务清单: Export" in (new / "tasks.md").read_text()
    assert reading.scan(where)["leftovers"] == [NAME, "202501010000_older"]


def test_agents_that_update_at_once_lose_nothing(forge):
    path = made(workspace(forge), tasks=[f"task {number}" for number in range(24)])
    agents = [workspace(forge) for _ in range(25)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: update(agents[number], None, f"1.{number}", "completed"), range(1, 25)))
    assert (path / "tasks.md").read_text().count("[√]") == 24
    assert causes(forge) == ["create", *["update"] * 24]


def test_a_note_that_would_hide_tasks_is_refused(forge):
    where = workspace(forge)
    lay(where.cwd, "<!-- never closed\n- [ ] one\n- [ ] two\n")
    assert refusal(update, where, None, "two", "failed", "a --> b") == "invalid_plan"


def test_a_save_during_an_update_is_kept(forge, monkeypatch):
    tasks = made(where := workspace(forge)) / "tasks.md"
    record, saves = Recording.record, ["\nA thought.\n"]

    def saving(self, package, cause=None, **more):
        record(self, package, cause, **more)
        if cause and saves:
            tasks.write_text(tasks.read_text() + saves.pop())

    monkeypatch.setattr(Recording, "record", saving)
    update(where, None, "1.1", "completed")
    assert "[√] 1.1" in tasks.read_text() and "A thought." in tasks.read_text()


def test_an_update_logs_only_its_task_and_every_version_comes_back(forge):
    path = made(where := workspace(forge), tasks=[f"task {number}" for number in range(1000)])
    for number in (500, 1, 1000):
        update(where, None, f"1.{number}", "completed")
    assert all(len(json.dumps(each)) < 1200 for each in forge.events(types=["plan/update"]))
    forge.call("rebuild")
    for version, done in enumerate([[], ["1.500"], ["1.1", "1.500"], ["1.1", "1.500", "1.1000"]], 1):
        tasks = forge.call("plan/show", package=str(path), version=version)["tasks"]
        assert len(tasks) == 1000 and [task["id"] for task in tasks if task["status"] == "completed"] == done


def test_without_the_daemon_nothing_is_written_and_the_files_can_be_read(forge):
    where = workspace(forge)
    path, before = lay(where.cwd), files(where.cwd)
    forge.call("pause")
    assert refusal(update, where, None, "1.1", "completed") == "paused"
    forge.stop()
    assert refusal(update, where, None, "1.1", "completed") == refusal(create, where, NewPlan("x")) == "not_running"
    assert files(where.cwd) == before
    assert reading.scan(where)["leftovers"] == [NAME] and len(reading.show(where, None)["tasks"]) == 3
    assert forge.json("plan", "validate", path)["progress"]["pending"] == 3
    (path / "proposal.md").unlink()
    assert forge.run("plan", "validate", path).returncode == 1
    assert not (forge.folder / "forge.sock").exists()


def test_secrets_and_excluded_folders_stay_out_of_the_log(forge):
    forge.configure(f'exclude = ["{forge.home}/private"]')
    made(private := workspace(forge, "private"), "Merger", ["call the bank"])
    assert update(private, None, "1.1", "completed")["state"] == "completed"
    token = "ghp_" + "a1b2c3d4e5f6g7h8i9" * 2
    made(where := workspace(forge), f"Use {token}", ["one", "word " * 15 + token])
    update(where, None, "1.1", "failed", f"with {token}")
    reading.show(where, None)
    assert causes(forge) == ["create", "update"]
    assert not [word for word in (b"erger", b"bank", b"a1b2c3d4") if word in forge.stored_bytes()]
    assert len(files(forge.folder / "plans")) == 1


@pytest.mark.anyio
async def test_an_agent_keeps_a_plan_through_mcp(forge):
    forge.append("s", event("session/start", cwd=workspace(forge).cwd), prompt())
    async with served(forge, CODEX_THREAD_ID="s") as call:
        wide = await call("plan", action="create", name="ProjectParams", tasks=["word " * 9000])
        assert 1000 < len(wide["tasks"][0]["text"]) < 1100
        created = await call("plan", action="create", name="Big", tasks=[f"step {number}" for number in range(60)])
        assert created["path"].startswith(f"{forge.home}/app/helloagents/") and created["tasksLeftOut"] == 10
        assert (await call("plan", action="update", task="1.1", status="failed"))["error"]["code"] == "note_required"
        assert (await call("plan", action="update", task=1.1, status="completed"))["error"]["code"] == "invalid_params"
        await call("plan", action="update", task="1.1", status="completed")
        assert (await call("plan", action="show"))["tasks"][0]["id"] == "1.2"
        assert (await call("plan", action="validate"))["executable"]
        assert (await call("plan", action="archive", status="skipped"))["outcome"] == "skipped"
    assert {each["data"]["session"] for each in forge.events(types=["plan/*"])} == {"s"}


@pytest.mark.anyio
async def test_a_finished_plan_takes_a_new_task_and_reopens_a_completed_one(forge):
    root = workspace(forge).cwd
    forge.json("plan", "create", "cache", "--task", "one", cwd=root)
    assert forge.json("plan", "update", "1.1", "done", cwd=root)["state"] == "completed"
    added = forge.json("plan", "add", "cache", "3 retries", cwd=root)
    assert (added["state"], added["current"]) == ("running", "1.2 3 retries")
    assert forge.error("plan", "add", "not", "in", "quotes", cwd=root, status=2)
    async with served(forge, cwd=root) as call:
        assert [task["id"] for task in (await call("plan", action="add", tasks=["a", "b"]))["added"]] == ["1.3", "1.4"]
        assert [task["text"] for task in (await call("plan", action="add", task="c"))["added"]] == ["c"]
        assert (await call("plan", action="update", task="1.1", status="reopen"))["progress"]["pending"] == 5
    assert "1.3 a and 1 more" in forge.run("plan", "history", cwd=root).stdout


def test_an_added_task_follows_the_numbering_of_its_place_and_keeps_the_rest(forge):
    path = lay((where := workspace(forge)).cwd)
    for text, after, labels in [
        ("- [ ] 1.1 a\r\n  - detail\r\n- [x] 1.2 b\r\n- [ ] 2.1 c", "1.1", ["1.1 a", "1.3 new", "1.2 b", "2.1 c"]),
        ("- [ ] 1.1 a\n- [ ] 2.9 c", None, ["1.1 a", "2.9 c", "2.10 new"]),
        ("- [ ] T1 a\n", None, ["T1 a", "T2 new"]),
        ("1. [x] a\n", None, ["a", "new"]),
        ("# Tasks\n\n### 1. First\n\n## Notes\n", None, ["1.1 new"]),
    ]:
        (path / "tasks.md").write_bytes(text.encode())
        add(where, ["new"], after=after)
        assert [task.label for task in Package(str(path)).task_list.tasks] == labels
        assert set(text.splitlines()) <= set((path / "tasks.md").read_text().splitlines())
    assert [refusal(add, where, [text]) for text in ("1.1 again", " ")] == ["invalid_params"] * 2
