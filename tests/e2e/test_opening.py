"""What a new session of each real host is given. Run it with `make e2e`."""

import json
import subprocess
from contextlib import suppress
from importlib import import_module

import pytest

from forge.config.hosts import NAMES
from tests.e2e.hosts import BIN
from tests.e2e.model import Reply
from tests.support.advice import ZSH, failed_in
from tests.support.forge import ROOT

GOAL, ERRAND = "Move the invoices to the new ledger table.", "Look around the place."
TASK = {"description": "Look", "prompt": ERRAND}
DELEGATIONS = {
    "claude": ("Agent", TASK | {"subagent_type": "general-purpose", "run_in_background": False}),
    "opencode": ("task", TASK | {"subagent_type": "general"}),
    "copilot": ("task", TASK | {"name": "look", "agent_type": "general-purpose", "mode": "sync"}),
    "dsh": ("subagent", TASK),
    "codex": ("collaboration.spawn_agent", {"task_name": "look", "message": ERRAND, "fork_turns": "none"}),
}


def set_up(forge, host):
    forge.json("setup", host.name)
    host.after_setup()
    failed_in(forge, host.project, "a", "b", ago=7_200_000)


def test_the_first_request_has_the_advice_and_leads_to_another_hosts_session(forge, host):
    other = import_module(f"tests.e2e.hosts.{NAMES[NAMES.index(host.name) - 1]}").DRIVER(forge, host.project)
    other.model.script = [other.shell("echo halfway > ledger"), *[Reply(refuses=True)] * 9]
    with suppress(AssertionError):  # Most hosts then exit with an error.
        other.session(GOAL)
    other.model.shutdown()
    set_up(forge, host)
    (earlier,) = forge.sessions().keys() - {"a", "b"}

    fetch = host.shell(f"{ROOT}/.venv/bin/forge-cli brief --session {earlier}")
    host.model.script = [fetch, Reply("Going on."), Reply("Done.")]
    host.session("Go on.", "Finish it.")
    first, last = host.model.requests[0], host.model.requests[-1]
    assert first.count(ZSH) == first.count(f"brief --session {earlier}") == 1 and "Move the invoices" in first
    assert last.count(ZSH) == 1 and f"Brief of session {earlier}" in last
    assert forge.json("told", cwd=host.project)["lines"][0]["after"]["sessions"] == 1


@pytest.mark.parametrize("host", DELEGATIONS, indirect=True)
def test_a_subagent_is_told_the_advice(forge, host):
    set_up(forge, host)
    tool, arguments = DELEGATIONS[host.name]
    host.model.script = [Reply(tool=tool, arguments=arguments), *[host.shell("sleep 1")] * 2]
    host.session(GOAL)
    first = next(request for request in host.model.requests if ERRAND in request and GOAL not in request)
    assert first.count(ZSH) == 1 and "The last session" not in first


@pytest.mark.parametrize("host", ["claude", "pi"], indirect=True)
def test_after_a_clear_the_first_request_has_the_brief(forge, host):
    set_up(forge, host)
    if host.name == "claude":
        command = ["claude", "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
        said = [{"type": "user", "message": {"role": "user", "content": text}} for text in (GOAL, "/clear", "Go on.")]
        script = [(each, "result") for each in said]
    else:
        command = ["pi", "--mode", "rpc"]
        first, last = (({"type": "prompt", "message": text}, "agent_end") for text in (GOAL, "Go on."))
        script = [first, ({"type": "new_session"}, "response"), last]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([BIN / command[0], *command[1:]], env=host.env, cwd=host.project, **pipes) as running:
        for message, ending in script:
            print(json.dumps(message), file=running.stdin, flush=True)
            next(line for line in running.stdout if json.loads(line)["type"] == ending)
        running.communicate(timeout=30)
    before, _, brief = host.model.requests[-1].partition("[forge] Brief")
    assert GOAL in brief and GOAL not in before and ZSH in brief
