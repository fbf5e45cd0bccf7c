"""kill -9 at random moments. At full length, each test here kills 200 times."""

import threading
import time
from contextlib import suppress

import psutil
import pytest

from forge.events.client import Client, ForgeError
from tests.support.forge import eventually, fixed, prompt
from tests.support.kills import killed_at_work
from tests.support.transcripts import Claude


@pytest.fixture
def kills(sized):
    return range(sized(3, 20))


def timed(work):
    start = time.monotonic()
    work()
    return time.monotonic() - start


def state(forge):
    return forge.views(), forge.mined()


def assert_equal_to_a_rebuild(forge):
    before = state(forge)
    assert forge.call("rebuild")["problems"] == []
    assert state(forge) == before
    assert forge.json("doctor")["ok"]


def kill_during(forge, seconds, method, **params):
    """Whether the request was acknowledged before the daemon died."""
    with forge.connect() as wire:
        pid = forge.call("hello")["pid"]
        wire.send(method, **params)
        time.sleep(seconds)
        forge.kill(pid)
        try:
            reply = wire.receive()
        except ConnectionResetError:
            reply = None
    assert not reply or "result" in reply
    forge.start()
    return bool(reply)


def history(chance, sessions, padding, prefix=""):
    logs = []
    for number in range(sessions):
        log = Claude(f"{prefix}s{number}")
        for turn in range(6):
            log.turn(f"task {number} {turn}").fix().add("progress", data={"type": "bash_progress", "x": "." * padding})
            if chance.random() < 0.2:
                log.compact()
        logs += [log, *([log.fork(f"{prefix}fork{number}").turn("another way")] if chance.random() < 0.2 else [])]
    return logs


def test_during_appends(forge, chance, kills, bout):
    acknowledged = {f"writer{number}": [] for number in range(4)}
    stopping = threading.Event()

    def write(session, ids):
        with Client(start=False) as client:
            while not stopping.is_set():
                batch = [f"e{len(ids) + index}" for index in range(5)]
                try:
                    client.append(session, [prompt(id=each) for each in batch])
                    ids += batch
                except ForgeError:
                    stopping.wait(0.02)  # Then the same batch again, not knowing whether it was stored.

    def let_all_write():
        goals = [(ids, len(ids) + 10) for ids in acknowledged.values()]
        eventually(lambda: all(len(ids) >= goal for ids, goal in goals))

    pid = forge.start()
    writers = [threading.Thread(target=write, args=item) for item in acknowledged.items()]
    for writer in writers:
        writer.start()
    try:
        for _ in kills:
            let_all_write()
            time.sleep(chance.random() * 0.01)
            forge.kill(pid)
            pid = forge.start()
        let_all_write()  # so that no batch is left stored but unacknowledged
    finally:
        stopping.set()
        for writer in writers:
            writer.join()

    for session, ids in acknowledged.items():
        assert [each["id"] for each in forge.events(session=session)] == ids
    before = [forge.turns(session) for session in acknowledged]
    assert list(map(len, before)) == list(map(len, acknowledged.values()))
    forge.call("rebuild")
    assert [forge.turns(session) for session in acknowledged] == before


def test_during_imports(new_forge, chance, kills, bout):
    clean, forge = new_forge(), new_forge()
    for each in (clean, forge):
        each.configure("tail = false")
        each.start()
    for round_ in kills:
        # New files each time, so that there is always work to interrupt. Large ones go to worker processes.
        large = chance.random() < 0.5
        for log in history(chance, 4, 400_000 if large else 10, f"{round_}-"):
            log.write(clean)
            log.write(forge)
        seconds = timed(lambda: clean.call("import"))
        if large and chance.random() < 0.3:
            kill_a_worker(forge, chance.random() * seconds, chance)
        else:
            kill_during(forge, chance.random() * seconds, "import")
    forge.call("import")
    stored = [sorted((each["session"], each["id"]) for each in one.events()) for one in (clean, forge)]
    assert stored[0] == stored[1]
    assert forge.views() == clean.views()
    assert_equal_to_a_rebuild(forge)


def kill_a_worker(forge, seconds, chance):
    daemon = psutil.Process(forge.call("hello")["pid"])
    with forge.connect() as wire:
        wire.send("import")
        time.sleep(seconds)
        with suppress(IndexError, psutil.NoSuchProcess):
            chance.choice(daemon.children()).kill()
        assert wire.receive().get("error", {"data": {"code": "reader_failed"}})["data"]["code"] == "reader_failed"


def test_during_rebuilds(forge, chance, kills, bout):
    for log in history(chance, 25, 10):
        log.write(forge)
    forge.call("import")
    before, seconds = state(forge), timed(lambda: forge.call("rebuild"))
    for _ in kills:
        kill_during(forge, chance.random() ** 2 * seconds, "rebuild")
        if chance.random() < 0.3:  # Otherwise the next kill may hit the recovery.
            assert state(forge) == before
    assert state(forge) == before


def test_during_forgetting(forge, chance, kills, bout):
    words = [f"private{chance.getrandbits(64):x}" for _ in range(len(kills) + 2)]
    for number, word in enumerate(words):
        forge.append(f"s{number}.", *[each for _ in range(20) for each in (prompt(f"about {word}"), *fixed())])
    seconds = timed(lambda: forge.call("forget", session=f"s{len(kills)}.", yes=True))
    for number in kills:
        name, word = f"s{number}.", words[number]
        acknowledged = kill_during(forge, chance.random() * seconds * 1.2, "forget", session=name, yes=True)
        if name in forge.sessions():
            assert not acknowledged
            assert len(forge.call("search", query=word, all=True, limit=50)["hits"]) == len(forge.turns(name)) == 20
        else:
            assert forge.call("search", query=word, all=True)["hits"] == []
            assert word.encode() not in forge.stored_bytes()
    assert len(forge.turns(f"s{len(kills) + 1}.")) == 20
    assert_equal_to_a_rebuild(forge)


COMMITTING = """
from forge.actions.skills.commit import commit
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.events.client import Client
workspace = Workspace({home!r}, None, Client(start=False))
for number in range({first}, {first} + 999):
    commit(workspace, Draft("busy", "When testing", f"Version {{number}}.\\n" * 500 + "The end."), [])
    print(number, flush=True)
"""


def test_during_commits(forge, chance, kills, bout):
    (forge.home / ".claude").mkdir()
    acknowledged = []
    for round_ in kills:
        acknowledged += killed_at_work(forge, chance, COMMITTING.format(home=str(forge.home), first=1000 * round_))
        logged = [each["data"]["content"] for each in forge.events(types=["skill/version"])]
        numbers = [int(content.rpartition("Version ")[2].partition(".")[0]) for content in logged]
        assert numbers == sorted(set(numbers))
        assert set(acknowledged) <= set(numbers)
        files = list(forge.home.glob(".*/skills/busy/SKILL.md"))
        assert files
        assert all(file.read_text() in logged[numbers.index(acknowledged[-1]) :] for file in files)
    before = forge.call("skills")
    forge.call("rebuild")
    assert forge.call("skills") == before
