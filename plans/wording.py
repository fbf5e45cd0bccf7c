"""The words of a package in each language."""

import re
from collections.abc import Iterable
from typing import NamedTuple

CJK = "\u4e00-\u9fff"


class Wording(NamedTuple):
    status_line: str
    current: str
    note: str
    totals: tuple[str, ...]
    log: tuple[str, ...]
    # Of a new package. The headings, parted by bars, fill one outline for all languages.
    proposal_headings: str
    metadata: str
    tasks_headings: str
    first_phase: str
    no_tasks: str
    # Of the archive's index and the changelog.
    archive_index: str
    earlier_years: str
    outcomes: dict[str, str]
    changelog: str
    categories: dict[str, str]
    plan: str
    decision: str
    overview: str


WORDING = {
    "en": Wording(
        status_line="Status: {state} | Progress: {completed}/{total} ({percent}%) | Updated: {updated_at}",
        current="Current",
        note="Note",
        totals=("Completed", "Failed", "Skipped", "Total"),
        log=("Time", "Task", "Status", "Note"),
        proposal_headings="Proposal|Metadata|Requirements|Background|Goal|Constraints|Acceptance criteria|Solution"
        "|Approach|Impact|Risks",
        metadata="Package type: {type}\nPriority: P1\nStatus: draft\nCreated: {date}",
        tasks_headings="Tasks|Progress|Task list|Execution log|Notes",
        first_phase="Implementation",
        no_tasks="> No tasks to execute (overview document)",
        archive_index="# Plan archive\n\n## Quick index (current year)\n\n"
        "| Timestamp | Name | Type | Modules | Decisions | Result |\n|---|---|---|---|---|---|\n\n"
        "## By month\n\n## Results\n\n✅ done, ⚠️ partial, ❌ failed, ⏸ not run\n",
        earlier_years="Earlier years",
        outcomes={"completed": "✅ done", "partial": "⚠️ partial", "failed": "❌ failed", "skipped": "⏸ not run"},
        changelog="# Changelog\n\n## [Unreleased]\n",
        categories={"added": "Added", "fixed": "Fixed", "changed": "Changed", "removed": "Removed", "docs": "Docs"},
        plan="Plan",
        decision="Decision",
        overview="Type: overview document (no tasks)",
    ),
    "zh": Wording(
        status_line="状态: {state} | 进度: {completed}/{total} ({percent}%) | 更新: {updated_at}",
        current="当前",
        note="备注",
        totals=("完成", "失败", "跳过", "总数"),
        log=("时间", "任务", "状态", "备注"),
        proposal_headings="变更提案|元信息|需求|背景|目标|约束条件|验收标准|方案|技术方案|影响范围|风险评估",
        metadata="类型: 新功能\n方案类型: {type}\n优先级: P1\n状态: 草稿\n创建: {date}",
        tasks_headings="任务清单|进度概览|任务列表|执行日志|执行备注",
        first_phase="实施",
        no_tasks="> 无执行任务（概述文档）",
        archive_index="# 方案归档索引\n\n## 快速索引（当前年份）\n\n"
        "| 时间戳 | 名称 | 类型 | 涉及模块 | 决策 | 结果 |\n|---|---|---|---|---|---|\n\n"
        "## 按月归档\n\n## 结果状态说明\n\n✅ 完成，⚠️ 部分完成，❌ 失败，⏸ 未执行\n",
        earlier_years="历史年份",
        outcomes={"completed": "✅完成", "partial": "⚠️部分完成", "failed": "❌失败", "skipped": "⏸未执行"},
        changelog="# 变更日志\n\n## [Unreleased]\n",
        categories={"added": "新增", "fixed": "修复", "changed": "变更", "removed": "移除", "docs": "文档"},
        plan="方案",
        decision="决策",
        overview="类型: 概述文档（无执行任务）",
    ),
}
# A file's own labels say more than its title and tasks, which may be in any language. "??" is Chinese that was lost.
_EVIDENCE = (
    ("zh", r"^(#+ *(任务清单|任务列表|变更提案|变更日志|方案归档索引)|状态[:：]|\?\?:)"),
    ("en", r"^(# (Tasks|Proposal):|## Task list|# Changelog|# Plan archive|Status:)"),
    ("zh", f"[{CJK}]"),
)


def language_of(texts: Iterable[str], default: str = "en") -> str:
    """That of the first text which shows one."""
    for text in texts:
        for language, pattern in _EVIDENCE:
            if re.search(pattern, text.removeprefix("\ufeff"), re.M):
                return language
    return default


def is_headed(headings: list[str], kind: str) -> bool:
    """Whether a table has the headings of the `totals` or the `log`, in any language."""
    singular = [heading.removesuffix("s") for heading in headings]
    return any(
        singular == [each.lower().removesuffix("s") for each in getattr(words, kind)] for words in WORDING.values()
    )


def is_garbled(headings: list[str]) -> bool:
    """Whether it is one of those two tables, after a wrong encoding turned its headings into question marks."""
    return headings == ["??"] * 4
