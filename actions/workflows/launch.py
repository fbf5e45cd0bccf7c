from typing import NamedTuple

from forge.events.client.shapes import Json


class Launch(NamedTuple):
    """All that a caller says about a workflow. The paths are absolute."""

    workflow: str
    workspace: str
    variables: dict[str, str]
    py_paths: list[str]


def launch_of(logged: Json) -> Launch:
    return Launch(logged["workflow"], logged["workspace"], logged["variables"], logged["pyPaths"])
