import random
import sqlite3
from contextlib import closing

import psutil
import pytest

from forge.projections.search import marking, widening
from forge.projections.search.text import phrases
from tests.support.forge import event, eventually, prompt, ran
from tests.support.transcripts import Claude


def found(forge, query, **filters):
    return [(hit["session"], hit["turn"]) for hit in forge.call("search", query=query, all=True, **filters)["hits"]]


def test_every_kind_of_text_is_found_with_its_snippet(forge):
    reply = event("assistant/message", text="The cache was stale.")
    forge.append("s", prompt("Why is the Café slow?"), reply, *ran("a", "kubectl get pods", "pad " * 9000 + "Evicted"))
    forge.append("s", prompt("again"), *ran("b", "helm upgrade", "\x1b[31mUPGRADE\x1b[0m timed out", 1))
    expected = {
        "cafe": ("prompt", 1, "Why is the Café slow?"),
        "STALE cache": ("reply", 1, "The cache was stale."),
        "kubectl": ("command", 1, "kubectl get pods"),
        "evicted": ("result", 1, "pad pad Evicted"),
        '"upgrade timed"': ("error", 2, "UPGRADE timed out"),
    }
    for query, (kind, turn, snippet) in expected.items():
        (hit,) = forge.json("search", query, "--all")["hits"]
        assert (hit["kind"], hit["turn"]) == (kind, turn)
        assert hit["snippet"].endswith(snippet)
    assert found(forge, '"stale cache"') == []


def test_chinese_words_and_the_identifiers_among_them_are_found(forge):
    forge.append("s", prompt("请修复登录页面里parseToken函数的max_retries超时"), prompt("录制登山视频"))
    for query in ("登录", "超时", "parseToken", "max_retries", "登录 parsetoken", "parseToken函数"):
        assert found(forge, query) == [("s", 1)], query
    assert found(forge, "登") != found(forge, "录登") == []


def test_nothing_in_a_query_is_an_operator(forge):
    forge.append("s", prompt('cats AND dogs, NOT birds NEAR(text: "it\'s")'), prompt("cats dogs"))
    for query in ("cats AND dogs", "NOT birds", "NEAR(", "text:", "it's \"", "^birds*", "-birds", "{text}: birds"):
        assert found(forge, query) == [("s", 1)], query
    rng = random.Random(4)
    for _ in range(100):
        noise = "".join(rng.choices("\"'*^:(){}+-\\\0 %_;", k=6))
        assert len(found(forge, f"{noise}dogs{noise}")) == 2
    assert forge.error("search", '"*"')["code"] == "invalid_params"


def test_what_was_said_ranks_first_and_filters_narrow_it(forge):
    Claude("old", cwd=forge.home / "a").user("hello").tool(command="ls", output="the flaky upload").write(forge)
    forge.call("import")
    forge.append("new", event("session/start", cwd=str(forge.home / "b")), prompt("the flaky upload"))
    assert found(forge, "flaky") == [("new", 1), ("old", 1)]
    assert found(forge, "flaky", limit=1) == found(forge, "flaky", kind="prompt") == [("new", 1)]
    assert found(forge, "flaky", host="Claude") == found(forge, "flaky", session="ol") == [("old", 1)]
    (forge.home / "a").mkdir()
    for words, cwd, session in ((("--all", "--since", "2026-06-01"), None, "new"), ((), forge.home / "a", "old")):
        assert [hit["session"] for hit in forge.json("search", "flaky", *words, cwd=cwd)["hits"]] == [session]


def test_a_fork_and_a_new_reading_repeat_no_hit(forge):
    log = Claude("s").turn("zebra")
    log.write(forge)
    log.fork("fork").turn("giraffe").write(forge)
    forge.call("import")
    assert found(forge, "zebra") == [("s", 1)]
    forge.write(log.path, Claude("x").user("first", sessionId="s").records + log.records)
    forge.call("import", again=True)
    assert found(forge, "zebra") == [("s", 2)]


def test_forgetting_leaves_no_term_and_keeps_the_rest(forge):
    forge.append("gone", prompt("zanzibarish"), *ran("a", "curl https://zanzibarish.test/a"))
    forge.append("kept", prompt("quokka"))
    assert found(forge, "zanzibarish")
    forge.json("forget", "--session", "gone", "--yes")
    assert b"anzibarish" not in forge.stored_bytes()
    assert (found(forge, "zanzibarish"), found(forge, "quokka")) == ([], [("kept", 1)])


@pytest.mark.parametrize("harm", ["delete", "garble", "kill"])
def test_the_index_is_made_good_from_the_log(forge, harm):
    forge.append("s", prompt("quokka"))
    forge.kill() if harm == "kill" else forge.stop()
    for path in forge.folder.glob("index.db*") if harm != "kill" else ():
        path.unlink()
    if harm == "garble":
        (forge.folder / "index.db").write_bytes(b"not a database" * 1000)
    assert len(forge.json("search", "quokka", "--all")["hits"]) == 1


