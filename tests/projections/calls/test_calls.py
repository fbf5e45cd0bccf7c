import random
import re
from dataclasses import astuple
from pathlib import Path
from types import FunctionType, ModuleType

import pytest

from forge.events.hosts.calls import TABLE_FILES, TABLES, call_of
from forge.events.hosts.tools import Call, Delegation, Edit, Read, Search, Shell, SkillLoad
from forge.events.model import Event
from forge.projections import catalog, digest
from forge.projections.brief.activity import activity
from forge.projections.calls.harm import is_harmful
from forge.projections.calls.outcomes import with_outcomes
from forge.projections.calls.shell import clauses_of
from forge.projections.indexes import INDEXES
from tests.support.attempts import first_attempt
from tests.support.forge import event, fixed, prompt, ran

ROOT = Path(digest.__file__).parents[1]
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** End Patch"
FAILURES = [
    ("pytest -q", "..F\n3 failed, 10 passed in 1.2s"),
    ("pytest -q", "=== 2 errors in 0.31s ==="),
    ("python -m unittest", "Ran 4 tests\n\nFAILED (failures=1)"),
    ("go test ./...", "FAIL\texample.com/a\t0.2s\nok  \texample.com/b\t0.1s"),
    ("go vet ./...", "# a\n./a.go:3:2: undefined: x"),
    ("cargo test", "test result: FAILED. 3 passed; 1 failed; 0 ignored"),
    ("cargo build", "error: could not compile `a` (lib) due to 2 previous errors"),
    ("npx jest", "Tests:       1 failed, 4 passed, 5 total"),
    ("npx vitest run", "\x1b[2m Tests \x1b[22m \x1b[31m2 failed\x1b[39m | 8 passed (10)"),
    ("npx mocha", "  7 passing (9ms)\n  2 failing"),
    ("bun test", " 12 pass\n 1 fail\nRan 13 tests"),
    ("turbo test", "web:test:  1 fail\n Tasks:    2 successful, 3 total"),
    ("node --test", "# pass 3\n# fail 1"),
    ("bundle exec rspec", "5 examples, 1 failure"),
    ("mvn test", "[INFO] BUILD FAILURE"),
    ("./gradlew test", "BUILD FAILED in 3s"),
    ("dotnet test", "Failed!  - Failed:     1, Passed:     9"),
    ("phpunit", "Tests: 3, Assertions: 3, Failures: 1."),
    ("ctest", "50% tests passed, 1 tests failed out of 2"),
    ("make", "make: *** [Makefile:2: all] Error 1"),
    ("gcc a.c", "a.c:1:5: error: expected ';'"),
    ("npx tsc", "src/a.ts(1,7): error TS2322: Type 'string' is not assignable"),
    ("mypy .", "Found 2 errors in 1 file (checked 9 source files)"),
    ("ruff check", "Found 1 error."),
    ("npx eslint .", "✖ 3 problems (2 errors, 1 warning)"),
    ("golangci-lint run", "2 issues:\n* errcheck: 2"),
    ("black --check .", "1 file would be reformatted."),
]


def events(command, *results):
    call = Event("c", "tool/call", 0, {"call": "c", "name": "bash", "input": {"command": command}})
    return [call, *(Event("r", "tool/result", 0, {"call": "c", "output": ""} | result) for result in results)]


def status(command, *results):
    return list(with_outcomes(events(command, *results)))[-1][1].outcome.status


@pytest.mark.parametrize(
    ("name", "given", "kind", "paths"),
    [
        ("Bash", {"command": "ls"}, Shell, []),
        ("my_terminal", {"command": "ls"}, Shell, []),
        ("Read", {"path": "a.py"}, Read, ["a.py"]),
        ("read", {"filePath": "a.py"}, Read, ["a.py"]),
        ("create", {"path": "a.py", "file_text": "x"}, Edit, ["a.py"]),
        ("edit", {"filePath": "a.py"}, Edit, ["a.py"]),
        ("str_replace_editor", {"command": "create", "path": "a.py"}, Edit, ["a.py"]),
        ("apply_patch", {"text": PATCH}, Edit, ["a.py"]),
        ("mcp__tracker__create_issue", {"title": "x"}, Call, []),
        ("TodoWrite", {"todos": []}, Call, []),
        ("Grep", {"pattern": "x", "path": "src"}, Search, ["src"]),
        ("activate_skill", {"name": "x"}, SkillLoad, []),
        ("spawn_agent", {"message": "x"}, Delegation, []),
        ("Bash", {"command": 3}, Call, []),
    ],
)
def test_a_call_has_one_kind(name, given, kind, paths):
    call = call_of({"name": name, "input": given})
    assert (type(call), call.paths) == (kind, paths)


