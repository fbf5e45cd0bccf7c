"""Keeping and dismissing what was found."""

import shutil

import pytest
import skills_ref

from tests.support.dashboard import Dashboard, recurring
from tests.support.forge import event, fixed, prompt, ran


@pytest.fixture
def shop(forge):
    """A project with findings, other than the one that the dashboard is started in."""
    for name in ("shop", "blog"):
        (forge.home / name / ".git").mkdir(parents=True)
    recurring(forge, forge.home / "shop")
    return forge.home / "shop"


@pytest.fixture
def ui(forge, shop):
    with Dashboard(forge, cwd=forge.home / "blog") as dashboard:
        yield dashboard


def draft_of(forge, ui, query):
    return ui.get("/draft", id=forge.call(query)[query][0]["id"])


def submit(ui, page, **changes):
    return ui.open(page.action("/draft"), page.fields | changes)


def test_an_edited_lesson_is_committed_into_its_own_project_and_leaves_the_inbox(forge, ui, shop):
    inbox = ui.get("/inbox")
    assert all(part in inbox.text for part in ("command not found: python", "python3 app.py --check", "Turn 1 of s2"))
    done = submit(ui, ui.open(inbox.link("/draft")), name="use-python3", body="用 python3.\r\n\r\nAlways.\r\n")
    file = shop / ".agents/skills/use-python3/SKILL.md"
    assert (skills_ref.validate(file.parent), str(file) in done.text) == ([], True)
    assert file.read_bytes().endswith("---\n\n用 python3.\n\nAlways.\n".encode())
    assert [path.name for path in (forge.home / "blog").iterdir()] == [".git"]
    assert all(part in done.text for part in ("Turn 1 of s0", "100% 3 of 3 sessions", "Too early to say"))
    assert "command not found" not in ui.get("/inbox").text
    assert "Kept as use-python3" in ui.get("/inbox", state="kept").text

    retired = ui.open(done.action("/skill/retire"), {})
    assert (file.exists(), "command not found" in ui.get("/inbox").text) == (False, True)
    assert "Retired" in ui.get("/skills").text
    assert "Version 3" in ui.open(retired.action("/skill/restore"), {}).text
    assert file.exists()

    saving, text = retired.action("/skill/edit"), file.read_text()
    refused = ui.open(saving, {"text": f"{text}ghp_{'a1B2c3' * 6}"})
    assert (refused.status, "holds a secret" in refused.text, file.read_text()) == (400, True, text)
    assert "Saved as version 4" in ui.open(saving, {"text": f"{text}Also in CI."}).text
    assert file.read_text() == f"{text}Also in CI.\n"
    forge.write(".agents/skills/theirs/SKILL.md", b"---\nname: theirs\ndescription: Not from forge\n---\nGo.")
    assert all(part in ui.get("/skills").text for part in ("theirs", "too early to say without"))


def test_a_refused_commit_says_why_and_keeps_what_was_typed(forge, ui, shop):
    page = draft_of(forge, ui, "lessons")
    typed = {"name": "mine", "description": 'a "b" <c>', "body": "\n  </textarea> & more", "kind": "guidance"}
    refusals = {
        "lower-case letters": {"name": "Not A Name"},
        "two numbered steps": {"kind": "workflow", "project": ""},
        "holds a secret": {"body": "ghp_" + "a1B2c3" * 6},
        "at most": {"body": "长" * 200_000},
    }
    for reason, change in refusals.items():
        refused = submit(ui, page, **typed | change)
        assert (refused.status, reason in refused.text) == (400, True)
        assert refused.fields == page.fields | typed | change | {"body": (typed | change)["body"]}
    assert "cannot be kept in" in submit(ui, page, project=str(forge.home / "blog")).text
    forge.json("forget", "--project", shop, "--yes")
    assert submit(ui, page, **typed).fields == page.fields | typed
    assert forge.call("skills")["skills"] == []


def test_what_has_the_name_already_is_replaced_only_when_asked(forge, ui, shop):
    page = draft_of(forge, ui, "lessons")
    file = forge.write("shop/.agents/skills/mine/SKILL.md", b"Written by hand.")
    assert "not written by forge" in submit(ui, page, name="mine").text
    assert submit(ui, page, name="mine", body="First.", replace=f"{shop}/mine").status == 200
    assert "exists already" in submit(ui, page, name="mine", body="Second.").text
    assert file.read_text().endswith("First.\n")
    assert "Written by hand." in ui.get("/skill", name="mine", project=shop, version=1).text


def test_an_error_that_a_later_version_takes_on_is_measured_from_then(forge, ui, shop):
    submit(ui, draft_of(forge, ui, "lessons"), name="mine")
    for batch in "ab":
        recurring(forge, shop, *ran("t", "timeout 5 make", "bash: timeout: command not found", 127), prefix=batch)
    (later,) = forge.call("lessons", state="open")["lessons"]
    page = submit(ui, ui.get("/draft", id=later["id"]), name="mine", replace=f"{shop}/mine")
    assert ("Too early to say" in page.text, "9 of 9 sessions" in page.text) == (True, True)