def test_a_large_backlog_is_indexed_by_a_process_that_then_ends(forge):
    forge.append("s", *(prompt(f"quokka {number}") for number in range(2000)))
    assert found(forge, "quokka 1999") == [("s", 2000)]
    daemon = psutil.Process(forge.call("hello")["pid"])
    assert (daemon.children(), daemon.cpu_times().children_user > 0) == ([], True)


def test_a_word_is_found_beside_an_emoji_and_with_combining_accents(forge):
    forge.append("s", prompt("🦀crab cafe\u0301s"))
    for query in ("crab", "🦀crab", "cafe\u0301s", "cafés"):
        assert found(forge, query) == [("s", 1)], query


def test_a_turn_with_very_many_good_matches_does_not_crowd_out_the_others(forge):
    many = [event("assistant/message", text="needle") for _ in range(100)]
    forge.append("s", prompt("one"), *many, prompt("two"), event("assistant/message", text="a needle among many words"))
    assert [hit["turn"] for hit in forge.call("search", query="needle", limit=2)["hits"]] == [1, 2]


def read(call, output):
    given = event("tool/call", call=call, name="Read", input={"file_path": "/a"})
    return [given, event("tool/result", call=call, output="filler line\n" * 60 + output)]


def test_a_word_is_found_in_its_other_forms_and_a_typo_only_when_nothing_else_is(forge):
    texts = ["we retried the migrations", "call parseTokenStream now", "set max_retries", "a naïve überprüfung"]
    forge.append("s", *map(prompt, [*texts, "the migration", "the mitigation", "port 8080", "проверка healthcheck"]))
    expected = {
        "migration": [(5, "exact", "migration"), (1, "form", "migrations")],
        "retry migrating": [(1, "form", "retried migrations")],
        "migr we": [(1, "form", "we migrations")],
        "token": [(2, "form", "parseTokenStream")],
        "tokenStream": [(2, "form", "parseTokenStream")],
        "parse_token_stream": [(2, "form", "parseTokenStream")],
        "maxRetries": [(3, "form", "max_retries")],
        "max_retreis": [(3, "typo", "max_retries")],
        "imgration the": [(5, "typo", "the migration")],
        "uberprufnug": [(4, "typo", "überprüfung")],
        "провекра": [(8, "typo", "проверка")],
        "check": [(8, "typo", "healthcheck")],
        '"migration"': [(5, "exact", "migration")],
        '"the migration" mitigate': [],
        '"migrat"': [],
        '"imgration"': [],
        "8081": [],
        "808": [],
    }
    for query, hits in expected.items():
        answer = forge.call("search", query=query, all=True)["hits"]
        assert [(hit["turn"], hit["match"], " ".join(hit["matched"])) for hit in answer] == hits, query


def test_what_a_read_printed_is_found_after_the_rest(forge):
    forge.append("s", prompt("one"), *read("a", "def retry_upload(): 登录 Café au lait; throttled"))
    forge.append("s", prompt("two"), *ran("b", "cat a | head", "pad\n" * 200 + "upload, then retry; 录登"))
    forge.append("s", prompt("upload"), prompt("uploads"))
    expected = {"retry_upload": [1], '"upload then"': [2], '"retry then"': [], "登录": [1], '"cafe au"': [1]}
    for query, turns in (expected | {"throttling": [1], "thrott": [1], "retryUpload": [1]}).items():
        assert [turn for _, turn in found(forge, query)] == turns, query
    first, *listed, last = [turn for _, turn in found(forge, "upload")]
    assert (first, sorted(listed), last) == (3, [1, 2], 4)
    assert found(forge, "lait", kind="result") != found(forge, "lait", kind="error") == []


def test_a_file_that_is_read_again_is_found_in_each_turn_and_across_its_line_numbers(forge):
    lines = ["filler line"] * 60 + ["open the", "hatch 7001"]
    for session, form, first in (("a", "{:6}→{}", 9001), ("b", "{}\t{}", 9501), ("c", "{:05}| {}", 1)):
        numbered = "\n".join(form.format(*each) for each in enumerate(lines, first))
        for call in "xy":
            forge.append(session, prompt("look"), read(call, "")[0], event("tool/result", call=call, output=numbered))
            assert found(forge, "hatch", session=session)
    forge.append("d", prompt("count"), *ran("a", "psql", "9001\tx\n9002\ty\n9003\tz"))
    forge.append("e", prompt("look"), *read("a", "9001\tx\n9005\ty\n9003\tz"))
    everywhere = [(session, turn) for session in "abc" for turn in (1, 2)]
    assert sorted(found(forge, '"the hatch"')) == sorted(found(forge, "7001")) == everywhere
    assert sorted(found(forge, "9001")) == [("d", 1), ("e", 1)]
    forge.json("forget", "--session", "a", "--yes")
    assert sorted(found(forge, "hatch")) == everywhere[2:]


