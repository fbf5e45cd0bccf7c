import socket
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.forge import event, prompt, request


def appending(*events, **params):
    return request("append", **{"session": "s", "events": [prompt(), *events]} | params)


REFUSED = [
    (b"not json\n", "parse_error", "malformed"),
    (appending(prompt("x")).replace(b'"x"', b'"\xff"'), "parse_error", "UTF-8"),
    (
        appending(event("x", a=1)).replace(b": 1}", b": " + b"[" * 100_000 + b"]" * 100_000 + b"}"),
        "parse_error",
        "deep",
    ),
    (b"[]\n", "invalid_request", "object"),
    (b'{"id": 1, "method": "hello"}\n', "invalid_request", "jsonrpc"),
    (request("apend"), "unknown_method", "apend"),
    (request("signals", limit=0), "invalid_params", "limit"),
    (request("signals", sesion="s"), "invalid_params", "sesion"),
    (appending(session=""), "invalid_params", "session"),
    (appending(session="a\x1b"), "invalid_params", "session"),
    (appending({"data": {}}), "invalid_params", "`type`"),
    (appending(prompt(time=10**18)), "invalid_params", "time"),
    (appending(event("user/message")), "invalid_event", "`text`"),
    (appending(event("step/end", inputTokens="many")), "invalid_event", "inputTokens"),
    (appending(event("step/end", inputTokens=10**30)), "invalid_event", "inputTokens"),
    (appending(event("todo/write", todos=[{"content": 1, "status": "x"}])), "invalid_event", "todos[0].content"),
    (appending(event("session/forgotten")), "invalid_event", "forget"),
    (appending(prompt(supersedes="nothing")), "invalid_event", "nothing"),
]


def test_a_bad_request_names_its_cause_stores_nothing_and_leaves_the_connection_usable(forge):
    with forge.connect() as wire:
        for line, code, cause in REFUSED:
            wire.socket.sendall(line)
            error = wire.receive()["error"]
            assert (error["data"]["code"], cause in error["message"]) == (code, True), error
    assert (forge.events(), forge.sessions()) == ([], {})


def test_an_oversized_request_is_refused_before_it_ends(forge):
    with forge.connect() as wire:
        wire.socket.sendall(b"x" * (33 << 20))
        assert wire.receive()["error"]["data"]["code"] == "request_too_large"
        assert forge.append("other", prompt())["position"] == 1
        wire.socket.sendall(b"the rest\n" + appending())
        assert wire.receive()["result"]["position"] == 2


def test_odd_but_honest_requests_are_ordinary(forge):
    deep = [[]]
    for _ in range(200):
        deep = [deep]
    with forge.connect() as wire:
        line = appending(prompt("cut \ud83d, \\ud83d, 🙂\u2028\0"), event("own/type", big=10**30, deep=deep))
        wire.socket.sendall(b"\xef\xbb\xbf" + line.replace(b"\n", b"\r\n\r\n") + appending().rstrip())
        wire.socket.shutdown(socket.SHUT_WR)
        assert [wire.receive()["result"]["appended"] for _ in range(2)] == [3, 1]
    assert forge.events()[1]["data"]["text"] == "cut \ufffd, \\ud83d, 🙂\u2028\0"
    assert forge.call("status")["unknownEventTypes"] == {"own/type": 1}


def test_an_event_counts_once_in_its_session(forge):
    assert forge.append("s", prompt(id="a"), prompt(id="a")) == {"position": 1, "appended": 1, "duplicates": 1}
    assert forge.append("s", prompt(id="b"), prompt(id="a"), prompt()) == {
        "position": 3,
        "appended": 2,
        "duplicates": 1,
    }
    assert forge.append("t", prompt(id="a"))["appended"] == 1
    assert len(forge.turns("t")) == 1


def test_pipelined_replies_keep_their_order_and_a_query_sees_the_appends_before_it(forge):
    with forge.connect() as wire:
        for number in range(0, 300, 3):
            wire.send("append", number, session="s", events=[prompt()])
            wire.send("append", number + 1, session="s", events=[event("user/message")])
            wire.send("signals", number + 2, session="s")
        replies = [wire.receive() for _ in range(300)]
    assert [reply["id"] for reply in replies] == list(range(300))
    assert [reply["result"]["stats"]["totalTurns"] for reply in replies[2::3]] == list(range(1, 101))


def test_a_client_that_never_reads_is_pushed_back_and_holds_nobody_up(forge):
    with forge.connect() as wire:
        wire.socket.settimeout(2)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                wire.socket.sendall(request("x" * 80, id="y" * 1000) * 100)
        assert forge.append("other", prompt())["appended"] == 1


def test_a_subscriber_gets_the_past_and_then_the_present_without_gaps(forge):
    forge.append("s", *[prompt()] * 3000)
    writer = threading.Thread(target=lambda: [forge.append("s", prompt(), prompt()) for _ in range(200)])
    with forge.connect() as wire:
        writer.start()
        wire.send("subscribe", after=10)
        assert wire.receive()["result"]["position"] >= 3000
        assert [wire.receive()["params"]["position"] for _ in range(3390)] == list(range(11, 3401))
    writer.join()


def test_a_subscription_filters_and_a_stalled_one_slows_nobody(forge):
    with forge.connect() as stalled, forge.connect() as wire:
        stalled.send("subscribe")
        wire.send("subscribe", session="s", types=["own/*"])
        wire.receive()
        for _ in range(50):
            forge.append("s", prompt("x" * 90_000))
        forge.append("t", event("own/one"))
        forge.append("s", event("own/two"))
        assert wire.receive()["params"]["type"] == "own/two"


def test_a_fast_writer_is_pushed_back_while_the_log_cannot_keep_up(forge):
    with forge.connect() as wire, closing(sqlite3.connect(forge.folder / "forge.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        wire.socket.settimeout(1)
        sent = 0
        with pytest.raises(TimeoutError):
            while sent < 1000:
                wire.socket.sendall(appending(prompt("x" * 90_000)))
                sent += 1
        db.rollback()
        wire.socket.settimeout(60)
        assert sent < 200
        assert [wire.receive()["result"]["appended"] for _ in range(sent)] == [2] * sent
