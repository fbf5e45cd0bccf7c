"""Plans, stages and the expert, as the dashboard shows them."""

import pytest

from tests.support.dashboard import Dashboard
from tests.support.expert import PRIVATE, StandIn, running
from tests.support.forge import event, eventually, prompt

WORKFLOW = b"""
mission: {name: Release}
stage:
  - name: notes
    desc: Write the <b>notes</b>
    task: [Describe the changes]
    output_files: [NOTES.md]
    need_human_check: true
  - name: ship
    desc: Ship it
    output_files: [SHIPPED.md]
"""


@pytest.fixture
def ui(forge):
    with Dashboard(forge) as dashboard:
        yield dashboard


def test_a_turn_shows_the_plan_and_the_stage_of_its_time(forge, ui):
    forge.append("s", event("session/start", cwd=str(forge.home)), prompt("before"), prompt("start"))
    forge.json("plan", "create", "Limits", "--task", "Add a bucket", "--task", "Load test", "--session", "s")
    forge.json("workflow", "start", forge.write("release.yaml", WORKFLOW), "--session", "s")
    forge.append("s", prompt("go on"))
    forge.json("plan", "update", "1.1", "completed", "--session", "s")
    forge.json("plan", "update", "1.2", "failed", "--note", "No staging host", "--session", "s")
    forge.run("workflow", "check", "--session", "s")
    before, started, latest = (ui.get("/session", id="s", turn=turn).text for turn in (1, 2, 3))
    assert "No todos, plan or stage" in before
    assert all(part in started for part in ("Plan 0/2", "Add a bucket", "Write the <b>notes</b>", "0/2 done"))
    assert all(part in latest and part not in started for part in ("Plan 1/2", "No staging host", "1 failed check"))
    assert all(part in ui.get("/").text for part in ("Write the <b>notes</b>", "1/2 tasks of Limits"))


def test_a_waiting_stage_is_rejected_and_then_approved(forge, ui):
    forge.write("NOTES.md", b"A dark theme.")
    forge.json("workflow", "start", forge.write("release.yaml", WORKFLOW))
    forge.json("workflow", "journal", "Taken from the commit log")
    forge.run("workflow", "complete")
    assert "1 stage waiting for your approval" in ui.get("/").text
    page = ui.get("/status")
    assert all(part in page.text for part in ("Write the <b>notes</b>", "Describe the changes", "the commit log"))
    decide = page.action("/stage")
    assert ui.open(decide, {"message": "no verdict"}).status == 400
    assert "No stage is waiting" in ui.open(decide, {"verdict": "reject", "message": "Name the fixes"}).text
    assert "no longer waiting" in ui.open(decide, {"verdict": "approve"}).text
    assert "Name the fixes" in forge.run("workflow", "complete").stdout
    assert "Approved" in ui.open(decide, {"verdict": "approve", "message": ""}).text
    forge.json("workflow", "complete")
    assert "no longer waiting" in ui.open(decide, {"verdict": "approve"}).text


def test_a_page_approves_only_the_content_that_it_was_made_from(forge, ui):
    forge.write("NOTES.md", b"A dark theme.")
    forge.json("workflow", "start", forge.write("release.yaml", WORKFLOW))
    forge.run("workflow", "complete")
    stale = ui.get("/status").action("/stage")
    forge.write("NOTES.md", b"A back door.")
    for _ in range(2):
        assert "othing was approved" in ui.open(stale, {"verdict": "approve"}).text
    page = ui.get("/status")
    assert "Changed since approval was asked for: NOTES.md" in page.text
    assert forge.run("workflow", "complete").returncode == 1
    assert "othing was approved" in ui.open(stale, {"verdict": "approve"}).text
    assert "Approved" in ui.open(page.action("/stage"), {"verdict": "approve"}).text
    assert forge.json("workflow", "complete")["complete"]


def test_the_quota_holds_up_no_page_and_is_asked_for_once(forge, ui):
    assert "Expert" not in ui.get("/status").text
    expert = StandIn(forge)
    expert.hold("billing access")
    assert "Asking for its quota" in ui.get("/status").text
    before = ui.get("/revision").html
    expert.release()
    eventually(lambda: ui.get("/revision").html != before)
    asked, page = expert.calls, ui.get("/status")
    assert ("62.5%" in page.text, "Next resetunknown" in page.text, PRIVATE in page.html) == (True, True, False)
    assert expert.calls == asked


def test_an_expert_that_fails_is_reported_on_a_page_that_works(forge, ui):
    StandIn(forge).program.unlink()
    assert "Sources" in eventually(lambda: 'id="problem"' in (page := ui.get("/status")).html and page.text)


def test_ending_the_dashboard_ends_its_question_to_the_expert(forge):
    expert = StandIn(forge)
    expert.hold("billing access")
    with Dashboard(forge) as ui:
        ui.get("/status")
        held = eventually(lambda: [call for call in expert.calls if "access" in call["argv"]])
    eventually(lambda: not running(held[0]["pid"]))
