"""What follows from declaring each operation once."""

import argparse
import random
from pathlib import Path
from typing import get_type_hints, is_typeddict

import msgspec
import pytest

from forge.cli.mcp.tools import TOOLS
from forge.cli.operations import table_text
from forge.cli.parser import COMMANDS, TABLE, parse, split
from forge.config.errors import ForgeError, UsageError
from forge.daemon.methods import METHODS
from forge.projections.catalog import QUERIES
from tests.support.forge import event, fixed, prompt, ran
from tests.support.mcp_client import served

# An agent may pass these and nothing else: no force, no variables, no paths to code, and no way to approve or trust.
FOR_AGENTS = {
    "skill_signals": "limit",
    "skill_marks": "",
    "skill_extract": "startTurn endTurn maxChars page linkContext",
    "skill_commit": "name description body kind scope turns toolName toolPlugin lesson scripts candidate edit",
    "skill_tools": "tool status plugin note all",
    "skill_stats": "retire name all",
    "search": "query limit kind all offset since until",
    "draft": "id turns commit",
    "plan": "action name tasks type task status note",
    "workflow": "action file index text stageArgs timeout",
    "locate": "query mode cwd limit history",
    "consult_send": "message conversationId knowledgeBase useMemory",
}


def test_the_table_is_current():
    assert Path(TABLE).read_text() == table_text(), "Run `make table`."


def test_every_form_that_returns_something_has_a_display():
    silent = {name for name, command in COMMANDS.items() for form in command["forms"] if "display" not in form}
    assert silent == {"demo", "events", "export", "hook", "mcp"}


@pytest.mark.parametrize("tool", FOR_AGENTS)
def test_agents_get_only_the_parameters_that_are_meant_for_them(tool):
    assert TOOLS[tool].schema()["properties"].keys() - {"detail"} == {"session", *FOR_AGENTS[tool].split()}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        *(("workflow", {"action": action}) for action in ("approve", "reject", "trust", "validate", "stop")),
        *(("workflow", {"action": "start", name: ["x"]}) for name in ("var", "pyPaths", "py_paths", "words")),
        ("workflow", {"action": "start", "restart": True}),
        ("plan", {"action": "archive", "force": True}),
        ("plan", {"action": "create", "name": "n", "tasksFile": "/etc/passwd"}),
        ("skill_stats", {"retire": "n", "force": True}),
        ("skill_commit", {"name": "n", "description": "d", "body": "b", "bodyFile": "/etc/passwd"}),
        ("skill_tools", {"note": "for no tool"}),
        ("search", {"query": "q", "variables": {}}),
        ("locate", {"query": "q", "limit": 0}),
    ],
)
def test_a_tool_refuses_what_is_not_in_its_schema(tool, arguments):
    with pytest.raises(ForgeError) as refused:
        TOOLS[tool].read(arguments)
    assert refused.value.code == "invalid_params"


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("search a --limit=3 b", {"query": "a b", "limit": 3}),
        ("search --kind ERROR -- --all -x", {"query": "--all -x", "kind": "error"}),
        (
            "extract --no-link-context 1 --session abc… 2",
            {"start": 1, "end": 2, "link_context": False, "session": "abc"},
        ),
        ("sessions", {"limit": 20, "fold": True}),
        ("sessions --json", {}),
        ("distill 1,2", {"numbers": [1, 2]}),
        ("plan --version 2", {"version": 2}),
        ("plan archive --package p --version 1.2", {"package": "p", "version": "1.2"}),
        ("--emulate-config --config f -app a -app b", {"config": "f", "py_paths": ["a", "b"], "emulate_config": True}),
    ],
)
def test_words_and_options_come_in_any_order(line, values):
    assert parse(line.split()).values == values


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("plan show --force", "--force is for `plan archive`"),
        ("workflow status --var A=1", "--var is for `workflow validate`, `workflow start`, `workflow trust`"),
        ("dismiss --undo", "--undo needs ID"),
        ("signals --limit", "--limit: expected one argument"),
        ("signals --follow=1", "--follow: ignored explicit argument"),
        ("team status x", "unrecognized arguments: x"),
        ("search x --limit 501", "from 1 to 500"),
    ],
)
def test_what_an_operation_would_ignore_is_refused(line, said):
    with pytest.raises(UsageError, match=said):
        parse(line.split())


