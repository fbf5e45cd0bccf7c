import json

import pytest

from forge.actions.workflows import moves, trust
from forge.actions.workflows.gate import decide
from forge.actions.workflows.runs import Choice
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.model import DECISIONS
from tests.support.forge import event
from tests.support.mcp_client import served
from tests.support.workflows import Project, shell, stage, uses

pytestmark = pytest.mark.usefixtures("started")

CHECKER = """
    import os, helper
    class Mine:
        def do_check(self, load=None, **_):
            print("noise"); os.write(1, b"more noise\\n")
            return False, __import__(load).WORD if load else helper.WORD
"""


def waiting(forge):
    return [each["index"] for each in forge.call("workflow/waiting", all=True)["waiting"]]


def test_an_approval_is_for_the_stage_and_its_files_as_they_were(flow, forge):
    flow.write("out.md", "first")
    gated = stage("a", uses("HumanChecker"), output_files=["*.md"])
    run = flow.start(gated, stage("b"))["run"]
    assert waiting(forge) == [] and flow("complete")["state"] == "awaiting_approval" and waiting(forge) == [0]
    flow("reject", "Too short")
    assert flow("status")["state"] == "rejected" and waiting(forge) == []
    assert "Too short" in flow("complete")["blocked"]["message"] and waiting(forge) == [0]

    for change in (
        lambda: flow.write("out.md", "second"),
        lambda: flow.write("more.md"),
        lambda: flow.define(stage("a", output_files=["*.md"]), stage("b")),
    ):
        decide(Workspace("/"), run, 0, True, "")
        assert waiting(forge) == []
        change()
        assert "changed after" in flow("complete")["blocked"]["message"] and waiting(forge) == [0]
    assert flow.refusal("approve", 1).code == "stage_not_current"
    flow("approve", 0, "Good")
    assert flow("complete")["complete"] and flow.refusal("approve").code == "no_human_gate"
    flow("goto", 0)
    assert flow("complete")["blocked"]["code"] == "approval_required"


@pytest.mark.parametrize("checked_again", [False, True])
def test_what_changed_under_review_is_not_approved_unseen(flow, monkeypatch, checked_again):
    def as_agent(*words):
        with monkeypatch.context() as shell_of:
            shell_of.setenv("CODEX_THREAD_ID", "s")
            return flow(*words)

    flow.write("out/a.md", "first")
    flow.start(stage("a", need_human_check=True, output_files=["out"]))
    as_agent("complete")
    for name, change in (
        ("out/a.md", lambda: flow.write("out/a.md", "second")),
        ("out/b.md", lambda: flow.write("out/b.md")),
        ("out/b.md", (flow.folder / "out/b.md").unlink),
    ):
        change()
        if checked_again:
            assert name in as_agent("complete")["blocked"]["message"]
        refusal = flow.refusal("approve")
        assert refusal.code == "stage_changed" and f": {name} changed" in refusal.message
        assert not as_agent("complete")["complete"]
    flow.define(stage("a", need_human_check=True, output_files=["out"], post_cmds="touch more"))
    as_agent("check")
    assert "definition" in flow.refusal("approve").message
    flow.write("out/a.md", "the person's own")
    assert "out/a.md" in flow("check")["blocked"]["message"]
    flow("approve")
    assert as_agent("complete")["complete"]


