"""The hook that `setup` installs, from start to exit: at a start, after a tool call, and after a compaction."""

import json
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path

from bench.programs import Programs, row, seconds
from forge.events.client import Client

_ROUNDS, _COMPACTED_SESSIONS = 200, 50
_OUTPUT = "ok  example.com/app/upload  0.4s\n" * 120
_FAILURE = "Exit code 127\nbash: go: command not found"
_numbers = count()


def run(programs: Programs) -> None:
    programs.forge("import")
    programs.forge("setup", "claude")
    line = json.loads((programs.home / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    hook = _Hook(programs, shlex.split(line)[:-2])
    by_size = sorted(programs.home.glob(".claude/projects/*/*.jsonl"), key=lambda path: -path.stat().st_size)
    largest, size = by_size[0], by_size[0].stat().st_size
    call = {"tool_name": "Bash", "tool_input": {"command": "go test ./..."}}
    worked = call | {"hook_event_name": "PostToolUse", "tool_response": {"stdout": _OUTPUT}}
    failed = call | {"hook_event_name": "PostToolUseFailure", "error": _FAILURE}

    def compact(transcript: Path) -> None:
        hook.run(transcript, {"hook_event_name": "PreCompact", "trigger": "auto"})
        time.sleep(0.3)  # A real summary takes many seconds.

    folder = _advised_project(programs)

    def unborn() -> list[Path]:
        return [largest.with_name(f"new{next(_numbers)}.jsonl") for _ in range(_ROUNDS)]

    try:
        start = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(folder)}
        hook.compare("with the advice", unborn(), start, lambda _: None)
        # Each session once, so that no brief profits from an earlier one.
        after_compaction = {"hook_event_name": "SessionStart", "source": "compact"}
        hook.compare("with the brief", by_size[:_COMPACTED_SESSIONS], after_compaction, compact)
        hook.compare("nothing new", [largest] * _ROUNDS, worked, lambda _: None)
        hook.compare("a call to store", [largest] * _ROUNDS, worked, partial(_write_call, _OUTPUT))
        hook.compare("an error to look up", [largest] * _ROUNDS, failed, partial(_write_call, _FAILURE))
    finally:
        programs.forge("setup", "--remove")
        with largest.open("a") as file:
            file.truncate(size)


def _advised_project(programs: Programs) -> Path:
    """A project with advice and an unfinished session, so that a start has everything to say."""
    programs.run("git", "init", "-q", folder := programs.home / "advised")
    (folder / "CLAUDE.md").write_text("".join(f"- Keep module {number} small and tested.\n" for number in range(200)))
    events = {
        "session/start": {"cwd": str(folder)},
        "user/message": {"text": "Find the callers of the parser."},
        "tool/call": {"call": "1", "name": "bash", "input": {"command": "grep -r parse --include=*.py ."}},
        "tool/result": {"call": "1", "output": "zsh: no matches found: --include=*.py", "exitCode": 1},
    }
    with Client(programs.forge_home, start=False) as client:
        for hours in (1, 2):
            at = int(time.time() - hours * 3600) * 1000
            client.append(f"advised{hours}", [{"type": kind, "time": at, "data": events[kind]} for kind in events])
        assert client.call("told", cwd=str(folder))["text"]
    return folder


class _Hook:
    def __init__(self, programs: Programs, command: list[str]) -> None:
        self._env, self._command = programs.env, command

    def run(self, transcript: Path, payload: dict, bare: bool = False) -> float:
        command = [*self._command[:3], "-c", "pass"] if bare else self._command
        given = json.dumps(payload | {"session_id": transcript.stem, "transcript_path": str(transcript)}).encode()
        return seconds(lambda: subprocess.run(command, input=given, env=self._env, capture_output=True, check=True))

    def compare(self, name: str, transcripts: Sequence[Path], payload: dict, prepare: Callable[[Path], None]) -> None:
        ours, bare = [], []
        for transcript in transcripts:
            bare.append(self.run(transcript, payload, bare=True))
            prepare(transcript)
            ours.append(self.run(transcript, payload))
            time.sleep(0.04)  # The daemon's own look at the change must not slow the next bare run.
        forge, floor = statistics.median(ours) * 1000, statistics.median(bare) * 1000
        row(f"Hook, {name} (bare Python)", f"{forge:.1f} ms", f"{floor:.1f} ms", forge / floor, "at most 1.5x slower")


def _write_call(output: str, transcript: Path) -> None:
    key = f"bench{next(_numbers)}"
    call = {"type": "tool_use", "id": key, "name": "Bash", "input": {"command": f"go test ./{key}/..."}}
    result = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": output == _FAILURE}
    records = [
        {"type": "assistant", "uuid": key, "message": {"id": key, "content": [call], "usage": {"output_tokens": 9}}},
        {"type": "user", "uuid": f"{key}-result", "message": {"content": [result]}},
    ]
    with transcript.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
