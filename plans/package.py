"""A package's folder. Actions and the daemon both read one through here."""

import errno
import os
import re
import stat
from functools import cached_property
from typing import Any

from forge.config.errors import ForgeError
from forge.plans.folders import base_of, slug_of
from forge.plans.markdown import Document
from forge.plans.task_list import TaskList

TASKS, PROPOSAL, STATUS = "tasks.md", "proposal.md", ".status.json"
MAX_BYTES = 4 * 1024 * 1024
_TITLE = r"#\s++(?:(?:变更提案|任务清单|方案|proposal|tasks|\?+)\s*[:：]\s*)?(.+)"
_TYPE = re.compile(r"^(?!#).{0,80}?(?:类型|type)[* ]{0,4}[:：][*\s\"'`]{0,6}(implementation|overview)\b", re.I | re.M)
_DECISION = r"###\s++([^\s#]++#D\d+)\s*[:：](.+)"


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

    @cached_property
    def title(self) -> str:
        tops = ("\n".join(re.split(r"[\r\n]", text, maxsplit=80)[:80]) for text in (self.proposal, self.tasks_text))
        titles = (found[1].strip() for top in tops for _, found in Document(top).find(_TITLE))
        return next((title for title in titles if title.lower() != "tasks"), "") or slug_of(self.name)

    @cached_property
    def type(self) -> str:
        """The line that gives the type counts before a chance `: overview` in prose, which is HelloAGENTS' test."""
        given = _TYPE.search(self.proposal.replace("\r", "\n"))
        return given[1].lower() if given else "overview" if ": overview" in self.proposal else "implementation"

    @property
    def decisions(self) -> list[tuple[str, str]]:
        """Each as its id and its title."""
        return [(found[1], found[2].strip()) for _, found in Document(self.proposal).find(_DECISION)]

    def facts(self) -> dict[str, Any]:
        listed = self.task_list
        about = {"path": self.path, "title": self.title, "type": self.type}
        return about | {"state": listed.state, "current": listed.current}

    def for_log(self) -> dict[str, Any]:
        """The data of an event about it."""
        from forge.events.model import digest  # `plan validate` logs nothing, and must not wait for msgspec.
        from forge.events.projects import project_of

        texts = {TASKS: self.tasks_text, self.proposal_name: self.proposal}
        texts |= {STATUS: self.status_file} if self.status_file else {}
        return self.facts() | {
            "plan": digest(self.path),
            "project": project_of(base_of(self.path)),
            "files": {name: digest(text) for name, text in texts.items()},
            "tasks": [
                {"id": task.id, "text": task.text, "status": task.status, "note": task.note}
                for task in self.task_list.tasks
            ],
        }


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
