import json
import re

import psutil
import pytest

from tests.support.forge import ROOT, eventually, ran
from tests.support.workflows import shell, stage, uses

pytestmark = pytest.mark.usefixtures("started")

DIAGNOSTIC = {
    "error_code": "E",
    "error": "{path} é",
    "next_action": "Fix it.",
    "observed": {"n": [1, None]},
    "status": 3,
}
ECHO = """
    from ucagent.core.checkers.base import Checker
    class Echo(Checker):
        path = "rendered"
        def do_check(self, timeout=0, code="", **more):
            print("noise")
            return eval(code) if code else (False, more["result"])
"""


def outcome(flow, *options):
    """True, or the diagnostic's code, or the raw result."""
    found = flow("check", *options)
    return found["passed"] or found.get("failure_summary", {}).get("error_code") or found["result"]


def test_files_must_exist_or_not_under_either_name_of_the_argument(flow):
    flow.start(
        stage(
            "a",
            uses("OrginFileMustExistChecker", file_path="a"),
            uses("ucagent.checkers.base.OrginFileMustExistChecker", files=["a", "b"]),
            uses("FilesMustNotExist", target_files=[["*.tmp", "Tidy up."]]),
            uses("FilesMustNotExist", file_patterns=["core"]),
            uses("NopChecker"),
        )
    )
    for position, name in enumerate("ab"):
        assert flow("check")["failure_summary"]["failed_checker_index"] == position
        flow.write(name)
    for name, error in (("deep/x.tmp", "deep/x.tmp must not exist. Tidy up."), ("core", "core must not exist.")):
        stray = flow.write(name)
        assert flow("check")["failure_summary"]["error"] == error
        stray.unlink()
    assert outcome(flow) is True


def test_an_output_is_met_by_a_path_a_glob_or_a_regex_but_not_by_a_lookalike(flow):
    wanted = ["joke.md", "src/**/*.c", r"^log_\d+\.txt$"]
    flow.start(stage("a", output_files=wanted))
    flow.write("old/joke.md.bak")
    assert outcome(flow)["failed_patterns"] == wanted
    for name in ("joke.md", "src/a/b.c", "x/log_12.txt"):
        flow.write(name)
    assert outcome(flow) is True


def test_markdown_checkers(flow):
    flow.write("model.md", "# Title\n## Use\n### Optional\n")
    flow.start(
        stage(
            "a",
            uses("MarkdownFileChecker", file_path="d.md", required_sections=["概述"], min_word_count=8),
            uses("MarkDownHeadChecker", file_path="d.md", template_file="model.md", header_levels=2),
            uses("UnityChipCheckerMarkdownFileFormat", markdown_file_list="d.md", no_line_break=True),
        )
    )
    assert outcome(flow) == "REQUIRED_FILE_MISSING"
    good = "\ufeff# 项目概述\r\n## 1. Use it\r\nit's well-made\r\n"
    for text, expected in (
        ("概述 " * 9, "REQUIRED_SECTION_MISSING"),
        ("# 项目概述\none two three", "FILE_CONTENT_TOO_SHORT"),
        (good.replace("## ", "### "), "REQUIRED_SECTION_MISSING"),
        (good + "<ref_file>model.md:3-2</ref_file>", "INVALID_FILE_REFERENCE"),
        (good + "<ref_file>absent.md</ref_file>", "INVALID_FILE_REFERENCE"),
        (good + "a\\nb", "LITERAL_LINE_BREAK"),
        (good + "<ref_file>model.md:1-2</ref_file>", True),
    ):
        flow.write("d.md", text)
        assert outcome(flow) == expected