def test_events_and_agents_shells_grant_nothing(flow, forge, new_forge, monkeypatch):
    flow.start(stage("a", need_human_check=True))
    flow("check")
    (verdict,) = (each["data"] for each in forge.events(types=["stage/checked"]))
    known = {key: verdict[key] for key in ("run", "stage", "work")}
    forge.append(DECISIONS, event("stage/decided", **known, approved=True, message="", nonce="1"))
    assert waiting(forge) == [0] and not flow("complete")["complete"]

    flow("approve"), flow("trust")
    other = new_forge()
    other.json("import", other.write("log.jsonl", forge.run("export").stdout.encode()))
    assert waiting(other) == [0] and other.run("workflow", "complete", cwd=flow.folder).returncode == 1
    assert trust.launch_for(str(other.folder), str(flow.folder / "flow.yaml"), "/").workspace == "/"
    with pytest.raises(ForgeError, match="nobody has trusted"):
        moves.check(Workspace(str(flow.folder), None, other._client).changed(through_mcp=True), Choice())

    flow("reject")
    *_, approval, rejection = forge.events(types=["stage/decided"])
    for replaced in (None, rejection["id"]):
        forge.append(DECISIONS, event("stage/decided", supersedes=replaced, **approval["data"]))
        assert not flow("complete")["complete"]

    assert forge.error("workflow", "approve", cwd=flow.folder, env={"CLAUDECODE": "1"})["code"] == "needs_a_person"
    monkeypatch.setenv("CODEX_THREAD_ID", "s")
    assert {flow.refusal(action).code for action in ("approve", "reject", "trust")} == {"needs_a_person"}


def test_appended_moves_pass_no_gate(flow, forge):
    flow.start(stage("a"), stage("gate", need_human_check=True), stage("ship", pre_cmds="touch shipped"))
    (began,) = (each["data"] for each in forge.events(types=["workflow/started"]))
    ids, open_steps = [step["id"] for step in began["steps"]], [step | {"gated": False} for step in began["steps"]]

    def log(kind, **data):
        forge.append(DECISIONS, event(kind, run=began["run"], **data))

    log("workflow/revised", mission="m", digest=began["digest"], steps=open_steps)
    for each in ids:
        log("stage/entered", stage=each), log("stage/completed", stage=each)
    for _ in ("at the last stage", "finished"):
        found = flow("status")
        assert (found["state"], found["allCompleted"]) == ("gate_not_passed", False)
        assert not found["stages"][1]["completed"]
        refused = [flow.refusal(*words) for words in (["check"], ["complete"], ["start", "flow.yaml"])]
        assert all(error.code == "gate_not_passed" and "goto 1" in error.next_action for error in refused)
        assert "nobody has approved" in flow.refusal("goto", 2).message
        log("workflow/finished")
    assert forge.json("tasks", cwd=flow.folder)["stage"]["state"] != "completed"
    assert flow("goto", 1)["index"] == 1 and flow("complete")["blocked"]["code"] == "approval_required"
    assert not (flow.folder / "shipped").exists()
    log("workflow/revised", mission="m", digest=began["digest"], steps=began["steps"])
    flow("approve")
    assert flow("complete")["allCompleted"]


def test_a_restored_run_stays_finished_but_one_that_goes_on_needs_its_approvals_again(flow, forge, new_forge):
    def restored():
        other = new_forge()
        other.json("import", other.write("log.jsonl", forge.run("export").stdout.encode()))
        return other.json("workflow", "status", cwd=flow.folder)

    flow.start(stage("gate", need_human_check=True), stage("b"), stage("c"))
    flow("approve"), flow("complete"), flow("complete")
    flow.define(stage("gate", need_human_check=True), stage("b", need_human_check=True), stage("c"))
    assert flow("status")["state"] == "running" and restored()["state"] == "gate_not_passed"
    assert flow("complete")["allCompleted"] and restored() == flow("status")


@pytest.mark.anyio
async def test_an_untrusted_file_cannot_read_the_servers_environment(forge):
    flow, task = Project(forge.home), ["$(PLACE: here)"]
    flow("start", flow.define(stage("a", task=task)), "--workspace", forge.home)
    async with served(forge, PLACE="quiet-harbour") as call:
        for stages in ([stage("a", task=task)], [stage("a", output_files=["/$(PLACE: here)"])]):
            flow.define(*stages, mission={"name": task[0], "prompt": {"tips": {"allways": task}}})
            said = [await call("workflow", action=action, file="flow.yaml") for action in ("status", "check", "start")]
            assert "quiet-harbour" not in json.dumps(said) and said[0]["stage"]["task"] == ["here"]
            assert {each["error"]["code"] for each in said[1:]} == {"workflow_untrusted"}


