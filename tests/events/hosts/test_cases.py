"""Shapes that users have reported against other readers. Each `case.json` says what is right."""

import json
import shutil

import msgspec
import pytest

from forge.events.hosts import TRANSLATORS
from forge.events.hosts.base import Place
from forge.events.jsonline import unglued
from tests.support.forge import ROOT

CASES = sorted(path.parent for path in (ROOT / "tests/cases").glob("*/case.json"))
LINED = [case for case in CASES if any(case.rglob("*-*.jsonl"))]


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


@pytest.mark.parametrize("case", LINED, ids=lambda case: case.name)
def test_a_translator_that_is_saved_after_each_line_gives_the_same_events(case):
    def events(path, each_line):
        kind, place, found = TRANSLATORS[case.name.partition("-")[0]], Place(path), []
        translator = kind(place)
        for record in (record for line in path.read_bytes().splitlines() for record in unglued(line)):
            translator.feed(record)
            found += [(batch.session, event) for batch in translator.take() for event in batch.events]
            if each_line and translator.can_resume():
                translator = kind(place, msgspec.msgpack.encode(translator.state))
        return found

    for path in case.rglob("*-*.jsonl"):
        assert events(path, True) == events(path, False) != []
