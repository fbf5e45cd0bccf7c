"""The tasks in a tasks.md."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from forge.config.errors import ForgeError
from forge.plans.markdown import Document

if TYPE_CHECKING:
    from forge.events.types.plans import PlanTask

MAX_TASKS = 10_000
# Case matters: [x] is done and [X] has failed.
STATUS_OF = {"√": "completed", "x": "completed", "X": "failed", "-": "skipped", " ": "pending", "?": "uncertain"}
# What a caller may ask for, in the words that people and models use.
MOVES = {
    **dict.fromkeys(("completed", "complete", "done"), "completed"),
    **dict.fromkeys(("failed", "fail"), "failed"),
    **dict.fromkeys(("skipped", "skip"), "skipped"),
    **dict.fromkeys(("running", "in_progress", "start"), "running"),
    **dict.fromkeys(("pending", "reopen"), "pending"),
    "uncertain": "uncertain",
}
BULLET = r"(?:[-*+]|\d{1,5}[.)])\s*+"
_TASK = re.compile(rf"(?:{BULLET})?\[([√xX\s?-])\](?![(:])\s*+(.+)")
_NUMBER = r"(?:[A-Z]\.|T)?\d{1,5}(?:\.\d{1,5})*+"
_ID = re.compile(rf"(?:\*\*)?(?:任务|[Tt]ask)?\s*+({_NUMBER})(?:[.:：、)]?\*\*[:：]?|[：、]|[.:)]?(?=[^!-~]))\s*+(.+)")
_OWN_NOTE = re.compile(r"\s+- (?:Note|备注) \((completed|failed|skipped|pending|uncertain)\): (.*)")
_DETAIL = re.compile(r"\s++(?!```|~~~|<!--)\S")  # A note put after one of those could land inside it.
_OTHER_NOTE = re.compile(r"\s+[->*]\s*(?:备注|说明|原因|note|reason)\s*[:：](.*)", re.I)


class Task(NamedTuple):
    id: str
    text: str
    status: str
    note: str = ""
    line: int = 0
    note_line: int | None = None  # of a note that forge wrote
    last_line: int = 0  # of what is indented below it

    @property
    def label(self) -> str:
        """Never shortened: half a secret would get past redaction."""
        return f"{self.id} {self.text}".lstrip()


def read_tasks(document: Document) -> list[Task]:
    """Indented and quoted boxes are not tasks; see `unticked.py`."""
    tasks = []
    for index, line in enumerate(document.lines):
        if (found := _TASK.match(line)) and document.is_prose(index):
            task_id, text = split_id(found[2].rstrip())
            tasks.append(_with_note(document.lines, index, task_id, text, STATUS_OF[found[1].strip() or " "]))
            if len(tasks) > MAX_TASKS:
                raise ForgeError("plan_too_large", f"a plan has at most {MAX_TASKS:,} tasks", "Split the plan.")
    return tasks


def split_id(text: str) -> tuple[str, str]:
    numbered = _ID.match(text)
    return (numbered[1], numbered[2]) if numbered else ("", text)


def _with_note(lines: list[str], index: int, task_id: str, text: str, status: str) -> Task:
    note, note_line, last = "", None, index
    while last + 1 < len(lines) and _DETAIL.match(lines[last + 1]):
        last += 1
        if own := _OWN_NOTE.match(lines[last]):
            # Once the mark is changed by hand, the note is about an earlier state.
            note, note_line = own[2] if own[1] == status else note, last
        elif not note and status in ("failed", "skipped") and (other := _OTHER_NOTE.match(lines[last])):
            note = other[1]
    return Task(task_id, text, status, note.strip(), index, note_line, last)


def progress_of(statuses: Iterable[str]) -> dict[str, int]:
    counts = Counter(statuses)
    return {status: counts[status] for status in ("completed", "failed", "skipped", "pending", "uncertain")} | {
        "total": counts.total()
    }


def addresses(tasks: Sequence[Any]) -> list[str]:
    """What each task is called: its id, or else its place in the list, with # where that could be taken for an id."""
    uses = Counter(ids := [task.id for task in tasks])
    return [
        own if own and uses[own] == 1 else f"#{place}" if own or str(place) in uses else str(place)
        for place, own in enumerate(ids, 1)
    ]


def find_task(tasks: Sequence[Task], wanted: str) -> int:
    """The index of the task with this id (1-2 is 1.2), this place (#3) or these words."""
    wanted = wanted.strip()
    as_id = re.sub(r"^(任务|task)\s*", "", wanted, flags=re.I).replace("-", ".").rstrip(".:：").upper()
    if re.fullmatch(r"#\d{1,9}", wanted):
        found = [int(wanted[1:]) - 1] if 0 < int(wanted[1:]) <= len(tasks) else []
    elif re.fullmatch(_NUMBER, as_id):
        names = addresses(tasks)
        found = [index for index, task in enumerate(tasks) if as_id in (task.id, names[index])]
        found = found or _labelled(tasks, wanted)
    else:
        found = _labelled(tasks, wanted) or _containing(tasks, wanted)
    if not found:
        raise ForgeError("task_not_found", f"the plan has no task {wanted!r}", "See `forge-cli plan show`.")
    if len(found) > 1:
        choices = "; ".join(f"'#{index + 1}' ({tasks[index].label[:80]})" for index in found[:5])
        raise ForgeError("ambiguous_task", f"{wanted!r} matches {len(found)} tasks", f"Name one of: {choices}.")
    return found[0]


def _labelled(tasks: Sequence[Task], wanted: str) -> list[int]:
    """A label that is not read as an id, such as A1, 1.2b or 1-2, starts the task's text."""
    label = re.compile(rf"\**{re.escape(wanted)}[.)*]*[\s:：]", re.I)
    has_digit = any(map(str.isdigit, wanted))
    return [index for index, task in enumerate(tasks) if has_digit and not task.id and label.match(task.text)]


def _containing(tasks: Sequence[Task], wanted: str) -> list[int]:
    """Only whole words count, or a mistyped A1 would tick off A10."""
    words = re.compile(rf"(?<![a-z0-9]){re.escape(wanted)}(?![a-z0-9])", re.I)
    found = [index for index, task in enumerate(tasks) if wanted and words.search(task.label)]
    return [index for index in found if wanted.lower() == tasks[index].text.lower()] or found


def listing(tasks: Sequence[Any]) -> "list[PlanTask]":
    """Tasks of a file or of the log, as commands show them."""
    return [
        {"id": name, "text": task.text, "status": task.status, "note": task.note}
        for name, task in zip(addresses(tasks), tasks, strict=True)
    ]
