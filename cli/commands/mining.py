from __future__ import annotations

from forge.cli.arguments import UsageError
from forge.cli.asking import Asker, workspace_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from forge.events.client.shapes import Json


def search(args: Namespace) -> Json:
    filters = {"session": args.session, "kind": args.kind, "host": args.host, "since": args.since}
    return Asker().ask("search", query=" ".join(args.query), all=args.all, limit=args.limit, **filters)


def candidates(args: Namespace) -> Json:
    return _listed("candidates", args)


def lessons(args: Namespace) -> Json:
    return _listed("lessons", args)


def _listed(query: str, args: Namespace) -> Json:
    if args.id is None:
        return Asker().ask(query, all=args.all, limit=args.limit)
    from forge.actions.findings import find

    return {query: [find(Asker().ask, args.id, (query,), args.all)[1]]}


def draft(args: Namespace) -> Json:
    from forge.actions.draft import draft

    if bool(args.id) == bool(args.turns):
        raise UsageError(
            "usage", "give either an ID or --turns", "`forge-cli lessons` and `forge-cli candidates` list ids."
        )
    changes = {field: getattr(args, field) for field in ("name", "scope", "tool_name", "tool_plugin")}
    return draft(workspace_of(args), args.id, args.turns, args.commit, args.all, **changes)
