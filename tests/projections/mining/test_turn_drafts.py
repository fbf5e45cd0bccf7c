import re
import time

from tests.support.forge import event, fixed, prompt, ran

COMMIT = 'git add -A && git commit -m "$(cat <<\'EOF\'\nRelease v2.4.0\n\nWith "dark mode"; and more\nEOF\n)"'


def turn(forge, name, asked, *done):
    """Each of `done` is a command that worked, one that failed after a `!`, or an edited file after a `+`."""
    calls = []
    for number, each in enumerate(done):
        if each[0] == "+":
            calls.append(event("tool/call", call=f"e{number}", name="Edit", input={"file_path": f"/app/{each[1:]}"}))
            calls.append(event("tool/result", call=f"e{number}", output="done"))
        else:
            calls += ran(f"c{number}", each.lstrip("!"), *(("it broke", 1) if each[0] == "!" else ("3 passed",)))
    forge.append(name, event("session/start", cwd="/app"), prompt(asked), *calls)
    return forge.json("draft", "--turns", 1, "--session", name)


def commands(drafted):
    return re.findall(r"```sh\n(.*?)\n```", drafted["body"], re.S)


def draftable(forge, name):
    return forge.turns(name, "draftable")[-1] == (True,)


def test_a_release_is_drafted_whole_for_any_version(forge):
    drafted = turn(
        forge, "s", "ship it pls",
        "git log --oneline v2.3.0..HEAD", "git tag -l", "+package.json", "+CHANGELOG.md", "!npm run dist",
        "cd /app && npm test 2>&1 | tail -5", COMMIT, "git tag -a v2.4.0 -m 'Dark mode' && git tag | grep v2",
        "git push && git push --tags", "gh run watch 22440111232", "cd /app/web && npm publish --access public",
    )  # fmt: skip
    assert commands(drafted) == [
        "npm test",
        'git commit -m "Release v$VERSION"',
        'git tag -a v$VERSION -m "$MESSAGE"',
        "git push",
        "git push --tags",
        "cd web && npm publish --access public",
    ]
    assert (drafted["name"], drafted["warnings"]) == ("release-new-version", [])
    assert drafted["body"].count("ask the user first") == 3 and "Wait for CI" in drafted["body"]
    assert not re.search(r"2\.4\.0|/app|pls", drafted["text"])
    assert forge.turns("s", "reasons", "draftable") == [(["procedure"], True)]
    assert "skill_commit): 1" in forge.call("brief", session="s")["text"]


def test_a_turn_is_starred_only_if_its_draft_needs_no_warning(forge):
    release = ("npm version 1.2.0", "npm test", "npm publish")
    cases = [
        (True, "go", release),
        (True, "go", ("cargo test", "cargo publish --dry-run", "cargo publish")),
        (True, "Put it on staging", ("docker build -t web .", "docker push web", "./scripts/deploy.sh staging")),
        (True, "Add a column", ("+schema.prisma", "npx prisma migrate dev --name add_age", "npx prisma generate")),
        (True, "Set up the dev environment", ("npm ci", "cp .env.example .env", "docker compose up -d", "make seed")),
        (False, "Add dark mode", ("+src/theme.ts", "npm run codegen", "npm test", "git commit -m x", "git push")),
        (False, "Fix it and release", ("+src/theme.ts", *release)),
        (False, "go", ("npm publish",)),
        (False, "go", ("git tag backup", "git pull", "npm test")),
        (False, "go", ("npm install migrate", "npm run build", "npm test")),
        (False, "go", ("npm version 1.2.0", "npm run build", "npm test", "!npm publish")),
        (False, "go", ("npm run build", "!npm test", "git tag v1", "git push --tags")),
        (False, "go", ("npm test", "!git tag v1 && git push", "git pull", "git push", "npm publish")),
        (False, "go", (*release, "git push --force")),
        (False, "go", ("rm -rf dist", *release)),
        (False, "go", ("git merge feature/dark", *release)),
        (False, "go", ("make build", "make test", "./deploy.sh --key /Users/ann/keys/web.pem")),
    ]
    for number, (expected, asked, done) in enumerate(cases):
        drafted = turn(forge, f"s{number}", asked, *done)
        assert (draftable(forge, f"s{number}"), not drafted["warnings"]) == (expected, expected), done
        assert not re.search("--force|rm -rf|add_age|/Users", drafted["text"])


