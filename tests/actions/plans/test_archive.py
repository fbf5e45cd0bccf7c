import subprocess
import sys
from pathlib import Path

import pytest

from forge.actions.plans import reading
from forge.actions.plans.archive import Choices, archive
from forge.actions.plans.listings import Entry, split_index, version_for, with_changelog_entry, with_index_entry
from forge.actions.plans.recording import Recording
from forge.config.errors import ForgeError
from forge.plans.folders import packages_in
from forge.plans.package import Package
from forge.plans.validation import validate
from tests.support.forge import eventually
from tests.support.plans import CHINESE, NAME, causes, files, lay, workspace

pytestmark = pytest.mark.usefixtures("started")

DONE = CHINESE.replace("[ ]", "[√]")
ENTRY = Entry(NAME, "a | b", "implementation", "completed", "", [], "en")
LINK = f"[{NAME}](./2026-02/{NAME}/)"
ROW = "| 202602030405 | search | implementation | - | - | ✅ done |\n"
# Runs a command, and is killed just before its Nth rename or request.
KILLED = """
import os, sys
from forge.cli.main import main
from forge.events.client import Client
left = int(sys.argv.pop(1))
def fatal(step):
    def counted(*given, **more):
        global left
        left -= 1
        if left < 0:
            os.kill(os.getpid(), 9)
        return step(*given, **more)
    return counted
os.rename, os.replace, Client.append = fatal(os.rename), fatal(os.replace), fatal(Client.append)
sys.exit(main())
"""


def test_a_package_goes_to_the_month_in_its_name_with_its_entries(forge):
    where = workspace(forge)
    path = lay(where.cwd, DONE, proposal="# 变更提案: 搜索\n类型: 修复\n### search#D001: 用倒排索引\n")
    tree = path.parents[1]
    (tree / "CHANGELOG.md").write_text("# 变更日志\n\n## [Unreleased]\n\n## [1.2.3] - 2026-01-01\n- 旧\n")
    result = archive(where, Choices())
    assert (result["archivePath"], result["version"]) == (f"{tree}/archive/2026-02/{NAME}", "1.2.4")
    assert not path.exists()
    assert Path(result["archivePath"], "tasks.md").read_text().splitlines()[2].startswith("> **@status:** completed | ")
    assert (
        "|---|\n| 202602030405 | search | implementation | - | search#D001 | ✅完成 |"
        in (tree / "archive/_index.md").read_text()
    )
    assert (tree / "CHANGELOG.md").read_text().split("\n\n")[3:] == [
        f"### 修复\n- **[search]**: 搜索\n  - 方案: [{NAME}](archive/2026-02/{NAME}/)\n"
        "  - 决策: search#D001(用倒排索引)",
        "## [1.2.3] - 2026-01-01\n- 旧\n",
    ]
    assert causes(forge) == ["seen", "archive"]


def test_the_outcome_follows_the_marks(forge):
    where = workspace(forge)
    for name in ("half", "unrun"):
        lay(where.cwd, "> **状态:** pending\n- [x] a\n- [ ] b\n", f"202601010000_{name}")
    with pytest.raises(ForgeError, match="pending"):
        archive(where, Choices("half"))
    assert archive(where, Choices("half", force=True))["outcome"] == "partial"
    unrun = archive(where, Choices("unrun", status="skipped"))
    assert not unrun["changelogUpdated"]
    assert Path(unrun["archivePath"], "tasks.md").read_text().startswith("> **@status:** skipped | ")


def test_an_open_box_that_is_no_task_stops_an_archive(forge):
    where = workspace(forge)
    for name, line, kind in (
        ("child", "  - [ ] 1.1 Child", "implementation"),
        ("slip", "- [] 3 Deploy", "implementation"),
        ("spaces", "- [\u00a0] 2 Deploy", "implementation"),
        ("prose", "- [ ] 2 Deploy", "overview"),
    ):
        path = lay(where.cwd, f"- [x] 1 Parent\n{line}\n", f"202601010000_{name}", f"Type: {kind}")
        with pytest.raises(ForgeError, match="pending tasks: 1"):
            archive(where, Choices(name))
        assert "archive the package" not in str(validate(Package(str(path))))
        logged = forge.call("plan/show", package=str(path))
        assert logged["state"] == "running" and line.endswith(logged["current"])
        assert archive(where, Choices(name, force=True))["outcome"] == "partial"


