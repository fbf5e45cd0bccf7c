"""The help, shell completion, and what to say to someone who mistyped a command line."""

import argparse
from collections.abc import Iterable
from textwrap import fill
from typing import Annotated, Any, Literal, NoReturn, TypedDict

from forge.actions.workspace import Workspace
from forge.cli.parser import COMMANDS, actions_of, arguments_of
from forge.config.errors import UsageError
from forge.config.hosts import HOSTS
from forge.config.spelling import closest
from forge.config.version import VERSION
from forge.events.client.shapes import Json
from forge.events.operation import Cli, Command, Group, operation

_FIRST = ("demo", "import", "setup", "lessons", "keep", "search", "ui")  # in the order that a new user needs them
_PATHS = {"FILE", "F", "PATH", "DIR", "WHAT"}
_DAEMON = {
    "status": "Did you mean `forge-cli status`?",
    "restart": "Run `forge-cli daemon stop`; the next command starts it again.",
}


def parser_for(command: str) -> argparse.ArgumentParser:
    summary = COMMANDS[command]["summary"]
    parser = argparse.ArgumentParser(f"forge-cli {command}", description=f"{summary[0].upper()}{summary[1:]}.")
    # argparse's own usage lists every option, which the help then lists again.
    shown = (each for each in _add_arguments(parser, command) if each.required or not each.option_strings)
    forms = {"?": "[{}]", "*": "[{} ...]"}
    words = [
        [*each.option_strings, forms.get(str(each.nargs), "{}").format(each.metavar or "ACTION")] for each in shown
    ]
    parser.usage = " ".join([parser.prog, *map(" ".join, words), "[OPTIONS]"])
    return parser


def _add_arguments(parser: argparse.ArgumentParser, command: str) -> list[Any]:
    """The arguments of all its forms together."""
    forms, actions, default = COMMANDS[command]["forms"], actions_of(command), COMMANDS[command].get("default")
    added, merged = [], dict[str, list[tuple[str, Json]]]()
    if actions:
        meaning = "what to do" + f" (default: {default})" * bool(default)
        added.append(parser.add_argument("action", choices=actions, nargs="?" if default else None, help=meaning))
    for form in forms:
        for each in arguments_of([form]):
            for name in (*each.get("options", ()), *["words" if actions else each["key"]] * ("word" in each)):
                merged.setdefault(name, []).append((form.get("action", ""), each))
    for name, uses in merged.items():
        first, choices = uses[0][1], [choice for _, each in uses for choice in each.get("choices", ())]
        required = len(uses) == len(forms) and all(each.get("required") for _, each in uses)
        options: Json = {"metavar": "WHAT" if name == "words" else first.get("metavar")}
        if first["kind"] in ("on", "off"):
            options = {"action": "store_true"}
        elif name.startswith("-"):
            options["required"] = required
        elif any(each.get("many") or each["word"] == "rest" for _, each in uses):
            options["nargs"] = "*"
        elif not required:
            options["nargs"] = "?"
        if first["kind"] == "host":
            uses = [("", first | {"help": f"{', '.join(HOSTS)}; {first['help']}"})]
        if all("choices" in each for _, each in uses):
            options |= {"choices": list(dict.fromkeys(choices))} | ({"metavar": None} if name[0] == "-" else {})
        added.append(parser.add_argument(name, help=_meaning(uses, actions).replace("%", "%%"), **options))
    return [*added, parser.add_argument("--json", action="store_true", help="print one JSON document")]


def _meaning(uses: list[tuple[str, Json]], actions: list[str]) -> str:
    takers: dict[str, dict[str, None]] = {}
    for action, argument in uses:
        takers.setdefault(argument["help"], {})[action] = None
    if not actions or list(map(len, takers.values())) == [len(actions)]:
        return next(iter(takers))
    return ". ".join(f"{', '.join(names)}: {meaning}" for meaning, names in takers.items())


class Completion(TypedDict):
    shell: str
    script: str


@operation(command=Command("completion", "print the script that completes commands in a shell", Group.UPKEEP))
def completion(
    workspace: Workspace, shell: Annotated[Literal["bash", "zsh", "fish"], Cli("your shell", word=True)]
) -> Completion:
    import shtab

    parser = argparse.ArgumentParser("forge-cli")
    commands = parser.add_subparsers()
    for name, command in COMMANDS.items():
        for argument in _add_arguments(commands.add_parser(name, help=command["summary"]), name):
            if argument.metavar in _PATHS:
                argument.complete = shtab.FILE
            elif argument.metavar == "HOST":
                argument.choices = HOSTS
    return {"shell": shell, "script": shtab.complete(parser, shell)}


def without_command(word: str, words: list[str]) -> NoReturn:
    if word in ("-h", "--help", "help"):
        _list_commands()
    elif word == "--version":
        print(f'{{"version": "{VERSION}"}}' if "--json" in words else f"forge-cli {VERSION}")
    else:
        raise UsageError(f"unknown command {word!r}", _for_unknown_command(word, words))
    raise SystemExit(0)


def _list_commands() -> None:
    groups: dict[str, list[str]] = {"Start here": list(_FIRST)}
    for name, command in COMMANDS.items():
        groups.setdefault(command["group"], []).extend([name] * (name not in _FIRST))
    print("usage: forge-cli [COMMAND] [--json] ...")
    for group, names in groups.items():
        lines = (fill(f"  {name:12}{COMMANDS[name]['summary']}", 80, subsequent_indent=" " * 14) for name in names)
        print(f"\n{group}", *lines, sep="\n")
    print("\nSee `forge-cli COMMAND --help` for its options.")


def _for_unknown_command(word: str, words: list[str]) -> str:
    if word.startswith("-") and (later := next((each for each in words if each in COMMANDS), None)):
        return f"Options go after the command, as in `forge-cli {later} {word}`."
    if owners := [f"`forge-cli {name} {word}`" for name in reversed(COMMANDS) if word in actions_of(name)]:
        return f"Did you mean {' or '.join(owners)}?"
    close = closest(word, [*COMMANDS, "--help", "--version"])
    return f"Did you mean `forge-cli {close}`?" if close else "See `forge-cli --help`."


def advice(command: str, word: str, known: Iterable[str]) -> str:
    if command == "daemon" and word in _DAEMON:
        return _DAEMON[word]
    return f"Did you mean `{close}`?" if (close := closest(word, list(known))) else ""


def left_over(command: str, named: str, options: list[str], words: list[str]) -> UsageError:
    """What an operation would ignore is refused, so that nobody takes it for done."""
    forms = COMMANDS[command]["forms"]
    if options:
        takers = [form for form in forms if any(options[0] in each.get("options", ()) for each in arguments_of([form]))]
        if actions := dict.fromkeys(f"`{command} {form['action']}`" for form in takers if "action" in form):
            return UsageError(f"{options[0]} is for {', '.join(actions)}; `{named}` takes no {options[0]}")
        needs = [each.get("options", [each.get("metavar")])[0] for each in arguments_of(takers) if "required" in each]
        return UsageError(f"{options[0]} needs {needs[0]}" if needs else f"{options[0]} does not go with the rest")
    known = [name for each in arguments_of(forms) for name in each.get("options", ())]
    hint = advice(command, words[0], known)
    if (
        not hint
        and len(words) == 1
        and "--session" in known
        and not any("word" in each for each in arguments_of(forms))
    ):
        hint = f"Did you mean `--session {words[0]}`?"
    return UsageError(f"unrecognized arguments: {' '.join(words)}", hint)