def test_a_lesson_of_a_project_that_is_gone_is_kept_only_where_the_user_chooses(forge, ui, shop):
    stale = draft_of(forge, ui, "lessons")
    shutil.rmtree(shop)
    refused = submit(ui, stale, name="mine")
    assert (refused.status, shop.exists()) == (400, False)
    page = draft_of(forge, ui, "lessons")
    assert "not a folder on this machine" in page.text
    assert (submit(ui, page, name="mine").status, forge.call("skills")["skills"]) == (400, [])
    submit(ui, page, name="mine", project="")
    assert (forge.home / ".agents/skills/mine/SKILL.md").exists()


def test_a_turn_can_be_drafted_and_is_then_distilled(forge, ui, shop):
    submit(ui, ui.open(ui.get("/session", id="s1").link("/draft")), name="check-the-app")
    assert (shop / ".agents/skills/check-the-app/SKILL.md").exists()
    assert forge.turns("s1", "wasted") == [(True,)]


def test_a_candidate_goes_to_its_projects_ledger_where_each_move_is_shown(forge, ui, shop):
    page = submit(ui, draft_of(forge, ui, "candidates"), tool_name="review_comments")
    ui.open(page.action("/tool"), {"note": "Needs paging."})
    ui.open(page.action("/tool"), {"status": "abandoned", "note": ""})
    page = ui.open(page.action("/tool"), {"status": "forged", "note": "In scripts/."})
    steps = ("Proposed", "Noted", "Needs paging.", "Moved to abandoned", "Moved to forged", "In scripts/.")
    assert sorted(steps, key=page.text.index) == list(steps)
    (entry,) = forge.call("tools", cwd=str(shop))["tools"]
    assert (entry["status"], len(entry["evidence"])) == ("forged", 3)
    assert "review_comments" in ui.get("/ledger").text
    assert ui.open(page.action("/tool"), {"status": "lost"}).status == 400


def test_a_dismissal_in_the_inbox_can_be_undone_from_its_message(forge, ui):
    after = ui.open(ui.get("/inbox").action("/dismiss"), {})
    assert ("Dismissed 1" in after.text, forge.call("lessons")["lessons"]) == (True, [])
    assert "command not found" in ui.get("/inbox", state="dismissed").text
    undo = [given["action"] for tag, given in after.tags if tag == "form"][-1]
    assert "Dismissed 0" in ui.open(undo, {}).text


@pytest.mark.parametrize("query", ["lessons", "candidates"])
def test_a_dismissed_finding_leaves_the_listings_until_it_is_undone(forge, shop, query):
    (row,) = forge.call(query)[query]
    assert forge.json("dismiss", row["id"].upper())["dismissed"]
    assert row["id"] in forge.run("dismiss", row["id"]).stdout
    assert len(forge.events(types=["finding/dismissed"])) == 1
    forge.append("later", event("session/start", cwd=str(shop)), prompt(), *fixed())
    forge.call("rebuild")
    assert forge.json(query, "--all")[query] == forge.call(query, cwd=str(shop))[query] == []
    assert forge.json(query, row["id"])[query][0]["state"] == "dismissed"
    assert row["id"] in forge.run("dismiss").stdout
    forge.json("dismiss", row["id"], "--undo")
    assert [each["state"] for each in forge.call(query)[query]] == ["open"]


def test_a_listing_says_where_its_rows_went_and_shows_examples_only_by_id(forge, ui, shop):
    for query in ("lessons", "candidates"):
        (row,) = forge.call(query)[query]
        assert " turn 1:" not in forge.run(query, "--all").stdout
        assert " turn 1:" in forge.run(query, row["id"]).stdout
        forge.json("dismiss", row["id"])
        assert "that recurs is dismissed" in forge.run(query, "--all").stdout
    assert "All that was found is kept or dismissed" in ui.get("/").text
    forge.json("dismiss", row["id"], "--undo")
    page = submit(ui, draft_of(forge, ui, "candidates"), tool_name="review_comments")
    ui.open(page.action("/tool"), {"status": "forged"})
    assert "that recurs is settled" in forge.run("candidates", "--all").stdout
    assert "In the ledger as review_comments" in ui.get("/inbox", state="kept").text


def test_a_forged_tool_and_its_skill_lead_to_each_other(forge, ui, shop):
    (row,) = forge.call("candidates")["candidates"]
    words = ("comments", "--description", "d", "--body-file", "-", "--candidate", row["id"])
    forge.json("commit", *words, "--script", forge.write("go.sh", b"#!/bin/sh\n:\n"), stdin=b"Run it.", cwd=shop)
    entry = ui.get("/tool", name="comments", project=str(shop))
    assert "comments/scripts/go.sh" in entry.text
    skill = ui.open(entry.link("/skill?"))
    assert "Agents wrote this by hand" in skill.text
    forge.json("skills", "retire", "comments", cwd=shop)
    assert "Its script is not installed" in ui.open(skill.link("/tool")).text


def test_a_paused_recording_is_shown_wherever_agents_would_be(forge, ui):
    forge.call("pause")
    for page in (ui.get("/"), ui.get("/sessions"), ui.get("/session", id="s1"), ui.get("/status")):
        assert "forge-cli resume" in page.text
    refused = submit(ui, draft_of(forge, ui, "lessons"))
    assert "Run <code>forge-cli resume</code>." in refused.html
    forge.call("resume")
    assert "paused" not in ui.get("/").text


def test_dismissing_needs_a_known_id(forge):
    assert forge.error("dismiss", "nothing")["code"] == "not_found"
    assert forge.error("dismiss", "--undo", status=2)["code"] == "usage"
    assert "Nothing is dismissed" in forge.run("dismiss").stdout
