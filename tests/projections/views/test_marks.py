import pytest

from tests.support.forge import event, prompt, ran, step
from tests.support.transcripts import Claude

START, END, FAILED = (
    event("compaction/start", trigger="auto"),
    event("compaction/end"),
    event("compaction/end", error="x"),
)


@pytest.mark.parametrize(
    ("events", "pending"),
    [
        ([START], [True]),
        ([START, START], [True]),
        ([START, END, step()], [False]),
        ([END, START, step()], [False]),
        ([START, FAILED], []),
        ([START, step()], []),
        ([START, prompt(), END], [False]),
        ([START, step(), END], [False]),
        ([START, END, START, FAILED], [False]),
        ([START, END, START, END], [False, False]),
        ([END, step(), START], [False, True]),
    ],
)
def test_each_compaction_that_happened_has_exactly_one_mark(forge, events, pending):
    for each in [prompt(), *events]:
        forge.append("s", each)
    assert [mark["pending"] for mark in forge.marks("s")] == pending


def test_a_mark_holds_ten_candidates_with_the_new_ones_first(forge):
    for calls in range(3, 15):
        forge.append("s", prompt(), *ran("c") * calls)
    forge.append("s", START, END, prompt(), step(), prompt(), *ran("c", code=1), START, END, prompt(), *ran("c") * 99)
    first, second = ([turn["turn"] for turn in mark["candidates"]] for mark in forge.marks("s"))
    assert first == [12, 11, 10, 9, 8, 7, 6, 5, 4, 3]
    assert second == [14, *first[:9]]
    assert len(forge.json("marks")["marks"]) == 1


@pytest.mark.parametrize("hook_first", [True, False])
def test_a_hook_and_the_transcripts_boundary_are_one_mark_also_after_a_new_reading(forge, hook_first):
    log = Claude("s").turn("one", calls=3)
    if not hook_first:
        log.compact()
    log.write(forge)
    (mark,) = forge.json("mark", "--session", "s", "--trigger", "auto")["marks"]
    assert (mark["pending"], len(mark["candidates"])) == (hook_first, 1)
    (log.compact() if hook_first else log).turn("two").write(forge)
    for again in (False, True):
        forge.call("import", again=again)
        assert [(mark["turn"], mark["pending"]) for mark in forge.marks("s")] == [(1, False)]


def test_a_hook_whose_compaction_never_came_is_withdrawn(forge):
    log = Claude("s").turn("one")
    log.write(forge)
    forge.json("mark", "--session", "s")
    log.turn("two").write(forge)
    forge.call("import")
    assert forge.marks("s") == []


def test_without_a_transcript_a_hooks_mark_stands(forge):
    for _ in range(2):
        forge.append("s", prompt(), step())
        forge.json("mark")
    assert [mark["pending"] for mark in forge.marks("s")] == [False, True]


def test_mark_refuses_to_guess_between_live_sessions(forge):
    forge.append("one", prompt())
    forge.append("two", prompt())
    assert forge.error("mark")["code"] == "ambiguous_session"
    assert forge.json("mark", env={"CODEX_THREAD_ID": "one"})["session"] == "one"
