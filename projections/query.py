"""What queries share. A query is an `operation` that takes a `Context` and a `Caller`; `catalog.py` gathers them."""

import sqlite3
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec

from forge.config.dates import millis, zone_named
from forge.config.errors import ForgeError
from forge.config.settings import Settings
from forge.events.log.database import scalar
from forge.events.model import DECISIONS, Millis
from forge.events.model import Positive as Positive
from forge.events.operation import Cli, Everywhere, Mcp
from forge.events.projects import project_of
from forge.events.protocol import Params
from forge.projections.engine import tables
from forge.projections.view import Row, View


class Caller(Params, kw_only=True):
    """Where a query comes from: the caller's folder, and the FORGE_* variables and TZ that it runs under."""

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


_Date = Millis | Annotated[str, msgspec.Meta(max_length=100)] | None


class PeriodParams(ProjectParams, kw_only=True):
    """A command reads its dates itself, in its own time zone. Other callers may also send them as typed."""

    since: Annotated[_Date, Cli("from this date: yesterday, 3d, 2026-12-31", reads="date"), Mcp(shape=str)] = None
    until: Annotated[_Date, Cli("up to and including this date", reads="date"), Mcp(shape=str)] = None
    time_zone: Annotated[str, msgspec.Meta(max_length=200)] | None = None

    def zone(self) -> tzinfo:
        """The caller's. The daemon's own may be that of whoever started it."""
        zone = zone_named(self.time_zone or self.variables.get("TZ", "/etc/localtime"))
        if self.time_zone and not zone:
            raise ForgeError("invalid_params", f"{self.time_zone!r} is no time zone", "Give one such as Europe/Paris.")
        return zone or UTC

    def period(self) -> tuple[int, int]:
        """Its first and its last millisecond."""
        now = datetime.now(self.zone())
        try:
            since = millis(self.since, now=now) if isinstance(self.since, str) else self.since or 0
            until = millis(self.until, end=True, now=now) if isinstance(self.until, str) else self.until
        except ValueError as error:
            raise ForgeError("invalid_params", str(error), "Correct the date.") from None
        if until is not None and until < since:
            raise ForgeError("invalid_params", "the period ends before it begins", "Swap the two dates.")
        return since, 2**62 if until is None else until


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
