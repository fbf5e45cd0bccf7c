"""One session: its chart, its turns, and one turn's trajectory and tasks. Without a turn, it follows the latest."""

from functools import partial

from starlette.responses import Response

from forge.cli.dashboard import chart
from forge.cli.dashboard.pages.sessions import is_working
from forge.cli.dashboard.visit import Visit

_TURNS_LISTED = 50


def show(visit: Visit) -> Response:
    ask = partial(visit.workspace.ask, session=visit.text("id"))
    session, outline = ask("session"), ask("outline")
    count, chosen = len(outline["contextTokens"]), visit.number("turn")
    if not count:
        return visit.page("session", session=session, outline=outline, turn=None)
    number = chosen or count
    trajectory = ask("trajectory", turn=number, page=visit.number("page") or (chosen and 1))
    # The list moves in whole pages, so that a turn stays under the pointer when it is chosen.
    until = count - max(count - number, 0) // _TURNS_LISTED * _TURNS_LISTED
    turns = ask("signals", until=max(until, number, _TURNS_LISTED), limit=_TURNS_LISTED)["turns"]
    turn = next(each for each in turns if each["turn"] == number)
    return visit.page(
        "session",
        session=session,
        outline=outline,
        chart=chart.lay_out(outline, number),
        turns=turns,
        turn=turn,
        count=count,
        following=not chosen,
        working=number == count and is_working(session, turn),
        trajectory=trajectory,
        tasks=ask("tasks", atTurn=number),
    )
