import random
import re
import shlex
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

from forge.actions.offline import snapshot
from forge.config.paths import Home
from forge.config.settings import SettingsFile
from forge.projections import scope
from forge.projections.location import location_of
from forge.projections.query import Context
from forge.projections.workflows.standing import stage_at
from tests.support.forge import CLI, ROOT, event, eventually, prompt, ran
from tests.support.transcripts import Claude
from tests.support.workflows import shell, stage, uses

pytestmark = pytest.mark.usefixtures("started")


def standing(session, until=None):
    with snapshot(Home()) as db:
        context = Context(db, SettingsFile(Home().settings).current())
        return stage_at(context, location_of(context, scope.named(db, session)), until)


def called(name, failed=False, **given):
    call = str(random.random())
    return [
        event("tool/call", call=call, name=name, input=given),
        event("tool/result", call=call, output="", error=failed),
    ]


def test_the_example_in_the_docs_runs_from_start_to_finish(flow, forge):
    page = (ROOT / "docs/workflows.md").read_text()
    flow.write("release.yaml", re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    said = ""
    for line in re.search(r"```sh\n(.*?)```", page, re.S)[1].splitlines():
        done = subprocess.run(line.replace("forge-cli", shlex.join(CLI)), shell=True, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (int("# fails" in line), ""), line
        said += done.stdout
    assert all(part in said for part in ("lacks these headings: Fixed", "needs approval", "Every stage is complete"))
    assert "A crash on start" in (flow.folder / "RELEASED.md").read_text()
    assert [(each["completed"], each["failures"]) for each in flow("status")["stages"]] == [(True, 1), (True, 0)]


def test_a_run_survives_a_crash_a_rebuild_and_an_export_without_running_anything_again(flow, forge, new_forge):
    noted = lambda word: f"echo {word} >> trace"  # noqa: E731
    flow.start(
        stage("a", shell(noted("check")), pre_cmds=noted("pre"), post_cmds=[noted("post")]),
        stage("skipped", skip=True, pre_cmds=noted("never")),
        stage("b", pre_cmds=[noted("enter")], output_files=["absent"], need_journal=True),
    )
    assert flow("check")["index"] == 0 and flow("complete")["index"] == 2 and not flow("check")["ok"]
    before = flow("status")
    forge.kill()
    forge.json("rebuild")
    assert flow("start", "flow.yaml")["resumed"] and flow("status") == before
    other = new_forge()
    other.json("import", other.write("log.jsonl", forge.run("export").stdout.encode()))
    assert other.json("workflow", "status", cwd=flow.folder) == before
    assert (flow.folder / "trace").read_text().split() == ["pre", "check", "check", "post", "enter"]

    flow.write("absent")
    assert flow("complete")["blocked"]["code"] == "journal_required"
    flow("journal", "two", "words")
    assert flow("complete")["allCompleted"] and flow("journal")["journals"][0]["journal"] == "two words"
    assert flow.refusal("check").code == "run_ended"


def test_failed_shell_lines_hold_the_stage_and_are_tried_again(flow):
    started = flow.start(stage("a", pre_cmds=["test -e one"], post_cmds=["test -e two"]))
    assert started["entryFailure"]["exit_code"] == 1 and not flow("check")["passed"]
    flow.write("one")
    assert flow("check")["passed"] and "test -e two" in flow("complete")["result"]["message"]
    flow.write("two")
    assert flow("complete")["complete"]


def test_nothing_runs_while_its_outcome_could_not_be_logged(flow, forge):
    flow.start(stage("a", shell("touch ran")))
    forge.call("pause")
    assert flow.refusal("check").code == "paused" and not (flow.folder / "ran").exists()


def test_goto_takes_only_reached_stages_and_keeps_what_was_completed(flow):
    flow.start(stage("a"), stage("b", skip=True), stage("c"), stage("d"))
    flow("complete")
    assert {flow.refusal("goto", index).code for index in (1, 3, 9)} == {"stage_unreachable"}
    assert flow("goto", 0)["stage"]["completed"] and flow("goto", 2)["index"] == 2
    flow("complete"), flow("goto", 0)
    assert flow("complete")["index"] == 2


def test_random_edits_never_move_progress_to_another_stage(flow):
    chance, names, done = random.Random(5), [f"s{n}" for n in range(6)], set()
    flow.start(*map(stage, names))
    current = "s0"
    for added in range(8):
        names.remove(chance.choice([name for name in names if name != current]))
        names.append(f"new{added}")
        chance.shuffle(names)
        stages = [stage(name, desc=str(chance.random())) for name in names]
        flow.define(*stages[:2], stage("group", stage=stages[2:]))
        found = flow("status")
        assert names[found["index"]] == current
        assert [each["completed"] for each in found["stages"]] == [name in done for name in names]
        done.add(current)
        current = flow("complete")["stage"]["name"]


def test_a_removed_or_ambiguous_current_stage_is_not_guessed_and_an_added_one_is_not_lost(flow):
    flow.start(stage("a"), stage("twin", desc="1"), stage("twin", desc="2"))
    flow("complete")
    flow.define(stage("early"), stage("a"), stage("twin", desc="0"), stage("twin", desc="1"), stage("twin", desc="2"))
    assert flow("check")["title"] == "4-twin-1"
    flow.define(stage("early"), stage("a"), stage("twin", desc="x"), stage("twin", desc="y"))
    assert flow.refusal("complete").code == flow("status")["state"] == "stage_removed"
    flow.write("flow.yaml", "stage: [")
    assert flow("status")["stage"]["title"] == "4-twin-1" and flow.refusal("check").code == "invalid_workflow"
    flow.define(stage("early"), stage("a"), stage("twin", desc="1"))
    assert flow("complete")["stage"]["name"] == "early" and flow("complete")["allCompleted"]


def test_references_are_met_by_reads_that_the_log_has_during_the_stage(flow, forge):
    reads = {
        "claude": called("Read", path=str(flow.folder / "d/claude")),
        "codex": called("exec_command", command="bash -lc \"sed -n '1,80p' codex\"", workdir=str(flow.folder / "d")),
        "gemini": called("read_file", path="d/gemini"),
        "many": called("read_many_files", include=["d/man?"]),
        "dsh": called("str_replace_editor", command="view", path="d/dsh"),
        "with space": ran("c", "cd d && cat 'with space' | head"),
        "x y": ran("e", r"cat d/x\ y"),
    }
    paths = [f"d/{flow.write(f'd/{name}').name}" for name in sorted(reads)]
    forge.append("s", event("session/start", cwd=str(flow.folder)), *ran("early", "cat d/*"))
    flow.start(stage("a"), stage("b", reference_files=["d/*", "made.md"]))
    forge.append("s", *ran("other stage", "cat d/*"))
    flow("complete")
    forge.append("elsewhere", event("session/start", cwd="/srv/other"), *ran("c", "cat d/*"))
    forge.append(
        "s",
        *called("Read", failed=True, path="d/claude"),
        *called("Write", path="d/claude"),
        *called("spreadsheet", path="d/claude"),
        *ran("1", "ls d/*; sed -i s/a/b/ d/codex; cat d/dsh > copy"),
    )
    assert flow("check")["result"]["files_need_read"] == paths
    for events in reads.values():
        forge.append("s", *events)
    flow.write("made.md")
    assert flow("status")["stage"]["referenceFiles"] == dict.fromkeys(paths, True) | {"made.md": False}
    forge.append("next", event("session/start", cwd=str(flow.folder / "d")), *ran("c", "cat ../made.md"))
    assert flow("check")["passed"]


def test_a_read_in_a_transcript_counts_if_it_was_made_during_the_stage(flow, forge):
    def read(session, start):
        Claude(session, flow.folder, start).user("go").tool("Read", file_path=str(guide)).write(forge)
        forge.call("import")

    guide = flow.write("guide.md")
    flow.start(stage("a", reference_files=["guide.md"]))
    read("earlier", datetime.now(UTC) - timedelta(hours=1))
    assert not flow("check")["passed"]
    read("now", datetime.now(UTC))
    assert flow("check")["passed"]


def test_values_from_the_environment_reach_the_caller_but_not_the_log(flow, forge, monkeypatch):
    monkeypatch.setenv("PLACE", "quiet-harbour")
    monkeypatch.setenv("OTHER", "unrelated-value")
    value = "$(PLACE: x)"
    checkers = [shell("env; test -e go"), uses("FilesMustNotExist", file_patterns=f"{value}*")]
    flow.start(stage("a", *checkers, desc=value, task=[value]), mission={"name": value})
    assert "unrelated-value" in flow("check")["result"]["STDOUT"]
    flow.write("go"), flow.write("quiet-harbour.md")
    assert "quiet-harbour.md" in flow("check")["failure_summary"]["error"]
    assert flow("status")["stage"]["task"] == ["quiet-harbour"]
    assert not re.search(b"quiet-harbour|unrelated-value", forge.stored_bytes())
    assert "secret" in flow.refusal("start", "flow.yaml", "--restart", "--var", "API_TOKEN=f8a7s6d5f4g3h2j1").message


def test_a_second_call_is_refused_while_a_check_runs(flow, forge):
    flow.start(stage("a", shell("touch began; until test -e go; do sleep 0.02; done")), stage("b"))
    with forge.popen("workflow", "complete", cwd=flow.folder, env={"PATH": "/usr/bin:/bin"}) as first:
        try:
            eventually((flow.folder / "began").exists)
            for words in (["complete"], ["goto", 0], ["stop"], ["start", "flow.yaml", "--restart"]):
                assert flow.refusal(*words).code == "check_running"
            assert flow("status")["index"] == 0
        finally:
            flow.write("go")
        assert first.wait() == 0 and flow("status")["index"] == 1


def test_a_command_finds_its_run_or_refuses_to_guess(flow, forge, monkeypatch):
    assert flow.refusal("status").code == "run_not_found"
    forge.append("s", prompt())
    first = flow.start(stage("a"), options=("--session", "s"))["run"]
    second = flow("start", flow.write("second.yaml", "stage: [{name: b}]"))["run"]
    assert flow.refusal("start", "second.yaml", "--dut", "other").code == "run_active"
    monkeypatch.chdir(flow.write("below/file").parent)
    assert flow.refusal("check").code == "ambiguous_run"
    assert flow("check", "--session", "s")["run"] == flow("check", "--run", first[:6])["run"] == first
    flow("stop", "../flow.yaml")
    assert flow("check")["run"] == second


def test_a_session_is_told_of_its_projects_stage_as_it_stood(flow, forge):
    def now():
        time.sleep(0.003)
        moment = int(time.time() * 1000)
        time.sleep(0.003)
        return moment

    for name, cwd in (("s", flow.folder), ("far", "/srv/other")):
        forge.append(name, event("session/start", cwd=str(cwd)), prompt())
    assert standing("s") is None
    before = now()
    flow.start(stage("a", uses("OrginFileMustExistChecker", files="f"), task=["Make f"]), stage("b"))
    flow("check"), flow("journal", "half way")
    during = now()
    flow.write("f"), flow("complete")
    assert standing("s", before) is None and standing("far") is None and standing("s")["title"] == "2-b"
    then = standing("s", during)
    assert (then["index"], then["total"], then["task"], then["failures"]) == (0, 2, ["Make f"], 1)
    assert (then["journal"], then["failureSummary"]["error_code"]) == ("half way", "REQUIRED_FILE_MISSING")
    flow("complete"), now()
    forge.append("later", event("session/start", cwd=str(flow.folder)))
    assert standing("s")["state"] == "completed" and standing("later") is None


def test_a_stage_completes_its_plan_task(flow, forge):
    tasks = [word for number in range(10) for word in ("--task", f"Task {number}")]
    forge.json("plan", "create", "work", *tasks, cwd=flow.folder)
    flow("start", flow.write("flow.yaml", "stage: [{name: a, plan_task: 1.10}, {name: b, plan: work, plan_task: 7.7}]"))
    flow("check")
    (listed,) = flow.folder.glob("helloagents/plan/*/tasks.md")
    assert "[√] 1." not in listed.read_text() and flow("complete")["planTask"] == "1.10"
    assert re.findall(r"\[√\] (1\.\d+)", listed.read_text()) == ["1.10"]
    last = flow("complete")
    assert last["allCompleted"] and "7.7" in last["warnings"][0]


def test_a_stage_that_only_runs_a_command_is_one_line(flow):
    flow.write("check.sh", "test -f done")
    flow.write("flow.yaml", "stage:\n  - run: sh check.sh && echo fine\n  - run: true\n  - run: true\n")
    flow("start", "flow.yaml")
    assert not flow("complete")["ok"]
    flow.write("done")
    assert [flow("complete")["ok"] for _ in range(3)] == [True] * 3
    assert "check.sh" in str(flow("trust", "flow.yaml"))
    flow.start({"run": "false\ntrue"})
    assert not flow("check")["ok"]
    for wrong in (None, " ", ["a", "b"]):
        assert "run" in flow.refusal("start", flow.define({"name": "a", "run": wrong}), "--restart").message
