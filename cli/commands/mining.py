from __future__ import annotations

from forge.cli.asking import Asker, workspace_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from forge.events.client.shapes import Json


def search(args: Namespace) -> Json:
    filters = {"session": args.session, "kind": args.kind, "host": args.host, "since": args.since}
    return Asker().ask("search", query=" ".join(args.query), all=args.all, limit=args.limit, **filters)


def candidates(args: Namespace) -> Json:
    return Asker().ask("candidates", id=args.id, all=args.all, limit=args.limit)


def lessons(args: Namespace) -> Json:
    return Asker().ask("lessons", id=args.id, all=args.all, limit=args.limit)


def draft(args: Namespace) -> Json:
    from forge.actions.draft import draft

    changes = {field: getattr(args, field) for field in ("name", "scope", "tool_name", "tool_plugin")}
    return draft(workspace_of(args), args.id, args.turns, args.commit, args.all, **changes)
