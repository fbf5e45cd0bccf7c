import random

import psutil
import pytest

from tests.support.forge import event, prompt, ran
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
