"""What a tool is."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import msgspec
from mcp_types import ToolAnnotations

from forge.actions.workspace import Workspace
from forge.config.settings import Settings
from forge.events.client.shapes import Json
from forge.events.protocol import Params

Number = Annotated[int, msgspec.Meta(ge=1)]


class InSession(Params, kw_only=True):
    session: str = ""


def always(_: object) -> bool:
    return True


def never(_: object) -> bool:
    return False


class Tool(NamedTuple):
    description: str
    arguments: type[InSession]
    run: Callable[[Workspace, Any], Json]
    writes: bool = False
    needs_session: Callable[[Any], bool] = always
    offered: Callable[[Settings], bool] = always
    # Runs in place of `run` once the user has said yes to the question of an ApprovalNeeded, which it is given.
    run_approved: Callable[[Workspace, Any, str], Json] | None = None
    invalid_code: str = "invalid_params"
    # For a tool that writes: whether these arguments only read, so that the database can answer without a daemon.
    only_reads: Callable[[Any], bool] = never
    reaches_out: bool = False  # It may contact a service outside this machine.

    def annotations(self) -> ToolAnnotations:
        """A hint that is left out counts as the worst case. No tool destroys: what one replaces stays in the log."""
        return ToolAnnotations(read_only_hint=not self.writes, destructive_hint=False, open_world_hint=self.reaches_out)


def schema(arguments: type[InSession]) -> Json:
    """A flat schema without nulls and empty defaults, which is shorter and which every host's model accepts."""
    (described,) = msgspec.json.schema_components([arguments])[1].values()
    properties = {}
    for name, field in described["properties"].items():
        field = field.pop("anyOf", [{}])[0] | field
        field |= {"type": "string"} if "enum" in field else {}
        properties[name] = {key: value for key, value in field.items() if key != "default" or value}
    properties["session"]["description"] = "Default: yours"
    return {"type": "object", "properties": properties, "required": described["required"]}
