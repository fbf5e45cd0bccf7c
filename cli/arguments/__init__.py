"""The commands and their arguments."""

from __future__ import annotations

import argparse

from forge.cli.arguments import consult, dashboard, keeping, locate, plans, sessions, team, upkeep, workflows
from forge.config.errors import ForgeError
from forge.config.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_GROUPS = {
    "Sessions": sessions.COMMANDS,
    "What to keep": keeping.COMMANDS | dashboard.COMMANDS,
    "Long work": plans.COMMANDS | workflows.COMMANDS,
    "Helpers": locate.COMMANDS | consult.COMMANDS,
    "The log and the daemon": team.COMMANDS | upkeep.COMMANDS,
}
COMMANDS = {name: command for group in _GROUPS.values() for name, command in group.items()}
# forge speaks English only, and argparse would load `locale` and search the disk for translations on every run.
vars(argparse)["_"] = lambda message: message
_PLAIN = "\0"  # No real argument can hold it.


class UsageError(ForgeError):
    pass


class _Parser(argparse.ArgumentParser):
    def __init__(self, command: str, words: list[str]) -> None:
        summary = COMMANDS[command][1]
        super().__init__(
            f"forge-cli {command}",
            usage=f"forge-cli {command}{_synopsis(command)} [OPTIONS]",
            description=f"{summary[0].upper()}{summary[1:]}.",
            # A fixed width spares argparse loading shutil to measure the terminal, which only the help needs.
            formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
            allow_abbrev=False,
        )
        self._command, self._words = command, words

    def print_help(self, file: Any = None) -> None:
        from shutil import get_terminal_size

        self._let_the_command_answer(None)
        self.formatter_class = lambda prog: argparse.HelpFormatter(prog, width=min(get_terminal_size().columns, 120))
        super().print_help(file)

    def _let_the_command_answer(self, problem: str | None) -> None:
        """A command that stands in for another program may have to refuse in that program's format."""
        from importlib import import_module

        refused = getattr(import_module(f"forge.cli.commands.{COMMANDS[self._command][0]}"), "refused", None)
        if refused and (status := refused(self._words, problem)) is not None:
            raise SystemExit(status)

    def error(self, message: str) -> NoReturn:
        from forge.cli.arguments.advice import for_wrong_arguments

        message = message.replace(_PLAIN, "")
        self._let_the_command_answer(message)
        raise UsageError("usage", message, for_wrong_arguments(self._command, self._words, message))


def _synopsis(command: str) -> str:
    """The words and the required options. argparse's own lists every option, which the help then lists again."""
    forms = {None: " {}", "?": " [{}]", "*": " [{} ...]", "+": " {} ..."}
    return "".join(
        f" {name}" * name.startswith("-") + forms[options.get("nargs")].format(options.get("metavar", name.upper()))
        for name, _, options in COMMANDS[command][2]
        if options.get("required") or not name.startswith("-")
    )


def parse(words: list[str]) -> argparse.Namespace:
    if words[:1] == ["help"] and len(words) > 1:
        words = [words[1], "--help"]
    if "--emulate-config" in words and "workflow" not in words:  # UCAgent's own spelling
        words = ["workflow", *words]
    command = next((word for word in words if word != "--json"), "overview")
    if command not in COMMANDS:
        _without_command(command, words)
    rest = list(words)
    if command in rest:
        rest.remove(command)
    parser = _Parser(command, rest)
    add_arguments(parser, command)
    if "--" not in rest:
        return parser.parse_intermixed_args(rest, argparse.Namespace(command=command))
    # Intermixed parsing forgets about `--`, so the words after it are kept from looking like options.
    end = rest.index("--")
    rest = [*rest[:end], *(_PLAIN * word.startswith("-") + word for word in rest[end + 1 :])]
    parsed = vars(parser.parse_intermixed_args(rest))
    return argparse.Namespace(command=command, **{name: _unmarked(value) for name, value in parsed.items()})


def _unmarked(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unmarked, value))
    return value.removeprefix(_PLAIN) if isinstance(value, str) else value


def add_arguments(parser: argparse.ArgumentParser, command: str) -> list[Any]:
    added = [parser.add_argument(name, help=meaning, **options) for name, meaning, options in COMMANDS[command][2]]
    return [*added, parser.add_argument("--json", action="store_true", help="print one JSON document")]


def _without_command(word: str, words: list[str]) -> NoReturn:
    if word in ("-h", "--help", "help"):
        print("usage: forge-cli [COMMAND] [--json] ...")
        for heading, group in _GROUPS.items():
            print(f"\n{heading}", *(f"  {name:12}{summary}" for name, (_, summary, _) in group.items()), sep="\n")
        print("\nSee `forge-cli COMMAND --help` for its options.")
    elif word == "--version":
        print(f'{{"version": "{VERSION}"}}' if "--json" in words else f"forge-cli {VERSION}")
    else:
        from forge.cli.arguments.advice import for_unknown_command

        raise UsageError("usage", f"unknown command {word!r}", for_unknown_command(word, words))
    raise SystemExit(0)
