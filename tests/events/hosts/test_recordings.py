import json
import random
import shutil

import pytest

from tests.support.forge import RECORDINGS

NAMES = sorted(path.parent.name for path in RECORDINGS.glob("*/expected.json"))


def assert_as_expected(forge, name):
    for session, expected in json.loads((RECORDINGS / name / "expected.json").read_text()).items():
        turns = forge.turns(session)
        assert len(turns) == len(expected["turns"])
        for turn, fields in zip(turns, expected["turns"], strict=True):
            for field, value in fields.items():
                low, high = value if isinstance(value, list) else (value, value)
                assert low <= turn[field] <= high, (session, turn["turn"], field)
        assert len(forge.marks(session)) == expected["marks"]
        if "todos" in expected:
            todos = forge.call("tasks", session=session)["todos"]
            assert [{"content": todo["content"], "status": todo["status"]} for todo in todos] == expected["todos"]


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_gives_the_right_answers_however_often_it_is_read(forge, name):
    forge.lay_out(name)
    imported = forge.json("import")
    assert_as_expected(forge, name)
    assert not any(source["badLines"] or source["unknownRecords"] for source in imported["sources"])
    views = forge.views()

    assert forge.call("import")["position"] == imported["position"]
    assert forge.call("import", again=True)["position"] > imported["position"]
    assert forge.views() == views

    for folder in forge.home.glob(".*"):
        shutil.rmtree(folder)
    forge.call("rebuild")
    assert forge.views() == views


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", NAMES)
def test_pieces_in_any_order_give_the_views_of_one_clean_read(new_forge, name, seed):
    whole, pieced, chance = new_forge(), new_forge(), random.Random(f"{name}{seed}")
    whole.lay_out(name)
    files = {
        path.relative_to(whole.home): path.read_bytes() for path in sorted(whole.home.rglob("*")) if path.is_file()
    }
    whole.call("import")

    remaining = {path: content for path, content in files.items() if ".jsonl" in path.name}
    for path in files.keys() - remaining.keys():
        pieced.write(path, files[path])
    while remaining:
        path = chance.choice(list(remaining))
        size = chance.randint(1, len(files[path]) // 12)
        pieced.write(path, remaining[path][:size], "ab")
        if not (rest := remaining.pop(path)[size:]):
            pieced.call("import")
            continue
        remaining[path] = rest
        if chance.random() < 0.8:
            pieced.call("import")

    assert pieced.views() == whole.views()
    assert not any(source["badLines"] for source in pieced.call("status")["sources"])
    pieced.call("rebuild")
    assert pieced.views() == whole.views()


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
