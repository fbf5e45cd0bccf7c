"""One session: its chart, its turns, and one turn's trajectory and tasks. Without a turn, it follows the latest."""

import re
import shlex
from functools import partial

from starlette.responses import Response

from forge.cli.dashboard import chart
from forge.cli.dashboard.pages.sessions import is_working
from forge.cli.dashboard.visit import Visit
from forge.cli.display.layout import counted
from forge.config.errors import ForgeError
from forge.projections.queries.show import resume_command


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
    if (resume := resume_command(session)) and session["cwd"]:
        resume = f"cd {shlex.quote(session['cwd'])} && {resume}"
    return page(
        chart=chart.lay_out(outline, shown, number),
        strip=chart.strip(outline, number),
        turns=turns,
        turn=turn,
        count=count,
        following=not chosen,
        working=number == count and is_working(session, turn),
        trajectory=trajectory,
        resume=resume,
        # It waits for the indexes, which would hold up a running session's page, so it comes when asked for.
        brief=visit.text("brief") and ask("brief")["text"],
        chosen_entry=entry,
        tasks=ask("tasks", atTurn=number),
    )


def download(visit: Visit) -> Response:
    shown = visit.workspace.ask("show", session=visit.text("id"))
    name = re.sub(r"[^A-Za-z0-9_-]", "-", shown["session"])[:100]
    attachment = {"content-disposition": f'attachment; filename="session-{name}.md"'}
    return Response(f"{shown['text']}\n".encode(errors="replace"), headers=attachment, media_type="text/markdown")
