"""Plans under kill -9, damage and oversized input. At full length, each kill test kills 200 times."""

import json
import resource
import sys
from collections import Counter
from pathlib import Path

import pytest

from forge.actions.plans import reading
from forge.actions.plans.archive import Choices, archive
from forge.actions.plans.listings import Entry, release_with, split_index, with_changelog_entry, with_index_entry
from forge.actions.plans.update import update
from forge.config.errors import ForgeError
from forge.plans.folders import packages_in
from forge.plans.header import Facts, json_with
from forge.plans.markdown import MAX_LINES
from forge.plans.package import MAX_BYTES, Package
from forge.plans.tasks import MAX_TASKS, listing
from forge.plans.validation import validate
from tests.support.forge import eventually
from tests.support.kills import killed_at_work
from tests.support.mutations import ODD, garbled, mutated
from tests.support.plans import CHINESE, MIXED, NAME, files, lay, made, workspace

MIB = 1024 * 1024
START = """
from forge.actions.plans.archive import Choices, archive
from forge.actions.plans.update import update
from forge.actions.workspace import Workspace
from forge.events.client import Client
workspace = Workspace({root!r}, None, Client(start=False))
"""
UPDATING = """
for number in range({first}, {first} + 40):
    update(workspace, None, f"1.{{number}}", "completed", f"note {{number}}")
    print(number, flush=True)
"""
ARCHIVING = """
for name in {names!r}:
    archive(workspace, Choices(name))
    print(name[:12], flush=True)
"""


def assert_views_equal_a_rebuild(forge):
    def views():
        paths = sorted({each["data"]["path"] for each in forge.events(types=["plan/*"])})
        return [forge.call(query, package=path) for path in paths for query in ("plan/show", "plan/history")]

    before = views()
    assert forge.call("rebuild")["problems"] == []
    assert views() == before


def test_kills_during_updates(forge, chance, sized, bout):
    where, rounds = workspace(forge), sized(3, 20)
    path = made(where, tasks=[f"task {number}" for number in range(40 * rounds)])
    acknowledged, cut_short = set(), set()
    for round_ in range(rounds):
        printed = killed_at_work(forge, chance, (START + UPDATING).format(root=where.cwd, first=40 * round_ + 1))
        acknowledged |= set(printed)
        cut_short.add(printed[-1] + 1)

        package = Package(str(path))
        tasks = listing(package.task_list.tasks)
        assert len(tasks) == 40 * rounds
        assert not [issue for issue in validate(package)["issues"] if "archive the package" not in issue["message"]]
        done = {number: task["note"] for number, task in enumerate(tasks, 1) if task["status"] == "completed"}
        assert acknowledged <= set(done) <= acknowledged | cut_short
        assert done == {number: f"note {number}" for number in done}
        assert package.tasks_text.count("- Note (") == len(done)
        assert package.tasks_text.count("| completed | note") == min(len(done), 5)
        eventually(lambda tasks=tasks: forge.call("plan/show", package=str(path))["tasks"] == tasks)

    versions = forge.call("plan/history", package=str(path))["versions"]
    changes = Counter(task["id"] for version in versions for task in version["changed"])
    assert {changes[f"1.{number}"] for number in acknowledged} == {1}
    assert_views_equal_a_rebuild(forge)


def test_kills_during_archives(forge, chance, sized, bout):
    where, names = workspace(forge), []
    tree = Path(where.cwd, ".helloagents")

    def listed():
        return "".join(path.read_text() for path in tree.glob("archive/_index*.md"))

    for _ in range(sized(3, 20)):
        while len(packages_in(str(tree / "plan"))) < 8:
            # Every other package starts a year, so that kills also hit the split of the index.
            names.append(f"{1800 + len(names) // 2}0101000{len(names) % 2}_p")
            lay(where.cwd, CHINESE.replace("[ ]", "[√]"), names[-1])
        waiting = [Path(path).name for path in packages_in(str(tree / "plan"))][::-1]
        stamps = killed_at_work(forge, chance, (START + ARCHIVING).format(root=where.cwd, names=waiting))

        packages = [Package(str(path)) for path in tree.glob("**/*_p")]
        assert sorted(each.name for each in packages) == names
        assert all(validate(each)["valid"] and each.task_list.progress["completed"] == 3 for each in packages)
        archived = [each.name for each in packages if "/archive/" in each.path]
        assert {f"{stamp}_p" for stamp in stamps} <= set(archived)
        index, changelog = listed(), (tree / "CHANGELOG.md").read_text()
        assert all(f"| {name[:12]} |" in index and f"[{name}]" in changelog for name in archived)

    for path in packages_in(str(tree / "plan"))[::-1]:
        archive(where, Choices(path))
    index, changelog = listed(), (tree / "CHANGELOG.md").read_text()
    counts = {
        (index.count(f"| {name[:12]} |"), index.count(f"[{name}]"), changelog.count(f"[{name}]")) for name in names
    }
    assert counts == {(1, 1, 1)}
    paths = [str(tree / "plan" / name) for name in names]
    eventually(lambda: {forge.call("plan/show", package=path)["cause"] for path in paths} == {"archive"})
    assert_views_equal_a_rebuild(forge)


STATUS = {"status": "running", "completed": 1, "total": 3, "current": "1.1 a", "ci": {"total": 9, "status": ["x"]}}
HEADERS = ["", "总任务: 3\n已完成: 0\n", "> **@status:** pending | 2026-01-01 10:00\n", "## LIVE_STATUS\n{json}\n"]


