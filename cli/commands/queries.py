from __future__ import annotations

from forge.cli.asking import Asker, caller, chosen_session
from forge.cli.output import show
from forge.events.client import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

    from forge.events.client.shapes import Json


def _about_session(args: Namespace, **params: Any) -> Json:
    return Asker().ask(args.command, session=chosen_session(args), **params)


def _adopt_plans() -> None:
    from forge.actions.plans.adoption import adopt

    adopt(caller()["cwd"])


def sessions(args: Namespace) -> Json:
    return Asker().ask("sessions", all=args.all, limit=args.limit or (None if args.json else 20))


def signals(args: Namespace) -> Json | None:
    if not args.follow:
        return _about_session(args, limit=args.limit)
    from forge.cli.following import follow_signals

    follow_signals(args)
    return None


def marks(args: Namespace) -> Json:
    return _about_session(args, history=args.history)


def tasks(args: Namespace) -> Json:
    _adopt_plans()
    return _about_session(args, atTurn=args.at_turn)


def brief(args: Namespace) -> Json:
    _adopt_plans()
    return _about_session(args)


def notices(args: Namespace) -> Json | None:
    result = _about_session(args)
    if not args.ack:
        return result
    # Only what reached stdout counts as given.
    show(args, result)
    ids = [notice["id"] for notice in result["notices"]]
    Client().call("notices/ack", session=chosen_session(args), ids=ids, **caller())
    return None


def extract(args: Namespace) -> Json:
    paging = {"maxChars": args.max_chars, "page": args.page}
    return _about_session(args, start=args.start, end=args.end, linkContext=not args.no_link_context, **paging)
