"""In a browser: what sessions cost, finding one, and going on with it."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.forge import event, prompt, ran, step


def on(day, *events):
    return [each | {"time": int(datetime(2026, 3, day, 12, tzinfo=UTC).timestamp() * 1000)} for each in events]


def test_usage_gives_the_cost_by_day_model_and_session_and_the_waste(forge, ui, page):
    sonnet = {"model": "claude-sonnet-4-5"}
    forge.append("cheap", *on(1, prompt("A small job"), step(100_000, 0, **sonnet), *ran("1", "make", "x" * 400, 2)))
    forge.append(
        "dear", *on(2, prompt("A large job"), step(100_000, 100_000, **sonnet), step(50, 50, model="home-made"))
    )
    page.goto(ui.url)
    page.get_by_role("link", name="Usage").click()
    expect(page.locator(".figure")).to_have_text("$2.10+")
    expect(page.locator("#totals")).to_contain_text("100 tokens of home-made")
    expect(page.locator("#waste dd").first).to_have_text("1 call about 100 tokens")
    tables = {
        "days": ["2026-03-02", "$1.80+", "2026-03-01", "$0.30"],
        "models": ["claude-sonnet-4-5", "$2.10", "home-made", "Unpriced"],
        "dearest": ["A large job", "$1.80+", "A small job", "$0.30"],
    }
    for name, cells in tables.items():
        expect(page.locator(f"#{name} td:not(.wide)")).to_have_text(cells)
    page.get_by_role("link", name="A large job").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("A large job")
    page.go_back()
    page.get_by_role("link", name="7 days").click()
    expect(page.locator("main")).to_contain_text("No usage is recorded for that time")


def test_sessions_are_filtered(forge, ui, page):
    edit = [
        event("tool/call", call="e", name="Write", input={"file_path": f"{forge.home}/src/cart.py", "content": "x"}),
        event("tool/result", call="e", output="ok"),
    ]
    work = {
        "edits": edit,
        "commits": ran("c", "git commit -m Cart", "[main 1a2b3c4] Cart\n 1 file changed"),
        "opens": ran("p", "gh pr create --fill", "https://github.com/acme/shop/pull/42"),
    }
    for day, (name, calls) in enumerate(work.items(), 1):
        start = event("session/start", cwd=str(forge.home), host="codex" if name == "opens" else "claude")
        forge.append(name, *on(day, start, prompt(name), *calls))
    page.goto(ui.address("/sessions"))
    for filters, expected in [
        ({"From": "2026-03-02", "To": "2026-03-02"}, ["commits"]),
        ({"Host": "claude"}, ["commits", "edits"]),
        ({"Edited file": "src/cart.py"}, ["edits"]),
        ({"Commit": "1a2b3c4d5e"}, ["commits"]),
        ({"Pull request": "#42"}, ["opens"]),
        ({"Pull request": "43"}, []),
    ]:
        for label, value in filters.items():
            field = page.get_by_role("combobox") if label == "Host" else page.get_by_label(label, exact=True)
            field.select_option(value) if label == "Host" else field.fill(value)
        page.get_by_role("button", name="Filter").click()
        expect(page.locator("#every .stretched")).to_have_text(expected)
        page.get_by_role("link", name="Clear").click()
        expect(page.locator("#every .stretched")).to_have_count(3)
    page.get_by_label("Commit").fill("HEAD")
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("not a commit's hash")
    expect(page.get_by_label("Commit")).to_have_value("HEAD")


def test_a_session_gives_its_brief_its_resume_command_and_its_markdown(forge, ui, page):
    start = event("session/start", cwd="/work/my shop", host="claude")
    forge.append("s1", start, prompt("Move the invoices 用"), *ran("1"), event("assistant/message", text="Moved."))
    page.goto(ui.address("/session", id="s1"))
    expect(page.locator("#resume")).to_have_text("cd '/work/my shop' && claude --resume s1")
    page.get_by_role("link", name="Show the brief").click()
    expect(page.locator("#brief")).to_have_text(forge.json("brief", "--session", "s1")["text"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as Markdown").click()
    assert download.value.suggested_filename == "session-s1.md"
    assert download.value.path().read_text() == forge.json("show", "--session", "s1")["text"] + "\n"
