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


WORDING = {
    "en": Wording(
        "Status: {state} | Progress: {completed}/{total} ({percent}%) | Updated: {updated_at}",
        "Current",
        "Note",
        ("Completed", "Failed", "Skipped", "Total"),
        ("Time", "Task", "Status", "Note"),
    ),
    "zh": Wording(
        "状态: {state} | 进度: {completed}/{total} ({percent}%) | 更新: {updated_at}",
        "当前",
        "备注",
        ("完成", "失败", "跳过", "总数"),
        ("时间", "任务", "状态", "备注"),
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
