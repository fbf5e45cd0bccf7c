import difflib
import os
import random

import pytest
from markdown_it import MarkdownIt

from forge.config.errors import ForgeError
from forge.plans.package import MAX_BYTES, Package
from forge.plans.task_list import TaskList
from forge.plans.tasks import MAX_TASKS, find_task
from forge.plans.validation import validate
from forge.projections.views.plans import Entry, as_difference, joined
from tests.support.plans import CHINESE, MIXED, lay

NOW = "2027-03-04 05:06:07"


def moved(text, task, status="completed", note="", reopen=False, add=False):
    listed = TaskList(text)
    listed.move(find_task(listed.tasks, task), status, note, reopen, NOW)
    listed.restate(NOW, add)
    return listed.document.text()


def difference(before, after):
    return [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]


def test_only_boxes_at_the_margin_are_tasks_and_case_matters():
    assert [task[:4] for task in TaskList(MIXED).tasks] == [
        ("1.1", "ticked", "completed", ""),
        ("2", "lower case", "completed", ""),
        ("3", "no bullet", "failed", ""),
        ("", "no id", "skipped", "not needed"),
        ("4.1", "bold", "uncertain", ""),
        ("5.1", "中文", "pending", ""),
    ]


OPEN = [
    "  - [ ] 1.1 Child", "\t* [ ] Child", "        1. [ ] deep", "  - [?] unsure", "  - [X] failed",
    "- - [ ] twice", "- [] 3 Deploy", "-[]3", "- [  ] wide", "- [ 3 Deploy", "- ] 3 Deploy", "- [ ]",
    "- [ ]: a", "- [ ](maybe) a", "\xa0\xa0-\xa0[\xa0]\xa0a", "\u3000- [ ] 部署", "\u200b- [ ] a", "- [\u200b] a",
    "- [x] b\u2028- [ ] a", "• [ ] a", "– [ ] a", "a) [ ] a", "(2) [ ] a", "1.2 [ ] a", "- 1.2 [ ] a",
    "- Task 2: [ ] a", "- T2 [ ] a", "> - [ ] quoted", "### [ ] 3 Deploy", "- **[ ] bold**",
    "- \\[ \\] escaped", "<li>[ ] a</li>", " [ ] a", "[] a", "- ［ ］ a", "- 【 】 部署", "- ( ) a", "☐ a", "- ⬜ a",
    "- [~] a", "- [/] a", "- [TODO] a", "- TODO: a", "- 1.2 Deploy", "| 2 | Deploy | [ ] |", "| [ ] | Deploy |",
    '<input type="checkbox"> a', "```\n- [ ] in an open fence", "- ```sh\n  ls\n  ```\n  - [ ] a\n```\nb\n```",
    "  ```\nls\n  ```\n- [] a\n```\nb\n```",
]  # fmt: skip
NOT_OPEN = [
    "  - [x] done", "  - [√] done", "> - [-] skipped", "- [✓] done", "- [ x ] done", "  - depends_on: []",
    "- [1] Knuth", "- `[ ]` is open", "> Marks: [ ] open", "| `[ ]` | pending |", "| [ ] | pending | 待执行 |",
    "> [ ] pending / [√] done", "- [a](b.md)", "- [](b.png)", "[a]: https://example.com", "> [!NOTE]",
    "- f() is slow", "- 1 was easy", "| 1 | [?] | a |", "```\n- [ ] a\n```", "<!--\n- [ ] a\n-->",
    "<!-- - [ ] a -->", "  - b\n    ```\n    - [ ] a\n    ```", "[\n]", "## TODO:",
]  # fmt: skip


@pytest.mark.parametrize("line", OPEN + NOT_OPEN)
def test_a_plan_is_not_completed_while_a_person_would_see_an_open_task(line):
    after = moved(f"@status: pending\n\n- [ ] 1 Parent\n{line}\n", "1")
    listed = TaskList(after)
    assert (listed.state == "completed") == ("@status: completed" in after) == (line in NOT_OPEN)
    assert (listed.current is None) == (line in NOT_OPEN)


