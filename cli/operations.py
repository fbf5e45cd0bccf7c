"""Gathers the declared operations, and reads their parameters. `python -m forge.cli.operations` writes the table."""

import inspect
import json
import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect as shapes

from forge.actions import distill, draft, findings, keep, ledger
from forge.actions.consult import calls
from forge.actions.consult import operations as consult
from forge.actions.plans import archive, create, reading, update, validate
from forge.actions.skills import commit, editing, history, library
from forge.actions.workflows import operations as workflows
from forge.cli import display, help
from forge.cli.commands import demo, doctor, exclusion, following, locate, log, recording, service, status, team
from forge.cli.parser import TABLE
from forge.config.spelling import camel
from forge.events.client.shapes import Json
from forge.events.operation import SESSION, Cli, Command, Group, Mcp, Operation, declared_in
from forge.projections import catalog

OPERATIONS = [
    Operation(status.overview, "", Command("overview", "say how things stand and what to do next; the default"), None),
    Operation(
        status.status,
        "",
        Command("status", "show the daemon's state and what each source has given", Group.UPKEEP),
        None,
    ),
    *catalog.QUERIES.values(),
    *declared_in(findings, keep, draft, commit, distill, history, editing, library, ledger),
    *declared_in(create, update, archive, validate, reading, workflows, locate, consult, calls),
    *declared_in(following, team, recording, exclusion, log, service, doctor, demo, help),
]


class Parameter(NamedTuple):
    name: str
    shape: Any
    required: bool
    default: Any
    cli: Cli | None
    mcp: Mcp | None


def parameters(operation: Operation) -> list[Parameter]:
    owner: Any = operation.params or operation.run
    hints, found = get_type_hints(owner, include_extras=True) if operation.params else owner.__annotations__, []
    required = {field.name for field in msgspec.structs.fields(owner) if field.required} if operation.params else set()
    for name, given in inspect.signature(owner).parameters.items():
        if get_origin(shape := hints.get(name)) is Annotated:
            markers = {type(marker): marker for marker in get_args(shape)[1:]}
            needed = name in required or given.default is given.empty
            found.append(Parameter(name, shape, needed, given.default, markers.get(Cli), markers.get(Mcp)))
    return found


def table() -> Json:
    """What the parser needs to know of each command, so that a command loads no module but its own."""
    from forge.daemon.methods import METHODS

    commands: Json = {}
    for operation in (*OPERATIONS, *METHODS.values()):
        if command := operation.command:
            name, _, action = command.name.partition(" ")
            entry = commands.setdefault(name, {"forms": []})
            entry["forms"].append(_form(operation, name, action))
            if command.summary:
                entry |= {"summary": command.summary, "group": command.group, "namesAction": command.names_action}
                entry |= {"default": command.is_default and action, "refused": _place_of(command.refused)}
    ordered = sorted(commands.items(), key=lambda named: (list(Group).index(named[1]["group"]), named[0]))
    return {name: _filled(dict(sorted(entry.items(), reverse=True))) for name, entry in ordered}


def _form(operation: Operation, command: str, action: str) -> Json:
    offered = [each for each in parameters(operation) if each.cli]
    if operation.session:
        offered.append(Parameter("session", str, False, None, SESSION, None))
    shown_by = _display(f"{command}_{operation.run.__name__}", f"{command}_{action}", command, f"{command}_")
    return _filled({
        "action": action,
        "method": operation.method,
        "run": not operation.method and _place_of(operation.run),
        "withFolder": "variables" in getattr(operation.params, "__struct_fields__", ()),
        "writes": operation.writes,
        "session": operation.session,
        "adoptsPlans": operation.adopts_plans,
        "display": _place_of(shown_by),
        "arguments": [_argument(each, each.cli) for each in offered if each.cli],
    })  # fmt: skip


def _display(*names: str) -> Any:
    """A display is the function in `cli/display/` that is named after the command, or after it and its action."""
    modules = [import_module(f"{display.__name__}.{each.name}") for each in pkgutil.iter_modules(display.__path__)]
    found = (getattr(module, name, None) for name in names for module in modules)
    return next(filter(inspect.isfunction, found), None)


def _argument(parameter: Parameter, cli: Cli) -> Json:
    shape = shapes.type_info(parameter.shape)
    shape = shape.types[0] if isinstance(shape, shapes.UnionType) else shape
    many = isinstance(shape, shapes.CollectionType)
    shape = getattr(shape, "item_type", shape)
    kind, words = str(cli.reads or "text"), parameter.name.replace("_", "-")
    if isinstance(shape, shapes.BoolType):
        kind, words = ("off", f"no-{words}") if parameter.default is True else ("on", words)
    elif isinstance(shape, shapes.IntType | shapes.FloatType) and not cli.reads:
        kind, many = "numbers" if many else "number", False
    least = cli.least if (bound := getattr(shape, "ge", None)) is None else bound
    usual = {"number": "N", "numbers": "1,2", "date": "DATE", "on": "", "off": ""}.get(kind, parameter.name.upper())
    return _filled({
        "key": parameter.name,
        "field": camel(parameter.name),
        "options": cli.name.split() or [f"--{words}"] * (not cli.word),
        "word": cli.word,
        "kind": kind,
        "many": many,
        "required": parameter.required or cli.required,
        "range": kind.startswith("number") and [least, getattr(shape, "le", None) or 2**40],
        "choices": _choices(parameter.shape),
        "metavar": cli.metavar or usual,
        "forPeople": cli.for_people,
        "variable": cli.variable,
        "help": cli.help,
    })  # fmt: skip


def _choices(shape: Any) -> list[str]:
    inner = get_args(shape)
    return list(inner) if get_origin(shape) is Literal else _choices(inner[0]) if inner else []


def _place_of(function: Any) -> str | None:
    return function and f"{function.__module__}:{function.__name__}"


def _filled(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if value}


def table_text() -> str:
    """A line for each form and each argument, so that changes to different commands merge."""
    text = json.dumps(table(), ensure_ascii=False).replace('{"key"', '\n    {"key"')
    for start in ('{"action"', '{"method"', '{"run"'):
        text = text.replace(start, f"\n  {start}")
    return text.replace('}]}, "', '}]},\n"').replace(" \n", "\n") + "\n"


if __name__ == "__main__":
    Path(TABLE).write_text(table_text(), encoding="utf-8")