def test_batches_go_file_by_file_and_recheck_what_passed(flow, forge):
    flow.write("model.md", "## Use")
    batch = uses("BatchMarkDownHeadChecker", name="n", file_pattern="d/*", template_file="model.md", header_levels=[2])
    walk = uses("WalkFilesOneByOne", name="n", file_pattern=["d/*"])
    flow.start(stage("a", batch, desc="{COMPLETE_PROGRESS}", task=["Do {CURRENT_FILE_NAME}"]), stage("b", walk))
    assert outcome(flow) == "TOO_FEW_FILES"
    flow.write("d/1", "## Use"), flow.write("d/2", "## Use")
    assert "d/2" in outcome(flow)["success"]
    current = flow("status")["stage"]
    assert (current["title"], current["task"], current["failures"]) == ("1-a-1/2", ["Do d/2"], 1)
    flow.write("d/1", "broken")
    assert flow("check")["failure_summary"]["artifact"] == "d/1"
    flow.write("d/1", "## Use")
    assert flow("complete")["complete"]
    for name in ("d/1", "d/2"):
        assert flow("check")["failure_summary"]["artifact"] == name
        forge.append("s", *ran(name, f"cat {name}"))
        assert flow("check")["passed"] == (name == "d/2")


@pytest.mark.parametrize(
    ("line", "patterns", "passed", "message"),
    [
        ("echo 3 passed; exit 1", {"pass_pattern": {"passed": "fine"}}, False, "status 1"),
        ("echo 3 passed", {"pass_pattern": {r"\d+ passed": "fine"}}, True, "fine"),
        ("echo ok; echo FAILED >&2", {"pass_pattern": {"ok": ""}, "fail_pattern": {"FAILED": "bad"}}, False, "bad"),
        ("echo an ERROR here", {"fail_pattern": {"ERROR*": "bad"}, "pass_pattern": {"no": ""}}, True, "succeeded"),
        ("echo an ERROR here", {"fail_pattern": {"*ERROR*": "bad"}}, False, "bad"),
        ("echo 'f(x'", {"fail_pattern": {"f(": "bad"}}, False, "bad"),
        ("yes", {}, False, "more than"),
    ],
)
def test_a_command_passes_by_its_status_and_patterns(flow, line, patterns, passed, message):
    flow.start(stage("a", shell(line, **patterns)))
    found = flow("check")
    assert found["passed"] == passed and message in found["result"]["message"] and "failure_summary" not in found
    assert len(json.dumps(found)) < 50_000


def test_a_command_gets_its_arguments_as_written_and_no_shell(flow):
    checker = "{clss: BashScriptChecker, args: {cmd: echo, arguments: [3.10, on, '$HOME;x'], fail_pattern: {3: shown}}}"
    flow("start", flow.write("flow.yaml", f"stage: [{{name: a, checker: [{checker}]}}]"))
    assert outcome(flow)["STDOUT"] == "3.10 on $HOME;x\n"


