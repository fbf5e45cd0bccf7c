import json
import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from forge.config.errors import ForgeError
from forge.projections.prices import listing
from forge.projections.views.spending import HUGE_CHARS, TIERS
from tests.support.forge import event, prompt, ran, step
from tests.support.mcp_client import served
from tests.support.transcripts import Claude, Codex

SONNET = "claude-sonnet-4-5"
NOON = round(datetime(2026, 2, 10, 12, tzinfo=UTC).timestamp() * 1000)
HOUR = 3_600_000


def rows(forge, by, field, **params):
    return {row["key"]: row[field] for row in forge.call("usage", by=by, **params)["rows"]}


def read(call, output, path="a.py"):
    return [
        event("tool/call", call=call, name="Read", input={"path": path}),
        event("tool/result", call=call, output=output),
    ]


def test_the_view_tells_apart_every_size_and_time_that_has_a_price_of_its_own():
    prices = [price for provider in providers for model in provider.models for price in listing.of_model(model)]
    assert {start for price in prices for start, _ in price.tiers} <= set(TIERS)
    assert not any(edge % (HOUR // 4) for price in prices for edge in price.hours or ())


def test_the_sums_cost_what_the_library_asks_for_each_request(forge):
    chance, steps, expected = random.Random(1), [], {}
    models = (SONNET, "claude-opus-4-6", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat", "deepseek-v4-pro")
    for _ in range(600):
        model, at = chance.choice(models), NOON + chance.randrange(-9000 * HOUR, 7000 * HOUR)
        inputs = chance.choice([chance.randrange(400_000), chance.choice(TIERS) + chance.randrange(2)])
        reads = chance.randint(0, inputs)
        hour = chance.randint(0, writes := chance.randint(0, inputs - reads))
        cache = {"cacheReadTokens": reads, "cacheWriteTokens": writes, "cacheWrite1hTokens": hour}
        steps.append(step(inputs, 700, model=model, time=at, **cache))
        cached = {"cache_read_tokens": reads, "cache_write_tokens": writes, "cache_write_1h_tokens": hour}
        used = Usage(input_tokens=inputs, output_tokens=700, **cached)
        price = calc_price(used, model, genai_request_timestamp=datetime.fromtimestamp(at / 1000, UTC))
        expected[model] = expected.get(model, 0) + float(price.total_price)
    forge.append("s", prompt(), *steps)
    assert rows(forge, "model", "cost") == pytest.approx(expected, abs=1e-5)


def test_a_faster_tier_costs_what_the_library_asks_for_it(forge):
    def asked(model, **context):
        at = datetime(2026, 11, 1, tzinfo=UTC)
        price = calc_price(
            Usage(input_tokens=100, output_tokens=10), model, genai_request_timestamp=at, price_context=context
        )
        return float(price.total_price)

    codex = Codex("c").prompt("go").add("turn_context", model="gpt-5.4")
    for tier in ("priority", None, None):
        codex.event("thread_settings_applied", thread_settings={"service_tier": tier}).count()
    claude = Claude("s").user("go").reply("ok")
    claude.records[-1]["message"]["model"] = "claude-opus-4-8"
    claude.records[-1]["message"]["usage"] = {"input_tokens": 100, "output_tokens": 10, "speed": "fast"}
    codex.write(forge), claude.write(forge)
    forge.json("import")
    expected = {
        "gpt-5.4": 2 * asked("gpt-5.4"),
        "gpt-5.4 (priority)": asked("gpt-5.4", service_tier="priority"),
        "claude-opus-4-8 (fast)": asked("claude-opus-4-8", speed="fast"),
    }
    assert rows(forge, "model", "cost") == pytest.approx(expected, abs=1e-6)
    assert expected["gpt-5.4 (priority)"] > asked("gpt-5.4") and expected["claude-opus-4-8 (fast)"] > asked(
        "claude-opus-4-8"
    )
    assert listing.prices(f"{SONNET} (priority)") == listing.prices(SONNET)


def test_the_daemon_does_not_load_the_price_list():
    code = "import sys, forge.daemon.app, forge.projections.catalog; sys.exit('genai_prices' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_model_is_found_as_gateways_spell_it():
    names = (f"anthropic/{SONNET}", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "z-ai/glm-4.6", "GPT-5.4")
    assert all(map(listing.prices, names))
    assert not any(map(listing.prices, ("", "/", "mock", "ollama/deepseek-r1", "gpt-oss:20b")))


def test_what_has_no_price_is_never_free(forge):
    forge.append(
        "s", prompt(), step(10**5, 0, model=SONNET), step(7, 3, model="home-made"), step(20, 2), event("step/end")
    )
    assert rows(forge, "model", "cost") == {SONNET: 0.3, "home-made": None, None: None}
    answer = forge.call("usage")
    assert answer["total"].items() >= {"cost": 0.3, "unpricedTokens": 32, "unpricedSteps": 3, "steps": 4}.items()
    assert answer["unpricedModels"] == [None, "home-made"]
    shown = forge.run("usage", "--by", "model").stdout
    assert "$0.30+" in shown and shown.count("unpriced") == 2 and "$0.00" not in shown


def test_all_that_was_spent_counts_once_for_whom_it_was_spent(forge):
    shares = [{"model": SONNET, "inputTokens": 300_000}, {"model": "claude-opus-4-5", "inputTokens": 1000}]
    forge.append(
        "main", event("session/start", cwd="/work/app"), prompt(id="p"), step(250_000, 1, id="a", model=SONNET)
    )
    forge.append("main", step(1, 5, supersedes="a", model="claude-haiku-4-5"))
    assert rows(forge, "model", "outputTokens") == {"claude-haiku-4-5": 5}
    forge.append("main", event("turn/rewound", first="p"), prompt(), step(10, 0, compaction=True, model="gpt-5"))
    forge.append(
        "child", event("session/start", parent="main"), prompt(), step(301_000, 0, shares=shares, contextTokens=150_000)
    )
    forge.append("other", event("session/start", cwd="/work/other"), prompt(), step(2, 0))
    assert rows(forge, "session", "inputTokens") == {"main": 301_011, "other": 2}
    assert rows(forge, "project", "inputTokens") == {"/work/app": 301_011, "/work/other": 2}
    assert rows(forge, "model", "cost", session="child") == {SONNET: 0.9, "claude-opus-4-5": 0.005}
    assert forge.call("usage", session="main")["total"]["steps"] == 3


def test_a_fork_pays_nothing_for_what_it_copied(forge):
    forge.lay_out("claude-headless")
    forge.json("import")
    largest = {}
    for path in forge.home.glob(".claude/projects/**/*.jsonl"):
        for message in (json.loads(line).get("message", {}) for line in path.read_text().splitlines()):
            if "usage" in message:
                largest[message["id"]] = max(largest.get(message["id"], 0), message["usage"]["output_tokens"])
    assert any(session["forkOf"] for session in forge.sessions().values())
    assert forge.call("usage")["total"]["outputTokens"] == sum(largest.values())


def test_a_step_counts_for_the_tools_whose_results_it_read(forge):
    (call, result), (other, answer) = ran("c"), read("r", "")
    forge.append("early", prompt(), step(1), call, other, result, answer, step(21), *ran("d"), step(300))
    forge.append("late", prompt(), call, other, result, answer, step(1), *ran("d"), step(21), step(300))
    for name in ("early", "late"):
        assert rows(forge, "tool", "inputTokens", session=name) == {None: 1, "bash": 310, "Read": 11}
        assert rows(forge, "tool", "calls", session=name) == {None: 0, "bash": 2, "Read": 1}


def test_waste(forge):
    text, huge = "x" * 400, "y" * (HUGE_CHARS + 4)
    again = [*read("1", text), *read("2", text), *ran("3", "cat a.py", text), *ran("4", "cat a.py", text)]
    fine = [*read("5", text + "!"), *read("6", text, "b.py"), event("compaction/end"), *read("7", text)]
    call, result = ran("8", output=huge)
    result["data"]["shownChars"] = 2000
    forge.append("s", prompt(), *again, *fine, call, result, *ran("9", output=huge), *ran("10", output="boom", code=1))
    assert forge.call("usage")["total"]["waste"] == {
        "failed": {"calls": 1, "tokens": 1},
        "huge": {"calls": 1, "tokens": 5001},
        "reread": {"calls": 2, "tokens": 200},
    }


def test_a_failure_behind_a_pipe_is_a_failed_call_and_no_other_waste(forge):
    verdict = "FAILED tests/a.py::b\n1 failed in 0.1s"
    outputs = (verdict, "y\n" * HUGE_CHARS + verdict, "3 passed in 0.1s")
    forge.append("s", prompt(), *(each for output in outputs for each in ran("c", "pytest | cat", output)))
    for by in ("day", "model", "project", "session", "tool"):
        total = forge.call("usage", by=by)["total"]
        assert (total["calls"], total["waste"]["failed"]["calls"], total["waste"]["huge"]["calls"]) == (3, 2, 0)
    assert [(row["key"], row["waste"]["failed"]["calls"]) for row in forge.call("usage", by="tool")["rows"]] == [
        ("bash", 2)
    ]


def test_days_are_the_callers(forge):
    forge.env["TZ"] = "Pacific/Kiritimati"
    forge.append(
        "s", prompt(time=NOON), step(1, time=NOON + 6 * HOUR + 14 * 60_000), step(2, time=NOON + 25 * HOUR // 4)
    )

    def days(zone, *words):
        return {row["key"][-2:]: row["inputTokens"] for row in forge.json("usage", *words, env={"TZ": zone})["rows"]}

    assert days("UTC") == days("") == days("EST5EDT,M3.2.0,M11.1.0") == {"10": 3}
    assert days("Asia/Kathmandu") == days(":Asia/Kathmandu") == days("NPT-5:45") == {"10": 1, "11": 2}
    assert days("Asia/Kathmandu", "--until", "2026-02-10") == {"10": 1}
    assert days("Asia/Kathmandu", "--since", "2026-02-11") == days("Asia/Kathmandu", "--limit", 1) == {"11": 2}
    assert rows(forge, "day", "steps", timeZone="Asia/Kathmandu", until="feb 10 2026") == {"2026-02-10": 1}
    assert rows(forge, "day", "steps", variables={"TZ": "NPT-5:45"}, since="2026-02-11") == {"2026-02-11": 1}
    with pytest.raises(ForgeError, match="no time zone"):
        forge.call("usage", timeZone="Mars/Olympus")


@pytest.mark.anyio
async def test_an_agent_gets_a_short_answer(forge):
    for number in range(40):
        start = event("session/start", cwd=f"/work/{'long/' * 40}{number}")
        spent = [
            step(10**10, 10**8, model=model, time=NOON + number * 24 * HOUR) for model in (SONNET, f"{number:m>80}")
        ]
        forge.append(f"{number:a>36}", start, prompt("word " * 40), *ran("c", code=1), *spent)
    async with served(forge) as call:
        for by in ("day", "model", "project", "session", "tool"):
            answer = await call("usage", by=by, all=True)
            assert len(json.dumps(answer)) < 2500 and answer["total"] == forge.json("usage", "--all")["total"]
        assert (await call("usage", session="a" * 35 + "7"))["total"]["steps"] == 2
