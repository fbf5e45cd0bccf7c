import json
import os
import time
from itertools import product

import pytest
import skills_ref

from forge.projections.findings.effect import Effect, Period
from tests.support.forge import event, fixed, prompt, ran
from tests.support.mcp_client import served


def skill(forge, folder, description, body="Go.", more=""):
    text = f"---\nname: {folder.rpartition('/')[2]}\ndescription: {description}\n{more}---\n\n{body}\n"
    return forge.write(f"{folder}/SKILL.md", text.encode())


def sessions(forge, count, *events, project="app"):
    (forge.home / project).mkdir(exist_ok=True)
    for _ in range(count):
        opening = [event("session/start", cwd=str(forge.home / project)), prompt("Check the app")]
        forge.append(f"s{time.time_ns()}", *opening, *events)


def loaded(name):
    return [event("tool/call", call=name, name="Skill", input={"skill": name})]


def stats(forge, *words):
    return {each["name"]: each for each in forge.json("skills", "stats", *words, cwd=forge.home / "app")["skills"]}


def test_a_load_in_another_worktree_counts(forge):
    skill(forge, "app/.agents/skills/prune", "Use when the disk is full")
    forge.write("app/.git/worktrees/side/commondir", b"../..")
    forge.write("side/.git", f"gitdir: {forge.home}/app/.git/worktrees/side".encode())
    sessions(forge, 2, *loaded("prune"), project="side")
    assert stats(forge)["prune"]["loads"] == 2


def test_stats_cover_every_skill_that_a_host_offers(forge):
    for folder in (".claude/skills/prune", ".agents/skills/prune", "app/.codex/skills/free-disk"):
        skill(forge, folder, "Use when: a Docker build runs out of space")
    skill(forge, ".codex/skills/.system/plan", "Make a plan")
    skill(forge, ".claude/skills/deploy", "Ship to production", more="disable-model-invocation: true\n")
    skill(forge, "other/.claude/skills/theirs", "Of another project")
    (pipe := skill(forge, ".claude/skills/pipe", "No file")).unlink()
    os.mkfifo(pipe)
    for plugin in ("on", "off"):
        skill(forge, f"cache/{plugin}/skills/review", f"Review changes {plugin}")
    installs = {f"{each}@shop": [{"installPath": f"{forge.home}/cache/{each}"}] for each in ("on", "off")}
    forge.write(".claude/plugins/installed_plugins.json", [{"version": 2, "plugins": installs}])
    forge.write(".claude/settings.json", [{"enabledPlugins": {"on@shop": True, "off@shop": False}}])
    sessions(forge, 2, *loaded("prune"), *loaded("on:review"))
    sessions(forge, 1, *loaded("prune"), *loaded("free-disk"), project="other")
    sessions(forge, 1, *loaded("on:prune"), event("context/message", text="Base directory for this skill: /a/prune"))
    sessions(forge, 1, *loaded("plan"), event("tool/result", call="plan", output="Unknown skill: plan", error=True))

    found = stats(forge)
    assert {name: (each["loads"], each["tokens"], each["duplicates"]) for name, each in found.items()} == {
        "deploy": (0, 0, []),
        "free-disk": (0, 14, ["prune"]),
        "on:review": (2, 7, []),
        "plan": (0, 5, []),
        "prune": (3, 13, ["free-disk"]),
    }
    assert (found["prune"]["hosts"], bool(found["prune"]["lastLoadAt"])) == (["claude", "codex"], True)
    assert stats(forge, "--all").keys() - found.keys() == {"theirs"}
    assert "about 39 tokens" in forge.run("skills", "stats", cwd=forge.home / "app").stdout


@pytest.mark.anyio
async def test_an_agent_gets_a_short_reply_however_many_skills_there_are(forge):
    for number in range(80):
        skill(forge, f".agents/skills/skill-{number}", f"Word{number} other{number}", f"Step{number}")
    async with served(forge) as call:
        reply = await call("skill_stats")
        assert len(json.dumps(reply)) < 2500
        assert len(reply["skills"]) + reply["more"] == 80
        assert [each["name"] for each in (await call("skill_stats", name="skill-79"))["skills"]] == ["skill-79"]


