"""Work that a stage hands out a batch at a time. Its lists are saved with the run."""

import os
from typing import Any, Self

from forge.actions.workflows import patterns
from forge.actions.workflows.checkers.base import Checker, Result, diagnosed, relative
from forge.actions.workflows.values import listed


class UnityChipBatchTask:
    """Its lists are all the items (source), those that are done (gen), and the current batch (tbd)."""

    def __init__(self, name: str, checker: Any) -> None:
        self.name, self.checker = name, checker
        self.source_task_list: list[str] = []
        self.gen_task_list: list[str] = []
        self.tbd_task_list: list[str] = []
        self.cmp_task_list: list[str] = []
        vars(checker).setdefault("_batches", []).append(self)

    def get_template_data(self, total: str, completed: str, current: str) -> dict[str, Any]:
        counts = (len(self.source_task_list), len(self.gen_task_list)) if self.source_task_list else ("-", "-")
        return {total: counts[0], completed: counts[1], current: self.tbd_task_list}

    def get_process_str(self) -> str:
        return "{done}/{all}".format_map(self.get_template_data("all", "done", "batch"))

    def update_tbd_and_cmp(self) -> None:
        self.tbd_task_list = [item for item in self.tbd_task_list if item in self.source_task_list]

    def update_current_tbd(self) -> bool:
        """Take the next batch if there is none. Returns whether all is done."""
        if not self.tbd_task_list:
            left = set(self.source_task_list) - set(self.gen_task_list)
            self.tbd_task_list = sorted(left)[: self.checker.batch_size]
        return not self.tbd_task_list

    def sync_source_task(self, items: list[str], *_: Any) -> None:
        self.source_task_list = items
        self.update_tbd_and_cmp()

    def sync_gen_task(self, items: list[str], *_: Any) -> None:
        self.gen_task_list = items

    def savepoint_file(self) -> None:
        """The lists are saved after every check."""

    def do_complete(
        self, notes: list[Any], is_complete: bool, _source: str = "", _done: str = "", hint: str = ""
    ) -> Result:
        noted = {"note": notes} if notes else {}
        self.update_current_tbd()
        if left := [item for item in self.tbd_task_list if item not in self.gen_task_list]:
            return False, {"error": f"Still to do in this batch of {self.name}: {', '.join(left)}.{hint}", **noted}
        self.tbd_task_list = []
        if not self.update_current_tbd():
            self.checker.reset_continue_fail_count_with_batch_pass()
            following = f"Go on with {', '.join(self.tbd_task_list)}, then check again.{hint}"
            return False, {"success": f"This batch is done ({self.get_process_str()}). {following}", **noted}
        if strays := sorted(set(self.gen_task_list) - set(self.source_task_list)):
            return False, {"error": f"These are not among the {self.name}: {', '.join(strays)}.{hint}", **noted}
        return True, {"success": f"Every batch is done ({self.get_process_str()})."}


class BatchFileProcess(Checker):
    def __init__(
        self,
        name: str,
        file_pattern: str | list[str],
        batch_size: int = 1,
        mini_inputs: int = 1,
        need_human_check: bool = False,
        **_: Any,
    ) -> None:
        self.file_pattern = [relative(pattern) for pattern in listed(file_pattern)]
        self.batch_size, self.mini_inputs = max(batch_size, 1), mini_inputs
        self.batch_task = UnityChipBatchTask(name, self)
        self.set_human_check_needed(need_human_check)

    def do_one_file_check(self, file_path: str) -> Result:
        raise NotImplementedError(f"{type(self).__name__} has no do_one_file_check")

    def get_pfile_list(self) -> list[str]:
        return patterns.files(self.workspace, self.file_pattern)

    def on_init(self) -> Self:
        batch = self.batch_task
        batch.sync_source_task(self.get_pfile_list())
        batch.sync_gen_task(sorted(set(batch.gen_task_list) & set(batch.source_task_list)))
        batch.update_current_tbd()
        return super().on_init()

    def get_template_data(self) -> dict[str, Any]:
        return self.batch_task.get_template_data("TOTAL_FILES", "COMPLETED_FILES", "CURRENT_FILES") | {
            "COMPLETE_PROGRESS": self.batch_task.get_process_str(),
            "CURRENT_FILE_NAME": ",".join(self.batch_task.tbd_task_list),
        }

    def do_check(self, is_complete: bool = False, **_: Any) -> Result:
        batch = self.batch_task
        if (count := len(batch.source_task_list)) < self.mini_inputs:
            error = f"{count} files match {', '.join(self.file_pattern)}, and {self.mini_inputs} must."
            return diagnosed("TOO_FEW_FILES", error, "Create the files, then check again.")
        # Those that passed before may have changed since.
        for path in (taken := batch.gen_task_list + batch.tbd_task_list):
            if not (result := self.do_one_file_check(path))[0]:
                return result
        batch.sync_gen_task(taken)
        return batch.do_complete([], is_complete)


class WalkFilesOneByOne(BatchFileProcess):
    def __init__(self, name: str, file_pattern: str | list[str], need_human_check: bool = False, **_: Any) -> None:
        super().__init__(name, file_pattern, mini_inputs=0, need_human_check=need_human_check)

    def do_one_file_check(self, file_path: str) -> Result:
        if os.path.realpath(self.get_path(file_path)) in self.stage.reads():
            return True, ""
        error = f"{file_path} has not been read during this stage."
        return diagnosed("FILE_NOT_READ", error, f"Read {file_path}, then check again.", artifact=file_path)
