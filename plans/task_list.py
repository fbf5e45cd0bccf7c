"""A tasks.md, read, and the edits that forge makes to one."""

import re
from collections.abc import Sequence
from functools import cached_property

from forge.config.errors import ForgeError
from forge.plans.header import Facts, Header
from forge.plans.markdown import Document, cells, one_line, table_row
from forge.plans.tasks import BULLET, STATUS_OF, Task, addresses, progress_of, read_tasks, split_id
from forge.plans.unticked import unticked_lines
from forge.plans.wording import WORDING, is_garbled, is_headed, language_of

_LOG_ROWS = 5
_MARK_OF = {status: mark for mark, status in STATUS_OF.items()} | {"completed": "√"}


class TaskList:
    """The marks are the truth. The header is believed only where they say nothing: a pause, and the task in hand."""

    def __init__(self, text: str, status_file: str = "") -> None:
        self.document = Document(text)
        self.tasks = read_tasks(self.document)
        self.header = Header(self.document, self.tasks[0].line if self.tasks else len(self.document.lines), status_file)
        self.said_state, self.said_current = self.header.state, self.header.current
        self.dropped_rows: list[str] = []
        self._words = WORDING[language_of([text])]

    @cached_property
    def unticked(self) -> dict[int, str]:
        """The text of each line that is not counted as a task, but that a person would read as an open one."""
        return unticked_lines(self.document, self.tasks)

    @property
    def progress(self) -> dict[str, int]:
        return progress_of(task.status for task in self.tasks)

    @property
    def state(self) -> str:
        counts = self.progress
        left = counts["pending"] + counts["uncertain"]
        if self.said_state == "paused" and (left or self.unticked):
            return "paused"
        if counts["failed"]:
            return "failed"
        if counts["total"] and not left and not self.unticked:
            return "completed"
        return "running" if left < counts["total"] or self.said_state in ("running", "in_progress") else "pending"

    @property
    def current(self) -> str | None:
        following = next((task.label for task in self.tasks if task.status == "pending"), None)
        said = self.said_current
        if not following or said in ("", "-"):
            return None if self.state == "pending" else following or next(iter(self.unticked.values()), None)
        first_word = said.split()[0]
        named = (task for task in self.tasks if task.id == first_word or (not task.id and task.label == said))
        statuses = {task.status for task in named}
        return following if statuses and "pending" not in statuses else said

    def move(self, index: int, status: str, note: str, reopen: bool, at: str) -> None:
        """`running` starts a task, which has no mark of its own."""
        task, note = self.tasks[index], one_line(note)
        self._require_movable(index, reopen)
        if status in ("failed", "skipped") and not note:
            raise ForgeError("note_required", f"a {status} task needs a note that says why", "Add a note (--note).")
        marked = "pending" if status == "running" else status
        line = self.document.lines[task.line]
        self.document.replace(task.line, re.sub(r"\[.\]", f"[{self._mark(marked)}]", line, count=1))
        # The note goes beside the task too, since the log soon drops it.
        if task.note_line is not None:
            self.document.replace(task.note_line)
        if note:
            self.document.add_after(task.last_line, f"  - {self._words.note} ({marked}): {note}")
        self.tasks[index] = task._replace(status=marked, note=note)
        if reopen or status != "pending":  # A pending task that stays so has only got a note.
            self.said_state = "running"
            self.said_current = task.label if marked == "pending" else self._other_task_in_hand()
        self._log([at, task.id or task.label, "reopened" if reopen and status == "pending" else status, note])

    def add(self, texts: Sequence[str], after: int | None, at: str) -> list[int]:
        """Put pending tasks after this one, or at the end, and give their indexes. No other task's id changes."""
        index = len(self.tasks) if after is None else after + 1
        before = self.tasks[index - 1] if index else Task("1.0", "", "", last_line=self._place_of_first_task())
        lines = [] if index else [""]
        phase = before.id.rstrip("0123456789")
        for place, given in enumerate(texts, index):
            ids = [task.id for task in self.tasks]
            own, text = split_id(label := re.sub(rf"^(?:{BULLET})?\[ \]\s*", "", one_line(given)))
            if not label:
                raise ForgeError("invalid_params", "a task has no text", "Say what is to be done.")
            if "." in own and own in ids:
                raise ForgeError("invalid_params", f"the plan has a task {own} already", "Leave the number out.")
            if "." not in own and before.id:
                taken = (
                    int(rest) for each in ids if each.startswith(phase) and (rest := each[len(phase) :]).isdecimal()
                )
                own, text = f"{phase}{max(taken, default=0) + 1}", label
                label = f"{own} {text}"
            lines.append(f"- [ ] {label}")
            self.tasks.insert(place, Task(own, text, "pending"))
        self.document.add_after(before.last_line, *lines)
        self._log([at, ", ".join(addresses(self.tasks)[index : index + len(texts)]), "added", ""])
        return list(range(index, index + len(texts)))

    def _place_of_first_task(self) -> int:
        phase = self.document.first(r"###\s")
        return self.document.last_filled() if phase is None else phase

    def restate(self, at: str, add_live_status: bool = False) -> Facts:
        """Recount, rewrite the header, and return what it now says."""
        counts = self.progress
        counts["percent"] = 100 * counts["completed"] // (counts["total"] or 1)
        facts = Facts(counts, self.state, self.current or "-", at)
        self.header.rewrite(facts, self._words)
        if add_live_status and not self.header.has_live_status:
            self.header.add_live_status(facts, self._words)
        return facts

    def _other_task_in_hand(self) -> str:
        pending = (task.label for task in self.tasks if task.status == "pending")
        return self.said_current if self.said_current in pending else ""

    def _require_movable(self, index: int, reopen: bool) -> None:
        status = self.tasks[index].status
        problem = f"task {addresses(self.tasks)[index]} is {status}"
        if reopen and status == "pending":
            raise ForgeError(
                "task_not_failed", f"{problem}, so there is nothing to reopen", "Give it a status instead."
            )
        if not reopen and status != "pending":
            advice = "To work on it again, give the status `reopen`."
            raise ForgeError("task_not_pending", f"{problem}; only a pending task changes state", advice)

    def _mark(self, status: str) -> str:
        used = {self.document.lines[task.line].partition("[")[2][0] for task in self.tasks if task.status == status}
        return "x" if used == {"x"} else _MARK_OF[status]

    def _log(self, values: list[str]) -> None:
        lines = self.document.lines
        for table in self.document.tables:
            times = [cells(lines[row])[0].strip() for row in table.rows]
            dated = bool(times) and all(re.match(r"\d{4}-\d\d-\d\d", time) for time in times)
            if is_headed(table.headings, "log") or (is_garbled(table.headings) and dated):
                newest_first = dated and times[0] > times[-1] and times == sorted(times, reverse=True)
                oldest_first = table.rows[::-1] if newest_first else table.rows
                for row in oldest_first[: 1 - _LOG_ROWS]:
                    self.dropped_rows.append(lines[row])
                    self.document.replace(row)
                self.document.add_after(table.separator if newest_first else table.rows.stop - 1, table_row(values))
                return
