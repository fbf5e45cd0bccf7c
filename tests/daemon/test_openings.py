"""What a new session is given: the project's advice, and word of the last session."""

import subprocess
import time

import pytest

from forge.projections.findings import telling
from tests.support.advice import ZSH, failed_in, make_project, worked_in
from tests.support.forge import event, prompt, ran, step

DAY = 24 * 3600 * 1000


@pytest.fixture
def project(forge):
    return make_project(forge)


@pytest.fixture
def hook(forge, project):
    def run(session, name="SessionStart", host="claude", **fields):
        usual = {"source": "startup"} if name == "SessionStart" else {}
        payload = {"hook_event_name": name, "session_id": session, "cwd": str(project), **usual, **fields}
        reply = forge.call("hook", host=host, payload=payload)
        if reply.get("receipt"):
            forge.call("notices/ack", **reply["receipt"])
        return reply["output"]["hookSpecificOutput"]["additionalContext"] if reply else ""

    return run


def told(forge, project, **more):
    (line,) = forge.call("told", cwd=str(project), **more)["lines"]
    return line


def test_confirmed_advice_is_told_once_and_only_where_it_applies(forge, project, hook):
    failed_in(forge, project, "a")
    assert hook("early") == ""
    failed_in(forge, project, "b")
    assert ZSH in (text := hook("s")) and text == forge.json("told", cwd=project)["text"]
    assert hook("s", "UserPromptSubmit") == hook("s", source="resume") == hook("other", source="resume") == ""
    assert hook("s", "SubagentStart", agent_id="x") == hook("plugin", "PreStep", host="dsh") == text
    assert hook("elsewhere", cwd=str(forge.home)) == hook("odd", cwd="/\0") == ""
    worked_in(forge, project, "s")
    assert hook("s", source="compact").endswith(text)

    (project / "AGENTS.md").write_bytes(
        b"\xef\xbb\xbf- The shell is zsh, so quote\r\n  arguments that contain `*`.\r\n"
    )
    assert hook("reads it", host="codex") == "" and hook("does not") == text
    (project / "CLAUDE.md").write_text("See @AGENTS.md\n")
    assert hook("imports it") == ""
    (project / "AGENTS.md").unlink()

    forge.configure("advice_enabled = false")
    assert hook("off") == ""
    forge.configure("")
    forge.json("dismiss", lesson := told(forge, project)["id"], cwd=project)
    assert hook("dismissed") == ""
    forge.json("dismiss", lesson, "--undo", cwd=project)
    assert hook("back") == text
    forge.call("forget", session="a", yes=True)
    assert hook("forgotten") == ""


def test_an_agent_on_the_socket_is_told_until_it_confirms(forge, project):
    failed_in(forge, project, "a", "b")
    forge.append("s", event("session/start", cwd=str(project)), prompt())
    (notice,) = forge.call("notices", session="s")["notices"]
    assert notice["kind"] == "advice" and ZSH in notice["text"]
    assert forge.call("notices/ack", session="s", ids=[notice["id"]])["given"] == [notice["id"]]
    assert forge.call("notices", session="s")["notices"] == []


@pytest.mark.parametrize("helps", [True, False])
def test_advice_is_told_for_as_long_as_it_helps(forge, project, hook, helps):
    failed_in(forge, project, "a", "b", ago=80 * DAY)
    later = time.time_ns() // 1_000_000 + 30 * DAY
    assert told(forge, project, before=later)["standing"] == "stale"
    for name in "12345":
        assert ZSH in hook(name)
        (worked_in if helps else failed_in)(forge, project, name, ago=-1000)
        hook(name, "Stop")
    line = told(forge, project)
    assert (line["after"]["sessions"], line["prevented"]) == (5, 5 * helps)
    assert line["verdict"] == ("helped" if helps else "ineffective")
    # Neither the error's absence nor sessions that were not told change the outcome.
    worked_in(forge, project, *"6789wxyz")
    assert told(forge, project, before=later)["standing"] == ("told" if helps else "ineffective")
    assert (ZSH in hook("next")) == helps


@pytest.mark.parametrize(("size", "fitting"), [(5, 5), (100, 3), (400, 0)])
def test_the_costliest_advice_fills_five_lines_or_800_bytes(size, fitting):
    weighed = [telling.Weighed(name, name + "é" * size, 2, 0, False, [], None, 0, None, False) for name in "abcdefg"]
    chosen = [each for each, standing in telling.choose(weighed, [], 0) if standing == "told"]
    assert chosen == weighed[:fitting]
    assert len("\n".join(each.line for each in chosen).encode()) <= 800


def left(forge, folder, name, *ending, ago=0, host="codex"):
    events = [
        event("session/start", cwd=str(folder), host=host),
        prompt(f"Rename the table of {name}"),
        *ran("1"),
        step(),
    ]
    at = time.time_ns() // 1_000_000 - ago
    forge.append(name, *(each | {"time": at} for each in (*events, *ending)))


def test_an_ordinary_start_hears_of_an_unfinished_session(forge, project, hook):
    done, todos = event("turn/end", reason="completed"), [{"content": "Migrate", "status": "pending"}]
    endings = {
        "has no recorded end": [],
        "was interrupted": [event("turn/end", reason="interrupted")],
        "has 1 task not marked done.": [event("todo/write", todos=todos), done],
        "": [done],
    }
    left(forge, project, "old", ago=2 * DAY)
    assert hook("new") == ""
    for number, (said, ending) in enumerate(endings.items()):
        left(forge, project, f"s{number}", *ending, ago=DAY // (number + 2))
        line = hook(f"new{number}")
        assert said in line and "\n" not in line
        assert (f"Rename the table of s{number}" in line and f"brief --session s{number}" in line) == bool(said)

    worktree = project / ".claude/worktrees/w"
    subprocess.run(["git", "-C", project, "worktree", "add", "-q", worktree], check=True)
    left(forge, worktree, "beside")
    assert hook("here") == "" and "beside" in hook("there", cwd=str(worktree))
    forge.configure("handover_enabled = false")
    assert hook("off", cwd=str(worktree)) == ""


def test_after_a_clear_comes_the_brief_but_never_a_guess(forge, project, hook):
    left(forge, project, "first", event("turn/end"), ago=5000, host="claude")
    assert "Brief of session first" in hook("second", source="clear")
    left(forge, project, "second", ago=-50, host="claude")
    assert "Brief of session second" in hook("third", source="clear")

    left(forge, project, "one", host="claude"), left(forge, project, "two", host="claude")
    assert hook("guess", source="clear") == hook("plain") == ""
    hook("one", "SessionEnd", reason="clear")
    assert "Brief of session one" in hook("sure", source="clear")
    assert "Brief of session two" in hook("named", "UserPromptSubmit", host="pi", source="clear", cleared="two")


def test_a_session_that_was_first_told_after_a_compaction_counts_as_nothing_prevented(forge, project, hook):
    failed_in(forge, project, "a", "b", ago=DAY)
    forge.append("a", event("compaction/end"))
    assert ZSH in hook("a", source="compact")
    line = told(forge, project)
    assert (line["before"]["affected"], line["after"]["sessions"], line["prevented"]) == (2, 0, 0)
