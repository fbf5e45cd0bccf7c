"""A teammate's skill runs nothing on this machine unless the user has seen and confirmed it."""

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
