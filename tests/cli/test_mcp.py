import time
from types import SimpleNamespace

import anyio
import pytest

from forge.actions.workspace import Workspace
from forge.cli.mcp import identity
from tests.support.forge import event, fixed, prompt, ran
from tests.support.mcp_client import served

pytestmark = pytest.mark.anyio


def calling(call, name, **arguments):
    return event("tool/call", call=call, name=name, input=arguments)


async def test_the_tools_answer_as_the_commands_do(forge):
    forge.append("s", prompt("Fix the nightly build please"), *ran("c", code=1), event("compaction/end"))
    async with served(forge, CODEX_THREAD_ID="s") as call:
        schemas = {tool.name: tool.input_schema for tool in call.tools}
        assert schemas["skill_commit"]["properties"].keys() >= {"scope", "turns", "kind", "toolName", "toolPlugin"}

        for tool, words in {
            "skill_signals": "signals",
            "skill_marks": "marks",
            "brief": "brief",
            "tasks": "tasks",
        }.items():
            assert await call(tool) == forge.json(words)
        assert await call("skill_extract", startTurn=1, maxChars=50, page=2) == forge.json(
            "extract", 1, "--max-chars", 50, "--page", 2
        )

        skill = {"name": "nightly", "description": "d", "body": "b"}
        assert (await call("skill_commit", turns=[1], kind=None, scope="", **skill))["turns"] == [1]
        await call("skill_commit", kind="tool", toolName="t", toolPlugin="p", **skill)
        assert await call("skill_tools", tool="t", status="forged", note="n") == forge.json("tools")

        assert (await call("skill_commit", **skill | {"name": "Bad"}))["error"]["code"] == "invalid_skill"
        assert "startTurn" in (await call("skill_extract"))["error"]["message"]
        assert "force" in (await call("skill_commit", force=True, **skill))["error"]["message"]


async def test_the_caller_is_worked_out_with_two_sessions_in_one_folder(forge):
    for name in ("one", "two"):
        forge.append(name, event("session/start", cwd=str(forge.home)), prompt())
    async with served(forge) as call:
        refusal = (await call("tasks"))["error"]
        assert (refusal["code"], "one" in refusal["nextAction"]) == ("ambiguous_session", True)
        assert (await call("tasks", session="two"))["session"] == "two"
        assert (await call("tasks", {"threadId": "one"}))["session"] == "one"

        forge.append("one", calling("a", "mcp_forge_skill_signals", limit=3))
        forge.append("two", calling("b", "mcp__forge__skill_signals", limit=4))
        assert [(await call("skill_signals", limit=limit))["session"] for limit in (3, 4)] == ["one", "two"]
        forge.append("two", calling("c", "mcp__forge__skill_signals", limit=3))
        assert "error" in await call("skill_signals", limit=3)


async def test_claudes_call_id_wins_over_its_stale_variable_even_when_the_transcript_lags(forge):
    for name in ("cleared", "current"):
        forge.append(name, prompt())

    async def write_late():
        await anyio.sleep(0.2)
        forge.append("current", calling("toolu_1", "mcp__forge__tasks"))

    async with served(forge, CLAUDE_CODE_SESSION_ID="cleared") as call, anyio.create_task_group() as tasks:
        tasks.start_soon(write_late)
        assert (await call("tasks", {"claudecode/toolUseId": "toolu_1"}))["session"] == "current"
        assert "error" in await call("tasks", {"claudecode/toolUseId": "unrecorded"})


async def test_an_open_call_wins_over_a_stale_variable_even_when_the_transcript_lags(forge):
    for name in ("cleared", "current"):
        forge.append(name, event("session/start", host="qwen"), prompt())

    async def write_late():
        await anyio.sleep(0.2)
        forge.append("current", calling("call_1", "mcp__forge__tasks"))

    server = served(forge, "qwen-cli-mcp-client-forge", QWEN_CODE_SESSION_ID="cleared")
    async with server as call, anyio.create_task_group() as tasks:
        tasks.start_soon(write_late)
        assert (await call("tasks"))["session"] == "current"


async def test_a_project_skill_goes_to_the_sessions_folder_not_the_servers(forge):
    (forge.home / "app").mkdir()
    forge.append("s", event("session/start", cwd=str(forge.home / "app")), prompt())
    async with served(forge) as call:
        result = await call("skill_commit", {"threadId": "s"}, name="n", description="d", body="b", scope="project")
    assert result["path"] == str(forge.home / "app/.agents/skills/n/SKILL.md")


async def test_mining_search_and_feedback_are_tools_too(forge):
    for name in "abc":
        work = [*fixed(), *ran("c", "curl http://localhost/v1/jobs/1")]
        forge.append(name, event("session/start", cwd=str(forge.home)), prompt(), *work)
    async with served(forge) as call:
        assert await call("search", query="python3") == forge.json("search", "python3")
        assert await call("candidates") == forge.json("candidates") != {"candidates": []}
        (lesson,) = (await call("lessons"))["lessons"]
        name = (await call("draft", id=lesson["id"], commit=True))["name"]
        assert [skill["name"] for skill in (await call("skill_stats"))["skills"]] == [name]
        await call("skill_stats", retire=name)
        assert await call("skill_stats") == {"skills": []}


