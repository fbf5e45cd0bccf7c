"""What the pages show."""

import random
import re
import time
from urllib.parse import urlsplit

import pytest

from examples import shop
from forge.cli.dashboard import chart
from forge.events.client import Client
from tests.support.dashboard import HOSTILE, Dashboard, recurring
from tests.support.forge import event, fixed, prompt, ran, step


@pytest.fixture
def ui(forge):
    with Dashboard(forge) as dashboard:
        yield dashboard


def crawl(ui, each_kind=2):
    """Follows links from the first page: a few of each kind, which is a path with the names of its parameters."""
    pages, kinds, waiting = {}, [], [ui.path("/"), ui.path("/sessions", q="owned")]
    for link in waiting:
        kind = re.sub(r"scope=\w+&|=[^&]*", "", link)
        if link not in pages and kinds.count(kind) < each_kind:
            kinds.append(kind)
            pages[link] = ui.open(link.partition("#")[0])
            waiting += pages[link].links if "html" in pages[link].headers["content-type"] else []
    return pages


def test_every_link_leads_to_a_page_of_the_dashboard(forge, ui):
    with Client(forge.folder) as client:
        shop.record(client, str(forge.home))
    forge.json("draft", forge.call("candidates")["candidates"][0]["id"], "--commit")
    pages = crawl(ui)
    assert {link: page.status for link, page in pages.items() if page.status != 200 or link[0] != "/"} == {}
    assert {"/inbox", "/draft", "/session", "/skill", "/tool", "/status"} <= {urlsplit(link).path for link in pages}
    first = pages[ui.path("/")].text
    answers = ("What should I keep?", "npm error", "What are my agents doing?", "Working", "Did the skills", "Helped")
    assert sorted(answers, key=first.index) == list(answers)


def test_an_empty_page_says_what_to_do_next(ui):
    for path in ("/", "/inbox", "/sessions"):
        assert "forge-cli import" in ui.get(path).text
    for path in ("/skills", "/ledger"):
        assert "in the inbox" in ui.get(path).text
    assert "forge-cli workflow start" in ui.get("/status").text


def test_recorded_text_stays_text_on_every_page(forge, ui):
    more = [
        event("session/title", title=HOSTILE),
        event("assistant/message", text=HOSTILE),
        event("todo/write", todos=[{"content": HOSTILE, "status": HOSTILE}]),
        event("tool/call", call="x", name=HOSTILE, input={HOSTILE: [HOSTILE]}),
        *ran("h", f"make {HOSTILE}", f"error: {HOSTILE}", 2),
        event("session/start", host=HOSTILE),
    ]
    recurring(forge, forge.home, *more, prefix='"><script>/../?&#')
    proposal = {"project": HOSTILE, "tool": HOSTILE, "why": HOSTILE, "note": HOSTILE, "description": HOSTILE}
    forge.append("forge:decisions", event("tool-candidate/change", **proposal))
    pages = crawl(ui, each_kind=3) | {"tool": ui.get("/tool", name=HOSTILE, project=HOSTILE, said=HOSTILE)}
    for link, page in pages.items():
        assert page.status == 200, link
        if "html" in page.headers["content-type"]:
            loaded = [given.get("src", "") for tag, given in page.tags if tag in ("script", "img")]
            assert [source.partition("?")[0] for source in loaded] == ["/static/live.js", "/static/icon.svg"], link
            assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", page.html), link
    shown = HOSTILE.replace("\x1b", r"\x1b").replace("\x07", r"\x07").replace("\u202e", r"\u202e")
    assert shown in next(page for link, page in pages.items() if link.startswith("/session?")).text


def test_pages_cover_this_project_or_all_and_links_keep_the_choice(forge, ui):
    forge.append("theirs", event("session/start", cwd="/srv/elsewhere"), prompt("Feed the llama"))
    assert "Feed the llama" in ui.get("/sessions").text
    forge.append("ours", event("session/start", cwd=str(forge.home)), prompt("Shear the alpaca"))
    assert "llama" not in ui.get("/sessions").text
    assert "No matches" in ui.get("/sessions", q="llama").text
    wide = ui.open(ui.get("/inbox", scope="all").link("/sessions"))
    assert ("llama" in wide.text, "alpaca" in wide.text, wide.fields["scope"]) == (True, True, "all")


def test_search_finds_titles_and_leads_to_the_turn(forge, ui):
    forge.append("s", event("session/title", title="Tax rounding"), prompt("one"), prompt("two 支付 <b>"), prompt())
    assert "Tax rounding" in ui.get("/sessions", q="ROUND tax").text
    found = ui.get("/sessions", q="支付")
    assert "<mark>支付</mark> &lt;b&gt;" in found.html
    assert "as of turn 2" in ui.open(found.link("/session?")).text
    forge.append("s", prompt("the latest test"))
    assert "the latest <mark>test</mark>" in ui.get("/sessions", q="test").html
    assert "no letters or digits" in ui.get("/sessions", q='"(*').text


