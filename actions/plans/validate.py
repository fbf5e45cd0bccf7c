"""`plan validate`, which loads nothing that deals with the log unless it must choose between packages."""

from contextlib import suppress

from forge.actions.plans import places
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.operation import operation
from forge.plans import validation
from forge.plans.package import Package


@operation(command="plan validate", tool="plan validate", writes=True, session="optional")
def validate(workspace: Workspace, package: places.Named = None) -> validation.Validation:
    paths, current = places.matching(workspace.cwd, package), None
    if len(paths) > 1:
        from forge.actions.plans.recording import Recording

        with suppress(ForgeError):
            current = Recording(workspace, paths, writes=False).current
    result = validation.validate(Package(places.chosen(paths, current)))
    return result if workspace.through_mcp else result | {"ok": result["valid"]}
