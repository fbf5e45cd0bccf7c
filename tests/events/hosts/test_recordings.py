import pytest

from forge.daemon.sources import discovery
from tests.events.hosts.test_contract import assert_as_expected
from tests.support.forge import RECORDINGS


@pytest.mark.parametrize("name", ["claude-headless", "codex-headless", "gemini-headless", "dsh-v4"])
def test_a_subagent_is_a_session_with_a_parent_and_only_its_own_work(forge, name):
    forge.lay_out(name)
    forge.call("import")
    sessions = forge.sessions()
    (subagent,) = [session for session in sessions.values() if session["parent"]]
    assert subagent["turns"] == 1
    assert subagent["toolCalls"] == (0 if name == "dsh-v4" else 2)
    assert subagent["cwd"] == sessions[subagent["parent"]]["cwd"]


def test_a_plan_set_inside_a_codex_script_is_a_task_snapshot(forge):
    forge.lay_out("codex-headless")
    forge.call("import")
    todos = forge.call("tasks", session="01a2cf21-0652", atTurn=1)["todos"]
    assert [todo["status"] for todo in todos] == ["completed", "completed", "in_progress"]


def test_a_named_folder_is_recognised_by_its_content(forge):
    assert forge.json("import", RECORDINGS / "codex-headless", RECORDINGS / "dsh-v3")["files"] == 6
    assert_as_expected(forge, "codex-headless")
    assert_as_expected(forge, "dsh-v3")


def test_no_hosts_recording_is_taken_for_anothers():
    for folder in RECORDINGS.glob("*/"):
        if folder.is_dir():
            assert {source.host for source in discovery.named([str(folder)])[0]} == {folder.name.partition("-")[0]}
