"""What only the plugin of OpenCode and the extension of pi have to get right. Run it with `make e2e`."""

import pytest

from tests.e2e.hosts import SUMMARY
from tests.e2e.model import Reply


@pytest.mark.parametrize("host", ["opencode"], indirect=True)
def test_a_subagents_compaction_is_not_its_parents(forge, host):
    forge.json("setup", host.name)
    forge.start()
    task = {"description": "Look", "prompt": "Look around.", "subagent_type": "general"}
    host.model.script = [
        Reply(tool="task", arguments=task),
        host.shell("seq 500", context=host.full_context),
        host.shell("true"),
        Reply("Looked."),
        Reply("Done."),
    ]
    host.session("Have a look.")
    assert any(SUMMARY in request for request in host.model.requests)
    assert not any("[forge] Brief" in request for request in host.model.requests)
    forge.call("import")
    marks = {bool(each["parent"]): len(forge.marks(name)) for name, each in forge.sessions().items()}
    assert marks == {False: 0, True: 1}


@pytest.mark.parametrize("host", ["pi"], indirect=True)
def test_a_compaction_after_the_last_reply_wakes_nobody_and_the_next_prompt_brings_the_brief(forge, host):
    forge.json("setup", host.name)
    forge.start()
    host.model.script = [host.shell("seq 500"), Reply("Counted. " * 40, context=host.full_context), Reply("Again.")]
    host.session("Count.", "Go on.")
    assert [request.count("[forge] Brief") for request in host.model.requests] == [0, 0, 1]


@pytest.mark.parametrize("host", ["opencode", "pi"], indirect=True)
def test_the_host_runs_as_before_once_forge_is_removed(forge, host):
    forge.json("setup", host.name)
    host.session("Hello.")
    forge.json("setup", "--remove")
    host.session("Hello again.")
    assert "forge-sessions" in host.model.requests[0] and "forge-sessions" not in host.model.requests[1]
    assert not list(forge.home.glob(".*/**/forge.js")) and not (forge.folder / "forge.sock").exists()