def test_what_runs_too_long_is_stopped_with_its_children(flow):
    line = "sleep 60 & echo $! > pid; wait"
    flow.write("echo.py", ECHO)
    hanging = json.dumps({"code": f"__import__('os').system({line!r})"})
    for checker, options in ((shell(line, timeout=50), ()), (uses("echo.Echo"), ("--stage-args", hanging))):
        flow.start(stage("a", checker), options=("-app", "."))
        assert "within 1 s" in str(outcome(flow, "--timeout", 1, *options))
        pid = int((flow.folder / "pid").read_text())
        eventually(lambda pid=pid: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")


def test_the_api_checker_reads_the_file_without_running_it(flow):
    flow.start(stage("a", uses("UnityChipCheckerDutApi", api_prefix="api_", target_file="api.py", min_apis=2)))
    good = 'raise SystemExit\ndef api_a(env, x, max_cycles=1):\n    """Args: x\n    Returns: y"""\n'
    for text, expected in (
        ("def (", "PYTHON_SYNTAX_ERROR"),
        (good.replace("env", "dut"), "API_CONTRACT_BROKEN"),
        (good.replace("Returns", "Gives"), "API_CONTRACT_BROKEN"),
        (good + good + "def helper(): pass", "TOO_FEW_APIS"),
        (good + good.replace("api_a", "api_b"), True),
    ):
        flow.write("api.py", text)
        assert outcome(flow) == expected


def test_the_test_checker_wants_well_formed_tests_that_pass(flow):
    args = {"test_dir": "t", "test_prefix": "test_api", "first_arg": "tmp_path", "min_file_tests": 1}
    flow.start(stage("a", uses("UnityChipCheckerTestMustPass", target_file="**/test_*.py", **args)))
    assert outcome(flow) == "REQUIRED_FILE_MISSING"
    flow.write("lib.py", "N = 1")
    good = "from lib import N\ndef test_api_a(tmp_path):\n    assert N == 1\n"
    for text, expected in (
        ("", "TOO_FEW_TESTS"),
        (good.replace("_api", ""), "TEST_CONTRACT_BROKEN"),
        (good.replace("tmp_path", ""), "TEST_CONTRACT_BROKEN"),
        (good.replace("assert", ""), "TEST_CONTRACT_BROKEN"),
        (good, True),
    ):
        flow.write("t/test_a.py", text)
        assert outcome(flow) == expected
    flow.write("lib.py", "N = 2")
    assert "1 failed" in outcome(flow)["STDOUT"]
    flow.write("test_stray.py", good)
    assert outcome(flow) == "TEST_OUTSIDE_DIRECTORY"


def test_only_a_complete_diagnostic_becomes_the_summary_and_it_is_unchanged(flow):
    flow.write("echo.py", ECHO)
    flow.start(stage("a", uses("NopChecker"), uses("echo.Echo"), uses("NopChecker")), options=("-app", "echo.py"))
    check = lambda **given: flow("check", "--stage-args", json.dumps(given))  # noqa: E731
    identity = {"stage_index": 0, "stage_name": "a", "failed_checker_index": 1, "failed_checker_name": "it"}
    summary = identity | {"failed_checker_class": "Echo", "remaining_checkers_not_run": 1} | DIAGNOSTIC
    with_logs = {"diagnostic": DIAGNOSTIC, "STDOUT": "x" * 50_000}
    for result in (DIAGNOSTIC, with_logs):
        found = check(result=result)
        assert found["failure_summary"] == summary and "result" not in found
    full = check(result=with_logs, full_output=True)
    assert (full["failure_summary"], full["result"]) == (summary, with_logs)
    assert [each and (each["count_pass"], each["count_fail"]) for each in full["check_info"]] == [(3, 0), (0, 3), None]

    for result in (
        "[Label] text",
        DIAGNOSTIC | {"next_action": " "},
        DIAGNOSTIC | {"STDERR": "log"},
        {"diagnostic": 1},
    ):
        found = check(result=result)
        assert found["result"] == result and "failure_summary" not in found
    assert check(code="False, sorted(more)", full_output=False, own=1)["result"] == ["is_complete", "own"]
    for code, cause in (("1/0", "ZeroDivision"), ("exit(0)", "SystemExit"), ("True", "must return")):
        found = check(code=code)
        assert not found["passed"] and cause in found["result"]["error"] and "failure_summary" not in found
    assert "no result" in check(code="__import__('os')._exit(0)")["result"]["error"]
    for wrong in ('{"full_output": "true"}', '{"timeout": 1}', '{"is_complete": true}', "[1]", "{"):
        assert flow.refusal("check", "--stage-args", wrong).code == "invalid_params"


def test_a_checker_written_for_ucagent_has_what_it_expects(flow):
    flow.write("lib/pack/words.py", "ITEMS = ['x', 'y']")
    flow.write(
        "lib/pack/mine.py",
        """
        import ucagent.util.functions as fc
        from ucagent.checkers.base import Checker, UnityChipBatchTask
        from ucagent.util.log import info
        from .words import ITEMS

        class Items(Checker):
            def __init__(self, **kw):
                self.batch_size = 1
                self.batch_task = UnityChipBatchTask("items", self)
                self.update_dut_name(kw["cfg"])
                self.set_human_check_needed(True)

            def get_template_data(self):
                return {"SEEN": f"{self.dut_name} {self.extra} {self.smanager_get_value('checks', 0)}"}

            def do_check(self, is_complete=False, **kw):
                info("checking")
                self.smanager_set_value("checks", self.smanager_get_value("checks", 0) + 1)
                self.batch_task.sync_source_task(ITEMS, [], "")
                self.batch_task.sync_gen_task(fc.find_files_by_pattern(self.workspace, "?"), [], "")
                return self.batch_task.do_complete([], is_complete, "", "", "")
        """,
    )
    checker = {"clss": "pack.mine.Items", "extra_args": {"extra": 7, "fail_msg": "Keep going."}}
    current = flow.start(stage("a", checker, desc="{SEEN}"), options=("-app", "lib", "--dut", "alu"))["stage"]
    assert (current["title"], current["needsHumanCheck"]) == ("1-a-alu 7 0", True)
    assert flow("check")["notes"] == ["Keep going."]
    flow.write("x")
    assert "1/2" in outcome(flow)["success"]
    flow.write("y")
    found = flow("complete")
    assert (found["title"], found["failures"], found["blocked"]["code"]) == ("1-a-alu 7 3", 1, "approval_required")


def test_the_custom_checker_in_the_docs_works(flow):
    flow.write("checks/mine.py", re.search(r"```python\n(.*?)```", (ROOT / "docs/workflows.md").read_text(), re.S)[1])
    flow.write("a.txt", "1\n2\n")
    flow.start(stage("a", uses("mine.ShortEnough", file_path="a.txt", most=1)), options=("--append-py-path", "checks"))
    assert outcome(flow) == "TOO_LONG"
    flow.write("a.txt", "1\n")
    assert outcome(flow) is True


def test_a_custom_checker_gets_its_limit_and_its_callbacks_and_a_huge_summary_is_not_logged_whole(flow):
    source = """
        from ucagent.checkers.base import CB_KEY_ON_INIT, Checker, format_stage_args_examples
        class Mine(Checker):
            def __init__(self):
                self.add_cb(CB_KEY_ON_INIT, lambda checker: setattr(checker, "ready", "yes"))
            def do_check(self, timeout=0, **_):
                advice = format_stage_args_examples("Check", {"a": 1})[0]
                said = {"error_code": "E", "error": self.ready, "next_action": advice}
                return False, said | {"limit": timeout, "observed": list(range(50_000))}
    """
    flow.write("mine.py", source)
    flow.start(stage("a", uses("mine.Mine")), call_time_out=70, options=("-app", "."))
    assert flow("check", "--timeout", 40)["failure_summary"]["limit"] == 40
    summary = flow("check")["failure_summary"]
    assert (summary["limit"], summary["error"], summary["next_action"]) == (70, "yes", 'Check(stage_args={"a": 1})')
    stored = flow("status")["stage"]["lastCheck"]["failure_summary"]
    assert len(summary.pop("observed")) == 50_000 and len(stored.pop("observed")) < 9000 and stored == summary


def test_headings_are_those_that_a_reader_sees(flow):
    flow.write("model.md", "Fixed\n---\n```sh\n## a comment\n```\n")
    checkers = (
        uses("MarkdownFileChecker", file_path="a.md", required_sections=["## Fixed"]),
        uses("MarkDownHeadChecker", file_path="a.md", template_file="model.md", header_levels=2),
    )
    seen = (
        "Fixed\n-----",
        "\ufeff## Fixed ##\r\n",
        "Fixed\r\n--\r\n",
        "---\na: b\n---\n## Fixed",
        "```\n```\n## Fixed",
    )
    unseen = ("```\n## Fixed\n```", "~~~\n## Fixed", "<!--\n## Fixed\n-->", "a\n\n    ## Fixed", "---\na: Fixed\n---\n")
    for checker in checkers:
        flow.start(stage("a", checker))
        for text in seen + unseen:
            (flow.folder / "a.md").write_bytes(text.encode())
            assert flow("check")["passed"] == (text in seen), text
