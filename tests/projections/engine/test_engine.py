import random
import shutil
from contextlib import closing

import pytest

from forge.events.log.database import column, open_for_reading, open_index
from forge.projections import catalog
from forge.projections.engine import indexer
from forge.projections.indexes import INDEXES
from tests.support.forge import ROOT, event, prompt, step
from tests.support.transcripts import Claude

NEW_VIEW = """
import msgspec
from forge.projections import scope
from forge.events.operation import operation
from forge.projections.query import SessionParams
from forge.projections.view import View
{imports}

class State(msgspec.Struct):
    count: int = 0

class Total(msgspec.Struct):
    only: int = 0
    letters: int = 0

def fold(state, rows, events):
    for _, event in events:
        (rows.get(0) or rows.add(Total())).letters += {expression}

@operation("letters")
def letters(context, params: SessionParams):
    return {{"letters": context.rows(VIEW, scope.resolve(context.db, params))[0].letters}}

VIEW = View("letters", Total, State, fold)
"""


def random_events(chance, count):
    events = []
    for number in range(count):
        call = f"c{chance.randrange(6)}"
        kind, data = chance.choice([
            ("user/message", {"text": "x" * chance.randrange(1000), "joins": chance.random() < 0.2}),
            ("assistant/message", {"text": f"reply {number}"}),
            *[("step/end", {"inputTokens": chance.randrange(999), "outputTokens": chance.randrange(99)})] * 3,
            ("step/end", {"compaction": True}),
            *[("tool/call", {"call": call, "name": "bash", "input": {"command": call}})] * 2,
            ("tool/result", {"call": call, "output": "out", "exitCode": chance.randrange(2)}),
            ("todo/write", {"todos": [{"content": f"todo {number}", "status": "pending"}]}),
            ("todo/update", {"task": call, "content": "task", "status": chance.choice(["completed", "deleted"])}),
            ("compaction/start", {"hook": chance.random() < 0.5}),
            ("compaction/end", {"error": chance.random() < 0.3}),
            ("turn/start", {}), ("turn/end", {}), ("unheard/of", {}),
        ])  # fmt: skip
        earlier = chance.choice(events[-chance.choice([2, 50]) :])["id"] if events and chance.random() < 0.15 else None
        events.append(event(kind, f"e{number}", 1000 + number + chance.randrange(5), earlier, **data))
    return events


def random_family(chance, seed):
    logs = [Claude(f"root{seed}").turn("start")]
    for number in range(40):
        log = chance.choice(logs)
        match chance.randrange(7):
            case 0 if len(logs) < 4:
                logs.append(log.fork(f"fork{seed}-{number}").turn(f"forked {number}"))
            case 1:
                log.compact()
            case 2:
                for outputs in (1, 5, 9):
                    log.reply("growing", id=f"grown{seed}-{number}", outputs=outputs)
            case 3:
                log.tool(
                    "TodoWrite", error=chance.random() < 0.3, todos=[{"content": str(number), "status": "pending"}]
                )
            case _:
                log.turn(f"turn {number}", calls=chance.randrange(4))
    return logs


def test_live_pieced_and_rebuilt_views_are_equal(new_forge):
    whole, pieced = new_forge(), new_forge()
    for seed in range(25):
        chance = random.Random(seed)
        events = random_events(chance, 120)
        whole.append(f"s{seed}", *events)
        sent = 0
        while sent < len(events):
            retried, sent = max(sent - chance.randrange(3), 0), sent + chance.randint(1, 4)
            pieced.append(f"s{seed}", *events[retried:sent])
    for seed in range(6):
        chance = random.Random(seed)
        logs = random_family(chance, seed)
        for log in logs:
            log.write(whole)
        while logs := [log for log in logs if log.records]:
            log, size = chance.choice(logs), chance.randint(1, 6)
            pieced.write(log.path, log.records[:size], "ab")
            del log.records[:size]
            pieced.call("import")
    whole.call("import")

    views = whole.views()
    assert pieced.views() == views
    pieced.call("rebuild")
    assert pieced.views() == views
    assert pieced.call("status")["problems"] == whole.call("status")["problems"] == []


@pytest.fixture
def add_view(forge, tmp_path):
    """Runs the daemon from a copy of the source that has one more module in `views/`."""
    for folder in ("config", "events", "plans", "projections", "daemon", "actions", "cli"):
        shutil.copytree(ROOT / folder, tmp_path / "source/forge" / folder)

    def add(expression, imports=""):
        text = NEW_VIEW.format(expression=expression, imports=imports)
        (tmp_path / "source/forge/projections/views/letters.py").write_text(text)
        forge.env["PYTHONPATH"] = str(tmp_path / "source")
        forge.stop()

    return add


def test_a_new_view_is_one_module_and_a_changed_one_rebuilds_by_itself(forge, add_view):
    forge.append("s", prompt("abc"), prompt("de"))
    add_view("len(event.data['text'])")
    assert forge.call("letters", session="s") == {"letters": 5}
    add_view("10 * len(event.data['text'])")
    assert forge.call("letters", session="s") == {"letters": 50}


def test_a_view_rebuilds_when_code_that_it_uses_changes(forge, add_view, tmp_path):
    forge.append("s", prompt())
    for weight in (1, 20):
        (tmp_path / "source/forge/projections/weights.py").write_text(f"WEIGHT = {weight}")
        add_view("WEIGHT", "from forge.projections.weights import WEIGHT")
        assert forge.call("letters", session="s") == {"letters": weight}


def test_a_broken_view_stops_neither_the_log_nor_the_other_views(forge, add_view):
    add_view("len(event.data['text'])")
    assert forge.append("s", prompt(), step())["appended"] == 2
    assert forge.append("s", prompt())["appended"] == 1
    assert forge.turns("s", "steps") == [(1,), (0,)]
    with pytest.raises(Exception, match="the letters view failed on session s: KeyError"):
        forge.call("letters", session="s")
    assert "letters view failed" in forge.call("status")["problems"][0]


def test_a_view_that_spoils_its_own_state_does_not_stop_the_log(forge, add_view):
    add_view("setattr(state, 'count', 'not a number') or 1")
    for _ in range(2):
        forge.append("s", prompt())
    assert len(forge.turns("s")) == 2
    assert "letters view failed" in forge.call("status")["problems"][0]


def test_rows_of_a_session_that_was_indexed_in_part_are_cleared(forge):
    forge.append("s", *(prompt("long " * 4000) for _ in range(100)))
    forge.stop()
    index, log = (str(forge.folder / name) for name in ("index.db", "forge.db"))
    with closing(open_index(index, log)) as writing, closing(open_for_reading(log, index)) as reading:
        indexer.reset(writing, INDEXES, catalog.fingerprint())
        sessions = column(reading, "SELECT key FROM sessions WHERE id = 's'")
        with closing(indexer.portions(reading, INDEXES, sessions)) as portions:
            (first := next(portions)).store(writing)
        assert not first.is_last
        assert not first.cleared
        assert {*sessions} <= {*indexer.behind(reading)}
        assert [key for each in indexer.portions(reading, INDEXES, sessions) for key in each.cleared] == sessions
