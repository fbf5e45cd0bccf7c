"""A click acts once, on what was aimed at, and typed text is not lost."""

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard, recurring
from tests.support.forge import ran

STAGE = "{name: notes, desc: Notes of %s, output_files: [NOTES.md], need_human_check: true}"
TYPED = "Mine, with \x1b[1m and \u202e pasted in."


def ask_approval(forge, name):
    folder = forge.write(f"{name}/NOTES.md", b"A dark theme.").parent
    workflow = forge.write(f"{name}/flow.yaml", f"mission: {{name: {name}}}\nstage: [{STAGE % name}]".encode())
    forge.json("workflow", "start", workflow, cwd=folder)
    forge.run("workflow", "complete", cwd=folder)
    return folder


def waiting(forge):
    return [stage["mission"] for stage in forge.call("workflow/waiting", all=True)["waiting"]]


def aim(button):
    button.hover()
    expect(button).to_be_enabled()


def press(page, count=1):
    """Wherever the pointer is."""
    page.mouse.down(click_count=count)
    page.mouse.up(click_count=count)


def open_draft(forge, ui, page):
    recurring(forge, forge.home)
    page.goto(ui.address("/inbox"))
    page.get_by_role("link", name="Open draft for command not found").click()
    page.get_by_label("Body").fill(TYPED)


def test_a_double_click_approves_the_stage_aimed_at_and_a_new_one_moves_nothing(forge, ui, page):
    ask_approval(forge, "first")
    page.goto(ui.address("/status"))
    aim(page.get_by_role("button", name="Approve"))
    ask_approval(forge, "later")
    expect(page.locator(".gate")).to_have_count(2)
    press(page)
    expect(page.locator("#said")).to_contain_text("Notes of first")
    press(page, 2)
    expect(page.locator(".gate")).to_have_count(1)
    assert waiting(forge) == ["later"]


def test_a_card_that_slides_under_the_pointer_takes_no_click_and_the_lost_one_leaves_its_message(forge, ui, page):
    folder = ask_approval(forge, "first")
    ask_approval(forge, "later")
    page.goto(ui.address("/status"))
    page.get_by_label("Message to the agent").first.fill("Half a thought")
    aim(page.get_by_role("button", name="Approve").first)
    forge.json("workflow", "stop", folder / "flow.yaml", cwd=folder)
    page.wait_for_selector("#refusal :text('Half a thought')")
    press(page)
    expect(page.locator("#refusal")).to_contain_text("did nothing")
    assert waiting(forge) == ["later"]


def test_a_card_lists_its_files_and_the_earlier_decision(forge, ui, page):
    folder = ask_approval(forge, "first")
    page.goto(ui.address("/status"))
    expect(page.locator(".gate")).to_contain_text("NOTES.mdchanged just now")
    page.get_by_label("Message to the agent").fill("Name the fixes")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#said")).to_contain_text("Rejected")
    forge.write("first/NOTES.md", b"A dark theme, and two fixes.")
    forge.run("workflow", "complete", cwd=folder)
    expect(page.locator(".gate")).to_contain_text("Rejected just now. The work has changed since. Name the fixes")
    expect(page.get_by_label("Message to the agent")).to_have_value("")


@pytest.mark.parametrize("count", [1, 2])
def test_two_quick_clicks_dismiss_one_finding(forge, ui, page, count):
    failure, fix = ran("t", "timeout 5 make", "bash: timeout: command not found", 127), ran("u", "gtimeout 5 make")
    recurring(forge, forge.home, *failure, *fix)
    page.goto(ui.address("/inbox"))
    aim(page.get_by_role("button", name="Dismiss").first)
    press(page)
    page.wait_for_selector("#said .toast")
    press(page, count)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#said")).to_contain_text("Brought back")
    assert forge.json("dismiss")["findings"] == []


def test_a_double_click_commits_once_and_a_tick_replaces_only_the_name_that_it_was_for(forge, ui, page):
    files = {name: forge.write(f".agents/skills/{name}/SKILL.md", b"By hand.") for name in ("one", "two")}
    open_draft(forge, ui, page)
    page.get_by_label("Body").fill("Run python3.")
    name, commit = page.get_by_label("Name", exact=True), page.get_by_role("button", name="Commit skill")
    name.fill("one")
    commit.click()
    page.get_by_label("Replace one").check()
    name.fill("two")
    commit.click()
    expect(page.get_by_label("Replace two")).not_to_be_checked()
    assert [file.read_text() for file in files.values()] == ["By hand."] * 2
    page.get_by_label("Replace two").check()
    commit.dblclick(delay=80)
    expect(page.get_by_role("heading", level=1)).to_have_text("two")
    expect(page.locator("#said")).to_contain_text("Committed")
    assert (files["one"].read_text(), files["two"].read_text().endswith("Run python3.\n")) == ("By hand.", True)


def test_typed_text_outlasts_a_refusal_back_a_dismissal_and_a_restart(forge, ui, page):
    open_draft(forge, ui, page)
    body, commit = page.get_by_label("Body"), page.get_by_role("button", name="Commit skill")
    page.get_by_label("Name", exact=True).fill("Not A Name")
    commit.click()
    expect(page.locator("#problem")).to_be_in_viewport()
    expect(body).to_have_value(TYPED)
    page.evaluate("history.back()")
    page.get_by_role("link", name="Open draft for command not found").click()
    expect(body).to_have_value(TYPED)
    page.get_by_role("button", name="Dismiss this finding").click()
    expect(page.get_by_role("button", name="Bring back this finding")).to_be_visible()
    expect(body).to_have_value(TYPED)
    ui.stop()
    commit.click()
    expect(page.locator("#connection")).to_contain_text("has stopped")
    with Dashboard(forge, "--no-open", "--port", ui.port) as again:
        commit.click()
        expect(page.locator("#draft")).to_contain_text("has stopped")
        expect(body).to_have_value(TYPED)
        page.goto(page.url.replace(ui.token, again.token))
        expect(body).to_have_value(TYPED)
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Discard my edits").click()
        page.reload()
        expect(body).not_to_have_value(TYPED)


def test_without_scripts_a_refusal_gives_back_control_characters_as_they_were(forge, ui):
    recurring(forge, forge.home)
    draft = ui.open(ui.get("/inbox").link("/draft"))
    assert ui.open(draft.action("/draft"), draft.fields | {"name": "No", "body": TYPED}).fields["body"] == TYPED


def test_an_empty_note_is_not_called_saved(forge, ui, page):
    recurring(forge, forge.home)
    tool = forge.json("draft", forge.call("candidates")["candidates"][0]["id"], "--commit")["tool"]
    page.goto(ui.address("/tool", name=tool))
    page.get_by_role("button", name="Add the note").click()
    expect(page.locator("#refusal")).to_contain_text("The note is empty")