def test_a_box_with_no_break_spaces_is_a_task():
    assert moved("-\u00a0[\u00a0]\u00a01.1\u00a0a\n", "1.1") == "-\u00a0[√]\u00a01.1\u00a0a\n"


def test_a_task_is_found_by_id_place_or_words():
    tasks = TaskList(MIXED).tasks
    wanted = ("1-1", "2.", "任务3", "4", "#5", "LOWER", "no id")
    assert [find_task(tasks, each) for each in wanted] == [0, 1, 2, 3, 4, 1, 3]
    for each, code in {
        "9.9": "task_not_found",
        "#0": "task_not_found",
        "": "task_not_found",
        "no": "ambiguous_task",
    }.items():
        with pytest.raises(ForgeError) as refusal:
            find_task(tasks, each)
        assert refusal.value.code == code


def test_a_label_or_whole_words_name_a_task_and_a_part_of_a_word_does_not():
    tasks = TaskList("- [ ] A10 wire it\n- [ ] **1.2b** after 1-3\n- [ ] 1-3: polish\n- [ ] 2.1 see 1.2b\n").tasks
    assert [find_task(tasks, each) for each in ("a10", "1.2b", "1-3", "wire", "2.1 see")] == [0, 1, 2, 0, 3]
    for each in ("A1", "pol"):
        with pytest.raises(ForgeError, match="has no task"):
            find_task(tasks, each)


@pytest.mark.parametrize(("start", "end"), [("```", "```"), ("~~~sh", "~~~"), ("<!--", "-->")])
def test_a_note_stays_out_of_a_block_under_its_task(start, end):
    block = f"  {start}\n  a\n\n  - [ ] hidden\n  {end}\n"
    after = moved(f"- [ ] 1 a\n  wrapped\n{block}", "1", "failed", "why")
    assert after == f"- [X] 1 a\n  wrapped\n  - Note (failed): why\n{block}"
    assert [task.note for task in TaskList(after).tasks] == ["why"]
    assert [task.note for task in TaskList(after.replace("[X]", "[x]")).tasks] == [""]


@pytest.mark.parametrize(
    ("header", "after"),
    [
        ("Status: draft | read by 1/2 of us\nCurrent: nobody can log in", None),
        ("> **Status:** waiting for the vendor", None),
        ("> **状态:** pending (ask Li)", "> **状态:** completed (ask Li)"),
        ("@status: in-progress # mine", "@status: completed # mine"),
        (
            "Status: x | Progress: 0/1 | Owner: Li\n\nCurrent: slow",
            f"Status: completed | Progress: 1/1 (100%) | Updated: {NOW} | Owner: Li\nCurrent: -\n\nCurrent: slow",
        ),
        (
            '## LIVE_STATUS\n{\n"ci": {\n"total": 7, "status": "}"\n},\n"total": 9\n}',
            '## LIVE_STATUS\n{\n"ci": {\n"total": 7, "status": "}"\n},\n"total": 1\n}',
        ),
    ],
)
def test_what_only_looks_like_the_header_is_kept(header, after):
    assert moved(f"{header}\n\n- [ ] 1 a\n", "1") == f"{after or header}\n\n- [√] 1 a\n"


