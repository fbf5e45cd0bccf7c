"""A skill's earlier versions."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from forge.actions.skills import copies, rules
from forge.actions.skills.copies import sha256
from forge.actions.skills.publish import Published, publish
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.operation import Cli, Mcp, operation

if TYPE_CHECKING:
    from forge.projections.views.skills import About, ShownVersion, Skill

    class Shown(About, ShownVersion):
        content: str


_NAME = Cli("the skill", word=True)
Name = Annotated[str, _NAME]
Scope = Annotated[Literal["user", "project"] | None, Cli("which one, if both scopes have the name")]
Number = Annotated[int | None, Cli("the version (default: the latest)", name="--version")]
Force = Annotated[bool, Cli("although the file was edited by hand")]


class Restored(Published):
    restored: int


class Retired(Published):
    retired: bool


@operation(command="skills history")
def history(workspace: Workspace, name: Name, scope: Scope = None) -> "Skill":
    found: list[Skill] = [
        skill for skill in workspace.ask("skills", name=name)["skills"] if scope in (None, skill["scope"])
    ]
    if not found:
        raise ForgeError("skill_not_found", f"no skill is named {name!r} here", "See `forge-cli skills list`.")
    if len(found) > 1:
        raise ForgeError("ambiguous_skill", f"both you and this project have a skill {name}", "Give --scope.")
    return found[0]


@operation(command="skills show")
def show(workspace: Workspace, name: Name, scope: Scope = None, number: Number = None) -> "Shown":
    skill = history(workspace, name, scope)
    versions = skill["versions"]
    if (number or 0) > len(versions):
        message = f"{name} has {len(versions)} versions"
        raise ForgeError("skill_not_found", message, f"See `forge-cli skills history {name}`.")
    chosen = versions[(number or 0) - 1]
    logged = workspace.ask("skills/version", id=chosen["id"])
    about: Any = {key: value for key, value in skill.items() if key != "versions"}
    shown: Shown = about | chosen | {key: logged[key] for key in ("kind", "description", "content")}
    return shown


@operation(command="skills restore", writes=True)
def restore(
    workspace: Workspace, name: Name, scope: Scope = None, number: Number = None, force: Force = False
) -> Restored:
    rules.require_skill_name(name)  # The path comes from this, never from the log.
    chosen = show(workspace, name, scope, number)
    version = workspace.ask("skills/version", id=chosen["id"])
    published = publish(workspace, version | {"cause": "restore"}, [], force)
    if sha256(version["content"].encode()) != version["sha256"]:
        backup = copies.backup_of(workspace.client.home, name, version["sha256"])
        where = f"; the exact file is {backup}" if backup.exists() else ""
        published["warnings"].append(
            f"the log has this version only with its secrets redacted or its middle cut{where}"
        )
    return {**published, "restored": chosen["version"]}


@operation(command="skills retire", tool="skill_stats", writes=True)
def retire(
    workspace: Workspace,
    name: Annotated[str, _NAME, Mcp("retire", "A skill's name")],
    scope: Scope = None,
    force: Force = False,
) -> Retired:
    """Takes the skill from the hosts. Its text stays in the log, from where `restore` brings it back."""
    rules.require_name("name", name)
    version = workspace.ask("skills/version", id=show(workspace, name, scope, None)["id"])
    retired = publish(workspace, version | {"cause": "retire"}, [], force)
    if not retired["paths"]:
        retired["warnings"].append("no file of it was found, so none was removed")
    return {**retired, "retired": True}