def damaged(text, chance):
    lines = text.splitlines(keepends=True)
    for _ in range(chance.randrange(4)):
        lines.insert(chance.randrange(len(lines)), chance.choice(lines))
        del lines[chance.randrange(len(lines))]
    content = "".join(lines).encode()
    for _ in range(chance.randrange(4)):
        content = garbled(content, chance)
    return content


def damaged_plan(chance):
    header = chance.choice(HEADERS).format(json=json.dumps(mutated(STATUS, chance), indent=chance.choice([None, 1])))
    return damaged(header + chance.choice([CHINESE, MIXED, CHINESE + MIXED]), chance)


def test_an_update_of_a_damaged_plan_changes_one_task_or_nothing(forge, chance, sized, bout):
    where, outcomes = workspace(forge), Counter()
    path = lay(where.cwd)
    notes = [each for each in ODD if isinstance(each, str)] + ["a --> b", "```", "|\n- [ ] more"]
    for _ in range(sized(150, 1500)):
        (path / "tasks.md").write_bytes(damaged_plan(chance))
        (path / ".status.json").write_bytes(damaged(json.dumps(mutated(STATUS, chance)), chance) * chance.randrange(2))
        before, old = files(path), Package(str(path))
        statuses = [task.status for task in old.task_list.tasks] if validate(old)["valid"] else []
        index, status = chance.randrange(len(statuses) + 1), chance.choice(["completed", "failed", "running", "reopen"])
        try:
            update(where, None, f"#{index + 1}", status, chance.choice(notes))
        except ForgeError as error:
            assert error.code != "internal_error" and files(path) == before
            outcomes["refused"] += 1
            continue
        outcomes["changed"] += 1
        new = Package(str(path)).task_list
        statuses[index] = status if status in ("completed", "failed") else "pending"
        assert [task.status for task in new.tasks] == statuses
        assert [task[:2] for task in new.tasks] == [task[:2] for task in old.task_list.tasks]
        assert [task["status"] for task in forge.call("plan/show", package=str(path))["tasks"]] == statuses
    assert min(outcomes["changed"], outcomes["refused"]) > 10
    assert forge.call("status")["problems"] == []


def test_json_stays_json_and_keeps_its_other_fields(chance, sized, bout):
    for _ in range(sized(500, 20_000)):
        before, current = mutated(STATUS, chance), chance.choice(['"}', "\\", "中"])
        after = json.loads(json_with(json.dumps(before), Facts({}, "running", current, "")))
        own = dict.fromkeys(("current", "state", "status", "updated_at"))
        assert after | own == before | own
        assert after.get("current") == current or not isinstance(before.get("current"), str)


def test_a_damaged_index_or_changelog_loses_no_line(chance, sized, bout):
    index = changelog = ""
    for stamp in ("202401010000", "202501010000", "202502010000", NAME[:12]):
        entry = Entry(f"{stamp}_a", "text", "implementation", "completed", "", [], "zh")
        earlier = index, changelog
        index, changelog = with_index_entry(index, entry), with_changelog_entry(changelog, entry, "1.0.0", "added", "")
    for _ in range(sized(300, 10_000)):
        index, changelog = (damaged(text, chance).decode(errors="replace") for text in earlier)
        indexes = "\n".join(split_index(with_index_entry(index, entry), "2026", lambda name: None).values())
        after = with_changelog_entry(changelog, entry, chance.choice(["1.0.0", "2.0.0"]), "fixed", "")
        assert NAME[:12] in indexes and release_with(after, entry)
        for old, new in ((index, indexes), (changelog, after)):
            lines = [Counter(text.replace("\ufeff", "").splitlines()) for text in (old, new)]
            assert not [line for line in lines[0] - lines[1] if line.strip()]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (300 * MIB, 300 * MIB))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
@pytest.mark.parametrize(
    ("line", "count"),
    [("- [ ] a\n", MAX_TASKS + 1), ("a\n", MAX_LINES + 1), ("\n", MAX_BYTES - 9), ("ab ", 5 * MIB), ("\0", None)],
    ids=["tasks", "lines", "all lines", "one line", "a gigabyte"],
)
def test_a_plan_past_a_limit_is_refused(forge, line, count):
    where = workspace(forge)
    pid, path = forge.call("hello")["pid"], lay(where.cwd)
    resource.prlimit(pid, resource.RLIMIT_DATA, (600 * MIB, 600 * MIB))
    reading.scan(where)
    with (path / "tasks.md").open("w") as file:
        file.write("- [ ] 1 a\n" + line * count) if count else file.truncate(1024 * MIB)
    before, options = (path / "tasks.md").stat(), {"cwd": where.cwd, "preexec_fn": capped}
    for words in (("update", "#1", "completed"), ("create", "new", "--tasks-file", path / "tasks.md")):
        assert forge.error("plan", *words, **options)["code"].endswith("_too_large")
    assert not json.loads(forge.run("plan", "validate", "--json", **options).stdout)["valid"]
    assert (path / "tasks.md").stat().st_mtime_ns == before.st_mtime_ns
    assert [each.name for each in path.parent.iterdir()] == [NAME]
    assert (forge.call("hello")["pid"], forge.call("status")["problems"]) == (pid, [])


def test_a_plan_at_the_limits_is_updated_until_it_would_pass_them(forge):
    where = workspace(forge)
    tasks = "".join(f"- [ ] 1.{number} {'word ' * 80}\n" for number in range(MAX_TASKS))
    path = lay(where.cwd, tasks.ljust(MAX_BYTES - 10))
    assert update(where, None, "1.9999", "completed")["progress"]["completed"] == 1
    before = files(path)
    with pytest.raises(ForgeError, match="4 MiB"):
        update(where, None, "1.1", "failed", "a note that does not fit")
    assert files(path) == before
    assert forge.call("plan/show", package=str(path))["progress"]["failed"] == 0
