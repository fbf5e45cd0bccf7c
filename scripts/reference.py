"""Prints docs/reference.md, from the declared operations. `make docs` saves it, and a test keeps it current."""

import __future__

import ast
import inspect
import sys
from collections.abc import Iterator
from importlib.resources import files
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin, get_type_hints
from typing import is_typeddict as is_typed_dict

import msgspec

from forge.cli.mcp.tools import TOOLS
from forge.cli.operations import OPERATIONS, parameters, table
from forge.config.hosts import HOSTS
from forge.daemon.methods import METHODS
from forge.events.client.shapes import Json
from forge.events.operation import Operation
from forge.events.types import KNOWN

# The methods that programs may rely on, beside those of the commands. The rest serve forge itself and may change.
PUBLIC = {
    "hello": "Say which daemon this is.",
    "shutdown": "Stop the daemon.",
    "status": "Give the daemon's state and what each source has given.",
    "subscribe": "Follow the log; see [the protocol](protocol.md#socket).",
    "events": "Give a page of the log's events, and the position to go on from.",
    "position": "Give the log's latest position.",
    "import": "Read transcripts or exports. It never restores trust or approvals.",
    "forget": "Delete sessions, a skill or a ledger entry. Only the command removes a skill's files.",
    "session": "Give one entry of `sessions`.",
    "outline": "Give a whole session in a few numbers for each turn.",
    "trajectory": "Give what was said and called in one turn; by default its last page.",
    "notices/ack": "Count notices as given. Call it once their text has reached the model.",
    "findings": "List findings of every kind, each with its draft.",
    "skills/stats": "Measure forge's own skills, without what the command reads from the hosts' folders.",
    "tools/history": "Say when a ledger entry was proposed, moved or given a note.",
    "plan/current": "Say which of some packages the session, or else anyone, last worked on.",
    "plan/change": "Give the event that a changed package is due, if any.",
    "plan/history": "List a plan's versions.",
    "plan/show": "Give a plan as of a version or a time.",
    "workflow/run": "Give a run's state.",
    "workflow/reads": "List the files that were read during a run's current stage.",
    "workflow/waiting": "List the stages whose checks passed and that wait for a person.",
    "locate/history": "Rank the files that turns with similar prompts touched.",
    "locate/recent": "Give a session's latest turns, as `locate` uses them.",
    "locate/settings": "Give the settings of `locate`.",
    "consult/calls": "List calls to the expert. One without an outcome is `open`.",
    "team/share": "Share the project of `cwd`.",
    "team/unshare": "Stop sharing a project.",
    "team/reload": "Read `team.json` again.",
}
INTRODUCTION = """\
# Reference

`make docs` writes this page from the declarations in the source, so do not edit it. It lists the
[commands](#commands), the [MCP tools](#mcp-tools), the [socket methods](#socket-methods), the
[events](#event-types), the [fields](#fields) of results and events, each [host's files](#hosts) and the
[settings](#settings). A `?` marks what may be left out.
Every command also takes `--json`, which prints its result.
"""
PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
named: dict[type, str] = {}  # the types that the page has referred to so far


def define_what_only_the_checker_sees() -> None:
    """Modules that must load quickly keep their result types under `if TYPE_CHECKING`."""
    done = set()
    while pending := [name for name in sys.modules if name.startswith("forge.") and name not in done]:
        for module in (sys.modules[name] for name in pending):
            done.add(module.__name__)
            for node in ast.parse(inspect.getsource(module)).body if hasattr(module, "TYPE_CHECKING") else ():
                if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
                    flags = __future__.annotations.compiler_flag
                    exec(compile(ast.Module(node.body, []), module.__name__, "exec", flags), vars(module))


def in_words(shape: Any) -> str:
    origin, inner = get_origin(shape), get_args(shape)
    if origin in (Annotated, Required, NotRequired):
        return in_words(inner[0])
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(in_words(each) for each in inner if each is not msgspec.UnsetType))
    if origin is Literal:
        return " or ".join(f"`{value}`" for value in inner)
    if origin is tuple and ... not in inner:
        return f"[{', '.join(map(in_words, inner))}]"
    if origin:
        return "object" if len(inner) == 2 and origin is not tuple else f"list of {in_words(inner[0])}"
    if is_typed_dict(shape) or hasattr(shape, "__struct_fields__"):
        if shape not in named:
            folders = reversed(shape.__module__.split("."))
            names = (shape.__name__, *(each.title().replace("_", "") + shape.__name__ for each in folders))
            named[shape] = next(name for name in names if name not in named.values())
        return f"[{named[shape]}](#{named[shape].lower()}-fields)"
    if hasattr(shape, "__members__"):
        return " or ".join(f"`{member.value}`" for member in shape)
    return PLAIN.get(shape, "any JSON")


def fields(shape: Any) -> Iterator[tuple[str, bool, Any]]:
    """Each field's name in JSON, whether it is always there, and its type."""
    if is_typed_dict(shape):
        for name, hint in get_type_hints(shape, include_extras=True).items():
            marked = get_origin(hint)
            yield name, marked is Required or (marked is not NotRequired and name in shape.__required_keys__), hint
    else:
        for field in msgspec.structs.fields(shape):
            yield field.encode_name, field.required or not shape.__struct_config__.omit_defaults, field.type


def result(operation: Operation) -> str:
    return in_words(get_type_hints(operation.run)["return"])


def sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."


def rows(heads: str, cells: list[list[str]]) -> str:
    lines = [heads.split(", "), ["---"] * len(heads.split(", ")), *cells]
    return "\n".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines if cells)


