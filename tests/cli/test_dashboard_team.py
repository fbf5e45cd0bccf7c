"""The dashboard in a project that is shared, with a real NATS server."""

import pytest

from tests.support.dashboard import Dashboard
from tests.support.nats import Server
from tests.support.team import Machine, settle


@pytest.fixture
def team(tmp_path):
    server, machines = Server(tmp_path / "nats", "", None).start(), [Machine(tmp_path / name) for name in "ab"]
    try:
        yield [each.join(server) for each in machines]
    finally:
        for each in machines:
            each.stop()
        server.kill()


def test_a_teammates_work_is_shown_as_theirs_and_is_kept_in_this_checkout(team):
    ours, theirs = team
    for name in ("s1", "s2"):
        theirs.work(name, "zebra crossing")
    ours.work("s1", "my own")
    theirs.change("review_notes", why="asked often")
    settle(*team)
    ours.change("review_notes", status="forged")
    with Dashboard(ours, cwd=ours.project) as ui:
        assert "zebra" not in ui.get("/").text
        listing = ui.get("/sessions")
        assert listing.text.count("Teammate zebra crossing") == 2
        opened = [ui.open(link) for link in set(listing.links) if link.startswith("/session?")]
        assert sorted("a teammate's" in page.text for page in opened) == [False, True, True]

        session = ui.open(ui.get("/sessions", q="python").link("/session?id=s2"))
        for name, page in (("of-turn", session), ("of-lesson", ui.get("/inbox"))):
            draft = ui.open(page.link("/draft"))
            ui.open(draft.action("/draft"), draft.fields | {"name": name})
            assert (ours.project / f".agents/skills/{name}/SKILL.md").exists()

        entry = ui.open(ui.get("/ledger").link("/tool")).text
        assert entry.index("Proposed") < entry.index("Moved to forged")
