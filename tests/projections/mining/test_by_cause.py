"""One row for one cause, and advice only where it is confirmed, safe and still true."""

from forge.projections.mining.signatures import lesson_id
from tests.support.forge import event, prompt, ran, step

DRIFT = "The shell keeps its working directory between calls"
BLOCKED = "PreToolUse:Bash hook error: [./guard.sh]: "
REFUSED = ("curl a.test", f"{BLOCKED}curl is not allowed", 1)


def tool(name, output, error=True, **given):
    return [
        event("tool/call", call="t", name=name, input=given),
        event("tool/result", call="t", output=output, error=error),
    ]


UNKNOWN_SKILL = tool("Skill", "<tool_use_error>Unknown skill: commit</tool_use_error>", skill="commit")


def missing(module):
    return f"ModuleNotFoundError: No module named '{module}'"


def twice(*calls):
    return [calls, calls]


# Each history is a project's sessions. A call is a command that works, (command, output, status), or its events.
# It gives one row with advice that starts so, or one row with none, or with `...` no row.
HISTORIES = {
    "many messages, one remedy": (
        "Run Python and its tools through `uv run`.",
        [
            [("python3 a.py", missing("yaml"), 1), "uv run python3 a.py"],
            [("pytest -q", "zsh: command not found: pytest", 127), "uv run pytest -q tests/test_b.py"],
            [("python3 c.py", missing("rich"), 1)],
        ],
    ),
    "an error that names the change confirms it at once": (
        "Run `kit status` without `--short`",
        [[("kit status --short", "Error: unknown flag: --short", 1), *then] for then in (["kit status"], [])],
    ),
    "any other takes two sessions": (
        None,
        [[("pytest", missing("shop"), 1), *then] for then in (["PYTHONPATH=src pytest"], [])],
    ),
    "two sessions": (
        "Set `PYTHONPATH=src` when you run `pytest`.",
        twice(("pytest", missing("shop"), 1), "PYTHONPATH=src pytest"),
    ),
    "the form has since worked": (
        None,
        [*twice(("python a.py", "bash: python: command not found", 127), "python3 a.py"), ["python b.py"]],
    ),
    "it worked only before": (
        "Use `python3`, not `python`",
        [["python b.py"], *twice(("python a.py", "bash: python: command not found", 127), "python3 a.py")],
    ),
    "a harmful remedy": (None, twice(("kit sync", "Error: the target is not empty", 1), "kit sync --force")),
    "an objection": (
        None,
        twice(("npm test", "Error: Cannot find module 'kit'", 1), "pnpm test", [prompt("No, never use pnpm")]),
    ),
    "an install cures what then fails on the code": (
        "Run `npm install` first",
        [
            [(command, f"sh: 1: {name}: not found", 127), "npm install", (command, "a.ts(1,1): error TS2322: no", 1)]
            for command, name in (("npm run check", "tsc"), ("npm run build", "vite"))
        ],
    ),
    "a script that loads the variables": (
        "Run the tests with `npm run verify`",
        twice(
            ("npm test", "api:test: Error: Missing DATABASE_URL\n2 failed", 1),
            ("npm run verify", "> dotenv -- vitest run\n2 passed", 0),
        ),
    ),
    "a script that only runs fewer tests": (
        None,
        twice(("npm test", "Error: Missing DATABASE_URL\n2 failed", 1), ("npm run test:unit", "> vitest\n1 passed", 0)),
    ),
    "drift": (
        DRIFT,
        [
            ["cd web && ls", ("git add web/a.ts", "fatal: pathspec 'web/a.ts' did not match any files", 128)],
            [("make lint", "make: *** No rule to make target 'lint'.  Stop.", 2), "cd {root} && make lint"],
        ],
    ),
    "a command that belongs in a folder": (
        "Run `npm run gen` in `web/`.",
        twice(("npm run gen", "npm error Could not read package.json", 1), "cd web && npm run gen"),
    ),
    "a hook's refusal": (
        "Do not run `git reset --hard`",
        twice(("git reset --hard HEAD~", f"{BLOCKED}git reset --hard loses work", 1), "git reset HEAD~"),
    ),
    "a refusal that says what to use": (
        "Use `uv`, not a bare `pip`",
        [[("pip install rich", f"{BLOCKED}Use uv instead of pip", 1), *then] for then in (["uv add rich"], [])],
    ),
    "a refusal for the state of the code": (None, twice(("git commit -m x", f"{BLOCKED}2 checks are red", 1))),
    "a program that is not on the PATH": (
        "Put `$HOME/go/bin` on the PATH before you run `buf`.",
        twice(("buf lint", "bash: buf: command not found", 127), "/home/ann/go/bin/buf lint"),
    ),
    "a refusal whose condition is not known": (
        None,
        twice(("git commit -m x", f"{BLOCKED}run the tests before git commit", 1)),
    ),
    "a hook that lets the form pass at times": (
        None,
        [[REFUSED], ["curl localhost"], [REFUSED]],
    ),
    "a protected file": (
        "Leave `schema.gen.ts` alone",
        twice(tool("Edit", "PreToolUse:Edit hook error: [g]: schema.gen.ts is generated", path="/a/schema.gen.ts")),
    ),
    "a missing skill": (
        "There is no skill named `commit`: run `git commit` yourself.",
        twice(UNKNOWN_SKILL, "git commit"),
    ),
    "a plugin's skill, called without the plugin's name": (
        "Call `commit` by its full name, `kit:commit`.",
        [[UNKNOWN_SKILL, "git commit"], [tool("Skill", "Launching", False, skill="kit:commit")], [UNKNOWN_SKILL]],
    ),
    "a plugin that has not been seen since": (
        "There is no skill named `commit`",
        [[tool("Skill", "Launching", False, skill="kit:commit")], *twice(UNKNOWN_SKILL, "git commit")],
    ),
    "guesses at one command's options": (
        None,
        [[(f"kit send {option} x", f"error: unexpected argument '{option}' found", 2)] for option in ("-m", "-P")],
    ),
    "a lint finding": (..., twice(("ruff check .", "a.py:1:8: F401 `os` imported but unused", 1))),
    "a wrapper's last line": (..., twice(("npm run verify", " ERROR  run failed: command  exited (1)", 1))),
    "an outage": (..., twice(("gh pr list", "error: HTTP 503: Service Unavailable", 1))),
    "a name looked up in vain": (..., [[(f"kit show {n}", f"Error: no job found for '{n}'", 1)] for n in ("ab", "cd")]),
    "a line that passing runs print too": (
        ...,
        [
            *twice(("npm test", "Error: Missing API_TOKEN\n1 failed, 8 passed", 1)),
            [("npm test", "Error: Missing API_TOKEN\n9 passed", 0)],
        ],
    ),
}  # fmt: skip