def argument(each: Json) -> list[str]:
    value = each.get("metavar", "") + "…" * ("many" in each and "word" in each)
    spellings = [value] * ("word" in each) + [f"{option} {value}".strip() for option in each.get("options", ())]
    choices = [f"one of {', '.join(f'`{choice}`' for choice in each['choices'])}"] if "choices" in each else []
    repeats = ["may be repeated"] * ("many" in each and "word" not in each and "repeat" not in each["help"])
    meaning = "; ".join([each["help"], *choices, *repeats, *["**required**"] * ("required" in each)])
    return [", ".join(f"`{spelling}`" for spelling in spellings), meaning]


def commands(operations: list[Operation]) -> Iterator[str]:
    yield "## Commands"
    for name, command in sorted(table().items()):
        yield f"### {name}\n\n{sentence(command['summary'])}"
        own = [each for each in operations if each.command and each.command.name.split()[0] == name]
        for form, operation in zip(command["forms"], own, strict=True):
            arguments = form.get("arguments", [])
            needed = (argument(each)[0].split(", ")[0].strip("`") for each in arguments if "required" in each)
            gives = result(operation)
            gives = "prints as it goes" if gives == "null" else f"gives {gives}"
            yield f"`{' '.join(['forge-cli', operation.command.name, *needed])}` {gives}."
            yield rows("Argument, Meaning", [argument(each) for each in arguments])


def tools() -> Iterator[str]:
    yield "## MCP tools"
    yield "Every tool also takes `session`, and one whose reply can be [shortened](agents.md#mcp) takes `detail`."
    for name, tool in sorted(TOOLS.items()):
        writes = "It only reads." if tool.annotations().read_only_hint else "It may write."
        yield f"### The tool {name}\n\n{tool.declared.description} {writes}"
        cells = []
        for form in tool.forms:
            taken = [f"`action`: `{form.action}`"] * bool(form.action)
            for field in msgspec.structs.fields(form.arguments):
                default = f", by default `{field.default}`" * bool(not field.required and field.default)
                taken.append(f"`{field.encode_name}{'?' * (not field.required)}`: {in_words(field.type)}{default}")
            cells.append(["; ".join(taken) or "None", result(form.operation)])
        yield rows("Parameters, Result", cells)


def methods(operations: list[Operation]) -> Iterator[str]:
    yield "## Socket methods\n\n[The protocol](protocol.md#socket) describes `append`, and what all methods share."
    by_name = {each.method: each for each in operations if each.method}
    for name in sorted({*PUBLIC, *(name for name, each in by_name.items() if each.command)}):
        operation = by_name[name]
        command = operation.command and operation.command.name
        yield f"### The method {name}"
        yield f"{PUBLIC.get(name) or f'As [`{command}`](#{command.split()[0]}).'} It gives {result(operation)}."
        helps = {each.name: each.cli.help for each in parameters(operation) if each.cli}
        taken = msgspec.structs.fields(operation.params) if operation.params else ()
        cells = [
            [f"`{field.encode_name}{'?' * (not field.required)}`", in_words(field.type), helps.get(field.name, "")]
            for field in taken
            if field.name != "variables"  # how the command passes its settings on
        ]
        yield rows("Parameter, Type, Meaning", cells)


def events() -> Iterator[str]:
    yield "## Event types\n\n[The protocol](protocol.md#events) says what the events of a session mean."
    cells = [[f"`{name}`", in_words(shape) if any(fields(shape)) else "Nothing"] for name, shape in KNOWN.items()]
    yield rows("Type, Its `data`", sorted(cells))


def hosts() -> Iterator[str]:
    def listed(*paths: str | None) -> str:
        return ", ".join(f"`{path}`" for path in paths if path) or "None"

    yield "## Hosts"
    for name, host in HOSTS.items():
        yield f"### {host.title}"
        cells = [
            ["Its name in forge", listed(name)],
            ["Transcripts", listed(*host.transcripts)],
            *([f"`setup` adds its {edit.part} to", " or ".join(map(listed, edit.paths))] for edit in host.setup),
            ["Your skills", listed(host.skills)],
            ["A project's skills", listed(host.project_skills)],
            ["Instruction files", listed(host.instructions, *host.project_instructions)],
            ["The variable that names a session", listed(host.session_variable)],
            ["Resuming a session", listed(host.resume)],
        ]
        yield rows("What, Where", cells)


def settings() -> Iterator[str]:
    yield "## Settings\n\nThese are the defaults. [Files and settings](settings.md) says how to change them."
    yield f"```toml\n{files('forge.config').joinpath('default.toml').read_text(encoding='utf-8')}```"


def results() -> Iterator[str]:
    described: dict[str, str] = {}
    while pending := [shape for shape in named if named[shape] not in described]:
        for shape in pending:
            cells = [[f"`{name}{'?' * (not always)}`", in_words(hint)] for name, always, hint in fields(shape)]
            described[named[shape]] = rows("Field, Type", cells) or "None."
    yield "## Fields"
    yield from (f"### {name} fields\n\n{listed}" for name, listed in sorted(described.items()))


if __name__ == "__main__":
    define_what_only_the_checker_sees()
    declared = [*OPERATIONS, *METHODS.values()]
    parts = [INTRODUCTION.strip(), *commands(declared), *tools(), *methods(declared), *events(), *results()]
    parts += [*hosts(), *settings()]
    print("\n\n".join(filter(None, parts)))