def test_hosts_that_share_a_tools_name_agree_on_its_kind():
    kinds = {(name, tool.kind) for table in TABLES for name, tool in table.by_name.items()}
    assert len(kinds) == len(dict(kinds))


@pytest.mark.parametrize(("command", "output"), FAILURES)
def test_a_failure_behind_a_pipe_is_one(command, output):
    done = activity(list(with_outcomes(events(f"{command} 2>&1 | tail -20", {"output": output, "exitCode": 0}))))
    assert not done.commands
    [verdict] = done.verdicts or [done.error]
    assert verdict.word != "passed" and verdict.line


@pytest.mark.parametrize(
    ("command", "results", "expected"),
    [
        ("pytest | tail", [{"output": "9 passed, 2 xfailed in 1s"}], "ok"),
        ("cargo test | tail", [{"output": "test result: ok. 3 passed; 0 failed"}], "ok"),
        ("npx eslint . | tail", [{"output": "✖ 3 problems (0 errors, 3 warnings)"}], "ok"),
        ("ruff check --fix | tail", [{"output": "Found 2 errors (2 fixed, 0 remaining)."}], "ok"),
        ("npx tsc | head", [{}], "ok"),
        ("npx eslint . | tail", [{"output": "9:1  warning  Unused\n✖ 1 problem (0 errors, 1 warning)"}], "ok"),
        ("npx eslint . | tail", [{"output": "9:1  warning  Unused\nESLint found too many warnings"}], "failed"),
        ("bun test | tail", [{"output": "error: the queue is full\n 12 pass\n 0 fail"}], "ok"),
        ("bun test | tail", [{"output": "error: no DB_URL\n 12 pass\n 0 fail\n 2 errors"}], "failed"),
        ("cargo build | tail", [{"output": "warning: unused\n --> a.rs:1:2\n Finished `dev` profile"}], "ok"),
        ("cargo build | head", [{"output": "error: unused\n --> a.rs:1:2"}], "failed"),
        ("cargo check | grep a.rs", [{"output": " --> a.rs:1:2"}], "unknown"),
        ("cat ci.log | tail", [{"output": "3 failed"}], "ok"),
        ("pytest | grep foo", [{}], "unknown"),
        ("curl -s localhost/a", [{"output": '{"error":"no such job"}'}], "unknown"),
        ("gh run watch 1 | tail", [{"output": "X Process completed with exit code 1."}], "failed"),
        ("pytest || true", [{}], "unknown"),
        ("npm start &", [{}], "running"),
        ("pytest", [{"running": True}], "running"),
        ("pytest", [{"output": "Command running in background with ID: b1"}], "running"),
        ("pytest", [{"running": True}, {"exitCode": 0}], "ok"),
        ("pytest", [{"running": True}, {"exitCode": 1}], "failed"),
        ("pytest | tail", [{"running": True}, {"exitCode": 0}], "unknown"),
        ("pytest", [{"running": True}, {"stopped": "interrupted"}], "interrupted"),
        ("pytest", [{"stopped": "timeout"}], "interrupted"),
        ("pytest", [{"error": True, "output": "The user doesn't want to proceed with this tool use."}], "denied"),
    ],
)
def test_an_outcome_says_only_what_is_known(command, results, expected):
    assert status(command, *results) == expected


@pytest.mark.parametrize("more", ["|| true", "--collect-only", "--no-run", "--dry-run", "--help", "&"])
def test_what_proves_nothing_resolves_nothing(more):
    failure = events("pytest a.py", {"output": "1 failed", "exitCode": 1})
    done = activity(list(with_outcomes([*failure, *events(f"pytest a.py {more}", {"exitCode": 0})])))
    assert [verdict.line for verdict in done.verdicts] == ["1 failed"]
    assert not done.commands
    assert not first_attempt(("python a.py", "bash: python: command not found", 127), f"python3 a.py {more}").worked


