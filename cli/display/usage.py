"""Tokens, cost and waste."""

from __future__ import annotations

from forge.cli.display.layout import Figure, counted, say, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.projections.queries.usage import Usage, Used

_WITHOUT = {"model": "(not recorded)", "project": "(no folder)", "tool": "(no tool)"}


def usage(result: Usage, all: bool = False, session: str = "", since: int = 0, until: int = 0) -> None:
    by, total = result["by"], result["total"]
    if not result["rows"]:
        where = "." if all or session else " in this project; `--all` covers every one."
        say(f"No usage is recorded{' for that time' * bool(since or until)}{where}")
        return
    headings = [by.upper(), "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"]
    headings += {"model": [], "tool": ["CALLS", "WASTE"], "session": ["WASTE", "TITLE"]}.get(by, ["WASTE"])
    rows = [_cells(row["key"] or _WITHOUT[by], row, headings, row.get("title")) for row in result["rows"]]
    table(headings, [*rows, _cells("Total", total, headings)], id_width=8 if by == "session" else None)
    if left_out := result["rowsLeftOut"]:
        say(f"The total includes {counted(left_out, f'more {by}')}; `--limit {left_out + len(rows)}` lists all.")
    say("Input includes the cache's reads and writes. Cost is at list prices.")
    if models := result["unpricedModels"]:
        names = ", ".join(model or "steps without a model" for model in models)
        say(f"+ Unpriced, and not in the cost: {counted(total['unpricedTokens'], 'token')} of {names}.", 2)
    waste = total["waste"]
    kinds = {
        "failed": waste["failed"],
        "had a huge output": waste["huge"],
        "read a file again unchanged": waste["reread"],
    }
    if any(each["calls"] for each in kinds.values()):
        say(f"\nWaste, of {counted(total['calls'], 'call')}:")
    for what, each in kinds.items():
        if each["calls"]:
            say(f"  {each['calls']:,} {what} (about {_short(each['tokens'])} tokens)")


def dollars(used: Used) -> str:
    """A plus says that some of it has no price."""
    if (cost := used["cost"]) is None:
        return "unpriced"
    known = "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"
    return known + "+" * bool(used["unpricedTokens"] or used["unpricedSteps"])


def _cells(name: str, used: Used, headings: list[str], title: str | None = None) -> list[object]:
    waste = used.get("waste")
    wasted = waste["failed"]["tokens"] + waste["huge"]["tokens"] + waste["reread"]["tokens"] if waste else 0
    cells = {
        "INPUT": _short(used["inputTokens"]),
        "CACHE READ": _short(used["cacheReadTokens"]),
        "CACHE WRITE": _short(used["cacheWriteTokens"]),
        "OUTPUT": _short(used["outputTokens"]),
        "COST": Figure(dollars(used)),
        "CALLS": used.get("calls"),
        "WASTE": _short(wasted),
        "TITLE": title,
    }
    return [name, *(cells[heading] for heading in headings[1:])]


def _short(tokens: int) -> Figure:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if tokens >= size * 0.99995:
            return Figure(f"{tokens / size:.{2 if letter == 'B' else 1}f}{letter}")
    return Figure(tokens)
