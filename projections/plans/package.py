"""A package's folder. Actions and the daemon both read one through here."""

import errno
import os
import re
import stat
from functools import cached_property
from typing import Any

from forge.config.errors import ForgeError
from forge.projections.plans import proposal
from forge.projections.plans.task_list import TaskList
from forge.projections.plans.trees import SHELVES

TASKS, PROPOSAL, STATUS = "tasks.md", "proposal.md", ".status.json"
MAX_BYTES = 4 * 1024 * 1024
_NAME = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})_([^\n\ud800-\udfff]+)")  # a name in UTF-8


class Package:
    """Files are read when first needed. `given` stands in for them, to describe a package before it is written."""

    def __init__(self, path: str, given: dict[str, str | None] | None = None) -> None:
        self.path, self.name = path, os.path.basename(path)
        self._texts = dict(given or {})

    def text(self, name: str) -> str | None:
        if name not in self._texts:
            self._texts[name] = read_text(os.path.join(self.path, name))
        return self._texts[name]

    def having(self, texts: dict[str, str]) -> "Package":
        return Package(self.path, self._texts | texts)

    def _optional(self, name: str) -> str:
        """The tasks can be worked without it."""
        try:
            return self.text(name) or ""
        except ForgeError:
            return ""

    @cached_property
    def proposal_name(self) -> str:
        """A later layout calls it plan.md."""
        present = (name for name in (PROPOSAL, "plan.md") if os.path.lexists(os.path.join(self.path, name)))
        return next(present, PROPOSAL)

    @cached_property
    def proposal(self) -> str:
        return self._optional(self.proposal_name)

    @cached_property
    def status_file(self) -> str:
        return self._optional(STATUS)

    @property
    def tasks_text(self) -> str:
        if (text := self.text(TASKS)) is None:
            raise ForgeError("invalid_plan", f"{self.path} has no {TASKS}", "See `forge-cli plan validate`.")
        return text

    @cached_property
    def task_list(self) -> TaskList:
        return TaskList(self.tasks_text, self.status_file)

    @property
    def title(self) -> str:
        return proposal.title_of(self.proposal, self.tasks_text) or slug_of(self.name)

    @cached_property
    def type(self) -> str:
        return proposal.type_of(self.proposal)

    def facts(self) -> dict[str, Any]:
        listed = self.task_list
        about = {"path": self.path, "title": self.title, "type": self.type}
        return about | {"state": listed.state, "current": listed.current}


def read_text(path: str) -> str | None:
    """None if there is no such file. A link is refused, so that a package cannot draw other files into the log."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise _unreadable(path, "it is not a regular file")
            content = file.read(MAX_BYTES + 1)
        return _bounded(path, content).decode()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _unreadable(path, "it is a symbolic link" if error.errno == errno.ELOOP else error.strerror) from None
    except UnicodeError:
        raise _unreadable(path, "it is not UTF-8") from None


def encoded(path: object, text: str) -> bytes:
    """The bytes to write, unless `read_text` would then refuse them."""
    return _bounded(path, text.encode(errors="replace"))


def _bounded(path: object, content: bytes) -> bytes:
    if len(content) > MAX_BYTES:
        raise ForgeError("plan_too_large", f"{path} may not be larger than {MAX_BYTES >> 20} MiB", "Split it.")
    return content


def _unreadable(path: str, cause: str | None) -> ForgeError:
    return ForgeError("unreadable", f"cannot read {path}: {cause}", "Save it as an ordinary UTF-8 file.")


def created_at(name: str) -> str | None:
    """The local time in a package's name."""
    found = _NAME.fullmatch(name)
    return "{}-{}-{}T{}:{}".format(*found.groups()) if found else None


def slug_of(name: str) -> str:
    found = _NAME.fullmatch(name)
    return found[6] if found else name


def is_shelf(folder: str) -> bool:
    """Whether it is a tree's plan/ folder."""
    return os.path.basename(folder) in SHELVES


def packages_in(folder: str) -> list[str]:
    """The newest first."""
    try:
        with os.scandir(folder) as entries:
            found = [each.path for each in entries if created_at(each.name) and each.is_dir(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(found, reverse=True)


def archive_path(path: str) -> str | None:
    """Where a package belongs once it is archived: under the month in its name."""
    shelf, name = os.path.split(path)
    created = created_at(name)
    return os.path.join(os.path.dirname(shelf), "archive", created[:7], name) if created and is_shelf(shelf) else None
