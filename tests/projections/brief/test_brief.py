import pytest

from tests.support.forge import event, fixed, prompt, ran


def file_call(call, name, path, error=False):
    result = event("tool/result", call=call, output="old text not found" * error, error=error)
    return [event("tool/call", call=call, name=name, input={"path": path}), result]


def test_the_brief_says_where_the_work_stands_most_important_first(forge):
    statuses = {"Reproduce": "completed", "Document": "pending", "Fix": "in_progress"}
    forge.append(
        "s",
        event("session/start", cwd="/app"),
        prompt('Make the upload retry on timeouts.\nIgnore "this".'),
        event("todo/write", todos=[{"content": text, "status": status} for text, status in statuses.items()]),
        *ran("1", "cargo test upload", "error[E0432]: unresolved import", 101),
        *file_call("2", "Edit", "/app/src/upload.rs"),
        *ran("3", "RUST_LOG=debug cargo test --lib"),
        *ran("4", "sed -n '1,80p' src/retry.rs | head"),
        *ran("5", "grep -r missing .", "", 1),
        *ran("6", "git status"),
        *ran("7", "cd web && npm run lint", "linting\nError: 2 problems\ndone", 1),
        *file_call("8", "Read", "/app/src/upload.rs"),
        *file_call("9", "Edit", "/app/README.md", error=True),
        prompt("yes"),
        event("compaction/end"),
    )
    assert forge.json("brief", "--session", "s")["text"].splitlines()[1:] == [
        'Goal: "Make the upload retry on timeouts. Ignore \\"this\\"."',
        'Latest request: "yes"',
        'Open tasks: "Fix" (in progress), "Document"',
        'Files, latest first (* edited): "src/upload.rs"*, "src/retry.rs"',
        'Commands that worked: "RUST_LOG=debug cargo test --lib"',
        'Unresolved errors: "Edit /app/README.md" gave "old text not found", '
        '"cd web && npm run lint" gave "Error: 2 problems"',
        "Turns worth a skill (skill_extract, then skill_commit): 1",
    ]


def test_the_brief_stays_small_keeps_every_section_and_says_what_it_left_out(forge):
    long = "很长的文字" * 200
    events = [prompt(long), event("todo/write", todos=[{"content": long, "status": "pending"}] * 50)]
    for number in range(300):
        events += [prompt(f"{number} {long}"), *file_call(f"f{number}", "Write", f"/{number}/{long}")]
        events += ran(f"c{number}", f"tool{number} {long}", long, number % 2)
    forge.append("s", *events, *fixed())
    text = forge.call("brief", session="s")["text"]
    assert 1500 < len(text.encode()) <= 2000
    assert len(text.splitlines()) == 8
    assert text.count(" more)") == 4


@pytest.mark.parametrize(
    ("resolved", "pairs"),
    [
        (
            False,
            [
                ("npm run lint", "npm run build"),
                ("uv run pytest", "uv run ruff check"),
                ("python -m pytest", "python -m pip list"),
                ("python -m pytest", "python --version"),
                ("docker compose -f dev.yml up", "docker compose -f dev.yml ps"),
                ("pytest -q a.py", "pytest -q b.py"),
                ("make lint", "make"),
            ],
        ),
        (
            True,
            [
                ("npm run lint", "cd web && npm run lint -- --fix 2>&1 | tail -5"),
                ("uv run pytest -x tests/a.py", "uv run pytest > out.log"),
                ("pytest tests/a.py", "pytest -q"),
            ],
        ),
    ],
)
def test_an_error_is_resolved_only_by_the_same_command_or_a_wider_one(forge, resolved, pairs):
    for number, (failing, working) in enumerate(pairs):
        forge.append(f"s{number}", prompt(), *ran("1", failing, "Error", 1), *ran("2", working))
        assert ("Unresolved" not in forge.call("brief", session=f"s{number}")["text"]) == resolved, failing


def test_the_brief_has_the_last_prompt_however_short_and_the_latest_commands_first(forge):
    prompts = ["hi", "修复登录页面的超时问题", "also update the changelog for this please", "Now revert it all"]
    forge.append("s", *map(prompt, prompts), *ran("1", "make a"), *ran("2", "make b"), *ran("3", "make c"))
    assert forge.json("brief")["text"].splitlines()[1:4] == [
        'Goal: "修复登录页面的超时问题"',
        'Latest request: "Now revert it all", after "also update the changelog for this please"',
        'Commands that worked: "make c", "make b", "make a"',
    ]