def record(forge, root, sessions):
    clock = iter(range(1_700_000_000_000, 1_800_000_000_000, 1000))
    for number, calls in enumerate(sessions):
        events = [event("session/start", cwd=root), prompt()]
        for call in calls:
            call = (call.replace("{root}", root),) if isinstance(call, str) else call
            events += call if isinstance(call, list) else ran("c", *call)
        forge.append(f"{root.rpartition('/')[2]}-{number}", *(each | {"time": next(clock)} for each in events))


def test_each_history_gives_its_row_and_its_advice(forge):
    for number, (name, (advice, sessions)) in enumerate(HISTORIES.items()):
        record(forge, f"/work/p{number}", sessions)
        rows = forge.call("lessons", cwd=f"/work/p{number}")["lessons"]
        found = [row["advice"] and row["advice"][: len(advice) if isinstance(advice, str) else None] for row in rows]
        assert found == ([] if advice is ... else [advice]), name


def test_a_joined_lesson_has_its_cost_its_draft_one_hint_and_the_ids_of_its_messages(forge):
    advice, sessions = HISTORIES["many messages, one remedy"]
    record(forge, "/work/app", [*sessions, [sessions[0][0], sessions[1][0]]])
    (row,) = forge.call("lessons")["lessons"]
    failures = [*(calls[0] for calls in sessions), sessions[0][0], sessions[1][0]]
    assert (row["sessions"], row["count"]) == (4, 5)
    assert row["tokens"] == sum(len(command + output) for command, output, _ in failures) // 4
    assert forge.json("draft", row["id"], "--all")["body"].startswith(advice)
    assert forge.call("lessons", id=lesson_id("command not found: pytest"))["lessons"] == [row]
    forge.append("new", event("session/start", cwd="/work/app"), prompt(), step(), *ran("a", *sessions[2][0]))
    (hint,) = (each["text"] for each in forge.call("notices", session="new")["notices"] if each["kind"] == "hint")
    assert advice in hint


def test_a_draft_names_an_occasion_that_an_agent_can_tell(forge):
    replaced = "error: unexpected argument '-n' found\n\nUsage: kit search [OPTIONS]"
    searches = [[(command, replaced, 2)] for command in ("grep -n a b.py", "find . -name a")]
    cases = [
        ("before running tests.", HISTORIES["a script that loads the variables"][1]),
        ("before running `npm run gen`.", HISTORIES["a command that belongs in a folder"][1]),
        ("before running `find` or `grep`.", searches),
        ("before calling `commit`.", HISTORIES["a plugin's skill, called without the plugin's name"][1]),
        ("when a file, script or package that should exist is not found", HISTORIES["drift"][1]),
    ]
    for number, (occasion, sessions) in enumerate(cases):
        record(forge, f"/work/p{number}", sessions)
        (found,) = forge.call("findings", cwd=f"/work/p{number}", kind="lesson")["sections"][0]["findings"]
        assert found["draft"]["description"].startswith(f"Use {occasion}")


def test_a_draft_shows_each_message_and_one_example_of_a_step_that_comes_first(forge):
    calls = (("npm run check", "tsc"), ("npm run build", "vite"), ("npm run lint", "tsc"))
    record(forge, "/work/app", [[(run, f"sh: 1: {name}: not found", 127), "npm install", run] for run, name in calls])
    body = forge.json("draft", forge.call("lessons")["lessons"][0]["id"], "--all")["body"]
    assert [body.count(text) for text in ("tsc: not found", "vite: not found", "Instead of")] == [1, 1, 1]
