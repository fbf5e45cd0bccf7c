"""Damaged input is refused or counted. It never ends in an internal error, a broken view or a lost connection."""

import json

import msgspec
import pytest

from forge.events import zstd
from forge.projections.catalog import QUERIES
from tests.support.forge import RECORDINGS, event, fixed, lines, prompt, request, step
from tests.support.mutations import ODD, garbled, mutated


def damaged(content, chance):
    found = content.splitlines()
    for _ in range(chance.choice([1, 5, len(found)])):
        index, roll = chance.randrange(len(found)), chance.random()
        if roll < 0.1:
            found.insert(chance.randrange(len(found)), found[index])
        elif roll < 0.2:
            found[index] = garbled(found[index], chance)
        elif b"[" * 50 not in found[index]:
            try:
                found[index] = json.dumps(mutated(json.loads(found[index]), chance)).encode()
            except ValueError:
                continue
    return b"\n".join(found) + b"\n"


def assert_sound(forge):
    assert forge.call("status")["problems"] == []
    for name in forge.sessions():
        for query in ("brief", "notices", "signals"):
            assert forge.call(query, session=name)
    before = forge.views(), forge.mined()
    assert forge.call("rebuild")["problems"] == []
    assert (forge.views(), forge.mined()) == before
    assert "internal error" not in (forge.folder / "forge.log").read_text()


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "dsh"])
def test_translators(forge, new_forge, chance, sized, host, bout):
    forge.configure("tail = false")
    files = sorted(path for path in RECORDINGS.glob(f"*/{host}/**/*") if path.suffix in (".jsonl", ".zstd"))
    for _ in range(sized(25, 50)):
        source = chance.choice(files)
        packed = source.suffix == ".zstd"
        content = damaged(zstd.decompress(source.read_bytes()) if packed else source.read_bytes(), chance)
        content = zstd.compress(content) if packed else content
        content = garbled(content, chance) if chance.random() < 0.1 else content
        path = forge.write("." + "/".join(source.relative_to(RECORDINGS).parts[1:]), content)
        assert forge.call("import", again=True)["files"] == 1
        assert forge.call("status")["problems"] == []
        path.unlink()
    restored = new_forge()
    imported = restored.json("import", restored.write("export.jsonl", forge.run("export").stdout.encode()))
    assert sum(source["badLines"] for source in imported["sources"]) == 0
    assert imported["position"] == forge.call("status")["position"]
    assert_sound(forge)


EVENTS = [
    event("session/start", cwd="/work", host="h", parent="p", tools=["t"], contextWindow=9), prompt(id="a", time=5),
    *fixed(), step(supersedes="a"), event("todo/write", todos=[{"content": "c", "status": "pending"}]),
    event("todo/update", task="1", content="c"), event("compaction/end", trigger="auto", summary="s"),
    event("turn/start", number=1), event("session/title", title="t"), event("notice/given", kind="work", steps=1),
]  # fmt: skip


def test_framing(forge, chance, sized, bout):
    """However bytes are damaged and split, the requests around them are answered, in order."""
    valid = request("append", session="s", events=EVENTS)
    with forge.connect() as wire:
        for number in range(2, sized(300, 500)):
            bad = garbled(valid, chance) if chance.random() < 0.4 else lines([mutated(json.loads(valid), chance)])
            unsent = bad + b"\n" + request("hello", f"after {number}")
            while unsent:
                size = chance.choice([1, 7, 500, 10_000])
                wire.socket.sendall(unsent[:size])
                unsent = unsent[size:]
            while (reply := wire.receive())["id"] != f"after {number}":
                assert "result" in reply or reply["error"]["data"]["code"] != "internal_error", bad
    assert_sound(forge)


def test_the_parameters_of_every_query(forge, chance, sized, bout):
    forge.append("s", *EVENTS)
    likely = {"session": "s", "query": "python", "start": 1, "turns": [1], "cwd": str(forge.home), "all": True}
    with forge.connect() as wire:
        for name, query in QUERIES.items():
            fields = [field.encode_name for field in msgspec.structs.fields(query.params)]
            for _ in range(sized(15, 100)):
                params = {field: likely[field] for field in fields if field in likely}
                params |= {chance.choice(fields): chance.choice(ODD)}
                wire.socket.sendall(lines([{"jsonrpc": "2.0", "id": 1, "method": name, "params": params}]))
                reply = wire.receive()
                assert "result" in reply or reply["error"]["data"]["code"] != "internal_error", (name, params)
