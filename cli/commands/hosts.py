from __future__ import annotations

from forge.config.paths import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from forge.events.client.shapes import Json


def setup(args: Namespace) -> Json:
    from forge.actions.setup.apply import setup

    return setup(args.hosts, args.service, args.dry_run, args.remove)


def hook(args: Namespace) -> None:
    from forge.config.install.hook import main

    home = Home()
    main(args.host, home.root, home.chosen)


def mcp(_: Namespace) -> None:
    from forge.cli.mcp.server import serve

    serve()
