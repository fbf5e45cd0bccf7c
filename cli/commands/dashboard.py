from argparse import Namespace

from forge.cli.arguments import UsageError
from forge.cli.asking import Asker, caller, workspace_of
from forge.cli.output import show
from forge.events.client.shapes import Json


def ui(args: Namespace) -> None:
    from forge.cli.dashboard.server import serve

    if (args.port or 0) > 65535:
        raise UsageError("usage", f"a port is at most 65535, not {args.port}", "See `forge-cli ui --help`.")
    serve(caller()["cwd"], args.port or 0, not args.no_open, lambda url: show(args, {"url": url}))


def dismiss(args: Namespace) -> Json:
    from forge.actions import findings

    if args.id is not None:
        return findings.dismiss(workspace_of(args), args.id, args.undo)
    if args.undo:
        raise UsageError("usage", "--undo needs an id", "`forge-cli dismiss` lists the dismissed ones.")
    return findings.dismissed(Asker().ask)
