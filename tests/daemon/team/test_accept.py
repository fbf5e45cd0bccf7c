"""A teammate's skill runs nothing on this machine unless the user has seen and confirmed it."""

import subprocess
from pathlib import Path

from forge.daemon.team import parcels
from tests.support.team import settle


def test_accept_shows_what_loading_would_run_and_asks(server, machines):
    ours, theirs = machines(2, server)
    body = b"State: !`git status`\n\n```!\n./collect.sh\n```\n\nHidden: !$1`touch x`. Not run: `a!`b`."
    options = ("--description", "Ship it", "--scope", "project", "--body-file", "-")
    theirs.json("commit", "ship", *options, stdin=body, cwd=theirs.project)
    settle(theirs, ours)
    refusal = ours.error("team", "accept", "ship", "--force", cwd=ours.project)
    commands = ["./collect.sh", "git status", "touch x"]
    assert refusal["code"] == "confirmation_required"
    assert refusal["message"].splitlines()[1:] == [f'"{each}"' for each in commands]
    assert not list(ours.home.rglob("SKILL.md"))
    assert ours.json("team", "accept", "ship", "--yes", cwd=ours.project)["runs"] == commands


def test_scripts_are_shown_first_and_what_was_only_found_on_disk_is_not_offered(server, machines):
    ours, theirs = machines(2, server)
    script = theirs.write("state.sh", b"#!/bin/sh\necho one\n")
    options = ("--description", "See it", "--scope", "project", "--body-file", "-", "--script", script)
    path = theirs.home / theirs.json("commit", "state", *options, stdin=b"Run state.sh.", cwd=theirs.project)["path"]
    theirs.json("skills", "edit", "state", "--description", "See the state", cwd=theirs.project)
    text = path.read_text()
    settle(theirs, ours)
    assert (
        "scripts/state.sh\n| #!/bin/sh\n| echo one"
        in ours.error("team", "accept", "state", cwd=ours.project)["message"]
    )
    assert not list(ours.home.rglob("state.sh"))
    written = ours.json("team", "accept", "state", "--yes", cwd=ours.project)["paths"]
    assert (Path(written[0]).read_text(), subprocess.check_output(written[1:])) == (text, b"one\n")

    path.write_text("hush")
    theirs.json("commit", "state", *options, "--force", stdin=b"Run state.sh again.", cwd=theirs.project)
    path.write_text("hush again")
    theirs.json("skills", "retire", "state", cwd=theirs.project)
    settle(theirs, ours)
    assert ours.ask("team/offers")["offers"] == []
    assert b"hush" not in ours.stored_bytes()


def test_a_reader_that_drops_the_scripts_gets_a_cause_that_it_knows_and_a_text_that_says_so():
    sent = parcels.skill_to_send({"cause": "edit", "content": "Run it.\n", "scripts": [{"name": "a"}]})
    assert (sent["cause"], "came without the skill's scripts" in sent["content"]) == ("commit", True)
