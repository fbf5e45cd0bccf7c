"""What a teammate sends is data, however wrong it is."""

import random
import socket
from itertools import islice, product

import pytest

from forge.daemon.team import parcels
from forge.daemon.team.parcels import Assembler, Message
from forge.events import zstd
from forge.events.client import ForgeError
from forge.events.model import DECISIONS
from forge.events.types import DECISION_TYPES, TRAVELLING
from tests.support.forge import event, fixed, prompt, ran
from tests.support.team import KEY, settle
from tests.support.transcripts import Claude

OTHER = "0123456789abcdef"
TOMBSTONE = event("session/forgotten")


def test_a_teammate_cannot_touch_a_session_here(server, machine):
    ours = machine(server)
    Claude("z", cwd=ours.project).turn("one").turn("two").write(ours)
    ours.work("s1", "mine")
    settle(ours)
    before, copies = ours.views(), ours.events(session="z")
    first = ours.events(session="s1")[1]["id"]
    start = event("session/start", cwd=str(ours.project), project=str(ours.project), parent="s1", forkOf="z")

    for origin in (OTHER, ours.origin):
        server.send(KEY, origin, "s1", start, prompt("theirs", supersedes=first), event("event/forgotten", id=first))
        for name in ("z", "copy"):
            server.send(
                KEY, origin, name, *({key: each[key] for key in ("id", "type", "data", "reading")} for each in copies)
            )
    server.send(KEY, OTHER, "s", start, prompt("a prefix of s1", time=2 * 10**12))
    server.send(KEY, OTHER, "child", start, prompt("child"))
    server.send(KEY, OTHER, "s1", prompt("forged") | {"origin": ours.origin}, prompt("forged") | {"session": "z"})
    server.send(KEY, OTHER, "copy", TOMBSTONE, kind=parcels.FORGOTTEN)
    server.send(KEY, ours.origin, "z", TOMBSTONE, kind=parcels.FORGOTTEN)
    settle(ours)

    for _ in range(2):
        assert {name: view for name, view in ours.views().items() if name in before} == before
        assert b"forged" not in ours.stored_bytes()
        ours.call("rebuild")
    assert ours.call("signals", session="s")["session"] == "s1"
    assert ours.turns(f"s@{OTHER}", "prompt") == [("a prefix of s1",)]
    assert ours.call("forget", session="s1")["sessions"] == ["s1"]
    assert {each["id"] for each in ours.ask("sessions", own=True)["sessions"]} == {"s1", "z"}


def test_a_teammates_session_is_no_default_and_feeds_no_notice(server, machines):
    ours, theirs = machines(2, server)
    theirs.work("theirs")
    theirs.append("theirs", event("tool/call", call="toolu_1", name="mcp__forge__signals", input={}))
    settle(theirs)
    server.send(KEY, OTHER, "no-start", *(each | {"time": 2 * 10**12} for each in (prompt(), *fixed())))
    server.send(KEY, OTHER, "same-path", event("session/start", cwd=str(ours.project)), prompt(), *fixed())
    settle(ours)
    assert len(ours.ask("sessions")["sessions"]) == 3
    for cwd in (str(ours.project), str(ours.home), None):
        with pytest.raises(ForgeError, match="no session"):
            ours.call("signals", cwd=cwd)
        assert ours.call("caller", cwd=cwd, tool="signals", alone=True) == {"session": None}
    assert ours.ask("locate/recent")["session"] is None
    assert ours.call("caller", call="toolu_1") == {"session": None}
    assert ours.call("hook", host="claude", payload={"hook_event_name": "PreCompact", "session_id": "theirs"}) == {}
    assert ours.error("mark", "--session", f"theirs@{theirs.origin}")["code"] == "foreign_session"
    assert "teammate's" in ours.error("usage", "--session", f"theirs@{theirs.origin}")["message"]
    for variable in ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"):
        refusal = ours.error("brief", env={variable: "theirs"}, cwd=ours.project)
        assert refusal["code"] == "session_not_found" and f"theirs@{theirs.origin}" in refusal["nextAction"]
    for query, name in product(("signals", "events", "locate/recent", "forget"), ("theirs", "the")):
        with pytest.raises(ForgeError, match="only a teammate's"):
            ours.call(query, session=name)

    failure = ran("c", "python app.py --check", "bash: python: command not found", 127)
    ours.append("mine", event("session/start", cwd=str(ours.project)), prompt(), *failure)
    ours.append("adrift", prompt(), *ran("c", "cat x"))
    assert ours.ask("lessons")["lessons"][0]["sessions"] == 4
    assert ours.ask("notices", session="mine")["notices"] == [] and ours.turns("mine", "reasons") == [([],)]
    ours.append("adrift", *failure)
    assert ours.ask("notices", session="adrift")["notices"] == [] and ours.turns("adrift", "reasons") == [([],)]
    assert ours.ask("signals")["session"] == "mine"


