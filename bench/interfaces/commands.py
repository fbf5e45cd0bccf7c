"""Every command, start to exit."""

import json
import statistics
import subprocess

from bench.programs import Programs, seconds
from forge.cli.parser import COMMANDS

_ROUNDS = 7
_MAY_REFUSE = ("doctor", "keep --dry-run")
_UNTIMED = {"mcp", "ui", "demo"}  # The servers are timed by their tools and pages, and the demo waits for a person.


def timed(programs: Programs, session: dict) -> dict[str, float]:
    chosen = ("--session", session["id"])
    (body := programs.home / "body.md").write_text("Advice.\n" * 100)
    (flow := programs.home / "flow.yaml").write_text("stage: [{name: a, desc: b, task: [c], output_files: [body.md]}]")
    programs.forge("plan", "create", "bench", "--task", "A task")
    programs.forge("workflow", "start", flow)
    lessons = programs.forge("lessons", "--all")["lessons"]
    repeated = {
        "overview": (),
        "sessions --all": (),
        "sessions --limit 20": (),
        "sessions --all --file explain.go": (),
        "sessions --all --commit 7f010c5": (),
        "show": chosen,
        "signals": chosen,
        "marks --history": chosen,
        "tasks": chosen,
        "brief": chosen,
        "notices": chosen,
        "extract": (1, session["turns"], *chosen),
        "events --limit 100": chosen,
        "search error": chosen,
        "search timeout --all": (),
        "search error --all": (),
        "lessons --all": (),
        "habits --all": (),
        "candidates --all": (),
        "usage --all": (),
        "told": (),
        "exclude": (),
        "draft --turns 1": chosen,
        "commit": ("bench", "--description", "d", "--body-file", body, "--turns", 1, *chosen),
        "distill 1": chosen,
        "dismiss": (),
        "skills stats": (),
        "tools": (),
        "plan snapshot": (),
        "workflow check": (),
        "locate": ("where is the json decoder", "--cwd", json.__path__[0]),
        "consult send": ("Why?",),
        "team status": (),
        "emit": ("--session", "bench"),
        "mark": ("--session", "bench"),
        "hook claude": (),
        "pause": (),
        "resume": (),
        "import": (),
        "status": (),
        "setup --dry-run": (),
        "completion bash": (),
        "daemon start": (),
    }
    once = {"doctor": (), "export": (), "backup": ("backup.db",), "rebuild": (), "forget --yes": ("--session", "bench")}
    assert {name.split()[0] for name in repeated | once} | _UNTIMED | {"keep"} == set(COMMANDS)
    # A small history has no lesson, and the corpus's projects are not on this disk, so this times the looking up.
    if lessons:
        repeated["keep --dry-run"] = (lessons[0]["id"], "--text", "Advice.")

    def run(name: str, more: tuple) -> float:
        line = [programs.forge_cli, *name.split(), *map(str, more), "--json"]
        given = b'{"type": "user/message", "data": {"text": "go"}}'
        place = {"env": programs.env, "cwd": programs.home, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return seconds(lambda: subprocess.run(line, input=given, check=name not in _MAY_REFUSE, **place))

    rounds = [{name: run(name, more) for name, more in repeated.items()} for _ in range(_ROUNDS)]
    times = {name: statistics.median(each[name] for each in rounds) for name in repeated}
    times |= {name: run(name, more) for name, more in once.items()}
    (programs.home / "backup.db").unlink()
    return times
