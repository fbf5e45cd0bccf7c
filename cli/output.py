"""Prints a command's result. A display also finds the command's arguments in it, under `asked`."""

from __future__ import annotations

import json
import sys
from importlib import import_module

from forge.cli.arguments import COMMANDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

    from forge.events.client.shapes import Json


def function_for(args: Namespace, package: str) -> Any:
    """The command's function in `commands` or in `display`."""
    module = import_module(f"forge.cli.{package}.{COMMANDS[args.command][0]}")
    return getattr(module, "import_" if args.command == "import" else args.command)


def show(args: Namespace, result: Json) -> None:
    if args.json:
        print(json.dumps(result))
    else:
        function_for(args, "display")(result | {"asked": args})
    sys.stdout.flush()
