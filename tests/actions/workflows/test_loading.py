import pytest

from tests.support.workflows import shell, stage, uses

MARKING = """
    open(__file__ + ".imported", "w").close()
    class Mine:
        def __init__(self, limit): pass
        def do_check(self, **_):
            open(__file__ + ".ran", "w").close()
"""


def issues(flow, text):
    found = flow("validate", flow.write("flow.yaml", text))["issues"]
    return [(issue["line"], issue["severity"], issue["message"]) for issue in found]


def test_children_come_before_their_parent_and_a_group_is_no_step(flow, forge):
    file = flow.define(
        stage("a", desc="first"),
        stage("gone", ignore=True, stage=[stage("x")]),
        stage("b", output_files=["out"], stage=[stage("b1"), stage("b2", stage=[stage("deep")])]),
        {"stage": [stage("c1")], "skip": True, "reference_files": ["none.md"]},
    )
    steps = flow("--emulate-config", "--config", file)["stages"]
    assert [(step["title"], step["skipped"]) for step in steps] == [
        ("1-a-first", False), ("3.1-b1", False), ("3.2.1-deep", False), ("3-b", False), ("4.1-c1", True),
    ]  # fmt: skip
    assert not forge.folder.exists()


def test_variables_come_from_the_environment_the_options_and_includes(flow, monkeypatch):
    monkeypatch.setenv("QUICK", "true")
    flow.write("parts/base.yaml", "mission: {name: old, prompt: {system: kept}}\nstage: [{name: replaced}]")
    text = """
        include: parts/base.yaml
        mission: {name: "{DUT} {KIND} {OUT} {GUIDE_DOC} {dut} {X}"}
        template_overwrite: {KIND: "{DUT}-lib", OUT: ignored, WORDS: 5, X: low}
        stage:
          - name: a
            skip: $(QUICK: false)
          - name: b
            skip: not $(QUICK: false)
            need_human_check: -$(UNSET: off)
            checker: [{clss: MarkdownFileChecker, args: {file_path: a.md, min_word_count: "{WORDS}"}}]
    """
    found = flow("validate", flow.write("flow.yaml", text), "--dut", "adder", "--var", "X=high")
    assert (found["mission"], found["prompt"]) == ("adder adder-lib unity_test Guide_Doc {dut} high", "kept")
    assert [(step["skipped"], step["needsHumanCheck"]) for step in found["stages"]] == [(True, False), (False, True)]
    assert [issue["where"] for issue in found["issues"]] == ["template_overwrite.OUT"] and found["valid"]


def test_every_problem_is_reported_at_its_line(flow):
    text = """\
        stage:
          - name: a
            checkers: []
            colour: red
            skip: perhaps
            output_files: [/etc/passwd]
          - desc: nameless
            checker:
              - clss: BashScriptCheker
              - clss: MarkDownHeadChecker
                args: {file_path: a.md, header_levels: two}
              - clss: mine.Gone
              - clss: OrginFileMustExistChecker
                args: {files: /abs}
            desc: again
    """
    expected = [
        (3, "`checker`?"), (4, "ignored"), (5, "true or false"), (6, "relative"), (7, "`name`"),
        (9, "BashScriptChecker?"), (11, "`template_file`"), (11, "Expected `int"), (12, "mine.Gone is missing"),
        (14, "relative"), (15, "twice"),
    ]  # fmt: skip
    found = issues(flow, text)
    assert [line for line, _, _ in found] == [line for line, _ in expected]
    assert all(part in message for (_, _, message), (_, part) in zip(found, expected, strict=True))
    assert flow.refusal("start", "flow.yaml").code == "invalid_workflow"


def test_a_problem_in_an_included_file_names_that_file(flow):
    included = flow.write("base.yaml", "\nstage:\n  - name: a\n    skip: 7\n")
    (issue,) = flow("validate", flow.write("flow.yaml", "include: [base.yaml]\nmission: {name: m}"))["issues"]
    assert (issue["file"], issue["line"], issue["column"]) == (str(included), 4, 5)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
