"""One session: its chart, its turns, and one turn's trajectory and tasks. Without a turn, it follows the latest."""

from functools import partial

from starlette.responses import Response

from forge.cli.dashboard import chart
from forge.cli.dashboard.pages import handover
from forge.cli.dashboard.pages.sessions import is_working
from forge.cli.dashboard.visit import Visit
from forge.cli.display.layout import counted
from forge.config.errors import ForgeError


def show(visit: Visit) -> Response:
    ask = partial(visit.workspace.ask, session=visit.text("id"))
    session, outline = ask("session"), ask("outline")
    count, chosen = len(outline["contextTokens"]), visit.number("turn")
    page = partial(visit.page, "session", session=session, outline=outline, relatives=ask("session/relatives"))
    if not count:
        return page(turn=None)
    if (number := chosen or count) > count:
        raise ForgeError("turn_not_found", f"session {session['id']} has {counted(count, 'turn')}")
    entry = visit.number("entry")
    trajectory = ask(
        "trajectory", turn=number, entry=entry, page=None if entry else visit.number("page") or (chosen and 1)
    )
    shown = chart.shown_with(number, count)
    turns = ask("signals", until=shown[-1], limit=len(shown))["turns"]
    turn = next(each for each in turns if each["turn"] == number)
    return page(
        chart=chart.lay_out(outline, shown, number),
        strip=chart.strip(outline, number),
        turns=turns,
        turn=turn,
        count=count,
        following=not chosen,
        working=number == count and is_working(session, turn),
        trajectory=trajectory,
        handover=handover.of(visit, session),
        chosen_entry=entry,
        tasks=ask("tasks", atTurn=number),
    )
