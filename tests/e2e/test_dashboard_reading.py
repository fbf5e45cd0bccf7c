"""The reader keeps their place, and is led to what they asked for."""

from playwright.sync_api import expect

from tests.support.forge import event, prompt, ran, step

FILLER = "a line of output\n" * 600


def calls(count, start=0):
    return [each for number in range(start, start + count) for each in ran(f"c{number}", f"echo {number}")]


def test_a_hit_opens_at_its_match_wherever_that_is(forge, ui, page):
    buried = ran("x", "make", f"zebra\n{FILLER}the zebra <b>crossing</b>\n{FILLER}")
    forge.append("s", prompt(), *calls(220), *buried, event("assistant/message", text=f"{FILLER}giraffes {FILLER}"))
    for query, match in (("zebra crossing", "crossing"), ("giraffe", "giraffes")):
        page.goto(ui.address("/sessions", q=query))
        page.locator(".hit a").click()
        expect(page.locator("#turn mark", has_text=match)).to_be_in_viewport()
    page.locator("#entry-222 summary").click()
    expect(page.locator("#entry-222")).not_to_contain_text("crossing")
    page.locator("#entry-222").get_by_role("link", name="Show all of it").click()
    expect(page.locator("#entry-222")).to_contain_text("<b>crossing</b>")


def test_search_has_more_and_filters_and_the_focus_goes_to_what_is_new(forge, ui, page):
    forge.append("s", event("session/start", host="codex"), *(prompt(f"zebra {number}") for number in range(40)))
    forge.append("t", event("session/start", host="claude"), prompt(), *ran("c", "cat zebra"))
    page.goto(ui.address("/sessions", q="zebra"))
    expect(page.locator(".hit")).to_have_count(30)
    page.get_by_role("link", name="Show more").press("Enter")
    expect(page.locator(".hit a").nth(30)).to_be_focused()
    expect(page.locator(".hit a").nth(30)).to_be_in_viewport()
    for label, value, count in (("Kind", "prompt", 40), ("Host", "claude", 0), ("Kind", "", 1), ("Since", "7d", 1)):
        page.get_by_label(label).select_option(value)
        with page.expect_navigation():
            page.get_by_role("button", name="Search").click()
        expect(page.locator(".hit")).to_have_count(min(count, 30))


def test_a_reader_who_has_scrolled_keeps_the_text_and_a_chosen_turn_opens_at_its_start(forge, ui, page):
    forge.append("s", prompt("first"), *calls(100), prompt("second"), *calls(149, 100))
    page.goto(ui.address("/session", id="s"))
    follow = page.get_by_role("link", name="Follow the latest turn")
    place = "Math.round(document.querySelector('#entry-{} summary').getBoundingClientRect().y)"
    for arriving, entry in ((calls(140, 300), 40), ([prompt("third")], 190)):
        page.locator(f"#entry-{entry}").evaluate("entry => entry.scrollIntoView()")
        before = page.evaluate(place.format(entry))
        forge.append("s", *arriving)
        expect(follow).to_be_in_viewport()
        assert abs(page.evaluate(place.format(entry)) - before) <= 1
        follow.click()
        expect(page.locator("#turn h2")).to_be_in_viewport()
    page.locator("#turn-2").click()
    page.locator("#entry-140").scroll_into_view_if_needed()
    page.locator("#turn-1").click()
    expect(page.locator("#turn .prompt", has_text="first")).to_be_in_viewport()


def test_quick_keys_all_count_and_none_starts_a_stopped_daemon(forge, ui, page):
    forge.append("s", *(prompt(f"ask {number}") for number in range(9)))
    page.goto(ui.address("/session", id="s"))
    page.keyboard.type("kjjkjjj")  # Turn 5 shows only after the last key.
    expect(page.locator("#turn h2")).to_have_text("Turn 5")
    forge.stop()
    with page.expect_response(lambda response: "turn=4" in response.url):
        page.keyboard.press("j")
    expect(page.locator("#connection")).to_contain_text("not running")
    assert not forge.json("status")["running"]
    page.reload()
    expect(page.locator("#refusal")).to_contain_text("the dashboard started it")


def test_status_follows_a_pause_and_a_stop_and_the_scope_holds(forge, ui, page):
    forge.append("theirs", event("session/start", cwd="/srv/shop/.worktrees/1"), prompt("Feed the llama"))
    page.goto(ui.address("/sessions"))
    forge.append("ours", event("session/start", cwd=str(forge.home)), prompt("Shear the alpaca"))
    expect(page.locator("#every")).to_contain_text("alpaca")
    expect(page.locator("#every")).to_contain_text("shop/.worktrees/1")
    page.get_by_role("link", name="Status").click()
    expect(page.get_by_role("link", name="All projects", exact=True)).to_have_attribute("aria-current", "true")
    badge = page.locator(".title .badge")
    for change, word in (("pause", "Paused"), ("resume", "Recording")):
        forge.call(change)
        expect(badge).to_have_text(word)
    forge.stop()
    expect(badge).to_have_text("Not recording")
    forge.start()
    expect(badge).to_have_text("Recording")


def test_a_session_points_to_its_compactions_failures_and_relatives(forge, ui, page):
    forge.append("s", event("session/start", parent="gone"), prompt(), step(9000), event("compaction/end"), prompt())
    forge.append("s", *calls(200), *ran("bad", "make", "broken", 2), *calls(110, 200))
    call, result = ran("late", "make test", "1 failed", 1)
    forge.append("s", event("assistant/message", text=" \n"), call)
    forge.append("helper", event("session/start", parent="s"), prompt("Look around"))
    page.goto(ui.address("/session", id="s"))
    expect(page.locator("#turn-1").get_by_role("img", name="context compacted")).to_be_visible()
    expect(page.locator(".title")).to_contain_text("subagent of a session that is not in the log")
    expect(page.locator(".reply")).to_have_count(0)
    forge.append("s", result)
    expect(page.get_by_text("1 failed", exact=True)).to_be_visible()
    page.get_by_role("link", name="1 failure in part 2").first.click()
    expect(page.get_by_text("broken")).to_be_in_viewport()
    page.get_by_role("link", name="Look around").click()
    page.get_by_role("link", name="go", exact=True).click()
    expect(page.locator("#subagents")).to_be_visible()


def test_tasks_are_those_of_the_turns_end_and_come_before_the_turn_on_a_phone(forge, ui, page):
    forge.append("s", event("session/start", cwd=str(forge.home)), prompt(), *calls(140))
    forge.json("plan", "create", "Limits", "--task", "Add a bucket", "--session", "s")
    forge.append("s", step(), event("turn/end"))
    forge.append("other", event("session/start", cwd=str(forge.home)), prompt())
    forge.json("plan", "update", "1.1", "completed", "--session", "other")
    forge.append("s", prompt())
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto(ui.address("/session", id="s", turn=1))
    expect(page.locator("#tasks")).to_contain_text("Plan 0/1")
    assert page.locator("#tasks").bounding_box()["y"] < page.locator("#turn").bounding_box()["y"]
