"""`usage`: tokens, their cost, and what went to waste."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import cache
from operator import add
from typing import Annotated, Any, Literal, NotRequired, TypedDict, cast

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.database import as_list
from forge.events.log.streams import team_of
from forge.events.model import Data
from forge.events.operation import SESSION, Cli, Command, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.engine import forks
from forge.projections.prices import in_force, prices_of
from forge.projections.query import Context, PeriodParams, Positive
from forge.projections.views import spending
from forge.projections.views.spending import BY_TOOL, CALLS, HUGE_CHARS, SLOT_MILLIS, TOKENS, WHOLE

By = Literal["day", "model", "project", "session", "tool"]
_CHARS_PER_TOKEN = 4
_OF_CALLS = ("calls", "failed", "failed_chars", "huge", "huge_chars", "reread", "reread_chars")
_LAST_SECOND = 253_000_000_000  # Any zone still has a date for it.
_FAMILY = """(WITH RECURSIVE family(member) AS (
    VALUES (:root) UNION SELECT session FROM family JOIN sessions ON key = member JOIN view_sessions ON parent = id
) SELECT member FROM family)"""


class UsageParams(PeriodParams, kw_only=True):
    by: Annotated[By, Cli("what a row is (default: day)"), Mcp()] = "day"
    limit: Annotated[
        Positive | None,
        Cli("list only the N latest days, or the N dearest rows (without --json: 31)", for_people=31),
        Mcp(default=10),
    ] = None
    session: Annotated[str | None, SESSION, Mcp(hint="Only this one")] = None


class Wasted(TypedDict):
    calls: int
    tokens: int  # of their outputs, estimated


class Waste(TypedDict):
    failed: Wasted
    huge: Wasted
    reread: Wasted


class Used(TypedDict):
    inputTokens: int  # the whole input, cache reads and writes included
    cacheReadTokens: int
    cacheWriteTokens: int
    outputTokens: int
    cost: float | None  # of what has a price; None if nothing has
    steps: int
    unpricedSteps: int
    unpricedTokens: int
    calls: NotRequired[int]  # A model's row has no calls and no waste.
    waste: NotRequired[Waste]


class UsageRow(Used):
    key: str | None  # None for steps without a model, a project or a tool's result
    title: NotRequired[str | None]  # of a session


class Usage(TypedDict):
    by: By
    rows: list[UsageRow]
    rowsLeftOut: int
    total: Used
    unpricedModels: list[str | None]


class _Sum(msgspec.Struct, gc=False):
    calls: tuple[int, ...] = (0,) * len(_OF_CALLS)
    cost: float = 0
    steps: int = 0
    inputs: int = 0
    reads: int = 0
    writes: int = 0
    outputs: int = 0
    unpriced_steps: int = 0
    unpriced_tokens: int = 0


def _for_agents(result: Usage) -> Data:
    """Rows as a table, which names each column once."""
    names = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens", "unpricedTokens"]

    def cells(row: Any) -> list[Any]:
        wasted = sum(each["tokens"] for each in row["waste"].values()) if "waste" in row else None
        title = [(row["title"] or "")[:40]] if "title" in row else []
        key = row["key"] if len(row["key"] or "") <= 64 else f"…{row['key'][-56:]}"  # A path ends in what tells.
        cost = row["cost"] and round(row["cost"], 2 if row["cost"] > 1 else 4)
        return [key, cost, *(row[name] for name in names), wasted, *title]

    return {
        "columns": [result["by"], "cost", *names, "wastedTokens", *["title"] * (result["by"] == "session")],
        "rows": [cells(row) for row in result["rows"]],
        "rowsLeftOut": result["rowsLeftOut"],
        "total": result["total"],
        "unpricedModels": [model and model[:60] for model in result["unpricedModels"][:4]],
    }


@operation(
    "usage",
    command=Command("usage", "show tokens, their cost, and what went to waste"),
    tool=Tool("usage", "Tokens, dollars and waste.", trim=_for_agents),
    scans=True,
    indexed=True,
)
def usage(context: Context, params: UsageParams) -> Usage:
    db, by = context.db, params.by
    name_of, titles = _names(db, by) if by in ("project", "session") else (str, {})
    named, unpriced = _summed(db, params, name_of)
    calls, *others = zip(*map(msgspec.structs.astuple, [_Sum(), *named.values()]), strict=True)
    total = _Sum(tuple(map(sum, zip(*calls, strict=True))), *map(sum, others))
    if by == "day":
        listed = sorted(named)[-(params.limit or 0) :]
    else:
        listed = [name for name, each in named.items() if by != "model" or each.steps or each.inputs or each.outputs]
        listed.sort(key=lambda name: (-named[name].cost, -named[name].inputs, name))
    count, listed = len(named if by == "day" else listed), listed[: params.limit]
    rows = [cast(UsageRow, {"key": name or None, **_shown(named[name], by != "model")}) for name in listed]
    for row in rows if by == "session" else ():
        row["title"] = titles.get(row["key"])
    return {
        "by": by,
        "rows": rows,
        "rowsLeftOut": count - len(rows),
        "total": _shown(total, True),
        "unpricedModels": [model or None for model in sorted(unpriced)],
    }


def _summed(
    db: sqlite3.Connection, params: UsageParams, name_of: Callable[[Any], str]
) -> tuple[dict[str, _Sum], set[str]]:
    """The sums of each row, and the models that have no price."""
    covered, values = scope.sessions_of(params)
    if params.session is not None:
        if team_of(db, (session := scope.named(db, params.session)).key):
            message = f"{session.id} is a teammate's session, and `usage` counts only your own"
            raise ForgeError("foreign_session", message, f"`forge-cli signals --session {session.id}` has its tokens.")
        covered, values = _FAMILY, {"root": session.key}
    since, until = params.period()
    values |= {"first": since // SLOT_MILLIS, "last": until // SLOT_MILLIS}
    chosen = f"{spending.VIEW.table} WHERE session IN {covered} AND slot BETWEEN :first AND :last AND key GLOB"
    models = db.execute(f"SELECT DISTINCT model FROM {chosen} '{WHOLE}{TOKENS}*'", values)
    prices = prices_of([model for (model,) in models])
    zone = params.zone()

    def day(slot: int) -> str:
        return datetime.fromtimestamp(min(slot * SLOT_MILLIS // 1000, _LAST_SECOND), zone).date().isoformat()

    db.create_function("day_of", 1, cache(day))
    db.create_function("price_at", 2, cache(lambda model, slot: in_force(prices[model], slot * SLOT_MILLIS)))
    group = {"day": "day_of(slot)", "project": "session"}.get(params.by, params.by)
    part = BY_TOOL if params.by == "tool" else WHOLE
    values["repriced"] = as_list(model for model in prices if len(prices[model]) > 1)
    # Calling Python for each row is slow, and most models have only ever had one price.
    priced = "CASE WHEN model IN (SELECT value FROM json_each(:repriced)) THEN price_at(model, slot) ELSE 0 END"
    # The rows by tool are many, and sort quicker by one text. After its slot, a key has the tier, model and tool.
    alike = "price || substr(key, instr(key, ' '))" if params.by == "tool" else "1, 2, 3, 4"
    sql = f"""SELECT {group}, model, above, {priced} AS price, sum(steps), sum(inputs), sum(reads), sum(writes),
              sum(hour_writes), sum(outputs) FROM {chosen} '{part}{TOKENS}*' GROUP BY {alike} ORDER BY 1, 2, 3, 4"""
    sums: dict[str, _Sum] = defaultdict(_Sum)
    unpriced, rates_of = set(), cache(lambda model, price, above: prices[model][price].rates(above))
    for key, model, above, price, steps, inputs, reads, writes, hour, outputs in db.execute(sql, values):
        each = sums[name_of(key)]
        each.steps += steps
        each.inputs += inputs
        each.reads += reads
        each.writes += writes
        each.outputs += outputs
        if prices[model]:
            rates = rates_of(model, price, above)
            cached = reads * rates.read + (writes - hour) * rates.write + hour * rates.hour_write
            each.cost += ((inputs - reads - writes) * rates.fresh + cached + outputs * rates.output) / 1e6
        else:
            each.unpriced_steps += steps
            each.unpriced_tokens += inputs + outputs
            unpriced.add(model)
    sql = f"SELECT {group}, {', '.join(f'sum({name})' for name in _OF_CALLS)} FROM {chosen} '{part}{CALLS}*' GROUP BY 1"
    # A result is at most one kind of waste, and the view has counted the huge ones among these.
    unflagged = f"""SELECT {group}, 0, count(*), sum(chars), -sum(huge), -sum(huge * chars), 0, 0
        FROM (SELECT *, at / {SLOT_MILLIS} AS slot, '' AS model, chars > {HUGE_CHARS} AS huge FROM unflagged_failures)
        WHERE session IN {covered} AND slot BETWEEN :first AND :last GROUP BY 1"""
    for key, *counts in db.execute(f"{sql} UNION ALL {unflagged}", values):
        each = sums[name_of(key)]
        each.calls = tuple(max(total, 0) for total in map(add, each.calls, counts))
    return sums, unpriced


def _names(db: sqlite3.Connection, by: By) -> tuple[Callable[[Any], str], dict[str | None, str | None]]:
    """What a session's key counts for, and sessions' titles. A subagent counts for the session that it worked for."""
    sql = "SELECT key, id, parent, project, title FROM view_sessions JOIN sessions ON key = session"
    rows, owners = db.execute(sql).fetchall(), forks.shared_subagents(db)
    ids = {key: name for key, name, *_ in rows}
    parents = {name: owners.get(key) or parent for key, name, parent, *_ in rows}
    projects = {name: project for _, name, _, project, _ in rows}

    def name_of(key: int) -> str:
        line = [ids[key]]
        while (parent := parents[line[-1]]) in parents and parent not in line:
            line.append(parent)
        return str(line[-1] if by == "session" else next(filter(None, map(projects.get, line)), ""))

    return cache(name_of), {name: title for _, name, *_, title in rows}


def _shown(each: _Sum, with_calls: bool) -> Used:
    none_priced = (each.unpriced_steps or each.unpriced_tokens) and each.unpriced_tokens == each.inputs + each.outputs
    used: Used = {
        "inputTokens": each.inputs,
        "cacheReadTokens": each.reads,
        "cacheWriteTokens": each.writes,
        "outputTokens": each.outputs,
        "cost": None if none_priced else round(each.cost, 6),
        "steps": each.steps,
        "unpricedSteps": each.unpriced_steps,
        "unpricedTokens": each.unpriced_tokens,
    }
    if with_calls:
        used["calls"], *waste = each.calls
        failed, huge, reread = (Wasted(calls=waste[at], tokens=waste[at + 1] // _CHARS_PER_TOKEN) for at in (0, 2, 4))
        used["waste"] = {"failed": failed, "huge": huge, "reread": reread}
    return used