def test_only_ledger_changes_and_offers_are_taken_as_decisions(server, machine):
    ours = machine(server)
    ours.work("private", "hush", cwd=ours.checkout("private", "git@example.org:me/private.git"))
    settle(ours)
    (turn,) = ours.ask("turns/names", session="private", turns=[1])["names"]
    turns = [turn, turn | {"session": f"private@{ours.origin}"}]
    content = "---\nname: x\ndescription: d\nallowed-tools: Bash\n---\n\nBody.\n"
    skill = {
        "project": None,
        "cause": "commit",
        "kind": "guidance",
        "description": "d",
        "content": content,
        "sha256": "",
        "turns": [],
    }
    others = [event(kind, turns=turns) for kind in DECISION_TYPES if kind not in TRAVELLING]
    server.send(
        KEY,
        OTHER,
        DECISIONS,
        *others,
        prompt(),
        *(
            {"type": "skill/version", "data": skill | {"name": name}}
            for name in ("../../up", "forge-sessions", "granting")
        ),
        event("tool-candidate/change", project="", tool="t", importedTurns=[1, 2**70]),
        event(
            "tool-candidate/change",
            project=str(ours.home / "private"),
            tool="t",
            clock=2**40,
            turns=turns,
            status="forged",
        ),
        event("tool-candidate/change", project="", tool="last_word", clock=2 * 10**14),
    )
    server.send(KEY, OTHER, "s", event("notice/given", kind="hint"), event("turn/distilled", turns=turns), TOMBSTONE)
    settle(ours)
    taken = [each["type"] for each in ours.events() if each["origin"] == OTHER]
    assert taken == ["skill/offer", "skill/offer", "tool-candidate/change"]
    assert ours.call("tools", cwd=str(ours.home / "private"))["tools"] == []
    ours.change("t", status="abandoned")
    assert [(each["tool"], each["status"], each["evidence"]) for each in ours.ledger()] == [("t", "abandoned", 0)]
    assert ours.error("team", "accept", "forge-sessions", cwd=ours.project)["code"] == "invalid_skill"
    assert not list(ours.home.rglob("SKILL.md"))
    ours.json("team", "accept", "granting", cwd=ours.project)
    assert [file.read_text() for file in ours.home.rglob("SKILL.md")] == [
        "---\nname: granting\ndescription: d\n---\n\nBody.\n"
    ]


def test_no_message_stalls_the_reader(server, machine):
    ours = machine(server)
    settle(ours)
    subject = parcels.subject(KEY, OTHER, "s", parcels.EVENTS)
    bodies = [
        b"",
        b"{}",
        zstd.compress(b"[" * 100_000),
        zstd.compress(bytes(65 << 20)),
        parcels.pack([b"1"])[:-2],
        parcels.pack([b'"\xff"']),
    ]
    headers = [{"Forge-Part": "x 0/0"}, {"Forge-Part": "never 1/2"}, {"Status": "408"}, {"Forge-Round": "x ²"}]

    async def publish(js):
        for body in bodies:
            await js.publish(subject, body)
        for each in headers:
            await js.publish(subject, b"", headers=each)
        await js.publish(f"forge.{KEY}.elsewhere", b"x")

    server.ask(publish)
    with socket.create_connection(("127.0.0.1", server.port)) as plain:
        plain.sendall(b'CONNECT {"verbose":false,"headers":true}\r\nPUB forge.%s.caf\xe9 1\r\nx\r\n' % KEY.encode())
        plain.sendall(b"PUB forge.%s.a\fb 0\r\n\r\n" % KEY.encode())
        plain.sendall(b"HPUB forge.%s.a\vb 12 12\r\nNATS/1.0\r\n\r\n\r\n" % KEY.encode())
        plain.sendall(b"HPUB %s 18 18\r\nNATS/1.0 100 \xff\r\n\r\n\r\n" % subject.encode())
        plain.sendall(b"HPUB %s 8 8\r\nNATS/1.0\r\nPING\r\n" % subject.encode())
        assert b"PONG\r\n" in islice(plain.makefile("rb"), 2)
    server.send(KEY, OTHER, "s", event("user/message", text=5), prompt(id=""), prompt("valid"))
    server.send(KEY, OTHER, "s", prompt("\ud800"))
    server.send(KEY, OTHER, "s", event("compaction/end", id="c", text=5) | {"reading": {"part": ""}})
    server.send(KEY, OTHER, "a\x1b[2J", prompt())
    server.send(KEY, OTHER, "s", prompt("after it all, password=hunter2secret", id="last"))
    settle(ours)
    assert ours.turns(f"s@{OTHER}", "prompt") == [("valid",), ("after it all, password=[REDACTED]",)]
    assert [(each["kind"], each["count"]) for each in ours.team()["incidents"]] == [("refused", 19)]
    assert "was refused" in ours.run("status").stdout
    ours.stop()
    settle(ours)
    assert ours.team()["incidents"][0]["count"] == 19


@pytest.mark.parametrize("seed", range(20))
def test_parts_come_together_across_restarts(seed):
    chance = random.Random(seed)
    bodies = [chance.randbytes(chance.randrange(1, 60)) for _ in range(8)]
    senders = [parcels.parts(body, 10) for body in bodies] + [parcels.parts(bytes(30), 10)[:2]]
    stream = []
    while senders := [each for each in senders if each]:
        subject = parcels.subject(KEY, OTHER, "s", parcels.EVENTS)
        stream.append(Message(len(stream) + 1, 1, subject, *chance.choice(senders).pop(0)))
    first = Assembler(0, 0)
    found = [first.take(message) for message in stream[: chance.randrange(len(stream))]]
    second = Assembler(*first.cursor)
    found += [second.take(message) for message in stream[first.cursor[0] :]]
    assert set(found) - {None} == set(bodies)
    second.take(Message(99, 10**7, subject, {}, b"much later"))
    assert second.cursor == (99, 10**7)