@pytest.mark.parametrize("obstacle", ["target", "month", "changelog", "link", "log"])
def test_a_failed_archive_changes_nothing(forge, monkeypatch, obstacle):
    where = workspace(forge)
    tree = lay(where.cwd, DONE).parents[1]
    (tree / "archive").mkdir()
    (tree / "archive/_index.md").write_text("# Mine\n")
    record = Recording.record

    def losing_the_daemon(self, package, cause=None, **more):
        if cause:
            forge.stop()
        record(self, package, cause, **more)

    {
        "target": lambda: (tree / "archive/2026-02" / NAME).mkdir(parents=True),
        "month": (tree / "archive/2026-02").touch,
        "changelog": (tree / "CHANGELOG.md").mkdir,
        "link": lambda: (tree / "CHANGELOG.md").symlink_to(forge.write("notes.md", b"Mine")),
        "log": lambda: monkeypatch.setattr(Recording, "record", losing_the_daemon),
    }[obstacle]()
    before = files(tree)
    with pytest.raises(ForgeError):
        archive(where, Choices())
    assert files(tree) == before


@pytest.mark.parametrize(
    "words", [("create", "new", "--task", "a"), ("update", "search", "1.1", "done"), ("archive", "search", "--force")]
)
def test_a_kill_at_any_step_leaves_whole_packages_and_a_log_that_agrees(forge, words):
    for steps in range(10):
        where = workspace(forge, f"app{steps}")
        plan_folder = lay(where.cwd, CHINESE.replace("[ ] 2.1", "[x] 2.1")).parent
        reading.scan(where)
        command = [sys.executable, "-c", KILLED, str(steps), "plan", *words]
        status = subprocess.run(command, env=forge.env, cwd=where.cwd, capture_output=True).returncode
        packages = [Package(str(path.parent)) for path in plan_folder.parent.glob("**/2*_*/tasks.md")]
        assert all(validate(each)["valid"] and each.task_list.tasks for each in packages)
        assert [each.name for each in packages].count(NAME) == 1

        def logged(plan_folder=plan_folder):
            paths = {each["data"]["path"] for each in forge.events(types=["plan/*"])}
            shown = (forge.call("plan/show", package=path) for path in paths if path.startswith(str(plan_folder)))
            return {each["path"]: each["progress"] for each in shown if each["cause"] not in ("archive", "remove")}

        on_disk = {path: Package(path).task_list.progress for path in packages_in(str(plan_folder))}
        eventually(lambda on_disk=on_disk: logged() == on_disk)
        if words[0] == "archive" and on_disk:
            archive(where, Choices(force=True))
            assert (plan_folder.parent / "CHANGELOG.md").read_text().count("**[search]**") == 1
            assert (plan_folder.parent / "archive/_index.md").read_text().count("202602030405 |") == 1
        if status == 0:
            break
        assert status == -9
    assert steps >= 2 and status == 0


def test_an_index_keeps_its_own_form():
    bullet, old = f"- {LINK} - a \\| b\n", "| 202501010000 | old | - | - | - | ok |\n"
    assert with_index_entry("# Mine\n\n- 202501010000_old\n", ENTRY) == f"# Mine\n\n{bullet}- 202501010000_old\n"
    assert with_index_entry(old, ENTRY) == ROW + old
    assert with_index_entry("# Mine\n", ENTRY) == f"# Mine\n\n{bullet}"
    months = "## By month\n\n### 2026-03\n- c\n\n### 2026-01\n- a\n"
    assert with_index_entry(months, ENTRY) == months.replace("### 2026-01", f"### 2026-02\n\n{bullet}\n### 2026-01")


def test_a_row_follows_the_columns_of_the_index():
    head = "| Date | Feature | Status | Owner |\n|-|-|-|-|\n"
    assert with_index_entry(head, ENTRY) == f"{head}| 202602030405 | search | ✅ done | - |\n"


def index(*stamps, above=""):
    rows = "".join(f"| {stamp} | old | - | - | - | ✅完成 |\n" for stamp in stamps)
    months = "".join(f"### {stamp[:4]}-{stamp[4:6]}\n- {stamp}_old\n  more\n\n" for stamp in stamps)
    table = f"| 时间戳 | 名称 | 类型 | 涉及模块 | 决策 | 结果 |\n|-|-|-|-|-|-|\n{rows}"
    return f"# 方案归档索引\n\n{above}## 快速索引（当前年份）\n\n{table}\n## 按月归档\n\n{months}## 结果状态说明\n"