def test_an_update_changes_the_mark_the_header_and_the_log():
    assert sorted(difference(CHINESE, moved(CHINESE, "1.1", "failed", "磁盘满"))) == sorted(
        [
            "- @status: pending",
            "+ @status: failed",
            "- 状态: pending | 进度: 0/3 (0%) | 更新: 09:00:00",
            f"+ 状态: failed | 进度: 0/3 (0%) | 更新: {NOW}",
            "- 当前: -",
            "+ 当前: 1.2 写查询",
            "- | 0    | 0    | 0    | 3    |",
            "+ | 0    | 1    | 0    | 3    |",
            "- - [ ] 1.1 建索引",
            "+ - [X] 1.1 建索引",
            "+   - 备注 (failed): 磁盘满",
            f"+ | {NOW} | 1.1 | failed | 磁盘满 |",
        ]
    )
    assert moved(MIXED, "5.1") == MIXED.replace("[ ] 5.1", "[√] 5.1")
    assert moved("- [x] a\n- [ ] b", "b") == "- [x] a\n- [x] b"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip(),
        lambda text: "\n\n" + text + "\n\n",
    ],
)
def test_a_file_keeps_the_way_it_was_saved(saved):
    assert moved(saved(CHINESE), "2.1", "skipped", "why") == saved(moved(CHINESE, "2.1", "skipped", "why"))


@pytest.mark.parametrize(
    ("header", "after"),
    [
        ("总任务: 9\n已完成: 4\n完成率: 44.4%", "总任务: 2\n已完成: 1\n完成率: 50%"),
        (
            '## LIVE_STATUS\n```json\n{"completed": 4, "total":9, "mine": 1}\n```',
            '## LIVE_STATUS\n```json\n{"completed": 1, "total":2, "mine": 1}\n```',
        ),
        ("| ?? | ?? | ?? | ?? |\n|-|-|-|-|\n| 9 | 0 | 0 | 9 |", "| ?? | ?? | ?? | ?? |\n|-|-|-|-|\n| 1 | 0 | 0 | 2 |"),
        ("Status: x | Progress: 4/9", f"Status: running | Progress: 1/2 (50%) | Updated: {NOW}\nCurrent: 2 b"),
    ],
)
def test_a_header_that_disagrees_is_warned_of_and_recounted(tmp_path, header, after):
    tasks = "\n\n- [ ] 1 a\n- [ ] 2 b\n"
    (issue,) = validate(Package(str(lay(tmp_path, header + tasks))))["issues"]
    assert issue["type"] == "warning" and "header disagrees" in issue["message"]
    assert moved(header + tasks, "1") == after + tasks.replace("[ ] 1", "[√] 1")


@pytest.mark.parametrize("block", ["B\nE", "B", "E", "B\nStatus: ???\nE", "Current: x\nE", "B\nCurrent: x", ""])
def test_a_damaged_live_status_is_rebuilt(block):
    begin, end = "<!-- LIVE_STATUS_BEGIN -->", "<!-- LIVE_STATUS_END -->"
    block = "\n".join({"B": begin, "E": end}.get(line, line) for line in block.split("\n"))
    after = moved(f"# Tasks: t\n\n{block}\n\n- [ ] 1 a\n", "1", add=True)
    assert f"{begin}\nStatus: completed | Progress: 1/1 (100%) | Updated: {NOW}\nCurrent: -\n{end}\n" in after
    assert after.count("LIVE_STATUS") == 2 and after.count("Current") == after.count("Status:") == 1


