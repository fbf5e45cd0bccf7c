"""In a browser: keeping a finding, the advice that sessions get, and a skill's page."""

import pytest
from playwright.sync_api import expect

from tests.support.advice import ZSH, failed_in, make_project, worked_in
from tests.support.dashboard import Dashboard, recurring
from tests.support.forge import event, prompt, ran

RULE = "Always run the linter before you commit."


@pytest.fixture
def project(forge):
    (make_project(forge) / "CLAUDE.md").write_text("# Rules\n")
    failed_in(forge, forge.home / "project", "a", "b", "c", ago=60_000)
    return forge.home / "project"


@pytest.fixture
def ui(forge, project):
    with Dashboard(forge, cwd=project) as dashboard:
        yield dashboard


def test_each_kind_of_finding_is_kept_with_one_click_after_its_preview(forge, project, ui, page):
    for name in "defg":
        forge.append(name, event("session/start", cwd=str(project), host="claude"), prompt("Fix " + name), prompt(RULE))
    recurring(forge, project)
    file = project / "CLAUDE.md"
    page.goto(ui.address("/inbox"))
    lesson = page.get_by_role("region", name="Lessons").get_by_role("listitem").filter(has_text=ZSH)
    expect(lesson.locator(".facts")).to_contain_text("tokens")
    habit = page.get_by_role("region", name="Habits").get_by_role("listitem").filter(has_text="linter")
    expect(habit).to_contain_text("4 times in 4 sessions")

    for row, words in ((lesson, ZSH), (habit, "run the linter")):
        before = file.read_text()
        row.get_by_role("link", name="Keep").click()
        expect(page.locator("#change")).to_contain_text(str(file))
        added = [line[1:] for line in page.locator("#change .good").all_text_contents()]
        assert file.read_text() == before
        page.get_by_role("button", name="Keep it").dblclick()
        expect(page.locator("#said")).to_contain_text(words)
        expect(row).to_have_count(0)
        assert sorted(file.read_text().splitlines()) == sorted(before.splitlines() + added)

    page.get_by_role("region", name="candidates").get_by_role("link", name="Keep").click()
    page.get_by_role("button", name="Keep it").click()
    expect(page.locator("#said")).to_contain_text("Kept as the ledger entry")
    assert len(forge.call("tools", cwd=str(project))["tools"]) == 1

    page.goto(ui.address("/inbox", state="kept"))
    lesson.get_by_role("link", name="Take out").click()
    expect(page.locator("#change .bad")).to_contain_text(ZSH)
    page.get_by_role("button", name="Take it out").click()
    expect(page.locator("#said")).to_contain_text("Took out")
    assert ZSH not in file.read_text() and "linter" in file.read_text()


def test_only_the_change_that_was_shown_is_written(project, ui, page):
    file = project / "CLAUDE.md"
    page.goto(ui.address("/inbox"))
    page.get_by_role("link", name="Keep").click()
    keep, line = page.get_by_role("button", name="Keep it"), page.get_by_label("The line")
    line.fill(secret := "Use ghp_" + "a1B2c3" * 6)
    keep.click()
    expect(page.locator("#problem")).to_contain_text("secret")
    expect(line).to_have_value(secret)
    line.fill("Quote <b>globs</b> 用.")
    keep.click()
    expect(page.locator("#change")).to_contain_text("Quote &lt;b>globs")
    file.write_text("# Other rules\n")
    keep.click()
    expect(page.locator("#change")).to_contain_text("# Other rules")
    assert file.read_text() == "# Other rules\n"
    keep.click()
    expect(page.locator("#said")).to_contain_text("Kept as the line: Quote")
    assert file.read_text().count("用") == 1


def test_a_lesson_without_advice_is_kept_in_the_users_words(forge, project, ui, page):
    worked_in(forge, project, *"xyz", calls=ran("1", "make ship", "Error: the frobnicator is not licensed", 1))
    page.goto(ui.address("/inbox"))
    page.get_by_role("listitem").filter(has_text="frobnicator").get_by_role("link", name="Keep").click()
    page.get_by_label("The line").fill("Never ship from here.")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Keep it").click()
    expect(page.locator("#said")).to_contain_text("Kept as the line")
    assert "Never ship from here." in (project / "CLAUDE.md").read_text()


def test_the_advice_page_gives_what_is_told_and_what_it_prevented(forge, project, ui, page):
    page.goto(ui.url)
    page.get_by_role("link", name="Advice", exact=True).click()
    expect(page.locator("#told pre")).to_have_text(forge.json("told", cwd=project)["text"])
    page.get_by_role("link", name="Keep in the instruction file").click()
    page.get_by_role("button", name="Keep it").click()
    expect(page.locator("#said")).to_contain_text(ZSH)
    page.get_by_role("link", name="Advice", exact=True).click()
    worked_in(forge, project, *"12345")
    for words in ("told no advice", "In the instruction file", "3 of 3 sessions", "about 5 sessions spared", "Helped"):
        expect(page.locator("main")).to_contain_text(words)
    page.get_by_label("Host").select_option("codex")  # It does not read CLAUDE.md.
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#told")).to_contain_text(ZSH)


def test_a_skill_shows_its_scripts_and_its_effect_and_is_edited(forge, project, ui, page):
    (lesson,) = forge.call("lessons")["lessons"]
    name = forge.json("draft", lesson["id"], "--commit", cwd=project)["name"]
    forge.json("skills", "edit", name, "--script", forge.write("find.sh", b"#!/bin/sh\necho found\n"), cwd=project)
    forge.write(".agents/skills/theirs/SKILL.md", b"---\nname: theirs\ndescription: Made by hand\n---\nGo.")
    page.goto(ui.address("/skills"))
    expect(page.locator("#offered li", has_text="Made by hand")).to_contain_text("Not written by forge")
    page.get_by_role("link", name=name).click()
    for words in ("scripts/find.sh", "echo found", "3 of 3 sessions before", "The bars are the share of sessions"):
        expect(page.locator("main")).to_contain_text(words)

    page.get_by_text("Edit", exact=True).click()
    text, save = page.get_by_label("SKILL.md"), page.get_by_role("button", name="Save")
    before = text.input_value()
    text.fill(refused := f"{before}ghp_{'a1B2c3' * 6}")
    save.click()
    expect(page.locator("#editing #problem")).to_contain_text("secret")
    expect(text).to_have_value(refused)
    text.fill(f"{before}Also in CI.")
    save.click()
    expect(page.locator("#said")).to_contain_text("Saved as version 3")
    (file, *_) = project.glob(f".*/skills/{name}/SKILL.md")
    assert "Also in CI." in file.read_text() and (file.parent / "scripts/find.sh").exists()
