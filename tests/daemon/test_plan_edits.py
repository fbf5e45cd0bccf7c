import shutil
import time
from pathlib import Path

from forge.actions.offline import snapshot
from forge.actions.plans import reading
from forge.actions.plans.archive import Choices, archive
from forge.actions.plans.update import update
from forge.config.paths import Home
from forge.config.settings import SettingsFile
from forge.events.model import DECISIONS, digest
from forge.projections import scope
from forge.projections.location import location_of
from forge.projections.queries.plans import plan_at
from forge.projections.query import Context
from tests.support.forge import event, eventually, prompt
from tests.support.plans import CHINESE, NAME, causes, lay, made, workspace


def tick(path, task):
    tasks = path / "tasks.md"
    tasks.write_text(tasks.read_text().replace(f"[ ] {task}", f"[x] {task}"))


def active(forge, session, until=None):
    home = Home(forge.folder)
    with snapshot(home) as db:
        context = Context(db, SettingsFile(home.settings).current())
        return plan_at(context, location_of(context, scope.named(db, session)), until)


def moment():
    time.sleep(0.002)
    now = int(time.time() * 1000)
    time.sleep(0.002)
    return now


def test_each_hand_edit_is_recorded_once(forge):
    where = workspace(forge)
    path = lay(where.cwd)
    reading.scan(where)
    tick(path, "1.1")
    eventually(lambda: causes(forge) == ["seen", "edit"])
    forge.kill()
    tick(path, "1.2")
    forge.start()
    eventually(lambda: causes(forge) == ["seen", "edit", "edit"])
    (path / "tasks.md").touch()
    (path / "proposal.md").write_text("# Another title")
    update(where, None, "2.1", "completed")
    forge.stop()
    forge.start()
    lay(where.cwd, name="202501010000_later")
    eventually(lambda: causes(forge) == ["seen", "edit", "edit", "edit", "update", "seen"])
    versions = forge.call("plan/history", package=str(path))["versions"]
    assert [each["progress"]["completed"] for each in versions] == [0, 1, 2, 2, 3]
    assert [each["files"] for each in versions[2:4]] == [["tasks.md"], ["proposal.md"]]


def test_a_tree_that_goes_and_comes_back_and_a_move_to_the_archive_are_noticed(forge):
    where = workspace(forge)
    path = lay(where.cwd)
    reading.scan(where)
    shutil.rmtree(path.parents[1])
    eventually(lambda: causes(forge) == ["seen", "remove"])
    lay(where.cwd)
    eventually(lambda: causes(forge)[2:3] == ["seen"])
    (month := path.parents[1] / "archive/2026-02").mkdir(parents=True)
    path.rename(month / NAME)
    eventually(lambda: causes(forge)[-1] == "archive")


def test_the_daemon_reads_nothing_that_an_event_or_a_link_points_at(forge):
    path = made(where := workspace(forge))
    elsewhere = lay(forge.home / "elsewhere", "- [ ] classified")
    (first,) = forge.events(types=["plan/*"])
    forge.append(
        DECISIONS, event("plan/seen", **first["data"] | {"path": str(elsewhere), "plan": digest(str(elsewhere))})
    )
    (path.parent / NAME).symlink_to(elsewhere)
    (linking := path.parent / "202501010000_link").mkdir()
    (linking / "tasks.md").symlink_to(elsewhere / "tasks.md")

    hidden = made(workspace(forge, "hidden"))
    forge.configure(f'exclude = ["{forge.home}/hidden"]')
    forge.stop()
    (hidden / "tasks.md").write_text("- [ ] classified")
    forge.start()
    for count, task in enumerate(("1.1", "1.2"), 1):
        tick(path, task)
        eventually(lambda count=count: causes(forge).count("edit") == count)
    reading.scan(where)
    assert b"classified" not in forge.stored_bytes()


def test_a_session_gets_its_own_plan_as_it_stood(forge):
    mine, theirs = (workspace(forge, session=name) for name in ("mine", "theirs"))
    for name, folder in {"mine": mine, "theirs": mine, "new": mine, "far": workspace(forge, "far")}.items():
        forge.append(name, event("session/start", cwd=folder.cwd), prompt())
    assert active(forge, "mine") is None
    lay(mine.cwd, CHINESE.replace("[ ]", "[x]"))
    reading.scan(mine)
    assert active(forge, "mine") is None

    before = moment()
    path = made(mine, "Mine", ["one", "two"])
    created = moment()
    update(mine, None, "1.1", "failed", "why")
    made(theirs, "Theirs")
    assert active(forge, "mine") == {
        "name": path.name,
        "path": str(path),
        "title": "Mine",
        "state": "failed",
        "current": "1.2 two",
        "progress": {"completed": 0, "failed": 1, "skipped": 0, "pending": 1, "uncertain": 0, "total": 2},
        "tasks": [
            {"id": "1.1", "text": "one", "status": "failed", "note": "why"},
            {"id": "1.2", "text": "two", "status": "pending", "note": ""},
        ],
    }
    assert [active(forge, name)["title"] for name in ("theirs", "new")] == ["Theirs", "Theirs"]
    assert active(forge, "far") is active(forge, "mine", before) is None

    archive(mine, Choices(force=True))
    assert active(forge, "mine")["title"] == "Theirs"
    assert [task["status"] for task in active(forge, "mine", created)["tasks"]] == ["pending", "pending"]


def test_a_worktree_prefers_its_own_plan(forge):
    main = workspace(forge)
    (git := Path(main.cwd, ".git/worktrees/side")).mkdir(parents=True)
    (git / "commondir").write_text("../..")
    forge.write("app/side/.git", f"gitdir: {git}".encode())
    side = workspace(forge, "app/side")
    for name, where in {"main": main, "side": side}.items():
        forge.append(name, event("session/start", cwd=where.cwd), prompt())
    made(main, "Main")
    assert active(forge, "side")["title"] == "Main"
    made(side, "Side")
    update(main, None, "1.1", "completed")
    assert [active(forge, name)["title"] for name in ("main", "side")] == ["Main", "Side"]
