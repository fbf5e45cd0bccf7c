"""Approval, cancelling and the offer of tools, through the two front ends."""

import json
import os
import pty
import signal
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult

from tests.support.expert import CONVERSATION, PARTNER, StandIn, running
from tests.support.forge import CLI, event, eventually, lines, prompt, request

SEND = ("consult", "send", "--conversation", CONVERSATION)
ASKED = {"message": "Is it \x1b[2Jwise?", "conversationId": CONVERSATION}


@pytest.fixture
def expert(forge):
    forge.append("s", event("session/start", cwd=str(forge.home)), prompt())
    return StandIn(forge)


def connected(forge, **options):
    env = forge.env | {"CODEX_THREAD_ID": "s"}
    return Client(StdioServerParameters(command=CLI[0], args=[*CLI[1:], "mcp"], env=env, cwd=forge.home), **options)


async def called(client, tool, **arguments):
    result = json.loads((await client.call_tool(tool, arguments)).content[0].text)
    return result["error"]["code"] if "error" in result else result


def test_the_commands_speak_to_a_person(forge, expert):
    expert.will("chat", out={"conversation_id": CONVERSATION, "content": "Yes\x1b[2J"})
    assert PARTNER in forge.run("consult", "partners", "team", "pricing", "--limit", 1).stdout
    assert CONVERSATION in forge.run("consult", "new", PARTNER).stdout
    assert forge.run(*SEND, "Why?").stdout == f"Yes\\x1b[2J\n\n[YAI completed; conversation_id={CONVERSATION}]\n"
    call = forge.run("consult", "calls").stdout.splitlines()[1].split()[0]
    assert forge.run("consult", "calls", call).stdout.endswith("Sent:\nWhy?\n\nAnswer:\nYes\\x1b[2J\n")
    assert "--title" in forge.error(*SEND, "hi", "--title", "t", status=2)["message"]
    assert "131,072" in forge.error(*SEND, stdin="字".encode() * 1_000_000)["message"]


def test_only_a_person_at_a_terminal_approves_a_command(forge, expert):
    expert.configure(require_approval=True)

    def in_terminal(answer, **variables):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        process = forge.popen(*SEND, "--json", stdin=subprocess.PIPE, stderr=theirs, env=variables)
        result = json.loads(process.communicate(b"y\n", timeout=60)[0])
        shown = os.read(ours, 10_000)
        os.close(ours)
        os.close(theirs)
        return result.get("error", {}).get("code"), b"may be billed" in shown

    assert (
        forge.error(*SEND, stdin=b"y\n", env={"FORGE_CONSULT_REQUIRE_APPROVAL": "false"})["code"] == "approval_required"
    )
    assert forge.error("consult", "new", PARTNER)["code"] == "approval_required"
    assert in_terminal(b"y\n", CODEX_THREAD_ID="s") == ("approval_required", False)
    assert in_terminal(b"\n") == ("approval_declined", True)
    assert expert.calls == []
    assert in_terminal(b"y\n") == (None, True)
    assert [call["approved"] for call in forge.call("consult/calls")["calls"]] == [True]


@pytest.mark.anyio
async def test_the_tools_are_offered_only_with_an_expert(forge, expert):
    async with connected(forge, mode="legacy") as client:

        async def offered():
            return {tool.name for tool in (await client.list_tools()).tools if tool.name.startswith("consult")}

        assert await offered() == {"consult_status", "consult_partners", "consult_new", "consult_send"}
        assert (await called(client, "consult_status"))["loggedIn"]
        assert len((await called(client, "consult_partners", query="q", limit=2))["partners"]) == 2
        assert (await called(client, "consult_new", partnerId=PARTNER))["conversationId"] == CONVERSATION
        answer = await called(client, "consult_send", **ASKED)
        assert (answer["content"], forge.sessions()[f"consult-{answer['call']}"]["parent"]) == ("Charge more.", "s")

        before = expert.calls
        expert.configure(require_approval=True)
        assert await called(client, "consult_send", **ASKED) == "approval_required"
        assert await called(client, "consult_send", approved=True, **ASKED) == "INVALID_ARGS"
        expert.configure("other")
        assert await offered() == {"consult_status", "consult_send"}
        for settings, code in (("", "unknown_method"), ("consult_expret = 1", "bad_settings")):
            forge.configure(settings)
            assert (await offered(), await called(client, "consult_send", **ASKED)) == (set(), code)
        assert expert.calls == before


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_the_host_asks_its_user_in_either_era_of_the_protocol(forge, expert, mode):
    expert.configure(require_approval=True)
    answers = [
        ("decline", None),
        ("cancel", None),
        ("accept", {}),
        ("accept", {"approve": False}),
        ("accept", {"approve": True}),
    ]
    shown = []

    async def user(_, params):
        action, content = answers[len(shown)]
        shown.append(params.message)
        return ElicitResult(action=action, content=content)

    async with connected(forge, mode=mode, elicitation_callback=user) as client:
        assert await called(client, "consult_new", partnerId=PARTNER) == "approval_declined"
        for _ in range(3):
            assert await called(client, "consult_send", **ASKED) == "approval_declined"
        assert expert.calls == []
        assert (await called(client, "consult_send", **ASKED))["content"] == "Charge more."
    assert (len(expert.calls), shown[-1].endswith("Is it \\x1b[2Jwise?")) == (1, True)


@pytest.mark.parametrize("ending", ["cancel", "close", "signal"])
def test_giving_up_on_a_tool_stops_the_program_and_is_logged(forge, expert, ending):
    expert.hold()
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    with forge.popen("mcp", stdin=subprocess.PIPE, bufsize=0, env={"CODEX_THREAD_ID": "s"}) as server:
        server.stdin.write(request("initialize", **hello))
        server.stdout.readline()
        server.stdin.write(lines([{"jsonrpc": "2.0", "method": "notifications/initialized"}]))
        server.stdin.write(request("tools/call", 2, name="consult_send", arguments=ASKED))
        (call,) = eventually(lambda: expert.calls)
        if ending == "cancel":
            server.stdin.write(
                lines([{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}])
            )
        else:
            server.stdin.close() if ending == "close" else server.send_signal(signal.SIGTERM)
            server.wait(30)
        eventually(lambda: forge.call("consult/calls")["calls"][0]["state"] == "cancelled")
        assert not running(call["pid"])
        if ending == "cancel":
            server.stdin.write(request("ping", 3))
            assert json.loads(server.stdout.readline())["id"] == 3
