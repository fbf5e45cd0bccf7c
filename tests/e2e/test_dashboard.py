"""The dashboard in a real Chromium, which must be on PATH. Run it with `make e2e ARGS="-k dashboard"`."""

import shutil

import pytest
from playwright.sync_api import expect

from examples import shop
from forge.events.client import Client
from tests.support.dashboard import HOSTILE, Dashboard, recurring
from tests.support.forge import event, eventually, prompt, ran, step


def test_a_skill_is_edited_and_committed_from_the_inbox(forge, ui, page):
    recurring(forge, forge.home)
    page.goto(ui.url)
    page.get_by_role("link", name="Inbox", exact=True).click()
    page.get_by_role("link", name="Open draft for command not found").click()
    page.get_by_label("Name").fill("Use Python3")
    page.get_by_label("Body").fill("Run `python3`.\n\n不要用 python。")
    page.get_by_role("button", name="Commit skill").click()
    expect(page.locator("#problem")).to_contain_text("lower-case")
    page.get_by_label("Name").fill("use-python3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("use-python3")
    written = (forge.home / ".agents/skills/use-python3/SKILL.md").read_bytes()
    assert written.decode().endswith("Run `python3`.\n\n不要用 python。\n")


def test_a_live_event_arrives_across_a_restart_and_disturbs_nothing(forge, ui, page):
    forge.append("s", *(each for number in range(45) for each in (prompt(f"ask {number}"), step(900 * number))))
    forge.append("s", *(each for number in range(60) for each in ran(f"c{number}", f"echo {number}")))
    page.goto(ui.address("/session", id="s"))
    page.locator("#entry-9 summary").click()
    page.evaluate("scrollTo(0, 400); document.querySelector('.scrolls').scrollTop = 150")
    state = """[scrollY, document.querySelector('.scrolls').scrollTop, document.activeElement.closest('li')?.id,
                document.querySelector('#entry-9 details').open]"""

    forge.append("s", event("assistant/message", text="A first live word"))
    expect(page.locator("#turn")).to_contain_text("A first live word")
    forge.kill()
    expect(page.locator("#connection")).to_contain_text("not running")
    forge.start()
    forge.append("s", event("assistant/message", text="A word after the restart"))
    expect(page.locator("#turn")).to_contain_text("A word after the restart")
    expect(page.locator("#connection")).to_be_empty()
    assert page.evaluate(state) == [400, 150, "entry-9", True]

    forge.append("s", prompt("A new turn"))
    expect(page.locator("#turns")).to_contain_text("A new turn")
    expect(page.locator("#turn h2")).to_have_text("Turn 45")
    page.get_by_role("link", name="Follow the latest turn").click()
    expect(page.locator("#turn h2")).to_have_text("Turn 46")
    forge.append("s", prompt("And another"))
    expect(page.locator("#turn h2")).to_have_text("Turn 47")
    ui.stop()
    expect(page.locator("#connection")).to_contain_text("has stopped")


def test_typing_goes_on_while_the_page_follows(forge, ui, page):
    page.goto(ui.address("/sessions"))
    page.keyboard.type("/half a")
    forge.append("s", prompt("half a word"))
    expect(page.locator("#active")).to_contain_text("Working")
    page.keyboard.type(" word\n")
    expect(page.get_by_role("searchbox")).to_have_value("half a word")
    expect(page.locator(".hit")).to_contain_text("prompt in turn 1")


def test_script_tags_and_escape_sequences_in_a_transcript_are_inert(forge, ui, page):
    def record(kind, content):
        shared = {"sessionId": "s", "cwd": str(forge.home), "timestamp": "2026-05-01T10:00:00Z"}
        return shared | {"type": kind, "uuid": kind, "message": {"id": "m", "role": kind, "content": content}}

    said = [record("user", f"Look: {HOSTILE}"), record("assistant", [{"type": "text", "text": HOSTILE}])]
    forge.write(".claude/projects/-app/s.jsonl", said)
    forge.call("import")
    for path, params in (("/", {}), ("/sessions", {"q": "owned"}), ("/session", {"id": "s"})):
        page.goto(ui.address(path, **params))
        expect(page.locator("main")).to_contain_text("<script>document.title='owned'</script>")
        assert (page.title() != "owned", page.locator("main :is(script, img)").count()) == (True, 0)
    expect(page.locator(".reply")).to_contain_text(r"\x1b]0;owned\x07\u202e{{ 7 * 7 }}")
    # A live update parses the page anew, by another way than loading does.
    forge.append("s", event("assistant/message", text=f"Live: {HOSTILE}"))
    expect(page.locator("#turn")).to_contain_text("Live: <script>")
    assert (page.title() != "owned", page.locator("main :is(script, img)").count()) == (True, 0)


def test_the_private_file_opens_the_dashboard_and_an_address_without_the_token_does_not(forge, ui, page):
    assert page.goto(ui.url.partition("?")[0]).status == 403
    ui.stop()
    with Dashboard(forge, "--port", ui.port, env={"BROWSER": shutil.which("true")}):
        page.goto(eventually(lambda: next(forge.folder.glob("dashboard-*.html"), None)).as_uri())
        expect(page.locator("main")).to_contain_text("What should I keep?")


def test_the_keyboard_alone_dismisses_and_undoes(forge, ui, page):
    def tab_to(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reached {name}")

    recurring(forge, forge.home)
    page.goto(ui.address("/inbox"))
    tab_to("Dismiss")
    expect(page.locator(".finding")).to_have_count(1)
    tab_to("Undo")
    expect(page.locator(".finding")).to_have_count(2)


def test_a_refused_form_keeps_its_note_and_an_accepted_one_is_cleared(forge, ui, page):
    recurring(forge, forge.home)
    tool = forge.json("draft", forge.call("candidates")["candidates"][0]["id"], "--commit")["tool"]
    page.goto(ui.address("/tool", name=tool))
    page.get_by_label("Note").fill("Built it")
    forged = page.get_by_role("button", name="Move to forged")
    forged.evaluate("button => { button.value = 'lost'; button.click(); button.value = 'forged' }")
    expect(page.locator("#refusal")).to_contain_text("is one of")
    expect(page.get_by_label("Note")).to_have_value("Built it")
    forged.click()
    expect(page.locator("#changes")).to_contain_text("Built it")
    expect(page.get_by_label("Note")).to_have_value("")
    expect(page.locator("#refusal")).to_be_empty()


def test_a_session_of_2000_turns_can_be_walked_through(forge, ui, page):
    forge.append("s", *(each for n in range(1, 2001) for each in (prompt(f"ask {n}"), step(n % 90 * 2000))))
    page.goto(ui.address("/session", id="s"))
    page.keyboard.press("j")
    expect(page.locator("#turn .prompt")).to_contain_text("ask 1999")
    page.get_by_role("link", name="Skip the list").press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Previous turn")).to_be_focused()
    page.locator("#chart .strip a").first.click()
    expect(page.locator("#turn h2")).to_have_text("Turn 100")
    page.locator("#chart a").first.click()
    expect(page.locator("#turn h2")).to_have_text("Turn 1")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator("#turn-1")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#turn h2")).to_have_text("Turn 100")


def test_no_page_is_wider_than_a_phone_and_dark_follows_the_system(forge, ui, page):
    with Client(forge.folder) as client:
        running = shop.record(client, str(forge.home))
    page.set_viewport_size({"width": 340, "height": 700})
    addresses = [ui.address(path) for path in ("/", "/inbox", "/sessions", "/skills", "/ledger", "/status")]
    addresses += [
        ui.address("/session", id=running),
        ui.address("/draft", id=forge.call("lessons")["lessons"][0]["id"]),
        ui.address("/skill", name="migrate-a-new-database", project=forge.home),
    ]
    for address in addresses:
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address
    red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/))"
    assert page.evaluate(red) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red) < 50
