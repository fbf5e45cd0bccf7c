from itertools import permutations

import pytest

from tests.support.forge import RECORDINGS
from tests.support.transcripts import Claude


def prompts(forge, session):
    return [prompt for (prompt,) in forge.turns(session, "prompt")]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_copies_count_for_the_original_in_any_order_of_reading(forge, order):
    # The names sort against the lineage, so that no tie-break can pass for the rule.
    original = Claude("z").turn("one").compact().turn("two")
    fork = original.fork("m", start=4).turn("forked")
    grandchild = fork.fork("a").turn("deeper")
    logs = [original.turn("three"), fork.turn("later"), grandchild]
    for index in order:
        logs[index].write(forge)
        forge.call("import")
    assert [prompts(forge, name) for name in "zma"] == [["one", "two", "three"], ["forked", "later"], ["deeper"]]
    assert [len(forge.marks(name)) for name in "zma"] == [1, 0, 0]
    views = forge.views()
    forge.call("rebuild")
    assert forge.views() == views


@pytest.mark.parametrize("fields", [{}, {"sessionKind": "bg"}])
def test_a_whole_copy_that_went_on_is_the_fork(forge, fields):
    original = Claude("z").turn("one")
    original.fork("a", **fields).turn("two").write(forge)
    forge.call("import")
    assert prompts(forge, "a") == ["one", "two"]
    original.write(forge)
    forge.call("import")
    assert (prompts(forge, "z"), prompts(forge, "a")) == (["one"], ["two"])


@pytest.mark.parametrize(
    ("recording", "pattern", "fork", "turns_alone", "marks_alone"),
    [("claude-headless", "e9c3*.jsonl", "e9c3", 2, 1), ("dsh-v4", "7738*/*.zstd", "7738", 5, 1)],
)
def test_with_the_parent_missing_copies_count_for_the_fork(forge, recording, pattern, fork, turns_alone, marks_alone):
    forge.json("import", *(RECORDINGS / recording).rglob(pattern))
    assert (len(forge.turns(fork)), len(forge.marks(fork))) == (turns_alone, marks_alone)
    forge.json("import", RECORDINGS / recording)
    assert (len(forge.turns(fork)), len(forge.marks(fork))) == (1, 0)


def test_a_fork_starts_with_the_todos_that_it_copied(forge):
    original = Claude("z").user("plan").tool("TodoWrite", todos=[{"content": "fix", "status": "pending"}])
    original.write(forge)
    original.fork("a").turn("own").write(forge)
    forge.call("import")
    assert forge.call("tasks", session="a")["todos"] == [{"content": "fix", "status": "pending"}]
