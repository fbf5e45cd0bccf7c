import random

from tests.support.forge import event, fixed, prompt, ran
from tests.support.transcripts import Claude, Codex

# The command, its output and status, the line that matters, and the command that then works. {} differs by session.
LESSONS = [
    (
        "python scripts/load{}.py",
        "Traceback (most recent call last):\n  File \"load{}.py\", line 1\nModuleNotFoundError: No module named 'yaml'",
        1,
        "uv run python scripts/load{}.py",
    ),
    (
        "npm install left{} 2>&1 | tail -3",
        "resolving {}\nnpm error ERESOLVE unable to resolve dependency tree",
        0,
        "npm install left{} --legacy-peer-deps",
    ),
    (
        "cargo bench --bench b{}",
        "   Compiling app v0.{}.0\nerror: the option `Z` is only accepted on the nightly compiler",
        101,
        "cargo +nightly bench --bench b{}",
    ),
    (
        "docker compose up -d web{}",
        "Error response from daemon: listen tcp 0.0.0.0:808{}: bind: address already in use",
        1,
        "PORT=9000 docker compose up -d web{}",
    ),
]
NO_LESSONS = [
    ("pytest -q", "E   assert 1 == 2\nFAILED tests/test_a.py::test_b - assert 1 == 2\n1 failed", 1),
    ("npx jest", "FAIL src/a.test.ts\n  ● adds › works\nTests: 1 failed, 3 passed", 1),
    ("cargo test", "thread 'a' panicked at src/a.rs:3:5:\ntest result: FAILED. 1 failed\nerror: test failed", 101),
    ("cat src/errors.py", 'raise OSError("error: permission denied")\nError: cannot connect to it', 0),
    ("git diff | head", "+error: the file is locked", 0),
    ("grep -r nothing .", "", 1),
    ("rm -rf build", "The user doesn't want to proceed with this tool use. The tool use was rejected", 1),
]


def session(forge, name, *events):
    forge.append(name, event("session/start", cwd="/work/app"), prompt(), *events)


def lessons(forge):
    return forge.json("lessons", "--all")["lessons"]


def lesson_events(number):
    return [
        each
        for index, (command, output, code, worked) in enumerate(LESSONS)
        for each in ran(f"a{index}", command.format(number), output.replace("{}", str(number)), code)
        + ran(f"b{index}", worked.format(number))
    ]


def test_an_error_in_two_sessions_is_a_lesson_with_what_then_worked(forge):
    session(forge, "s1", *lesson_events(1), *lesson_events(1))
    assert lessons(forge) == []
    session(forge, "s2", *lesson_events(2))
    rows = lessons(forge)
    assert [(row["sessions"], row["count"]) for row in rows] == [(2, 3)] * len(LESSONS)
    assert {(fix["failed"], fix["worked"]) for row in rows for fix in row["fixes"]} == {
        (command.format(number), worked.format(number)) for command, _, _, worked in LESSONS for number in (1, 2)
    }
    assert {each["output"] for row in rows for each in row["examples"] if each["session"] == "s1"} == {
        output.replace("{}", "1").splitlines()[-1] for _, output, _, _ in LESSONS
    }


def test_work_in_progress_rejections_quoted_errors_and_retries_are_no_lessons(forge):
    mismatch = [
        event("tool/call", call="e", name="Edit", input={"path": "/a"}),
        event("tool/result", call="e", output="String to replace not found in file.", error=True),
    ]
    retried = ran("r", "git fetch", "fatal: the remote end hung up unexpectedly", 128) + ran("r2", "git fetch")
    for name in "abc":
        session(forge, name, *(each for noise in NO_LESSONS for each in ran("n", *noise)), *mismatch, *retried)
    assert lessons(forge) == []
    assert forge.turns("a", "candidate") == [(False,)]


def test_a_setup_step_is_the_fix_of_an_unchanged_command(forge):
    failure = ran("a", "terraform plan", "│ Error: Backend initialization required", 1)
    for name in "ab":
        session(forge, name, *failure, *ran("b", "terraform init"), *ran("c", "terraform plan"))
    assert [fix["worked"] for fix in lessons(forge)[0]["fixes"]] == ["terraform init\nterraform plan"]


def test_a_failure_that_a_poll_reports_belongs_to_its_command(forge):
    for name in "ab":
        log = Codex(name).prompt("go")
        log.call("c1", "exec_command", "Process running with session ID 7\nOutput:\n", cmd="pip install torch")
        ending = "Process exited with code 1\nOutput:\nERROR: [Errno 28] No space left on device"
        log.call("c2", "write_stdin", ending, session_id=7, chars="").write(forge)
    forge.call("import")
    assert [example["command"] for example in lessons(forge)[0]["examples"]] == ["pip install torch"] * 2


def test_each_reason_makes_a_candidate_and_orders_the_mark(forge):
    locked = ran("l", "apt-get install jq", "E: Could not get lock /var/lib/dpkg/lock", 100)
    said = "The user doesn't want to proceed with this tool use. the user said:\nNo, use pnpm instead"
    procedure = [each for number in range(15) for each in ran("p", f"ansible-playbook step{number}.yml")]
    session(forge, "other", *locked)
    session(forge, "s", *ran("c") * 30, prompt(), *procedure, prompt("No, we never commit to main"), *ran("c") * 3)
    forge.append("s", prompt(), *ran("r", "npm i", said, 1), prompt(), *locked, prompt("no worries, go on"), *fixed())
    forge.append("s", event("compaction/end"))
    reasons = [[], ["procedure"], ["correction"], ["correction"], ["recurringError"], ["fix"]]
    assert forge.turns("s", "reasons", "candidate") == [(each, bool(each)) for each in reasons]
    assert [turn["turn"] for turn in forge.marks("s")[0]["candidates"]] == [6, 5, 3, 4, 2, 1]


def test_indexes_fed_in_pieces_equal_rebuilt_ones(forge):
    rng = random.Random(9)
    for number in range(3):
        log = Claude(f"s{number}").turn("look").fix()
        for port in range(3):
            log.tool(command=f"curl http://localhost:{port}/health | jq .").user("No, that's wrong").fix()
        records = log.records
        while records:
            size = rng.randint(1, 4)
            forge.write(log.path, records[:size], "ab")
            records = records[size:]
            forge.call("import")
    pieced = forge.mined(), forge.views()
    assert all(answer[rows] for answer, rows in zip(pieced[0], ("candidates", "lessons", "hits"), strict=True))
    forge.call("rebuild")
    assert (forge.mined(), forge.views()) == pieced
