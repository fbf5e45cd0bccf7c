"""The dashboard with a real host, a teammate, the expert, and a user whom the file system refuses."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.e2e.model import Reply
from tests.support.dashboard import Dashboard, recurring
from tests.support.expert import PRIVATE, StandIn
from tests.support.forge import CLI
from tests.support.nats import Server
from tests.support.team import Machine, settle


@pytest.mark.parametrize("host", ["claude"], indirect=True)
def test_a_real_hosts_session_is_watched_while_it_runs(forge, host, ui, page):
    forge.json("setup", host.name)
    waits = host.shell("until test -e go; do sleep 0.1; done; sh check.sh")
    host.model.script = [waits, Reply("The folder is missing.")]
    page.goto(ui.address("/sessions"))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(host.session, "Check the schema.")
        try:
            page.locator("#active a").click(timeout=90_000)
            expect(page.locator("#turn .call")).to_contain_text("running")
        finally:
            (host.project / "go").touch()
        running.result()
    expect(page.locator("#turn").get_by_text("generated: No such file")).to_be_visible()
    expect(page.locator("#turn .reply")).to_contain_text("The folder is missing.")


class TestInATeam:
    @pytest.fixture
    def team(self, tmp_path):
        server, machines = Server(tmp_path / "nats").start(), [Machine(tmp_path / name) for name in "ab"]
        try:
            yield [each.join(server) for each in machines]
        finally:
            for each in machines:
                each.stop()
            server.kill()

    @pytest.fixture
    def ui(self, team):
        with Dashboard(team[0], cwd=team[0].project) as dashboard:
            yield dashboard

    def test_a_teammates_session_arrives_and_is_searched_and_leads_to_its_subagent(self, team, ui, page):
        page.goto(ui.address("/sessions"))
        team[1].work("s1", "zebra crossing")
        team[1].work("helper", "Look around", parent="s1")
        settle(*team)
        expect(page.locator("#every")).to_contain_text("Teammate zebra crossing")
        page.goto(ui.address("/sessions", q="zebra"))
        page.locator(".hit a").click()
        expect(page.locator("#turn mark")).to_have_text("zebra")
        expect(page.locator(".title")).to_contain_text("a teammate's")
        page.get_by_role("link", name="Look around").click()
        page.get_by_role("link", name="zebra crossing").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("zebra crossing")


def test_the_experts_quota_arrives_on_an_open_page(forge, ui, page):
    expert = StandIn(forge)
    expert.hold("billing access")
    page.goto(ui.address("/status"))
    expect(page.locator("#expert")).to_contain_text("Asking for its quota")
    expert.release()
    expect(page.locator("#expert")).to_contain_text("62.5%")
    assert PRIVATE not in page.content()


class TestWithoutRoot:
    @pytest.fixture
    def ui(self, forge):
        """The tests' own namespace makes them root, whom no file refuses."""
        recurring(forge, forge.home)
        forge.command = [shutil.which("unshare"), "--map-user=1000", "--map-group=1000", *CLI]
        with Dashboard(forge) as dashboard:
            yield dashboard

    def test_a_folder_that_cannot_be_written_is_named_and_the_draft_is_kept(self, forge, ui, page):
        folder = forge.home / ".agents/skills"
        folder.mkdir(mode=0o555, parents=True)
        page.goto(ui.address("/draft", id=forge.call("lessons")["lessons"][0]["id"]))
        page.get_by_label("Body").fill("Run python3.")
        page.get_by_role("button", name="Commit skill").click()
        expect(page.locator("#problem")).to_contain_text("Permission denied")
        expect(page.locator("#problem")).to_contain_text(str(folder))
        assert forge.call("skills")["skills"] == []
        folder.chmod(0o755)
        page.get_by_role("button", name="Commit skill").click()
        expect(page.locator(".document")).to_contain_text("Run python3.")
