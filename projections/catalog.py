"""Finds the views and queries, and answers a query. The daemon and a command without a daemon both use this."""

import pkgutil
import sqlite3
from importlib import import_module
from types import ModuleType
from typing import Any

from forge.config.errors import ForgeError
from forge.config.settings import SettingsFile
from forge.events.log.database import get_meta
from forge.events.operation import Operation, declared_in
from forge.projections import queries, views
from forge.projections.brief import query as brief
from forge.projections.digest import fingerprint as fingerprint
from forge.projections.engine import indexer
from forge.projections.engine.projector import unfolded
from forge.projections.findings import queries as findings
from forge.projections.findings import telling
from forge.projections.locate import history, recent
from forge.projections.mining import turn_work
from forge.projections.query import Caller, Context
from forge.projections.search import query as search
from forge.projections.skills import stats, suspects
from forge.projections.view import View


def _modules_in(package: ModuleType) -> list[ModuleType]:
    return [import_module(f"{package.__name__}.{found.name}") for found in pkgutil.iter_modules(package.__path__)]


_MODULES = _modules_in(views)

VIEWS: list[View[Any, Any]] = [module.VIEW for module in _MODULES]
# A module with queries that is not in `views/` or `queries/` is named here.
_ASKED = (
    *_MODULES,
    *_modules_in(queries),
    brief,
    search,
    findings,
    stats,
    suspects,
    telling,
    turn_work,
    history,
    recent,
)
QUERIES = {query.method: query for query in declared_in(*_ASKED)}


def answer(db: sqlite3.Connection, settings: SettingsFile, query: Operation, params: Caller) -> Any:
    return query.run(Context(db, settings.for_caller(params.variables)), params)


def require_current_views(db: sqlite3.Connection) -> None:
    if get_meta(db, "views") != fingerprint() or unfolded(db) or not indexer.is_current(db, fingerprint()):
        next_action = "Run `forge-cli rebuild` where the daemon can start."
        raise ForgeError("views_outdated", "the views must be rebuilt for this version of forge", next_action)
