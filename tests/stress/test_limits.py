"""Input past a stated limit is refused by a daemon that may not take much memory."""

import resource

import pytest

from forge.events import zstd
from tests.support.forge import lines, prompt, request
from tests.support.transcripts import Claude

MIB = 1024 * 1024
pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")


@pytest.fixture
def capped(forge):
    forge.configure("tail = false")
    pid = forge.start_by_command()
    resource.prlimit(pid, resource.RLIMIT_DATA, (600 * MIB, 600 * MIB))
    yield forge
    assert forge.call("hello")["pid"] == pid
    assert forge.call("status")["problems"] == []


def test_an_endless_request(capped):
    with capped.connect() as wire:
        for _ in range(700):
            wire.socket.sendall(b"x" * MIB)
        assert wire.receive()["error"]["data"]["code"] == "request_too_large"


@pytest.mark.parametrize(
    "events",
    [b"[" * (20 * MIB), b"[" + b"{}," * (10 * MIB) + b"{}]", b"[" + b'{"type":"x"},' * (2 * MIB) + b'{"type":"x"}]',
     b'[{"type":"x","data":{"a":[' + b"[]," * (10 * MIB) + b"[]]}}]"],
    ids=["deep", "empty events", "many events", "many values"],
)  # fmt: skip
def test_a_request_that_is_small_on_the_wire_and_huge_in_memory(capped, events):
    with capped.connect() as wire:
        wire.socket.sendall(request("append", session="s", events="HERE").replace(b'"HERE"', events))
        assert wire.receive()["error"]["data"]["code"] != "internal_error"
    assert capped.append("s", prompt())["position"] == 1


def test_a_transcript_line_of_too_many_values(capped):
    log = Claude("s").tool(values="MANY", other="a,[{" * MIB).tool(other='a,[{"' * MIB).turn("after")
    capped.write(log.path, lines(log.records).replace(b'"MANY"', b"[" + b"[]," * (10 * MIB) + b"[]]"))
    (source,) = [each for each in capped.call("import")["sources"] if each["files"]]
    assert source["badLines"] == 1
    assert "values" in source["badLineExamples"][0]


@pytest.mark.parametrize("compressed", [False, True])
def test_an_endless_line_in_a_transcript(capped, compressed):
    log = Claude("s").turn("before")
    before, count = lines(log.records), len(log.records)
    after = b"\n" + lines(log.turn("after").records[count:])
    if compressed:
        path = capped.write("bomb.jsonl.zst", zstd.compress(before))
        with path.open("ab") as file:
            file.writelines([*[zstd.compress(b"x" * 100 * MIB)] * 10, zstd.compress(after)])
    else:
        path = capped.write(log.path, before)
        with path.open("ab") as file:
            file.truncate(1000 * MIB)
            file.write(after)
    (source,) = [each for each in capped.call("import", paths=[str(path)])["sources"] if each["files"]]
    assert "longer than" in source["badLineExamples"][0]
    assert capped.turns("s", "prompt") == [("before",), ("after",)]