def test_earlier_years_leave_the_index_and_lose_no_line():
    before = index("202601010000", "202512010000", "202511010000", "202401010000", above="> 历史年份: 暂无\n\n")
    after = split_index(before, "2026", lambda name: None)
    assert list(after) == ["_index-2025.md", "_index-2024.md", "_index.md"]
    links = "> 历史年份: [2025](_index-2025.md) | [2024](_index-2024.md)\n\n"
    assert after["_index.md"] == index("202601010000", above=links)
    assert after["_index-2024.md"].endswith(
        "|-|\n| 202401010000 | old | - | - | - | ✅完成 |\n\n### 2024-01\n- 202401010000_old\n  more\n"
    )
    assert split_index(before, "2026", after.get) == after  # as after a kill before the index was written

    late = split_index(index("202512020000", above=links), "2026", after.get)
    assert late["_index.md"] == index(above=links)
    assert [late["_index-2025.md"].count(each) for each in ("### 2025-12", "202512010000", "202512020000")] == [1, 2, 2]
    unlabelled = before.replace("（当前年份）", "")
    assert split_index(unlabelled, "2026", after.get) == {"_index.md": unlabelled}


def test_the_first_package_of_a_year_moves_the_earlier_ones(forge):
    where = workspace(forge)
    for name in ("202401010000_a", "202501010000_b", "202402020000_late"):
        folder = lay(where.cwd, "- [x] a", name, "# Proposal: a").parents[1] / "archive"
        archive(where, Choices(name))
    now, earlier = ((folder / name).read_text() for name in ("_index.md", "_index-2024.md"))
    assert "[2024](_index-2024.md)" in now and "202401010000" not in now and earlier.count("202401010000") == 3
    assert "| 202501010000 | b |" in now and "| 202402020000 | late |" in now


def test_an_entry_that_is_there_already_gives_the_version(forge):
    where = workspace(forge)
    text = f"## [2.0.0]\n\n## [1.0.0]\n- {LINK.replace('./', 'archive/')}\n"
    real = forge.write("app/CHANGELOG.md", text.encode())
    (lay(where.cwd, DONE).parents[1] / "CHANGELOG.md").symlink_to(real)
    assert archive(where, Choices())["version"] == "1.0.0"
    assert real.read_text() == text


@pytest.mark.parametrize("rest", ["[Unreleased]: https://example.com\n", "## 2025-12-01\n- old\n"])
def test_a_new_release_goes_above_the_earlier_ones_and_the_links(rest):
    after = with_changelog_entry(f"# Changelog\n\n## [Unreleased]\n- next\n\n{rest}", ENTRY, "1.0.0", "added", "today")
    assert "- next\n\n## [1.0.0] - today\n" in after and after.endswith(f"/)\n\n{rest}")


def test_an_archived_package_is_found_in_either_tree(forge):
    where = workspace(forge)
    other = Path(where.cwd, "helloagents")
    lay(where.cwd, DONE).parents[1].rename(other)
    lay(where.cwd, name="202601010000_next")
    archive(where, Choices("search"))
    assert reading.show(where, "search")["path"].startswith(f"{other}/archive/")


def test_an_entry_joins_the_release_and_section_that_exist():
    before = "# Changelog\n\n## [2.0.0] - x\n\n### Added\n- old\n\n## [1.0.0] - y\n\n### Fixed\n- older\n"
    entry = f"- **[search]**: a \\| b\n  - Plan: {LINK.replace('./', 'archive/')}\n"
    assert with_changelog_entry(before, ENTRY, "2.0.0", "added", "") == before.replace("- old\n", f"{entry}- old\n")
    fixed = before.replace("- old\n", f"- old\n\n### Fixed\n{entry}")
    assert with_changelog_entry(before, ENTRY, "2.0.0", "fixed", "") == fixed


def test_the_version_comes_from_the_manifest_a_tag_or_the_changelog(tmp_path):
    assert version_for(str(tmp_path), "", "added") == "0.1.0"
    assert version_for(str(tmp_path), "## [1.2.3] - x", "added") == "1.3.0"
    for words in ("init", "-c user.name=a -c user.email=a@example.com commit --allow-empty -m a", "tag v3.1.4"):
        subprocess.run(["git", *words.split()], check=True, capture_output=True)
    assert version_for(str(tmp_path), "## [1.2.3] - x", "added") == "3.1.4"
    (tmp_path / "pyproject.toml").write_text('[project]\nversion = "5.0.1"')
    assert version_for(str(tmp_path), "", "added") == "5.0.1"
