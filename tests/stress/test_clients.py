"""Many clients, and badly behaved ones beside a good one."""

import resource
import threading
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.forge import eventually, prompt, request


def test_500_clients_at_once_are_all_answered(forge, sized):
    # macOS starts programs with 256 descriptors, and so may the daemon.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        forge.start_by_command()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 1024), hard))
    rounds = sized(2, 40)
    with ExitStack() as open_:
        wires = [open_.enter_context(forge.connect()) for _ in range(500)]
        for number in range(rounds):
            for index, wire in enumerate(wires):
                wire.send("append", session=f"s{index}.", events=[prompt(id=str(number))])
                wire.send("tasks", session=f"s{index}.")
            for wire in wires:
                assert wire.receive()["result"]["appended"] == 1
                assert wire.receive()["result"]["turn"] == number + 1
    assert {session["turns"] for session in forge.sessions().values()} == {rounds}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_clients_past_the_last_descriptor_wait_for_their_turn(forge):
    pid = forge.start_by_command()
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (80, 80))
    wires = [forge.connect() for _ in range(100)]
    for wire in wires:
        wire.send("append", session="s", events=[prompt()])
    for wire in wires:
        with wire:
            assert wire.receive()["result"]["appended"] == 1
    assert forge.call("hello")["pid"] == pid


def test_clients_that_flood_never_read_or_stop_halfway_hold_nobody_up(forge, sized):
    daemon = psutil.Process(forge.start_by_command())
    forge.append("good", prompt())
    stopping = threading.Event()

    def send_on(wire, content):
        wire.socket.settimeout(0.1)
        unsent = b""
        while not stopping.is_set():
            with suppress(TimeoutError):
                unsent = unsent or content
                unsent = unsent[wire.socket.send(unsent) :]

    def read_on(wire):
        while not stopping.is_set():
            with suppress(TimeoutError):
                wire.socket.recv(1 << 20)

    appends = request("append", session="flood", events=[prompt("x" * 200)] * 10) * 100
    with ExitStack() as open_:
        halfway, deaf, *floods = [open_.enter_context(forge.connect()) for _ in range(5)]
        halfway.socket.sendall(request("append", session="half", events=[prompt()])[:40])
        work = [(send_on, deaf, request("status") * 1000)]
        for wire, content in zip(floods, (appends, b"not json\n" * 20_000, request("hello") * 4000), strict=True):
            work += [(send_on, wire, content), (read_on, wire)]
        threads = [threading.Thread(target=target, args=rest) for target, *rest in work]
        for thread in threads:
            thread.start()
        try:
            eventually(lambda: "flood" in forge.sessions())
            for number in range(sized(5, 100)):
                forge.append("good", prompt())
                assert forge.call("tasks", session="good")["turn"] == number + 2
                assert daemon.memory_info().rss < 400e6
        finally:
            stopping.set()
            for thread in threads:
                thread.join()
    assert "half" not in forge.sessions()
    assert forge.call("status")["problems"] == []
