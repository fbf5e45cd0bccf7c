"""The tools, as the declared operations make them."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
from mcp_types import ToolAnnotations

from forge.cli.mcp.replies import can_shorten
from forge.cli.operations import OPERATIONS, Parameter, parameters
from forge.config.errors import ForgeError
from forge.config.spelling import camel
from forge.events.client.shapes import Json
from forge.events.operation import Mcp, Operation, Tool
from forge.events.protocol import Params

_UNLISTED = ("minimum", "maximum", "minLength", "maxLength", "maxItems")  # A call that breaks one is told so.


class Form(NamedTuple):
    """One of a tool's operations."""

    action: str
    operation: Operation
    arguments: type[Params]

    def names(self, only_required: bool = False) -> set[str]:
        fields = msgspec.structs.fields(self.arguments)
        return {field.encode_name for field in fields if field.required or not only_required}


class Offered(NamedTuple):
    declared: Tool
    forms: list[Form]

    def annotations(self) -> ToolAnnotations:
        """A hint that is left out counts as the worst case. Hosts ask before a tool that may destroy."""
        writes = any(form.operation.writes for form in self.forms)
        destroys = self.declared.asks if writes else None  # It has a meaning only for a tool that writes.
        return ToolAnnotations(
            read_only_hint=not writes, destructive_hint=destroys, open_world_hint=self.declared.reaches_out
        )

    def schema(self) -> Json:
        """Flat, and without nulls, bounds and most defaults, which is shorter and which every host's model accepts."""
        actions = list(dict.fromkeys(form.action for form in self.forms if form.action))
        properties: Json = {"action": {"enum": actions, "type": "string"}} if actions else {}
        for form in self.forms:
            (described,) = msgspec.json.schema_components([form.arguments])[1].values()
            for name, field in described["properties"].items():
                field = field.pop("anyOf", [{}])[0] | field
                field |= {"type": "string"} if "enum" in field else {}
                properties.setdefault(name, _listed(field))
        properties.setdefault("session", {"type": "string"})
        if can_shorten(self.declared.name.partition(" ")[0]):
            properties["detail"] = {"type": "boolean"}
        always = set.intersection(*(form.names(only_required=True) for form in self.forms)) | {"action"}
        required = [name for name in properties if name in always]
        return {"type": "object", "properties": properties} | ({"required": required} if required else {})

    def read(self, arguments: Json) -> tuple[Operation, Json]:
        """The operation that a call means, and its values. They include `detail`, and a given `session`."""
        # Models send null or an empty string for an argument that they mean to leave out.
        needed = set.intersection(*(form.names(only_required=True) for form in self.forms))
        given = {key: value for key, value in arguments.items() if key in needed or value not in (None, "")}
        try:
            forms, session, detail = self.forms, given.pop("session", None), given.pop("detail", False)
            if forms[0].action:
                shape: Any = Literal[tuple(form.action for form in forms)]
                head = msgspec.convert(given, msgspec.defstruct("Head", [("action", shape)]))
                forms = [form for form in forms if form.action == getattr(head, "action", None)]
                del given["action"]
            form = max(forms, key=lambda each: (met := each.names(True) <= given.keys(), met * len(each.names(True))))
            # Some fill in every argument of the schema, also those of other actions.
            others = {name for each in self.forms for name in each.names()} - form.names()
            others = {name for name in others if form.action or not given.get(name) or form is not forms[0]}
            if stray := given.keys() - others - form.names():
                form = next((each for each in forms if stray <= each.names()), form)  # Its error says what is missing.
            own = msgspec.convert({key: given[key] for key in given.keys() - others}, form.arguments, strict=False)
            values = {name: getattr(own, name) for name in own.__struct_fields__} | {
                "session": msgspec.convert(session, str | None),
                "detail": msgspec.convert(detail, bool, strict=False),
            }
        except msgspec.ValidationError as error:
            problem = str(error).replace("$.", "")
            raise ForgeError(self.declared.invalid_code, problem, "Correct the arguments.") from None
        return form.operation, {name: value for name, value in values.items() if value is not None}


def _listed(field: Json) -> Json:
    kept = (key for key in field if key not in _UNLISTED and (key != "default" or ("enum" in field and field[key])))
    return {key: _listed(field[key]) if key == "items" else field[key] for key in kept}


def _form(action: str, operation: Operation) -> Form:
    offered = [(each, each.mcp) for each in parameters(operation) if each.mcp]
    names = {each.name: mcp.name or camel(each.name) for each, mcp in offered}
    fields: list[Any] = [_field(each, mcp) for each, mcp in offered]
    arguments: Any = msgspec.defstruct("Arguments", fields, bases=(Params,), rename=names, kw_only=True)
    return Form(action, operation, arguments)


def _field(parameter: Parameter, mcp: Mcp) -> tuple[Any, ...]:
    shape = mcp.shape or parameter.shape
    if get_args(shape) == (int, parameter.cli, mcp) and parameter.cli:  # a number with no bounds of its own
        shape = Annotated[int, msgspec.Meta(ge=parameter.cli.least)]
    shape = Annotated[shape, msgspec.Meta(description=mcp.hint or None)]
    if parameter.required or mcp.required:
        return parameter.name, shape
    default = parameter.default if isinstance(parameter.default, int | str) else None
    return parameter.name, shape, mcp.default or default


def _gathered(operations: Iterable[Operation]) -> dict[str, Offered]:
    declared, forms = dict[str, Tool](), dict[str, list[Form]]()
    for operation in operations:
        if tool := operation.tool:
            name, _, action = tool.name.partition(" ")
            forms.setdefault(name, []).append(_form(action, operation))
            declared |= {name: tool} if tool.description else {}
    return {name: Offered(declared[name], forms[name]) for name in forms}


TOOLS = _gathered(OPERATIONS)