TOWER = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} {'[' * 50}*a{n - 1}{']' * 50}\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOMB, "200,000 values"),
        (TOWER, "100 deep"),
        ("stage: " + "[" * 100_000, "nest"),
        ("stage: &s [{name: a, stage: *s}]", "200,000 values"),
        (f"template_overwrite: {{A: {'x' * 100_000}}}\nb: '{'{A}' * 100_000}'", "expand"),
        ("#" * 5_000_000, "4 MB"),
        ("include: flow.yaml", "cycle"),
        ("include: absent.yaml", "does not exist"),
        ("stage: [a", "invalid YAML"),
        ("stage: !!python/object/apply:os.getcwd []", "invalid YAML"),
        ("", "expected keys"),
        ("mission: {name: m}", "no stage"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_a_workflow_is_refused(flow, text, cause):
    ((_, severity, message),) = issues(flow, text)
    assert severity == "error" and cause in message


@pytest.mark.parametrize(
    ("content", "place", "cause"),
    [
        (b"stage:\n  - name: caf\xe9", (2, 14), "not UTF-8"),
        (b"stage:\r\n  - name: \x1b", (2, 11), "allows no"),
        (b"stage:\n  - name: !!int ''", (2, 11), "no valid int"),
        (b"stage:\n  - name: !negated [a]", (2, 11), "expected a scalar"),
        (b"stage: [{name: a}]\nNeed-Journal: true", (2, 1), "`need_journal`?"),
        (b"a: &a\n  skip: 7\nstage: [{<<: *a, name: a}]", (2, 3), "true or false"),
    ],
)
def test_a_fault_in_the_text_has_its_own_place(flow, content, place, cause):
    (file := flow.folder / "flow.yaml").write_bytes(content)
    (issue,) = flow("validate", file)["issues"]
    assert (issue["line"], issue["column"]) == place and cause in issue["message"]


def test_keys_and_patterns_are_read_as_written_also_through_merges(flow):
    text = """
        shared: {deep: {down: &args {<<: {cmd: false}, cmd: echo, fail_pattern: {<<: {NO: said no}}}}}
        stage:
          - name: a
            output_files: [1.10]
            checker: [{clss: BashScriptChecker, args: {<<: *args, arguments: [NO]}}]
    """
    flow("start", flow.write("flow.yaml", text)), flow.write("1.10")
    assert flow("check")["result"]["message"] == "said no"


def test_a_bom_and_crlf_change_nothing(flow):
    file = flow.define(stage("a", desc="检查", task=["one", {"two": "parts"}]))
    clean = flow("validate", file)
    file.write_bytes(b"\xef\xbb\xbf\r\n" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert flow("validate", file) == clean
    assert flow("start", file)["stage"]["task"] == ["one", "two: parts"]


def test_validate_imports_only_what_is_named_or_trusted_and_runs_nothing(flow):
    mine, other = flow.write("mine.py", MARKING), flow.write("other.py")
    file = flow.define(stage("a", uses("mine.Mine", limit=1), shell("touch ran"), pre_cmds=["touch ran"]))
    marks = lambda: {path.suffix or path.name for path in flow.folder.iterdir()} - {".py", ".yaml"}  # noqa: E731
    assert f"--append-py-path {flow.folder}" in flow("validate", file)["issues"][0]["message"]
    assert not flow("validate", file, "-app", other)["valid"] and marks() == set()
    assert flow("validate", file, "-app", mine)["valid"] and marks() == {".imported"}

    flow("trust", file, "--append-py-path", ".")
    assert flow("validate", file)["valid"]
    (flow.folder / "mine.py.imported").unlink()
    flow.write("mine.py", MARKING + "    # edited")
    assert not flow("validate", file)["valid"] and marks() == set()

    flow.define(stage("a", uses("mine.Mine"), uses("subprocess.run", args=["touch", "ran"])))
    wrong, installed = flow("validate", file, "-app", ".")["issues"]
    assert "'limit'" in wrong["message"] and "not imported" in installed["message"]
    assert "not a class" in flow.refusal("start", file, "-app", ".").message and marks() == {".imported"}