def test_every_query_declares_its_result_and_gives_exactly_that(forge):
    for name in "abc":
        work = [*fixed(), *ran("c", "curl http://localhost/v1/jobs/1"), event("compaction/end")]
        todos = event("todo/write", todos=[{"content": "c", "status": "pending"}])
        forge.append(name, event("session/start", cwd=str(forge.home)), prompt(), todos, *work)
    forge.write("flow.yaml", b"stage: [{name: a, desc: b, task: [c]}]")
    forge.json("workflow", "start", "flow.yaml")
    forge.json("plan", "create", "p", "--task", "t")
    forge.json("draft", forge.json("lessons")["lessons"][0]["id"], "--commit")
    tool = ("--kind", "tool", "--tool-name", "t", "--tool-plugin", "p", "--turns", 1, "--session", "a")
    forge.json("commit", "n", "--description", "d", "--body-file", "flow.yaml", *tool)
    here = str(forge.home)
    likely = {
        "query": "python3",
        "start": 1,
        "turn": 1,
        "turns": [1],
        "paths": [],
        "project": here,
        "tool": "t",
        "id": 1,
    }
    for name, query in QUERIES.items():
        declared = get_type_hints(query.run)["return"]
        assert is_typeddict(declared) or issubclass(declared, msgspec.Struct), name
        needed = [field.encode_name for field in msgspec.structs.fields(query.params) if field.required]
        if set(needed) <= likely.keys():
            params = {field: likely[field] for field in needed} | ({"session": "a"} if "turns" in needed else {})
            answer = forge.call(name, cwd=here, **params)
            assert msgspec.json.decode(msgspec.json.encode(msgspec.convert(answer, declared))) == answer, name
    for name in ("hello", "status", "team/status", "pause", "resume", "rebuild"):
        answer = forge.call(name)
        assert msgspec.to_builtins(msgspec.convert(answer, get_type_hints(METHODS[name].run)["return"])) == answer


@pytest.mark.anyio
async def test_search_keeps_to_a_session_and_lessons_take_an_id(forge):
    for name in "ab":
        forge.append(name, event("session/start", cwd=str(forge.home)), prompt(), *fixed())
    async with served(forge, CODEX_THREAD_ID="a") as call:
        assert {hit["session"] for hit in (await call("search", query="python3"))["hits"]} == {"a", "b"}
        assert {hit["session"] for hit in (await call("search", query="python3", session="b"))["hits"]} == {"b"}
        (lesson,) = (await call("lessons"))["lessons"]
        assert await call("lessons", id=lesson["id"], limit=5) == forge.json("lessons", lesson["id"])
        assert (await call("lessons", id="none"))["error"]["code"] == "not_found"


def test_a_command_line_is_split_as_argparse_splits_it():
    oracle = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("--limit", "--kind"):
        oracle.add_argument(name, dest=name, action="append", default=argparse.SUPPRESS)
    oracle.add_argument("--all", dest="--all", action="append_const", const="", default=argparse.SUPPRESS)
    oracle.add_argument("words", nargs="*")
    pool = ["--limit", "--kind", "--kind=a b", "--limit=", "--all", "--all=1", "--al", "-x", "-", "", "-5", "-.5"]
    pool += ["-rf build", "a=b", "word", "two words", "--no such"]
    chance = random.Random(1)
    for _ in range(2000):
        line = chance.choices(pool, k=chance.randint(0, 4))
        try:
            expected = vars(oracle.parse_intermixed_args(line))
        except SystemExit:
            with pytest.raises(UsageError):
                split("search", line)
        else:
            assert split("search", line) == (expected.pop("words"), expected), line
