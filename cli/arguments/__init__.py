"""The commands and their arguments."""

from __future__ import annotations

import argparse

from forge.cli.arguments import consult, dashboard, keeping, locate, plans, sessions, team, upkeep, workflows
from forge.config.errors import ForgeError
from forge.config.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


_AREAS = (sessions, keeping, plans, workflows, locate, consult, dashboard, team, upkeep)
COMMANDS = {name: command for area in _AREAS for name, command in area.COMMANDS.items()}


class UsageError(ForgeError):
    pass


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A fixed width spares argparse loading shutil to measure the terminal.
        formatter = lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100)  # noqa: E731
        super().__init__(formatter_class=formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError("usage", message, f"See `{self.prog} --help`.")


def parse(words: list[str]) -> argparse.Namespace:
    command = next((word for word in words if word != "--json"), "--help")
    if command not in COMMANDS:
        _without_command(command)
    _, summary, arguments = COMMANDS[command]
    parser = _Parser(prog=f"forge-cli {command}", description=f"{summary[0].upper()}{summary[1:]}.")
    for name, meaning, options in arguments:
        parser.add_argument(name, help=meaning, **options)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    rest = list(words)
    rest.remove(command)
    return parser.parse_intermixed_args(rest, argparse.Namespace(command=command))


def _without_command(word: str) -> NoReturn:
    if word in ("-h", "--help", "help"):
        listed = "\n".join(f"  {name:12}{summary}" for name, (_, summary, _) in COMMANDS.items())
        print(f"usage: forge-cli COMMAND [--json] ...\n\n{listed}\n\nSee `forge-cli COMMAND --help` for its options.")
    elif word == "--version":
        print(f"forge-cli {VERSION}")
    else:
        import difflib

        close = difflib.get_close_matches(word.lower(), COMMANDS, 1)
        advice = f"Did you mean `forge-cli {close[0]}`?" if close else "See `forge-cli --help`."
        raise UsageError("usage", f"unknown command {word!r}", advice)
    raise SystemExit(0)
