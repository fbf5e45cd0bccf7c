"""Whatever a workflow's file holds, reading it gives stages or problems with a place, in bounded memory."""

import json
import resource
import subprocess
from pathlib import Path

import pytest
import yaml

from forge.actions.workflows.validation import validate
from forge.projections.workflows.records import Launch
from tests.support.forge import CLI
from tests.support.mutations import garbled, mutated
from tests.support.workflows import shell, stage, uses

MIB = 1024 * 1024
HEADS = {"template_file": "{GUIDE_DOC}/t.md", "header_levels": [1, 2]}
WORKFLOW = {
    "include": ["base.yaml"],
    "mission": {"name": "{DUT}", "prompt": {"system": "s", "tips": {"allways": ["a"], "random": ["r"]}}},
    "template_overwrite": {"WORDS": 5, "FILES": ["a.md", "{OUT}/b.md"]},
    "call_time_out": 10,
    "stage": [
        stage("a", shell("true", fail_pattern={"*bad*": "m"}, timeout=1), task=["t", {"u": ["v"]}], pre_cmds=["ls"]),
        stage("b", uses("FilesMustNotExist", target_files=[["*.tmp", "m"]]), skip="$(SKIP: false)", plan_task="1.1"),
        stage("group", reference_files=["*.md", r"^a\.(md|txt)$"], stage=[
            stage("c", uses("MarkdownFileChecker", file_path="a.md", min_word_count="{WORDS}"), output_files="{FILES}"),
            stage("d", uses("BatchMarkDownHeadChecker", name="n", file_pattern="*.md", **HEADS), ignore=False),
            stage("e", uses("UnityChipCheckerTestMustPass", target_file="t/*.py", test_dir="t", test_prefix="test_")),
            stage("f", uses("HumanChecker", need_human_check=True), uses("absent.Mine") | {"extra_args": {"a": 1}}),
        ]),
    ],
}  # fmt: skip
SYNTAX = [
    *(f"!!{tag}" for tag in ("int", "float", "bool", "null", "str", "set", "omap", "pairs", "map", "seq", "binary")),
    "!!timestamp", "!!merge", "!!value", "!negated", "!other", "&a", "*a", "<<:", "?", "=", "~", "''", "{", "]", "|",
    "---", "%YAML 9.9", "!<%ff>", "0x_", "0x" + "f" * 5000, "1" + ":59" * 500 + ".5", ".nan", "not on",
    "$(A:", "{FILES}", "a{99999999999}", '"\\0"', '"\\ud800"', "\x85", "\u2028",
]  # fmt: skip


def damaged_structure(chance):
    document = WORKFLOW
    for _ in range(chance.randint(1, 4)):
        document = mutated(document, chance)
    return json.dumps(document, indent=1, ensure_ascii=chance.random() < 0.5).encode(errors="surrogatepass")


def damaged_bytes(chance, clean=yaml.safe_dump(WORKFLOW).encode()):  # noqa: B008
    return garbled(garbled(clean, chance) if chance.random() < 0.3 else clean, chance)


def damaged_syntax(chance, clean=yaml.safe_dump(WORKFLOW).split(" ")):  # noqa: B008
    words = list(clean)
    for _ in range(chance.randint(1, 2)):
        at = chance.choice([place + 1 for place, word in enumerate(words[:-1]) if word.endswith((":", "-"))])
        words[at] = chance.choice(SYNTAX) + chance.choice([f" {words[at]}", "\n" * words[at].endswith("\n")])
    return " ".join(words).encode()


@pytest.mark.parametrize("damaged", [damaged_structure, damaged_bytes, damaged_syntax])
def test_a_damaged_workflow_gives_problems_with_a_place(damaged, tmp_path, chance, sized, bout):
    file, refused, rounds = tmp_path / "flow.yaml", 0, sized(120, 1000)
    (tmp_path / "base.yaml").write_text("need_journal: true")
    for _ in range(rounds):
        file.write_bytes(content := damaged(chance))
        found = validate(str(tmp_path / "home"), Launch(str(file), str(tmp_path), {"DUT": "d"}, []))
        json.dumps(found, ensure_ascii=False, allow_nan=False).encode()
        errors = [issue for issue in found["issues"] if issue["severity"] == "error"]
        assert found["valid"] == (not errors) and (errors or found["stages"]), content
        for issue in found["issues"]:
            lines = len(Path(issue["file"]).read_text(errors="replace").splitlines())
            assert issue["message"], content
            assert 1 <= issue["line"] <= lines + 1 and issue["column"] >= 1, content
        refused += not found["stages"]
    assert 0 < refused < rounds


def sparse(file):
    with file.open("wb") as stream:
        stream.truncate(2000 * MIB)


def chained(file):
    for number in range(30):
        file.with_name(f"{number}.yaml").write_text(f"include: [{number + 1}.yaml, {number + 1}.yaml]")
    file.with_name("30.yaml").write_text("a: 1")
    file.write_text("include: 0.yaml")


def doubling(entry):
    return "a0: &a0 {x: y}\n" + "".join(f"a{n}: &a{n} {entry}\n".replace("@", f"*a{n - 1}") for n in range(1, 60))


PAST_A_LIMIT = {
    "bytes": (sparse, "4 MB"),
    "files": (chained, "100 files"),
    "environment": (lambda: "a: " + "$(LONG: x)" * 100_000, "4 MB"),
    "values": (lambda: "a: [" + "[]," * MIB + "]", "200,000 values"),
    "aliases": (lambda: doubling("[@, @]"), "200,000 values"),
    "merges": (lambda: doubling("{<<: [@, @]}"), "200,000 values"),
    "long aliases": (lambda: f"a: &a {'x' * MIB}\nb: [{'*a,' * 10_000}]", "200,000 values"),
    "depth": (lambda: "a: " + "{a: " * 500_000, "100 deep"),
    "variables": (lambda: f"template_overwrite: {{A: {'😀' * 100_000}}}\nb: '{'{A}' * 100_000}'", "expand"),
    "stages": (lambda: "stage: [" + "{name: a}," * 2001 + "]", "2,000 stages"),
    "stages in variables": (
        lambda: f"template_overwrite: {{S: [{'{name: a},' * 1000}]}}\nstage: [" + "{stage: '{S}'}," * 250 + "]",
        "2,000 stages",
    ),
    "a pattern": (lambda: f"stage: [{{reference_files: '{'*/' * MIB}', stage: [{{name: a}}]}}]", "1,000 characters"),
    "a long number": (lambda: "stage: 1" + ":1" * (2 * MIB - 10), "expected a list"),
    "open variables": (lambda: "$(a:" * (MIB - 10), "invalid YAML"),
}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_workflow_past_a_limit_is_refused_in_little_memory(forge, tmp_path, name):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (200 * MIB, 200 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    (make, cause), file = PAST_A_LIMIT[name], tmp_path / "flow.yaml"
    make(file) if make in (sparse, chained) else file.write_text(make())
    command, variables = [*CLI, "workflow", "validate", file, "--json"], forge.env | {"LONG": "x" * 100_000}
    done = subprocess.run(command, capture_output=True, text=True, env=variables, cwd=tmp_path, preexec_fn=capped)
    assert (done.returncode, done.stderr) == (1, "")
    (issue,) = json.loads(done.stdout)["issues"]
    assert cause in issue["message"]