def test_other_lines_in_live_status_stay():
    assert "\nMODE: A | LEVEL: 3\n" in moved(
        CHINESE.replace("状态: pending | 进度: 0/3", "MODE: A | LEVEL: 3\n"), "1.1"
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_log_keeps_the_five_latest_rows_in_its_own_order(order):
    rows = [f"| 2026-01-0{day} 10:00 | x | completed | n |" for day in range(1, 8)]
    after = moved(CHINESE + "\n".join(rows[::order]) + "\n", "1.1")
    assert after.splitlines()[-5:] == [*rows[3:], f"| {NOW} | 1.1 | completed | - |"][::order]
    assert rows[2] not in after


def test_a_note_stays_text():
    note = "a | b \\| <img src=x> \n- [ ] 9.9 extra\n```\n<!-- LIVE_STATUS_END -->\\"
    after = moved(CHINESE, "1.1", "failed", note)
    tokens = MarkdownIt().enable("table").parse(after)
    last_cell = [token for token in tokens if token.type == "inline"][-1]
    assert [(child.type, child.content) for child in last_cell.children] == [("text", " ".join(note.split()))]
    assert [task.note for task in TaskList(after).tasks] == [" ".join(note.split()), "", ""]
    assert "备注 (" not in moved(after, "1.1", "pending", reopen=True)


def test_the_marks_overrule_a_stale_header():
    started = moved(CHINESE, "1.2", "running")
    assert (TaskList(started).state, TaskList(started).current) == ("running", "1.2 写查询")
    assert TaskList(started.replace("[ ] 1.2", "[x] 1.2")).current == "1.1 建索引"
    done = TaskList(started.replace("[ ]", "[x]"))
    assert (done.state, done.current) == ("completed", None)


def test_validation_levels(tmp_path):
    def verdict(name, tasks, **more):
        result = validate(Package(str(lay(tmp_path, tasks, f"202601010000_{name}", **more))))
        return result["valid"], result["executable"], [issue["type"] for issue in result["issues"]]

    assert verdict("fine", CHINESE) == (True, True, [])
    assert verdict("none", "# t\n") == (True, False, ["blocking"])
    assert verdict("empty", "\n") == verdict("bare", CHINESE, proposal="") == (False, False, ["blocking"])
    assert verdict("overview", "# t\n", proposal="方案类型: overview") == (True, False, [])
    assert verdict("prose", "- [ ] a", proposal="Type: implementation\nSee: overview") == (True, True, [])
    assert verdict("done", "- [x] a") == (True, False, ["warning"])
    assert verdict("stuck", "- [X] a") == verdict("mark", "- [ ] a\n- [✓] b") == (True, True, ["warning"])
    assert verdict("twice", "- [ ] 1.1 a\n- [ ] 1.1 b") == (True, True, ["warning"])
    assert verdict("many", "- [ ] a\n" * (MAX_TASKS + 1)) == (False, False, ["blocking"])
    assert verdict("long", "- [ ] a" + "\n" * 100_001) == (False, False, ["blocking"])
    assert verdict("wide", "- [ ] a\n- [" + " " * 1_000_000 + "ab") == (True, True, ["warning"])
    assert verdict("large", "a" * (MAX_BYTES + 1)) == (False, False, ["blocking"])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_bytes(CHINESE.encode("gbk")), "not UTF-8"),
        (lambda path: path.symlink_to("proposal.md"), "symbolic link"),
        (os.mkfifo, "regular file"),
        (lambda path: None, "missing"),
    ],
)
def test_an_unreadable_task_list_is_blocking(tmp_path, make, cause):
    path = lay(tmp_path)
    (path / "tasks.md").unlink()
    make(path / "tasks.md")
    result = validate(Package(str(path)))
    assert not result["valid"] and cause in result["issues"][0]["message"]


def test_whatever_surrounds_them_an_update_changes_one_task():
    chance, lines = random.Random(5), (CHINESE + MIXED).splitlines()
    for _ in range(1500):
        text = "".join(chance.choice(lines) + chance.choice(["\n", "\r\n"]) for _ in range(chance.randrange(1, 25)))
        before = TaskList(text)
        assert before.document.text() == text
        statuses = [task.status for task in before.tasks]
        if "pending" in statuses:
            index = statuses.index("pending")
            statuses[index] = "failed"
            after = TaskList(moved(text, f"#{index + 1}", "failed", "why", add=True))
            assert [task.status for task in after.tasks] == statuses, text
            assert after.tasks[index].note == "why"


def test_parts_give_back_any_list():
    chance = random.Random(7)
    pool = [Entry("", str(number), "pending", "") for number in range(8)]
    for _ in range(500):
        before, after = (chance.choices(pool, k=chance.randrange(12)) for _ in range(2))
        assert joined(as_difference(after, before), before) == after