def test_the_skill_that_gives_the_failing_command_is_out_of_date(forge):
    path = skill(forge, "app/.agents/skills/check", "Check the app", "Run `python app.py --check`.", "license: MIT\n")
    skill(forge, ".agents/skills/always", "Read this first", "Be careful with python code.")
    sessions(forge, 3, *loaded("always"), *loaded("check"), *fixed())
    found, app = stats(forge), forge.home / "app"
    assert (found["check"]["flags"], found["always"]["flags"]) == (["outOfDate"], [])
    (why,) = found["check"]["outOfDate"]
    assert "in 3 of 3 sessions" in why["text"]

    assert "license: MIT" in forge.json("draft", why["lesson"], cwd=app)["text"]
    assert forge.json("draft", why["lesson"], "--commit", cwd=app)["paths"] == [str(path)]
    assert path.read_text().endswith("license: MIT\n---\n\nRun `python3 app.py --check`.\n")
    assert skills_ref.validate(path.parent) == []
    after = stats(forge)["check"]
    assert (after["outOfDate"], after["loads"], after["sessionsNeeded"]) == ([], 3, 5)


def test_a_skill_is_not_blamed_for_what_a_sound_command_answers(forge):
    skill(forge, ".agents/skills/push", "Push a branch", "See whether it is tracked: `git rev-parse @{u}`")
    answer = ran("c", "git rev-parse @{u}", "fatal: no upstream configured for branch 'topic'", 128)
    sessions(forge, 3, *loaded("push"), *answer)
    assert forge.json("lessons", "--all")["lessons"] and stats(forge)["push"]["outOfDate"] == []


def test_counts_alone_blame_a_skill_only_if_other_sessions_are_spared(forge):
    skill(forge, ".agents/skills/check", "Check the app", "Check it as usual.")
    sessions(forge, 3, *loaded("check"), *fixed())
    assert stats(forge)["check"]["outOfDate"] == []
    sessions(forge, 3, *ran("c"))
    assert stats(forge)["check"]["outOfDate"]
    sessions(forge, 3, *loaded("check"), *ran("c"))
    assert stats(forge)["check"]["outOfDate"] == []


def test_time_in_retirement_does_not_count_and_a_lesson_stays_open_for_other_projects(forge):
    app, other = forge.home / "app", forge.home / "other"
    sessions(forge, 4, *fixed())
    sessions(forge, 2, *fixed(), project="other")
    (lesson,) = forge.json("lessons", cwd=app)["lessons"]
    forge.json("draft", lesson["id"], "--commit", "--name", "py", cwd=app)
    (wide,) = forge.json("lessons", "--all", cwd=app)["lessons"]
    assert (wide["state"], wide["projects"]) == ("open", [str(other)])
    assert [forge.json("lessons", cwd=each)["lessons"][0]["state"] for each in (app, other)] == ["kept", "open"]

    sessions(forge, 5, *loaded("py"))
    forge.json("skills", "retire", "py", cwd=app)
    sessions(forge, 8, *fixed())
    forge.json("skills", "restore", "py", cwd=app)
    answer = "This error hit 4 of 4 sessions before and none of 5 since, and agents loaded the skill 5 times."
    assert [stats(forge)["py"][key] for key in ("verdict", "answer")] == ["helped", answer]


def test_the_sessions_that_it_asks_for_are_exactly_enough():
    def effect(before, hit, after, hit_after):
        return Effect(Period(before, hit, hit, None), Period(after, hit_after, hit_after, None))

    for before, hit, after, again in product(range(1, 25), range(1, 25), range(7), range(7)):
        if hit <= before and again <= after:
            needed = effect(before, hit, after, again).sessions_needed or 0
            assert effect(before, hit, after + needed, again).verdict("a", "b") != "too early to say"
            assert not needed or effect(before, hit, after + needed - 1, again).verdict("a", "b") == "too early to say"
    assert effect(10, 6, 2, 0).sentence("It hit") == (
        "It hit 6 of 10 sessions before and none of 2 since; it is too early to say without 3 more sessions."
    )