@pytest.mark.parametrize(("said", "fixes"), [("Thanks, go on", 1), ("Never use python3 here", 0), ("Don't do that", 0)])
def test_an_objection_in_the_parent_withdraws_a_subagents_remedy(forge, said, fixes):
    def append(session, time, *events):
        forge.call("append", session=session, events=[each | {"time": time} for each in events])

    append("other", 1000, prompt("check"), fixed()[0], fixed()[1])
    append("parent", 2000, prompt("check it"))
    append("child", 3000, event("session/start", parent="parent"), prompt("check"), *fixed())
    append("parent", 4000, *ran("1"), prompt(said))
    [lesson] = forge.json("lessons", "--all")["lessons"]
    assert len(lesson["fixes"]) == fixes


def test_a_plain_command_is_read_as_the_parser_reads_it():
    chance = random.Random(1)
    programs = ["ls", "A=1 make", "uv run pytest", "sudo ./a.sh", "export A=b", "bash -c 'ls | wc'", "timeout 5 go"]
    words = ["-n", "a/*.py", "'x | y'", '"a && b"', "--k=v", "''", "12"]
    for _ in range(300):
        parts = [" ".join([chance.choice(programs), *chance.sample(words, 2)]) for _ in range(chance.randint(1, 3))]
        command = chance.choice([" | ", " && ", " 2>&1 | "]).join(parts)
        # A comment sends it through the parser.
        assert list(map(astuple, clauses_of(command))) == list(map(astuple, clauses_of(f"{command} # x"))), command


def test_only_a_hosts_home_reads_a_calls_input():
    raw = re.compile(r"""\[["']input["']\]|\.get\(["']input["']|\.tool_input\b""")
    folders = ("projections", "daemon", "actions", "cli", "events", "plans")
    files = (file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    reading = [file for file in files if raw.search(file.read_text("utf-8"))]
    assert [file for file in reading if not file.is_relative_to(ROOT / "events/hosts")] == []


def test_the_digest_covers_what_derives_and_no_query_of_its_own():
    covered = set(digest.deriving_files())
    pending = [*(view.fold for view in catalog.VIEWS), *(index.derive for index in INDEXES)]
    reached = set()
    while pending:
        function = pending.pop()
        if isinstance(function, FunctionType) and function.__module__.startswith("forge.") and function not in reached:
            reached.add(function)
            names = function.__code__.co_names
            for used in filter(None, map(function.__globals__.get, names)):
                holds = isinstance(used, ModuleType | type)
                pending += [getattr(used, name, None) for name in names] if holds else [used]
    files = {Path(function.__code__.co_filename) for function in reached}
    assert {*files, *TABLE_FILES, ROOT / "projections/calls/shell.py"} <= covered
    asking = ("brief/query.py", "search/query.py", "queries/extract.py", "mining/judge.py", "scope.py", "query.py")
    assert covered.isdisjoint(ROOT / "projections" / name for name in asking)
    assert not any("translator" in file.name for file in covered)


def test_source_code_is_no_command_unless_it_is_quoted():
    code = "import json\nrows = json.load(file)\nprint(rows)\n"
    assert not clauses_of(code)
    assert is_harmful(Shell(code))
    for command in (
        f"python -c '\n{code}'\nls\n",
        f'# it\'s long\npython -c "\n{code}"\nls\n',
        f"python - <<END\n{code}END\nls\n",
        f'found="$(python -c "\n{code}")"\nls\n',
    ):
        assert [clause.program for clause in clauses_of(command)] == ["python", "ls"], command


@pytest.mark.parametrize(
    ("name", "key"), [("Agent", "subagent_type"), ("task", "agent_type"), ("invoke_agent", "agent_name")]
)
def test_a_delegation_names_its_kind_of_subagent_under_any_hosts_key(name, key):
    call = call_of({"name": name, "input": {"prompt": "Look.", key: "reviewer"}})
    assert call == Delegation("Look.", "reviewer", name=name)