async def test_a_call_left_open_long_ago_or_in_another_project_is_not_the_caller(forge, tmp_path_factory):
    here, elsewhere = str(forge.home), str(tmp_path_factory.mktemp("elsewhere"))
    for name, cwd, days in (("dead", here, 20), ("dead-elsewhere", elsewhere, 20), ("elsewhere", elsewhere, 0)):
        events = [event("session/start", cwd=cwd), prompt(), calling(name, "mcp__forge__brief")]
        forge.append(name, *(each | {"time": int(time.time() - days * 86_400) * 1000} for each in events))
    async with served(forge) as call:
        # The server's folder is no repository and has no live session, so only the call tells.
        assert (await call("brief"))["session"] == "elsewhere"
        assert (await call("tasks"))["error"]["code"] == "ambiguous_session"
        forge.append("live", event("session/start", cwd=here), prompt())
        assert (await call("brief"))["session"] == "live"


async def test_a_caller_is_never_taken_for_another_hosts_session(forge):
    start = event("session/start", cwd=str(forge.home), host="claude")
    forge.append("outer", start, prompt(), calling("a", "mcp__forge__tasks"))
    async with served(forge, "gemini-cli-mcp-client", CLAUDE_CODE_SESSION_ID="outer") as call:
        assert (await call("tasks"))["error"]["code"] == "ambiguous_session"
        forge.append("inner", event("session/start", cwd=str(forge.home), host="gemini"), prompt())
        assert (await call("tasks"))["session"] == "inner"


@pytest.mark.parametrize(
    ("client", "meta", "waits"),
    [
        ("cursor-vscode", {}, False),
        ("claude-ai", {}, False),
        ("claude-code", {"claudecode/toolUseId": "a"}, True),
        ("gemini-cli-mcp-client", {}, True),
        ("dsh-mcp-client", {}, True),
    ],
)
def test_a_call_waits_only_for_a_host_that_writes_a_transcript(forge, monkeypatch, client, meta, waits):
    forge.start()
    host, workspace = identity.host_of(client), Workspace(str(forge.home))
    written = [event("session/start", cwd=str(forge.home), host=host), prompt(), calling("a", "mcp__forge__tasks")]
    monkeypatch.setattr(identity, "_LAG_SECONDS", 60)
    monkeypatch.setattr(
        identity, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: forge.append("s", *written))
    )
    with workspace.client:
        assert identity.calling_session(workspace, host, "tasks", {}, meta, True) == ("s" if waits else None)


async def test_where_no_daemon_can_start_tools_read_the_database_and_write_nothing(forge):
    for name in "abs":
        forge.append(name, event("session/start", cwd=str(forge.home)), prompt(), *fixed(), event("compaction/end"))
    reads = {tool: {} for tool in ("skill_signals", "skill_marks", "brief", "tasks", "lessons", "skill_tools")}
    reads |= {"skill_stats": {}}
    reads |= {"skill_extract": {"startTurn": 1}, "search": {"query": "python3"}, "draft": {"turns": [1]}}
    async with served(forge, CODEX_THREAD_ID="s") as call:
        answers = [await call(tool, **given) for tool, given in reads.items()]
        assert not any("error" in answer for answer in answers)
        forge.stop()
        (forge.folder / "start.lock").unlink()
        (forge.folder / "start.lock").mkdir()  # Permissions would not stop root.
        assert [await call(tool, **given) for tool, given in reads.items()] == answers

        forge.configure(f"consult_expert = 'whyai'\nconsult_command = '/bin/sh -c \": > {forge.home}/sent\"'")
        writes = {"skill_commit": {"name": "n", "description": "d", "body": "b"}, "consult_status": {}}
        for tool, given in (writes | {"draft": {"turns": [1], "commit": True}}).items():
            assert (await call(tool, **given))["error"]["code"] == "daemon_unavailable"
    assert not (forge.home / ".agents").exists() and not (forge.home / "sent").exists()


async def test_every_tool_says_what_it_may_do_and_the_server_says_when_to_use_them(forge):
    forge.configure('consult_expert = "whyai"')
    async with served(forge) as call:
        hints = {tool.name: tool.annotations for tool in call.tools}
        assert {"search", "brief", "skill_commit"} <= set(call.instructions.split("`")[1::2]) <= hints.keys()
    asking = {name for name, hint in hints.items() if not hint.read_only_hint and hint.destructive_hint is not False}
    assert asking == {"keep", "workflow"}
    writers = {name: hint.open_world_hint for name, hint in hints.items() if hint.read_only_hint is not True}
    local = dict.fromkeys(("skill_commit", "skill_tools", "draft", "keep", "skill_stats", "plan"), False)
    assert writers == local | dict.fromkeys(("workflow", "consult_partners", "consult_new", "consult_send"), True)
