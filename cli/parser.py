"""Reads a command line by the table in `commands.json`, which `make table` writes from the declared operations.

The table has each command's forms, one for each of its operations. argparse only writes the help (`help.py`): it
cannot take words and options in any order together with `--`, and a query would wait for it to load.
"""

from __future__ import annotations

import json
import os
import re
import sys

from forge.config.errors import UsageError
from forge.config.hosts import HOSTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from forge.events.client.shapes import Json

TABLE = os.path.join(os.path.dirname(__file__), "commands.json")
with open(TABLE, encoding="utf-8") as _file:
    COMMANDS: dict[str, Json] = json.load(_file)


class Invocation:
    """A command line, understood. `values` has only the parameters that were given."""

    def __init__(self, command: str, form: Json, values: Json, as_json: bool) -> None:
        self.command, self.form, self.values, self.json = command, form, values, as_json

    def show(self, result: Any) -> None:
        """A display gets the result, and those of the values that it has a parameter for."""
        if self.json:
            print(json.dumps(result))
        else:
            display, known = function_at(self.form["display"]), self.values
            display(result, **{name: known[name] for name in parameters_of(display)[1:] if name in known})
        sys.stdout.flush()


def function_at(place: str) -> Any:
    module, _, name = place.partition(":")
    return getattr(__import__(module, fromlist=[name]), name)


def parameters_of(function: Any) -> tuple[str, ...]:
    code = function.__code__
    return tuple(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def actions_of(command: str) -> list[str]:
    return list(dict.fromkeys(form["action"] for form in COMMANDS[command]["forms"] if "action" in form))


def arguments_of(forms: Iterable[Json]) -> list[Json]:
    return [argument for form in forms for argument in form.get("arguments", ())]


def parse(words: list[str]) -> Invocation:
    if words[:1] == ["help"] and len(words) > 1:
        words = [words[1], "--help"]
    if "--emulate-config" in words and "workflow" not in words:  # UCAgent's own spelling
        words = ["workflow", *words]
    command, rest = next((word for word in words if word != "--json"), "overview"), list(words)
    if command not in COMMANDS:
        function_at("forge.cli.help:without_command")(command, words)
    if command in rest:
        rest.remove(command)
    try:
        return _invocation(command, rest)
    except UsageError as error:
        _let_the_command_answer(command, rest, error.message)
        raise error.about(command) from None


def _let_the_command_answer(command: str, words: list[str], problem: str | None) -> None:
    if (place := COMMANDS[command].get("refused")) and (status := function_at(place)(words, problem)) is not None:
        raise SystemExit(status)


def _invocation(command: str, rest: list[str]) -> Invocation:
    forms = COMMANDS[command]["forms"]
    words, options = _split(command, rest)
    as_json, named = bool(options.pop("--json", None)), command
    if actions := actions_of(command):
        default = "validate" if "--emulate-config" in options else COMMANDS[command].get("default")
        if not (action := words.pop(0) if words else default):
            raise UsageError("an action is required", f"Give one of {', '.join(actions)}.")
        if action not in actions:
            raise _mistake(command, f"expected one of {', '.join(actions)}, not {action!r}", action, actions)
        forms, named = [form for form in forms if form["action"] == action], f"{command} {action}"

    def fit(form: Json) -> tuple[bool, int]:
        needed = [each for each in arguments_of([form]) if each.get("required")]
        met = all(options.keys() & each.get("options", ()) or (each.get("word") and words) for each in needed)
        return met, len(needed) * met

    form, values = max(forms, key=fit), {}
    for argument in arguments_of([form]):
        label = argument.get("options", [argument.get("metavar")])[0]
        texts = [text for option in argument.get("options", ()) for text in options.pop(option, ())]
        if argument.get("word") and not texts:
            taken = len(words) if argument["word"] == "rest" or argument.get("many") else 1
            texts, words = words[:taken], words[taken:]
            texts = [" ".join(texts)] if texts and argument["word"] == "rest" else texts
        if not texts and (inherited := os.environ.get(argument.get("variable", ""), "").strip()):
            label, texts = argument["variable"], [inherited]
        if not texts and argument["kind"] == "stdin" and not sys.stdin.isatty():
            texts = ["-"]
        if texts:
            read = [_value(command, argument, label, text) for text in texts]
            values[argument["key"]] = read if argument.get("many") else read[-1]
        elif argument.get("required"):
            advice = f"Give one of {', '.join(argument['choices'])}." if "choices" in argument else ""
            raise UsageError(f"`{named}` needs {label}: {argument['help']}", advice)
        elif "forPeople" in argument and not as_json:
            values[argument["key"]] = argument["forPeople"]
    if options or words:
        raise function_at("forge.cli.help:left_over")(command, named, list(options), words)
    return Invocation(command, form, values, as_json)


def _split(command: str, rest: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The words, and the values of each option."""
    arguments = arguments_of(COMMANDS[command]["forms"])
    is_flag = {name: each["kind"] in ("on", "off") for each in arguments for name in each.get("options", ())}
    is_flag["--json"] = True
    words: list[str] = []
    options: dict[str, list[str]] = {}

    def is_option(word: str) -> bool:
        if not word.startswith("-") or word.partition("=")[0] in is_flag:
            return word.startswith("-")
        return " " not in word and not re.fullmatch(r"-[\d.]*", word)

    for word in (remaining := iter(rest)):
        name, equals, value = word.partition("=")
        if word == "--":
            words += remaining
        elif word in ("-h", "--help"):
            _let_the_command_answer(command, rest, None)
            function_at("forge.cli.help:parser_for")(command).print_help()
            raise SystemExit(0)
        elif not is_option(word):
            words.append(word)
        elif name not in is_flag:
            raise _mistake(command, f"unrecognized arguments: {word}", name, is_flag)
        elif is_flag[name] and equals:
            raise UsageError(f"{name} takes no value")
        elif not (is_flag[name] or equals) and is_option(value := next(remaining, "--")):
            raise UsageError(f"{name}: expected one argument")
        else:
            options.setdefault(name, []).append(value)
    return words, options


def _value(command: str, argument: Json, label: str, text: str) -> Any:
    if choices := HOSTS if argument["kind"] == "host" else argument.get("choices"):
        if matching := [choice for choice in choices if choice.lower() == text.lower()]:
            return matching[0]
        raise _mistake(command, f"{label}: expected one of {', '.join(choices)}, not {text!r}", text, choices)
    match argument["kind"]:
        case "on" | "off":
            return argument["kind"] == "on"
        case "number":
            return _number(label, text, *argument["range"])
        case "numbers":
            return [_number(label, word, *argument["range"]) for word in text.replace(",", " ").split() or [""]]
        case "session":
            return text.removesuffix("…")  # An id that was copied from a table may end in the mark of its shortening.
        case "date":
            from datetime import datetime

            try:
                return max(round(datetime.fromisoformat(text).timestamp() * 1000), 0)
            except (ValueError, OverflowError):
                raise UsageError(f"{label}: expected a date such as 2026-12-31, not {text!r}") from None
    return text


def _number(label: str, text: str, least: int, most: int) -> int:
    if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
        bounds = f"from {least}" + f" to {most}" * (most < 2**32)
        raise UsageError(f"{label}: expected a whole number {bounds}, not {text!r}")
    return int(text)


def _mistake(command: str, problem: str, word: str, known: Iterable[str]) -> UsageError:
    from forge.cli.help import advice

    return UsageError(problem, advice(command, word, known))
