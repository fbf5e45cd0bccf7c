"""The hook that `setup` installs, from start to exit, in the largest session."""

import json
import shlex
import statistics
import subprocess
import time
from itertools import count

from bench.programs import Programs, row, seconds

_ROUNDS = 200


def run(programs: Programs) -> None:
    programs.forge("import")
    programs.forge("setup", "claude")
    line = json.loads((programs.home / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    hook = shlex.split(line)[:-2]
    transcript = max(programs.home.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_size)
    size, numbers = transcript.stat().st_size, count()
    shared = {"session_id": transcript.stem, "transcript_path": str(transcript)}
    after_tool = shared | {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": "x" * 4000}

    def timed(command: list[str], payload: dict) -> float:
        given = json.dumps(payload).encode()
        return seconds(lambda: subprocess.run(command, input=given, env=programs.env, capture_output=True, check=True))

    def write_a_step() -> None:
        key = f"bench{next(numbers)}"
        message = {"id": key, "content": [{"type": "text", "text": "x" * 4000}], "usage": {"output_tokens": 9}}
        with transcript.open("a") as file:
            print(json.dumps({"type": "assistant", "uuid": key, "message": message}), file=file)

    cases = {
        "Hook, nothing new (bare Python)": (after_tool, lambda: None),
        "Hook, a new step to store (bare Python)": (after_tool, write_a_step),
        "Hook, with the brief (bare Python)": (
            shared | {"hook_event_name": "SessionStart", "source": "compact"},
            lambda: None,
        ),
    }
    try:
        for name, (payload, prepare) in cases.items():
            ours, bare = [], []
            for _ in range(_ROUNDS):
                bare.append(timed([*hook[:3], "-c", "pass"], payload))
                prepare()
                ours.append(timed(hook, payload))
                time.sleep(0.04)  # The daemon's own look at the change must not slow the next bare run.
            forge, floor = statistics.median(ours) * 1000, statistics.median(bare) * 1000
            row(name, f"{forge:.1f} ms", f"{floor:.1f} ms", forge / floor, "at most 1.5x slower")
    finally:
        programs.forge("setup", "--remove")
        with transcript.open("a") as file:
            file.truncate(size)
