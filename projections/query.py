"""What queries share. A query is an `operation` that takes a `Context` and a `Caller`; `catalog.py` gathers them."""

import sqlite3
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec

from forge.config.errors import ForgeError
from forge.config.settings import Settings
from forge.events.log.database import scalar
from forge.events.model import DECISIONS
from forge.events.model import Positive as Positive
from forge.events.operation import Everywhere
from forge.events.projects import project_of
from forge.events.protocol import Params
from forge.projections.engine import tables
from forge.projections.view import Row, View


class Caller(Params, kw_only=True):
    """Where a query comes from: the caller's folder, and the FORGE_* variables that it runs under."""

    cwd: Annotated[str, msgspec.Meta(max_length=4096, pattern=r"^[^\0]*$")] | None = None
    variables: dict[str, str] = {}


class SessionParams(Caller, kw_only=True):
    session: str | None = None


class ProjectParams(Caller, kw_only=True):
    """A query across sessions covers the caller's project, or with `all` every one."""

    all: Everywhere = False
    with_teammates: ClassVar[bool] = False  # for what a caller asks to see, never for what forge chooses itself

    @property
    def only_project(self) -> str | None:
        return None if self.all or not self.cwd else project_of(self.cwd)


class Session(NamedTuple):
    key: int
    id: str


class Context(NamedTuple):
    db: sqlite3.Connection
    settings: Settings

    def rows(self, view: View[Any, Row], session: Session, clause: str = "", *values: Any) -> list[Row]:
        sql = "SELECT fault FROM fold_faults WHERE session = ? AND view = ?"
        if fault := scalar(self.db, sql, session.key, view.name):
            message = f"the {view.name} view failed on session {session.id}: {fault}"
            raise ForgeError("view_broken", message, "The events are safe. Report this, and run `forge-cli rebuild`.")
        return tables.select(self.db, view, session.key, clause, *values)

    def decisions(self) -> Session:
        return Session(scalar(self.db, "SELECT key FROM sessions WHERE id = ?", DECISIONS) or 0, DECISIONS)