def test_a_later_objection_makes_a_turn_undraftable(forge):
    turn(forge, "s", "go", "npm version 1.2.0", "npm test", "npm publish")
    assert draftable(forge, "s")
    forge.append("s", prompt("ok"), prompt("Never publish from a laptop"))
    assert forge.turns("s", "draftable") == [(False,)] * 3
    assert "npm publish" not in forge.json("draft", "--turns", 1, "--session", "s")["text"]


def test_so_does_one_within_a_later_turn_and_so_does_a_corrected_result(forge):
    release = [prompt(), *ran("v", "npm version 1.2.0"), *ran("t", "npm test"), ran("p", "npm publish")[0]]
    changes = {
        "objected": prompt("Never publish from a laptop", joins=True),
        "corrected": event("tool/result", supersedes="end", call="t", output="FAIL a.test.js", exitCode=1),
    }
    release[4] |= {"id": "end"}
    for name, change in changes.items():
        forge.append(name, *release, event("tool/result", call="p", output="", exitCode=0), prompt("and now?"))
        assert (True,) in forge.turns(name, "draftable")
        forge.append(name, change)
        assert (True,) not in forge.turns(name, "draftable"), name


def test_what_a_slash_command_led_through_needs_no_other_skill(forge):
    turn(forge, "s", "/release minor", "npm version minor", "npm test", "npm publish")
    assert not draftable(forge, "s")


def test_a_fix_is_drafted_as_its_lesson_unless_it_was_one_slip(forge):
    forge.append("s", prompt("Add dark mode"), *fixed(), *ran("t", "npm test"))
    drafted = forge.json("draft", "--turns", 1, "--session", "s")
    assert draftable(forge, "s") and drafted["warnings"] == []
    assert "`python3`" in drafted["description"] and "dark mode" not in drafted["text"]

    slip = [*ran("a", "git show --no-stat", "fatal: unrecognized argument: --no-stat", 128), *ran("b", "git show")]
    forge.append("once", prompt(), *slip)
    assert not draftable(forge, "once")
    forge.append("twice", prompt(), *slip)
    assert draftable(forge, "once")


def test_a_fix_is_news_only_until_its_lesson_is_kept_or_dismissed(forge):
    forge.configure("notify_after_tools = 1")
    app, other = forge.home / "app", forge.home / "other"
    for folder in (app, other):
        (folder / ".git").mkdir(parents=True)

    def session(name, *more, folder=app):
        events = [event("session/start", cwd=str(folder)), prompt(), *fixed(), *more]
        forge.append(name, *(each | {"time": time.time_ns() // 1_000_000} for each in events))
        return name

    def named(name):
        return any(each["kind"] == "work" for each in forge.call("notices", session=name)["notices"])

    for name in ("a", "b"):
        session(name)
    lesson = forge.json("lessons", cwd=app)["lessons"][0]["id"]
    from_turn = ("draft", "--turns", 1, "--session", "a", "--commit")
    decisions = [
        (("dismiss", lesson), ("dismiss", lesson, "--undo"), False),
        (("keep", lesson), ("keep", lesson, "--undo"), True),
        (("draft", lesson, "--commit"), None, True),
        (from_turn, None, True),
    ]
    for number, (decide, undo, is_news_elsewhere) in enumerate(decisions):
        assert named("b")
        made = forge.json(*decide, cwd=app)
        later = session(f"later{number}")
        assert (draftable(forge, later), named(later), named("b")) == (False, False, False), decide
        assert named(session(f"elsewhere{number}", folder=other)) == is_news_elsewhere, decide
        forge.json(*(undo or ("skills", "retire", made["name"])), cwd=app)
        assert draftable(forge, later) and named(later), decide

    forge.json("dismiss", lesson)
    both = session("both", *ran("p", "pytest -q", "sh: pytest: command not found", 127), *ran("u", "uv run pytest -q"))
    text = forge.json("draft", "--turns", 1, "--session", both)["text"]
    assert named(both) and "uv run" in text and "python3" not in text


def test_a_turn_is_a_candidate_for_any_reason_even_where_its_draft_needs_work(forge):
    checks = [each for number in range(15) for each in ran(f"c{number}", f"./probe --case {number}")]
    forge.append("s", prompt("Find the leak"), *checks, prompt("No, use the other port"))
    assert forge.turns("s", "candidate", "draftable", "reasons") == [
        (True, False, ["procedure"]),
        (True, False, ["correction"]),
    ]
