"""The whole loop inside each real host. Run it with `make e2e`."""

import pytest

from forge.actions.runner import without_session
from tests.e2e.hosts import SUMMARY
from tests.e2e.model import Reply

GOAL = "Make the schema check pass on a fresh checkout."
DESCRIPTION = "Use when: the schema check fails #early"


def test_a_failure_becomes_a_skill_that_the_next_session_is_offered(forge, host):
    forge.configure("compact_hint_tokens = 100_000\nnotify_after_steps = 2")
    forge.json("setup", host.name)
    host.after_setup()
    assert [
        check for check in forge.json("doctor")["checks"] if check["level"] != "ok" and check["name"] == host.name
    ] == []

    # A second session in the same folder, so that MCP cannot settle for the only one.
    host.session("Hello.")
    assert "[forge] This session" not in host.model.requests[-1]
    assert "forge-sessions" in host.model.requests[-1]
    host.model.requests.clear()

    before = [
        host.shell("sh check.sh"),
        host.shell("mkdir -p generated && sh check.sh"),
        Reply(" ".join(f"Table {number * 7919} was missing." for number in range(150))),
        *[host.shell("sleep 0.3", context=120_000)] * 3,
        host.shell("sleep 0.3", context=host.full_context),
    ]
    commit = host.mcp("skill_commit", name="schema-check", description=DESCRIPTION, body="Create it.", turns=[1])
    after = [*host.before_mcp(), host.mcp("skill_marks"), commit, Reply("Kept.")]
    host.model.script = before + after
    host.session(GOAL, "Now go over everything once more.")
    assert host.model.script == []

    requests = host.model.requests
    compacted = requests[len(before) + host.brief_delay]
    assert requests[len(before) - 1].count("[forge] The context is at about 120k") == 1
    assert any("[forge] This session has run" in request for request in requests[: len(before)])
    assert not any("[forge] Brief" in request for request in requests[: len(before)])
    assert compacted.count("[forge] Brief") == requests[-1].count("[forge] Brief") == 1
    brief = compacted.partition("[forge] Brief")[2][:2500]
    assert GOAL in brief and "mkdir -p generated" in brief
    assert "candidates" in requests[-2]

    forge.call("import")
    (session,) = [name for name, each in forge.sessions().items() if each["turns"] == 2]
    assert [mark["pending"] for mark in forge.marks(session)] == [False]
    assert forge.turns(session, "prompt", "errors", "wasted")[0] == (GOAL, 1, True)
    assert forge.json("skills", "show", "schema-check")["turns"][0]["session"] == session
    (source,) = [source for source in forge.call("status")["sources"] if source["host"] == host.name]
    assert source["lastHookAt"] and not source["badLines"]

    host.session("Hello again.")
    assert "schema-check" in requests[-1]
    assert (DESCRIPTION in requests[-1]) == host.lists_descriptions

    (host.project / "generated").rmdir()
    host.model.script = [host.shell("sh check.sh"), host.shell("sleep 0.3"), Reply("Seen.")]
    host.session("Check again.")
    assert host.model.requests[-1].count("[forge] This error has happened") == 1
    assert "mkdir -p generated" in host.model.requests[-1]


def test_the_variables_that_name_a_session_are_all_known(forge, host):
    host.model.script = [host.shell("env -0 > variables"), Reply("Listed.")]
    host.session("List the variables.")
    forge.call("import")
    (session,) = forge.sessions()
    given = dict(each.split("=", 1) for each in (host.project / "variables").read_text().split("\0") if each)
    assert [name for name, value in without_session(given).items() if session in value] == []


@pytest.mark.parametrize("host", ["claude"], indirect=True)
def test_a_subagents_compaction_is_not_its_parents(forge, host):
    forge.json("setup", host.name)
    forge.start()
    task = {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"}
    host.model.script = [
        Reply(tool="Agent", arguments=task | {"run_in_background": False}),
        *[host.shell("seq 500; sleep 0.3", context=120_000)] * 3,
        host.shell("sleep 0.3", context=host.full_context),
        host.shell("sleep 0.3"),
        Reply("Looked."),
        Reply("Done."),
    ]
    host.session(GOAL)
    assert any(SUMMARY in request for request in host.model.requests)
    assert not any("[forge] Brief" in request for request in host.model.requests)
    forge.call("import")
    marks = {bool(each["parent"]): len(forge.marks(name)) for name, each in forge.sessions().items()}
    assert marks == {False: 0, True: 1}
