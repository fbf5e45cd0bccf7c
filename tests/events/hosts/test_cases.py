"""Shapes that users have reported against other readers. Each `case.json` says what is right."""

import json
import shutil

import pytest

from tests.support.forge import ROOT

CASES = sorted(path.parent for path in (ROOT / "tests/cases").glob("*/case.json"))


def pick(value, steps):
    if not steps:
        return value
    step, *rest = steps
    if step == "*":
        return [pick(item, rest) for item in value]
    return len(value) if step == "#" else pick(value[int(step) if isinstance(value, list) else step], rest)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_reported_shape_is_read_rightly(forge, case):
    shutil.copytree(case / "home", forge.home, dirs_exist_ok=True)
    assert not any(source["badLines"] or source["unknownRecords"] for source in forge.call("import")["sources"])
    for check in json.loads((case / "case.json").read_text())["checks"]:
        found = pick(forge.json(*check["run"]), check["path"].split(".") if check["path"] else [])
        if "equals" in check:
            assert found == check["equals"], check
        else:
            assert (check.get("contains", check.get("lacks")) in json.dumps(found)) == ("contains" in check), check
