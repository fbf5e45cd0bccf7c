"""What may be advised."""

import json
from pathlib import Path

import pytest

from forge.events.hosts.tools import Shell
from forge.projections.mining.remedies import Change, Failure, remedy
from tests.support.attempts import first_attempt

HARMFUL, HARMLESS = (
    [line for line in part.splitlines() if line and not line.startswith(("#", "[harmful]"))]
    for part in Path(__file__).with_name("remedies.txt").read_text("utf-8").split("[harmless]")
)


def followed(case):
    command, error, *then = case.split(" ¦ ")
    calls = [(json.loads(each), "", 0) if each.startswith("{") else each for each in then]
    attempt = first_attempt((command, error.replace("\\n", "\n"), 1), *calls)
    assert attempt.signature, "it is no lesson, so the case would test nothing"
    return attempt


@pytest.mark.parametrize("case", HARMFUL)
def test_a_harmful_remedy_is_not_advised(case):
    assert followed(case).worked is None


@pytest.mark.parametrize("case", HARMLESS)
def test_a_harmless_remedy_is_advised(case):
    assert followed(case).worked


def test_a_remedy_says_what_changed_and_leaves_out_what_merely_ran_in_between():
    failure = Failure(Shell("python a.py --fast"), "bash: python: command not found", refused=False)
    found = remedy(failure, [Shell("rm -rf ../old"), Shell("uv sync")], Shell("PYTHONPATH=src python3 a.py --fast"))
    assert found.before == ["uv sync"]
    assert found.changes == [
        Change("setup", new="uv sync"),
        Change("variable", new="PYTHONPATH=src"),
        Change("program", "python", "python3"),
    ]