def test_among_very_many_matches_an_old_prompt_is_first_and_none_is_lost(forge):
    forge.append("old", prompt("needle"), prompt("other"), event("assistant/message", text="needle"))
    for _ in range(3):
        forge.append("new", prompt("go"), *(event("assistant/message", text="a needle here") for _ in range(600)))
    hits = found(forge, "needle")
    assert (hits[0], len(hits)) == (("old", 1), 5)
    assert [hit for offset in range(5) for hit in found(forge, "needle", limit=1, offset=offset)] == hits


def test_common_starts_unknown_forms_and_narrow_scopes_lose_no_hit(forge):
    forge.append("many", *(prompt("deployment " + "deploys" * (number % 2)) for number in range(700)))
    forge.append("few", prompt("a deployment handoff"), prompt("quokka deployer"), prompt("deployé, then deploy"))
    assert found(forge, "quokka deplo") == [("few", 2)]
    assert found(forge, "handoffing") == [("few", 1)]
    hits = forge.call("search", query="deploy", session="few")["hits"]
    assert sorted((hit["turn"], hit["match"], *hit["matched"]) for hit in hits) == [
        (1, "form", "deployment"),
        (2, "form", "deployer"),
        (3, "exact", "deploy"),
    ]


def test_plain_words_are_marked_as_sqlite_marks_them():
    rng = random.Random(2)
    pieces = ["ab", "AB", "cd", "Abc", "x" * 90, "1", " ", " ", "\n", "_", ".", "→", "ñ", "登"]
    texts = {key: "".join(rng.choices(pieces, k=rng.randint(1, 40))) for key in range(400)}
    for query in ("ab", "ab cd", '"ab cd"', "cd_1 abc"):
        wanted = widening.exact(phrases(query))
        assert marking.marked(texts, wanted) == marking.marked(texts, wanted._replace(match="form")) != {}


def test_a_hit_names_its_session_and_its_entry_in_the_trajectory(forge):
    forge.append("s", event("session/title", title="Aardvark notes"), prompt("first"), prompt("second"))
    calls = [each for number in range(200) for each in ran(f"c{number}", "make", f"built part{number}x")]
    forge.append("s", *calls[:301])
    assert found(forge, "part3x")  # The rest is indexed apart, and starts with a result.
    forge.append("s", *calls[301:], event("compaction/end", summary="We chose wombats"))
    for word, kind in {"part0x": "result", "part150x": "result", "wombats": "summary", "second": "prompt"}.items():
        (hit,) = forge.call("search", query=word, all=True)["hits"]
        entries = forge.call("trajectory", session="s", turn=hit["turn"], entry=hit["entry"])["entries"]
        (entry,) = [each for each in entries if each["number"] == hit["entry"]]
        assert (hit["kind"], hit["title"], hit["matched"]) == (kind, "Aardvark notes", [word])
        assert word in (entry.get("output") or entry["text"])
    (hit,) = forge.call("search", query="aardvark", all=True, kind="title")["hits"]
    assert (hit["turn"], hit["entry"]) == (1, None)
    assert hit["sessionAt"] == forge.call("session", session="s")["lastAt"]


def test_pages_cover_every_hit_once(forge):
    for number in range(7):
        forge.append("s", prompt("deploy"), prompt("deploying"), prompt("look"), *read(f"r{number}", "deploy"))
    paged, offset = [], 0
    while offset is not None:
        page = forge.call("search", query="deploy", all=True, limit=3, offset=offset)
        paged, offset = paged + page["hits"], page["next"]
    assert paged == forge.call("search", query="deploy", all=True, limit=99)["hits"]
    assert len({hit["turn"] for hit in paged}) == 21


def test_an_error_is_a_call_that_failed(forge):
    forge.append("s", prompt("one"), *ran("a", "pytest | tail", "FAILED test_a.py::test_quota\n1 failed in 1s"))
    declined = event("tool/result", call="b", output="quota", error=True, stopped="denied")
    forge.append("s", prompt("two"), ran("b")[0], declined)
    assert found(forge, "quota", kind="error") == [("s", 1)]
    assert len(found(forge, "quota", kind="result")) == 2


def test_an_idle_daemon_merges_the_segments_and_finds_the_same(forge):
    def segments():
        with closing(sqlite3.connect(f"file:{forge.folder}/index.db?mode=ro", uri=True)) as db:
            return db.execute("SELECT count(DISTINCT segid) FROM terms_idx").fetchone()[0]

    for number in range(8):
        forge.append(f"s{number}", prompt("the walrus again"))
        before = found(forge, "walrus")
    assert len(before) == 8
    eventually(lambda: segments() < 4)
    assert found(forge, "walrus") == before