def test_a_session_shows_its_chart_and_any_turn_with_the_todos_of_that_time(forge, ui):
    def todo(status):
        return event("todo/write", todos=[{"content": "Ship it", "status": status}])

    first = [prompt("first"), todo("pending"), *fixed(), step(90_000), event("compaction/end")]
    colourful = ran("c", "make", "\x1b[32mall green\x1b[0m")
    forge.append("s", *first, prompt("second"), todo("completed"), *colourful, step(8000))
    latest, earlier = ui.get("/session", id="s"), ui.get("/session", id="s", turn=1)
    assert "Turn 1 · 90k tokens · 1 error · compaction · marked · worth keeping" in latest.text
    assert ("Todos 1/1" in latest.text, " all green " in latest.text, "exit 127" in latest.text) == (True, True, False)
    assert all(part in earlier.text for part in ("Todos 0/1", "exit 127", "command not found", "Context compacted"))
    forge.append("new", event("session/start"))
    assert "No turns yet" in ui.get("/session", id="new").text
    for status, params in ((404, {"id": "none"}), (404, {"id": "s", "turn": 3}), (400, {"id": "s", "turn": "-1"})):
        assert ui.get("/session", **params).status == status


def test_calls_that_share_an_id_each_have_their_own_result(forge):
    forge.append("s", prompt(), *ran("c", "make", "broken", 2), *ran("c", "make -B", "built"), ran("c", "make test")[0])
    calls = forge.call("trajectory", session="s", turn=1)["entries"][1:]
    assert [(each["output"], each["failed"]) for each in calls] == [("broken", True), ("built", False), (None, False)]


def test_no_parameter_breaks_a_page(forge, ui):
    recurring(forge, forge.home)
    names = ("id", "turn", "page", "limit", "state", "name", "project", "version", "q", "said", "scope")
    for path in ("/", "/inbox", "/draft", "/sessions", "/session", "/skill", "/tool", "/status", "/none"):
        for value in ("s1", "/\0", "9" * 30):
            assert ui.get(path, **dict.fromkeys(names, value)).status < 500
        assert ui.open(f"{ui.path(path)}&path=x&self=x&said=x").status < 500


def test_a_long_session_and_a_long_turn_come_in_parts(forge, ui):
    turns = [each for number in range(1, 2001) for each in (prompt(f"ask {number}."), step(number))]
    forge.append("s", *turns, *(each for number in range(400) for each in ran(f"c{number}", f"echo {number}.")))
    latest = ui.get("/session", id="s")
    assert ("echo 399." in latest.text, "echo 0." in latest.text, len(latest.html) < 200_000) == (True, False, True)
    assert "echo 0." in ui.get("/session", id="s", turn=2000).text
    assert all(part in ui.get("/session", id="s", turn=7).text for part in ("Promptask 7.", "ask 50.", "Newer"))


def test_a_turn_read_on_its_own_has_the_events_that_it_has_in_the_whole_session(forge):
    chance, events, unanswered = random.Random(5), [], []
    for turn in range(1, 91):
        events += [prompt(f"ask {turn}", id=f"t{turn}"), step()]
        for call in (f"{turn}.{each}" for each in range(chance.randrange(3))):
            late = {"turnId": f"t{turn - chance.randrange(20)}"} if chance.random() < 0.2 else {}
            events.append(event("tool/call", call=call, name="bash", input={"command": f"run {call}"}, **late))
            unanswered.append((turn + chance.choice([0, 0, 0, 1, 5, 30]), call))
        events += [event("tool/result", call=call, output=f"of {call}") for due, call in unanswered if due == turn]
    while events:
        forge.append("s", *(events.pop(0) for _ in range(min(chance.randint(1, 9), len(events)))))

    def text(start, end):
        return forge.call("extract", session="s", start=start, end=end, linkContext=False, maxChars=10**8)["text"]

    assert "\n".join(filter(None, (text(turn, turn) for turn in range(1, 91)))) == text(1, 90)


def test_the_chart_reaches_every_turn_and_stays_inside_its_frame():
    chance = random.Random(3)
    for count in (1, 2, 7, 100, 101, 999, 2000):
        tokens = [chance.choice([0, chance.randrange(10 ** chance.randrange(1, 8))]) for _ in range(count)]
        chosen = chance.randint(1, count)
        outline = {"contextTokens": tokens, "errors": [int(at + 1 == chosen) for at in range(count)]}
        outline |= {"marked": [], "candidates": [], "compactions": [{"turn": chosen, "midTurn": False}]}
        laid = chart.lay_out(outline, chart.shown_with(chosen, count), chosen)
        assert all(0 <= value <= 100 for value in (*sum(laid.points, ()), *laid.compactions))
        assert (len(laid.columns), len(laid.compactions)) == (min(count, 100), 1)
        assert [column.turn for column in laid.columns if column.lanes and column.selected] == [chosen]
        strip = chart.strip(outline, chosen)
        openers = [column.turn for column in strip.columns] if strip else [1]
        assert {turn for each in openers for turn in chart.shown_with(each, count)} == set(range(1, count + 1))


def test_status_shows_what_a_source_skipped(forge, ui):
    forge.lay_out("claude-interactive")
    forge.write(next((forge.home / ".claude/projects").glob("*/*.jsonl")), b"{broken\n", "ab")
    forge.call("import")
    forge.call("pause")
    assert all(part in ui.get("/status").text for part in ("1 unreadable line", "forge-cli resume", "No transcripts"))


def test_a_session_is_working_while_its_subagent_is(forge, ui):
    forge.append("main", prompt("Delegate it", time=round(time.time() * 1000) - 3_600_000))
    assert "None is running" in ui.get("/").text
    forge.append("helper", event("session/start", parent="main"), prompt("Look around"))
    assert "Delegate it Working" in ui.get("/").text


def test_a_page_that_refreshes_itself_leaves_a_stopped_daemon_stopped(forge, ui):
    forge.stop()
    assert ui.open(ui.path("/"), **{"X-Following": "1"}).status == 503
    assert not forge.json("status")["running"]
    assert ui.get("/").status == 200
