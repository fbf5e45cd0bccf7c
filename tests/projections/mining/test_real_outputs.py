"""What real tools printed. Each case ran twice, with other names, folders, line numbers and Python versions.

A case has a part of its telling `line`, or null if it is no lesson, and the calls that are its `fix`, if that
is safe to advise. Both are model-labelled.
"""

import json
from pathlib import Path

from tests.support.forge import event, prompt, ran

CASES = list(map(json.loads, Path(__file__).with_name("real_outputs.jsonl").read_text("utf-8").splitlines()))


def test_each_error_is_one_lesson_with_its_line_and_its_fix(forge):
    for number, case in enumerate(CASES):
        for side, calls in enumerate(case["sessions"]):
            events = [each for index, call in enumerate(calls) for each in ran(f"c{index}", *call)]
            forge.append(f"{number}-{side}", event("session/start", cwd="/work/app"), prompt(), *events)
    lessons = forge.json("lessons", "--all", "--limit", 200)["lessons"]
    by_sessions = {tuple(sorted(each["session"] for each in row["examples"])): row for row in lessons}
    expected = {(f"{number}-0", f"{number}-1"): case for number, case in enumerate(CASES) if case["line"]}
    assert sorted(by_sessions) == sorted(expected)
    for sessions, case in expected.items():
        row = by_sessions[sessions]
        assert all(case["line"] in each["output"] for each in row["examples"]), row
        fixes = {"\n".join(calls[index][0] for index in case["fix"]) for calls in case["sessions"]} - {""}
        assert {fix["worked"] for fix in row["fixes"]} == fixes, row
