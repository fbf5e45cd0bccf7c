"""Ids and decisions outlive a release that mines differently."""

import shutil

import pytest

from tests.stored.test_versions import stored
from tests.support.forge import ROOT, event, prompt, ran

# What another release does differently, as code for the end of some modules.
NEW_IDS = {
    "mining/signatures.py": "lesson_id = lambda signature: digest('new' + signature)[:8]",
    "mining/needs.py": "need_id = lambda need: digest('new' + need)[:8]",
}
REGROUPED = {
    # Two missing commands become one lesson, and a denied permission becomes one for each path.
    "mining/signatures.py": """
_before = signature
def signature(line):
    return "a missing command" if "not found" in line else line if "denied" in line else _before(line)
""",
    # An endpoint becomes one candidate for each job.
    "mining/needs.py": "_route = lambda path: path[1:]",
}


def upgrade(forge, changes):
    """Runs a changed copy of the source from now on."""
    forge.json("daemon", "stop")
    copy = forge.home / "release"
    shutil.copytree(ROOT / ".dev/forge", copy / "forge", ignore=shutil.ignore_patterns("__pycache__"))
    for path, code in changes.items():
        with (copy / "forge/projections" / path).open("a") as file:
            file.write(f"\n{code}\n")
    forge.env["PYTHONPATH"] = str(copy)


def states(forge, **params):
    asked = (forge.call("findings", state=state, limit=100, **params) for state in ("open", "kept", "dismissed"))
    return {row["title"]: row for answer in asked for section in answer["sections"] for row in section["findings"]}


def history(forge):
    for number in range(4):
        missing, job = ("yq", "fd")[number % 2], number % 2
        calls = [
            *ran("a", f"{missing} x", f"bash: {missing}: command not found", 127),
            *ran("b", f"./run{job}", f"bash: /srv/run{job}: Permission denied", 126),
            *ran("c", "make db", "psql: connection refused on port 5432", 2),
            *ran("d", f"curl -s http://localhost/v1/jobs/{job} | jq .state"),
            *ran("e", f"curl -s http://localhost/v1/jobs/{job} | jq .result"),
        ]
        forge.append(f"s{number}", event("session/start", cwd=str(forge.home)), prompt(), *calls)
    return {title: row["id"] for title, row in states(forge).items()}


@pytest.mark.parametrize("index", ["kept", "lost"])
def test_decisions_follow_findings_that_are_merged_and_split(forge, index):
    old = history(forge)
    denied, job = (next(old[title] for title in old if word in title) for word in ("denied", "job"))
    forge.json("dismiss", denied)
    forge.json("draft", old["command not found: yq"], "--commit", "--name", "tools")
    forge.json("draft", job, "--commit", "--tool-name", "job")
    forge.json("tools", "job", "--status", "forged")
    upgrade(forge, REGROUPED)
    if index == "lost":
        for path in forge.folder.glob("index.db*"):
            path.unlink()

    new = states(forge, cwd=str(forge.home))
    assert {title: row["state"] for title, row in new.items()} == {
        "a missing command": "kept",
        "bash: /srv/run0: Permission denied": "dismissed",
        "bash: /srv/run1: Permission denied": "dismissed",
        "connection refused on port 5432": "open",
        "Fetch v1/jobs/0 at localhost": "kept",
        "Fetch v1/jobs/1 at localhost": "kept",
    }
    assert forge.json("lessons", old["command not found: yq"])["lessons"][0]["skill"] == "tools"
    assert forge.json("skills", "stats")["skills"][0]["errors"] == ["a missing command"]
    assert forge.json("tools")["tools"][0]["rewriting"]["before"]["count"] == 8
    if index == "kept":  # This one was only written down.
        assert forge.json("lessons", old["command not found: fd"])["lessons"][0]["title"] == "a missing command"
    back = forge.json("dismiss", denied, "--undo")["title"]
    assert {title: row["state"] == "open" for title, row in states(forge).items() if "denied" in title} == {
        title: title == back for title in new if "denied" in title
    }


def test_what_the_first_release_decided_by_id_alone_survives_new_ids(forge):
    forge.write("forge/forge.db", stored("0.1.0", "forge.db"))
    old = states(forge)
    assert {row["state"] for row in old.values()} >= {"kept", "dismissed"}
    upgrade(forge, NEW_IDS)
    new = states(forge)
    assert {title: row["state"] for title, row in new.items()} == {title: row["state"] for title, row in old.items()}
    for title, row in old.items():
        (found,) = forge.call("findings", id=row["id"], kind=row["kind"])["sections"][0]["findings"]
        assert found["id"] == new[title]["id"]
        assert (row["id"] != found["id"]) == (row["kind"] != "habit")  # That release had no habits.