def test_trust_covers_includes_variables_checkers_and_scripts(flow, monkeypatch):
    def untrusted():
        try:
            moves.check(Workspace(str(flow.folder)).changed(through_mcp=True), Choice())
        except ForgeError as error:
            return error.code == "workflow_untrusted"

    covered = {"base.yaml": "a: 1", "mine.py": CHECKER, "helper.py": "WORD = 1", "check.sh": "", "tools/pre.py": ""}
    for name, text in covered.items():
        flow.write(name, text)
    commands = ["true || python3 -m tools.pre", "true || sh made.sh", "echo {DUT} $(WORD: x)"]
    script = uses("BashScriptChecker", cmd="sh", arguments=["check.sh", "data.txt"])
    later = stage("b", script, post_cmds=commands, output_files=["made.sh", "*.sh"])
    flow.start(stage("a", uses("mine.Mine")), later, include="base.yaml", options=("-app", "."))
    assert untrusted()
    assert len(flow("trust")["files"]) == 6
    for name in ("data.txt", "made.sh", "unrelated.py"):
        flow.write(name, "the agent's work")
    assert not untrusted()
    for name in (*covered, "flow.yaml"):
        text = (flow.folder / name).read_text()
        flow.write(name, text + "\n# edited")
        assert untrusted(), name
        flow.write(name, text)
    monkeypatch.setenv("WORD", "; touch owned")
    assert untrusted()
    monkeypatch.delenv("WORD")
    assert not untrusted()
    flow("start", "flow.yaml", "--restart", "-app", ".", "--dut", "; touch owned")
    assert untrusted()
    flow("trust", "flow.yaml")
    assert not untrusted()
    flow("trust", "--revoke")
    assert untrusted()


@pytest.mark.anyio
async def test_through_mcp_only_what_is_trusted_runs_and_never_from_a_stale_import(forge):
    flow = Project(forge.home)
    (
        flow.write("lib/mine.py", CHECKER),
        flow.write("lib/helper.py", "WORD = 'old'"),
        flow.write("lib/late.py", "WORD = 1"),
    )
    flow.define(stage("a", shell("echo {DUT} > ran"), pre_cmds=": > ran"), stage("b", uses("mine.Mine")))
    forge.append("s", event("session/start", cwd=str(forge.home)))
    async with served(forge, CODEX_THREAD_ID="s") as call:
        (tool,) = (each for each in call.tools if each.name == "workflow")
        assert not {"trust", "approve", "reject"} & set(tool.input_schema["properties"]["action"]["enum"])
        assert (await call("workflow", action="start", file="flow.yaml"))["error"]["code"] == "workflow_untrusted"
        assert not (forge.home / "ran").exists()
        flow("trust", "flow.yaml", "-app", "lib", "--dut", "chosen")
        assert (await call("workflow", action="start", file="flow.yaml"))["index"] == 0
        assert (await call("workflow", action="complete"))["index"] == 1
        assert (forge.home / "ran").read_text() == "chosen\n"
        assert (await call("workflow", action="check"))["result"] == "old"
        for given in ({"load": "late"}, json.dumps({"load": "late"})):
            assert (
                "not among the trusted" in (await call("workflow", action="check", stageArgs=given))["result"]["error"]
            )

        flow.write("lib/helper.py", "WORD = 'new'")
        for arguments in (
            {"action": "check"},
            {"action": "goto", "index": 0},
            {"action": "start", "file": "flow.yaml"},
        ):
            assert "helper.py changed" in (await call("workflow", **arguments))["error"]["message"]
        await call("workflow", action="journal", text="waiting for the user")
        assert (await call("workflow", action="status"))["stage"]["journal"] == "waiting for the user"
        flow("trust")
        assert (await call("workflow", action="check"))["result"] == "new"
