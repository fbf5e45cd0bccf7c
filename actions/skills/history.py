"""A skill's earlier versions."""

from collections.abc import Callable

from forge.actions.skills import backups, rules
from forge.actions.skills.copies import sha256
from forge.actions.skills.publish import publish
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

Ask = Callable[..., Json]


def history(ask: Ask, name: str, scope: str | None) -> Json:
    found: list[Json] = [skill for skill in ask("skills", name=name)["skills"] if scope in (None, skill["scope"])]
    if not found:
        raise ForgeError("skill_not_found", f"no skill is named {name!r} here", "See `forge-cli skills list`.")
    if len(found) > 1:
        raise ForgeError("ambiguous_skill", f"both you and this project have a skill {name}", "Give --scope.")
    return found[0]


def show(ask: Ask, name: str, scope: str | None, number: int | None) -> Json:
    skill = history(ask, name, scope)
    versions = skill.pop("versions")
    if (number or 0) > len(versions):
        message = f"{name} has {len(versions)} versions"
        raise ForgeError("skill_not_found", message, f"See `forge-cli skills history {name}`.")
    chosen: Json = versions[(number or 0) - 1]
    logged = ask("skills/version", id=chosen["id"])
    return skill | chosen | {key: logged[key] for key in ("kind", "description", "content")}


def restore(workspace: Workspace, name: str, scope: str | None, number: int | None, force: bool) -> Json:
    rules.require_skill_name(name)  # The path comes from this, never from the log.
    chosen = show(workspace.ask, name, scope, number)
    version = workspace.ask("skills/version", id=chosen["id"])
    published = publish(workspace, version | {"cause": "restore"}, [], force)
    if sha256(version["content"].encode()) != version["sha256"]:
        backup = backups.path_of(workspace.client.home, name, version["sha256"])
        where = f"; the exact file is {backup}" if backup.exists() else ""
        published["warnings"].append(
            f"the log has this version only with its secrets redacted or its middle cut{where}"
        )
    return published | {"restored": chosen["version"]}


def retire(workspace: Workspace, name: str, scope: str | None, force: bool) -> Json:
    """Takes the skill from the hosts. Its text stays in the log, from where `restore` brings it back."""
    rules.require_name("name", name)
    version = workspace.ask("skills/version", id=show(workspace.ask, name, scope, None)["id"])
    retired = publish(workspace, version | {"cause": "retire"}, [], force)
    if not retired["paths"]:
        retired["warnings"].append("no file of it was found, so none was removed")
    return retired | {"retired": True}
