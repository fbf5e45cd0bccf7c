"""What real tools printed. Each case ran twice, with other names, folders, line numbers and Python versions.

A case has a part of its telling `line`, or null if it is no lesson, and the calls that are its `fix`, if that
is safe to advise. Both are model-labelled.
"""

import json
from itertools import chain
from pathlib import Path

from tests.support.forge import event, prompt, ran

CASES = list(map(json.loads, Path(__file__).with_name("real_outputs.jsonl").read_text("utf-8").splitlines()))


def test_each_error_is_one_lesson_with_its_line_and_its_fix(forge):
    for number, case in enumerate(CASES):
        for side, calls in enumerate(case["sessions"]):
            events = [each for index, call in enumerate(calls) for each in ran(f"c{index}", *call)]
            forge.append(f"{number}-{side}", event("session/start", cwd="/work/app"), prompt(), *events)
    lessons = forge.json("lessons", "--all", "--limit", 200)["lessons"]
    numbers = [sorted({int(each["session"].partition("-")[0]) for each in row["examples"]}) for row in lessons]
    assert sorted(chain(*numbers)) == [number for number, case in enumerate(CASES) if case["line"]]
    for row, cases in zip(lessons, ([CASES[number] for number in some] for some in numbers), strict=True):
        assert row["sessions"] == 2 * len(cases)
        assert len(cases) == 1 or row["advice"] == "Run the project's shell scripts with `bash`."
        assert all(any(case["line"] in each["output"] for case in cases) for each in row["examples"]), row
        fixes = {"\n".join(calls[at][0] for at in case["fix"]) for case in cases for calls in case["sessions"]} - {""}
        shown = {fix["worked"] for fix in row["fixes"]}
        assert shown <= fixes, row
        assert len(shown) == min(len(fixes), 3), row
