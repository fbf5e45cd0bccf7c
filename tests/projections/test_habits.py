"""Rules that a person repeats and routines that they retype, told from topics, errands and machines' words."""

import os
import subprocess

import pytest

from tests.support.forge import event, prompt

RULE = [
    "fix the login redirect and update the changelog",
    "Always update the CHANGELOG.md when you commit.",
    "why didn't you update the changelog?",
    "commit this, then update changelog please",
]
ROUTINE = "Export the invoices of {} to CSV, compare the totals with the ledger and email me the differences"
MONTHS = ["March 2031", "April 2031", "July 2032"]
NOISE = [
    "commit and push",
    "yes, go ahead",
    "Create a PR",
    "Fix the failing CI. I've attached the logs.",
    "Tool loaded.",
    "rebase on main",
    "Implement the following plan:\n\n# Plan\n\nAlways rotate the signing keys first.\n\n## Steps\nRotate the keys.",
    "You are a release bot. Publish the staging bundle to the registry.",
    "Stop hook feedback:\nRun the formatter on every touched module before stopping",
    "this broke:\n```\nRun npm audit fix to repair vulnerable packages\n```",
    "/deploy-preview",
    "fix the failing tests",
    "start the dev server",
    "Generate a concise title for this task. Respond with only the title.",
    "Continue the conversation from where it ended, without asking the user any further questions.",
    "npm WARN deprecated inflight@1.0.6: Do not use it. Check out lru-cache.",
]
TOPIC = [
    "add a retry counter to the billing worker",
    "why is the billing worker so slow?",
    "move the billing worker behind the feature flag service",
    "rename the queue metrics of the billing worker",
    "document how the billing worker shards its tenants",
]
CLIPPY = "run clippy before you finish|make sure clippy is clean|add it, then run clippy and fmt"
CLIPPY += "|did you run cargo clippy?|fix the flag. Then run clippy"
TRAILER = "Don't add Co-Authored-By to commits|never name yourself as a coauthor|no co-author trailer please"
TRAILER += "|remove the co-authored-by footer|drop the coauthor line"


def say(forge, name, *texts, **start):
    forge.append(name, event("session/start", **start), *map(prompt, texts))


def listed(forge):
    return [(row["kind"], row["text"], row["sessions"]) for row in forge.call("habits", all=True)["habits"]]


def test_only_what_the_user_keeps_asking_is_listed(forge):
    for number, text in enumerate(TOPIC):
        say(forge, f"noise-{number}", text, *NOISE)
        say(forge, f"sub-{number}", "Never edit the generated schema", parent="noise-0")
    assert listed(forge) == []
    for number, text in enumerate(RULE):
        say(forge, f"rule-{number}", text)
    for month in MONTHS:
        say(forge, month, ROUTINE.format(month))
    assert listed(forge) == [("rule", RULE[1], 4), ("routine", ROUTINE.format(MONTHS[-1]), 3)]
    assert {each["text"] for each in forge.json("habits", "--all")["habits"][0]["examples"]} == set(RULE)


@pytest.mark.parametrize(
    ("said", "lines"),
    [
        (["use pnpm, not npm", "add zod. Use pnpm instead of npm", "please use pnpm"], ["Use pnpm, not npm."]),
        (
            ["No emojis in commit messages", "ship it. no emojis in the commit message"] * 2,
            ["No emojis in commit messages."],
        ),
        (
            ["Before committing, run the linter", "before you commit please run the linter"] * 3,
            ["Before committing, run the linter."],
        ),
        (
            ["never deploy to staging"] * 4 + ["always deploy to staging"] * 3,
            ["Never deploy to staging.", "Always deploy to staging."],
        ),
        (["why are you using lodash?", "stop using lodash", "don't use lodash"], ["Stop using lodash."]),
        (["fix it and make sure the tests pass", "make sure all tests pass"] * 3, ["Make sure all tests pass."]),
        (["ask me before deleting anything"] * 5, ["Ask me before deleting anything."]),
        (["don't forget the changelog", "you forgot the changelog"] * 2, ["Don't forget the changelog."]),
        (CLIPPY.split("|"), ["Run clippy before you finish."]),
        (TRAILER.split("|"), ["No co-author trailer."]),
        (["I'm using the staging cluster", "it fails when using the staging cluster"] * 3, []),
        (["Aktualisiere bitte jedes Mal die Übersetzungen im Ordner locales"] * 3, [None]),
        (["每次提交之前都要更新接口文档和变更日志"] * 3, [None]),
    ],
)
def test_ways_of_saying_it(forge, said, lines):
    for number, text in enumerate(said):
        say(forge, f"s{number}", text)
    (section,) = forge.call("findings", kind="habit", all=True)["sections"]
    assert [each["draft"].get("line") for each in section["findings"]] == lines


def test_a_habit_keeps_its_id_and_is_known_to_be_in_the_instruction_file(forge, tmp_path):
    subprocess.run(["git", "init", "-q", project := tmp_path / "app"], check=True)
    for number, text in enumerate(RULE[:3]):
        say(forge, f"s{number}", text, cwd=str(project))
    (first,) = forge.json("habits", cwd=project)["habits"]
    assert (first["alreadyIn"], first["ignored"]) == (None, False)
    forge.json("keep", first["id"], cwd=project)
    file = project / "AGENTS.md"
    assert "- Always update the CHANGELOG.md when you commit." in file.read_text()
    forge.json("keep", first["id"], "--undo", cwd=project)
    file.write_text("- Update CHANGELOG.md with every commit.\n")
    os.utime(file, (0, 0))
    for number in range(6):
        say(forge, f"later{number}", "remember to update the changelog entries", cwd=str(project))
    (row,) = forge.json("habits", cwd=project)["habits"]
    assert (row["id"], row["sessions"], row["ignored"]) == (first["id"], 9, True)
    assert "being ignored" in forge.run("habits", row["id"], cwd=project).stdout
    forge.append("old", event("session/start", cwd=str(project)), prompt("always update the changelog file", time=1000))
    assert forge.json("habits", row["id"], cwd=project)["habits"][0]["sessions"] == 10
    forge.json("dismiss", row["id"], cwd=project)
    assert forge.json("habits", cwd=project)["habits"] == []


def test_a_routine_becomes_a_skill_with_what_varied_as_its_argument(forge, tmp_path):
    subprocess.run(["git", "init", "-q", project := tmp_path / "app"], check=True)
    for month in MONTHS:
        say(forge, month, ROUTINE.format(month) + " if over $5", cwd=str(project))
    (row,) = forge.json("habits", cwd=project)["habits"]
    drafted = forge.json("draft", row["id"], cwd=project)
    assert drafted["body"].startswith(ROUTINE.format("$ARGUMENTS") + " if over \\$5")
    assert drafted["name"].startswith("export-invoices")
    assert forge.json("keep", row["id"], cwd=project)["form"] == "skill"
    assert forge.json("habits", cwd=project)["habits"][0]["state"] == "kept"


def test_an_id_that_no_habit_has_lists_nothing(forge):
    assert forge.call("habits", id="0", all=True)["habits"] == []
    assert forge.error("habits", "0")["code"] == "not_found"
