"""The transcripts to measure on: the given ones, or generated ones of about the same make-up."""

import json
import random
import re
import shutil
import sysconfig
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

_MODEL = "claude-sonnet-4-5"
_ID_PART = re.compile(rb'(?:(?<=-)(?=[0-9a-f]{4}-[0-9a-f]{12})|(?<="agentId":")|(?<=agent-))([0-9a-f]{4})')


def lay_out(given: Path | None, home: Path) -> int:
    if given is None:
        _generate(home)
    elif given.is_dir():
        for host in (".claude/projects", ".codex/sessions"):
            if (given / host).is_dir():
                shutil.copytree(given / host, home / host)
    else:
        shutil.unpack_archive(given, home, filter="data")
    return sum(path.stat().st_size for path in home.rglob("*.jsonl"))


def multiply(source: Path, home: Path, times: int) -> None:
    """Copies of every transcript, each with new ids for its session, its subagents and its records."""
    for path in source.glob(".c*/**/*.jsonl"):
        name, content = (_ID_PART.split(text) for text in (bytes(path.relative_to(source)), path.read_bytes()))
        for number in range(times):
            copy = home / _marked(name, number).decode()
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(_marked(content, number))


def tiny(home: Path, count: int) -> list[Path]:
    """Sessions of one prompt and its reply, in a hundred projects. Returns their folders."""
    folders = [home / f".claude/projects/-tiny-{number}" for number in range(100)]
    for number in range(count):
        session, folder = str(uuid.UUID(int=number)), folders[number % len(folders)]
        shared = {"sessionId": session, "cwd": f"/{folder.name}", "timestamp": "2026-01-01T00:00:00Z"}
        usage = {"input_tokens": 5, "output_tokens": 9}
        reply = {"id": f"msg_{number}", "model": _MODEL, "content": [{"type": "text", "text": "Done."}], "usage": usage}
        records = (
            {"type": "user", "uuid": f"{session}-1", "message": {"content": f"Fix test number {number}"}},
            {"type": "assistant", "uuid": f"{session}-2", "parentUuid": f"{session}-1", "message": reply},
        )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{session}.jsonl").write_text("".join(json.dumps(shared | each) + "\n" for each in records))
    return folders


def _marked(parts: list[bytes], number: int) -> bytes:
    """`parts` alternate between text and the hexadecimal digits to change."""
    parts = list(parts)
    parts[1::2] = [b"%04x" % (int(digits, 16) ^ number) for digits in parts[1::2]]
    return b"".join(parts)


def _generate(home: Path) -> None:
    chance = random.Random(1)
    # Source code compresses like what agents read; random words would not.
    code = "".join(path.read_text(errors="replace") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    for number in range(200):
        session = str(uuid.UUID(int=chance.getrandbits(128)))
        path = home / f".claude/projects/-work-app{number % 9}/{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)
        shared = {"sessionId": session, "cwd": f"/work/app{number % 9}", "version": "2.1.90", "isSidechain": False}
        previous = None
        with path.open("w") as file:
            for record in _records(chance, code):
                moment += timedelta(seconds=2)
                own = {"uuid": str(uuid.UUID(int=chance.getrandbits(128))), "timestamp": moment.isoformat()}
                print(json.dumps(shared | own | {"parentUuid": previous} | record), file=file)
                previous = own["uuid"]


def _records(chance: random.Random, code: str) -> Iterator[dict]:
    def text(typical: int) -> str:
        start = chance.randrange(len(code))
        return code[start : start + 1 + min(int(typical * chance.lognormvariate(0, 1.4)), 80_000)]

    for _ in range(chance.randint(1, 14)):
        yield {"type": "user", "message": {"role": "user", "content": "Please look at " + text(80)}}
        for _ in range(chance.randint(1, 20)):
            key = f"{chance.getrandbits(96):x}"
            usage = {"input_tokens": 4, "cache_read_input_tokens": chance.randrange(10**5), "output_tokens": 90}
            for block in (
                {"type": "thinking", "thinking": text(150), "signature": chance.randbytes(400).hex()},
                {"type": "text", "text": text(120)},
                {"type": "tool_use", "id": f"toolu_{key}", "name": "Bash", "input": {"command": text(150)}},
            ):
                message = {"id": f"msg_{key}", "role": "assistant", "model": _MODEL, "content": [block], "usage": usage}
                yield {"type": "assistant", "message": message}
            output = text(700)
            yield {"type": "progress", "data": {"type": "bash_progress", "output": output}}
            result = {"type": "tool_result", "tool_use_id": f"toolu_{key}", "content": output}
            message = {"role": "user", "content": [result | {"is_error": chance.random() < 0.05}]}
            yield {"type": "user", "message": message, "toolUseResult": {"stdout": output, "originalFile": text(1500)}}
