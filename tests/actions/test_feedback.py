"""From a mined finding to a skill or a tool, and whether that helped."""

import time

import pytest
import skills_ref

from tests.support.forge import event, fixed, prompt, ran

DAY = 24 * 3600 * 1000


@pytest.fixture
def sessions(forge):
    """Adds sessions to the project, before now or after."""
    numbers = iter(range(1000))

    def add(count, days, *events):
        at = round(time.time() * 1000 + days * DAY)
        for _ in range(count):
            opening = [event("session/start", cwd=str(forge.home)), prompt("Check the app")]
            forge.append(f"s{next(numbers)}", *(each | {"time": at} for each in [*opening, *events]))

    return add


def loaded(name):
    return [event("tool/call", call="k", name="Skill", input={"skill": name})]


def skill_from_the_lesson(forge, sessions):
    sessions(4, -1, *fixed())
    (lesson,) = forge.json("lessons")["lessons"]
    return forge.json("draft", lesson["id"], "--commit", "--name", "use-python3")


def stats(forge):
    (skill,) = forge.json("skills", "stats")["skills"]
    return skill


def test_a_drafted_lesson_is_a_valid_skill_that_can_be_edited_and_committed(forge, sessions):
    sessions(2, -1, *fixed())
    (lesson,) = forge.json("lessons")["lessons"]
    text = forge.run("draft", lesson["id"]).stdout
    assert all(part in text for part in ("python: command not found", "python3 app.py --check"))
    assert forge.json("skills")["skills"] == []
    done = forge.json(
        "commit", "py", "--body-file", "-", "--lesson", lesson["id"], stdin=f"{text}Also in CI.\n".encode()
    )
    path = forge.home / done["paths"][0]
    assert (skills_ref.validate(path.parent), path.read_text().count("description:")) == ([], 1)
    assert stats(forge)["errors"] == ["command not found: python"]
    assert forge.error("draft", "nothing")["code"] == "not_found"


def test_turns_become_a_workflow_of_the_commands_that_worked(forge):
    forge.append("s", prompt("Release the crate"), *ran("a"), *fixed(), *ran("b", "cargo publish --dry-run"))
    drafted = forge.json("draft", "--turns", 1)
    assert (drafted["kind"], "cargo publish --dry-run" in drafted["body"]) == ("workflow", True)
    assert forge.json("draft", "--turns", 1, "--commit", "--scope", "user")["turns"] == [1]
    assert forge.turns("s", "wasted") == [(True,)]


def test_a_commit_warns_of_a_near_duplicate(forge):
    def warnings(name, description, body):
        return forge.json("commit", name, "--description", description, "--body-file", "-", stdin=body)["warnings"]

    assert warnings("one", "Use when the Docker build runs out of space", b"Prune the builder cache first.") == []
    assert warnings("other", "Use when releasing a crate", b"Run a dry run and then publish.") == []
    assert "one" in warnings("two", "When a Docker build runs out of space", b"Free some disk.")[0]


@pytest.mark.parametrize(
    ("later", "events", "verdict", "flags"),
    [
        (2, loaded("use-python3"), "too early to say", []),
        (6, loaded("use-python3"), "helped", []),
        (6, ran("k", "cat .agents/skills/use-python3/SKILL.md") + fixed(), "ineffective", ["ineffective"]),
        (6, [], "gone without it", ["neverLoaded"]),
    ],
)
def test_stats_compare_the_sessions_before_and_after(forge, sessions, later, events, verdict, flags):
    skill_from_the_lesson(forge, sessions)
    sessions(later, 1, *events)
    skill = stats(forge)
    assert (skill["verdict"], skill["flags"], skill["loads"]) == (verdict, flags, later if events else 0)
    assert skill["before"] == {"sessions": 4, "affected": 4, "count": 4, "perSession": 1}
    assert (skill["after"]["sessions"], skill["after"]["count"]) == (later, later * (verdict == "ineffective"))
    assert verdict in forge.run("skills", "stats").stdout


def test_a_retired_skill_is_gone_until_it_is_restored(forge, sessions):
    path = forge.home / skill_from_the_lesson(forge, sessions)["paths"][0]
    text = path.read_text()
    forge.json("skills", "retire", "use-python3")
    assert (path.parent.exists(), forge.json("skills", "stats")["skills"]) == (False, [])
    forge.json("skills", "restore", "use-python3")
    assert (path.read_text(), stats(forge)["name"]) == (text, "use-python3")


def test_a_candidate_goes_to_the_ledger_which_shows_whether_the_rewriting_stopped(forge, sessions):
    sessions(4, -1, *ran("c", "curl -s http://localhost/v1/jobs/1 | jq .state"))
    (candidate,) = forge.json("candidates")["candidates"]
    forge.json("draft", candidate["id"], "--commit", "--tool-name", "job_state")
    (tool,) = forge.json("tools", "job_state")["tools"]
    assert (tool["status"], len(tool["evidence"])) == ("candidate", 4)
    assert forge.json("candidates")["candidates"][0]["tool"] == "job_state"
    forge.json("tools", "job_state", "--status", "abandoned")
    assert forge.json("candidates")["candidates"] == []
    forge.json("tools", "job_state", "--status", "forged")
    assert forge.json("tools")["tools"][0]["rewriting"]["verdict"] == "too early to say"
    sessions(5, 1)
    assert forge.json("tools")["tools"][0]["rewriting"]["verdict"] == "stopped"
    sessions(6, 1, *ran("c", "curl http://localhost/v1/jobs/2"))
    assert forge.json("tools")["tools"][0]["rewriting"]["verdict"] == "goes on"


def test_a_drafted_name_replaces_no_other_skill_and_its_text_has_no_escapes(forge):
    forge.append(
        "s", prompt("部署服务"), *ran("a", "make \x1b]0;T\x07deploy"), prompt("备份数据库"), *ran("b", "make db")
    )
    first, second, again = (forge.json("draft", "--turns", n, "--commit", "--scope", "user") for n in (1, 2, 2))
    assert first["name"] != second["name"] == again["name"]
    assert "make ]0;Tdeploy" in (forge.home / first["path"]).read_text()


def test_reading_a_skills_file_is_a_load_and_writing_it_is_not(forge, sessions):
    skill_from_the_lesson(forge, sessions)
    path = ".agents/skills/use-python3/SKILL.md"
    for command in (f"cd /x && cat {path}", f"bash -lc 'cat skills/other/SKILL.md {path}'"):
        sessions(1, 1, *ran("c", command))
    sessions(1, 1, *ran("c", f"cat > {path} <<E\nnew\nE"), *ran("d", f"sed -i s/a/b/ {path}"))
    assert stats(forge)["loads"] == 2


def test_an_unknown_id_is_refused_and_the_advice_for_an_edited_draft_keeps_its_lesson(forge, sessions):
    sessions(2, -1, *fixed())
    commit = ("commit", "x", "--description", "d", "--body-file", "-", "--lesson")
    for words in (("lessons",), ("candidates",), commit):
        assert forge.error(*words, "nope", stdin=b"Body.")["code"] == "not_found"
    (lesson,) = forge.json("lessons")["lessons"]
    assert forge.json("lessons", lesson["id"].upper())["lessons"] == [lesson]
    assert f"--scope project --lesson {lesson['id']}`" in forge.run("draft", lesson["id"]).stderr
