import time

import pytest

from tests.support.forge import event, prompt, ran

FLOW = b"""
mission: {name: Release}
stage:
  - {name: notes, desc: Write them, task: [Describe the changes], checker: [
      {name: c, clss: MarkdownFileChecker, args: {file_path: NOTES.md}}]}
  - {name: ship, desc: Ship it, task: [Tag it], output_files: [NOTES.md]}
"""


@pytest.fixture
def project(forge):
    (forge.home / ".git").mkdir()
    forge.write("flow.yaml", FLOW)
    return forge


def next_turn(forge):
    time.sleep(0.005)
    forge.append("s", prompt("go on with the release, please"))


def test_tasks_and_the_brief_give_todos_plan_and_stage_now_and_at_any_turn(project):
    forge = project
    forge.append("s", event("session/start", cwd=str(forge.home)), prompt("Prepare the release of the uploader"))
    next_turn(forge)
    forge.json("plan", "create", "release", "--task", "Write notes", "--task", "Tag", "--task", "Announce")
    forge.json("workflow", "start", "flow.yaml")
    forge.append("s", event("turn/end"))
    time.sleep(0.005)
    forge.json("plan", "update", "1.3", "skipped", "--note", "Between two turns")
    next_turn(forge)
    forge.append("s", event("todo/write", todos=[{"content": "Proofread", "status": "pending"}]))
    forge.json("plan", "update", "1.1", "failed", "--note", "No changelog")
    assert forge.run("workflow", "check").returncode == 1
    forge.json("workflow", "journal", "Look in git log")

    first, second, now = (forge.call("tasks", session="s", atTurn=turn) for turn in (1, 2, None))
    assert (first["plan"], first["stage"]) == (None, None)
    assert (second["plan"]["progress"]["pending"], second["stage"]["failures"], second["todos"]) == (3, 0, [])
    assert (now["plan"]["progress"]["failed"], now["stage"]["failures"], len(now["todos"])) == (1, 1, 1)
    said = ("Proofread", "0 of 3 completed, 1 failed", "1.2 Tag", "No changelog", "1-notes", "(1 of 2)", "git log")
    brief = forge.json("brief")["text"]
    assert [part for part in (*said, now["stage"]["failureSummary"]["error"][:30]) if part not in brief] == []
    shown = forge.run("tasks").stdout
    assert [part for part in said if part not in shown] == ["0 of 3 completed, 1 failed"]


def test_a_plan_shows_without_a_session_or_with_one_that_names_no_folder(project):
    forge = project
    assert forge.error("tasks")["code"] == "session_not_found"
    forge.json("plan", "create", "release", "--task", "Write notes")
    for session in (None, "s"):
        found = forge.json("tasks")
        assert (found["session"], found["plan"]["progress"]["total"]) == (session, 1)
        assert ("Write notes" in forge.json("brief")["text"]) == (session is None)
        forge.append("s", prompt())
    assert forge.error("tasks", "--session", "other")["code"] == "session_not_found"


def test_a_crowded_brief_keeps_its_size_its_goal_and_the_next_task(project):
    forge = project
    forge.append("s", prompt("The goal of the work " * 90))
    tasks = forge.write("tasks.txt", "".join(f"任务 {number} {'很长' * 60}\n" for number in range(1000)).encode())
    forge.json("plan", "create", "big", "--tasks-file", tasks)
    forge.json("workflow", "start", "flow.yaml")
    forge.json("workflow", "journal", "note " * 1000)
    todos = event("todo/write", todos=[{"content": "todo " * 50, "status": "pending"}] * 20)
    work = [
        each for number in range(30) for each in ran(str(number), f"make {number} " + "x" * 90, "error", number % 2)
    ]
    forge.append("s", prompt("The latest wish " * 90), todos, *work)
    text = forge.json("brief")["text"]
    assert len(text.encode()) <= 2000
    assert all(part in text for part in ("The latest", "1-notes", "1.1 任务 0", "0 of 1000", "todo todo"))


def test_the_brief_leaves_out_the_plan_and_stage_of_another_session(project):
    forge = project
    for name in ("mine", "other"):
        forge.append(name, event("session/start", cwd=str(forge.home)), prompt())
    forge.json("plan", "create", "release", "--task", "Write notes", "--session", "mine")
    forge.json("workflow", "start", "flow.yaml", "--session", "mine")
    for name in ("mine", "other"):
        text = forge.call("brief", session=name)["text"]
        assert ("Write notes" in text, "1-notes" in text) == (name == "mine",) * 2
        assert forge.call("tasks", session=name)["plan"]
