"""Reads a command line by the table in `commands.json`, which `make table` writes from the declared operations.

The table has each command's forms, one for each of its operations. The options of all the forms are read
together; what was given then decides which form is meant, and that form gives the values their types.
"""

from __future__ import annotations

import json
import os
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
    words, options = split(command, rest)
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


def split(command: str, rest: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The words, and the values of each option. It reads them as argparse does, which takes a seventh of a query."""
    arguments = arguments_of(COMMANDS[command]["forms"])
    kinds = {name: each["kind"] for each in arguments for name in each.get("options", ())} | {"--json": "on"}

    def is_option(word: str) -> bool:
        is_text = word == "-" or " " in word or word[1:].replace(".", "", 1).isdecimal()
        return word.partition("=")[0] in kinds or (word.startswith("-") and not is_text)

    end = rest.index("--") if "--" in rest else len(rest)
    if not {"-h", "--help"}.isdisjoint(rest[:end]):
        _let_the_command_answer(command, rest, None)
        function_at("forge.cli.help:parser_for")(command).print_help()
        raise SystemExit(0)
    words, options, left = [], dict[str, list[str]](), iter(rest[:end])
    for word in left:
        name, equals, value = word.partition("=")
        if not is_option(word):
            words.append(word)
            continue
        if name not in kinds:
            raise _mistake(command, f"unrecognized arguments: {word}", name, kinds)
        if equals and kinds[name] in ("on", "off"):
            raise UsageError(f"argument {name}: ignored explicit argument {value!r}")
        if not (equals or kinds[name] in ("on", "off")) and is_option(value := next(left, "--")):
            raise UsageError(f"argument {name}: expected one argument")
        options.setdefault(name, []).append(value)
    return words + rest[end + 1 :], options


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
            from forge.config.dates import millis

            try:
                return millis(text, end=argument["key"] == "until")
            except ValueError as error:
                raise UsageError(f"{label}: {error}") from None
    return text


def _number(label: str, text: str, least: int, most: int) -> int:
    if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
        bounds = f"from {least}" + f" to {most}" * (most < 2**32)
        raise UsageError(f"{label}: expected a whole number {bounds}, not {text!r}")
    return int(text)


def _mistake(command: str, problem: str, word: str, known: Iterable[str]) -> UsageError:
    from forge.cli.help import advice

    return UsageError(problem, advice(command, word, known))
