"""A skill's earlier versions."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from forge.actions.skills import revising, rules
from forge.actions.skills.publish import Published, publish, take_in
from forge.actions.skills.versions import Known
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.operation import Cli, Mcp, operation

if TYPE_CHECKING:
    from forge.projections.views.skills import About, ShownVersion, Skill

    class Shown(About, ShownVersion):
        content: str
        scriptTexts: dict[str, str]


_NAME = Cli("the skill", word=True)
Name = Annotated[str, _NAME]
Scope = Annotated[Literal["user", "project"] | None, Cli("which one, if both scopes have the name")]
Number = Annotated[int | None, Cli("the version (default: the latest)", name="--version")]
Force = Annotated[bool, Cli("although a file of that name is not forge's")]


class Restored(Published):
    restored: int


class Retired(Published):
    retired: bool


def find(workspace: Workspace, name: str, scope: str | None) -> "Skill":
    found: list[Skill] = [
        skill for skill in workspace.ask("skills", name=name)["skills"] if scope in (None, skill["scope"])
    ]
    if not found:
        elsewhere = workspace.ask("skills", name=name, all=True)["skills"]
        problem = next((each["problem"] for each in elsewhere if each["problem"] and each["project"]), None)
        raise ForgeError(
            "skill_not_found", f"no skill is named {name!r} here", problem or "See `forge-cli skills list`."
        )
    if len(found) > 1:
        raise ForgeError("ambiguous_skill", f"both you and this project have a skill {name}", "Give --scope.")
    return found[0]


@operation(command="skills history")
def history(workspace: Workspace, name: Name, scope: Scope = None) -> "Skill":
    skill = find(workspace, name, scope)
    if skill["problem"]:
        with suppress(ForgeError):  # Reading must work while paused, and without a daemon.
            take_in(workspace, name, skill["scope"])
            return find(workspace, name, scope)
    return skill


@operation(command="skills show")
def show(workspace: Workspace, name: Name, scope: Scope = None, number: Number = None) -> "Shown":
    skill = history(workspace, name, scope)
    chosen = skill["versions"][_number(skill, number) - 1]
    logged = workspace.ask("skills/version", id=chosen["id"])
    about: Any = {key: value for key, value in skill.items() if key != "versions"}
    texts = {"scriptTexts": {each["name"]: each["content"] for each in logged.get("scripts", ())}}
    shown: Shown = about | chosen | {key: logged[key] for key in ("kind", "description", "content")} | texts
    return shown


def _number(skill: "Skill", number: int | None) -> int:
    if (number or 0) > len(skill["versions"]):
        message = f"{skill['name']} has {len(skill['versions'])} versions"
        raise ForgeError("skill_not_found", message, f"See `forge-cli skills history {skill['name']}`.")
    return number or len(skill["versions"])


@operation(command="skills restore", writes=True)
def restore(
    workspace: Workspace, name: Name, scope: Scope = None, number: Number = None, force: Force = False
) -> Restored:
    rules.require_skill_name(name)  # The path comes from this, never from the log.
    skill = find(workspace, name, scope)
    warnings = [] if force else take_in(workspace, name, skill["scope"])
    known = Known(workspace, name, skill["scope"])
    if force and not number:  # What is asked for is forge's text in place of the edits.
        number = max((each["version"] for each in known.versions if each["cause"] != "edited"), default=None)
    number = _number(known.skill or skill, number)
    published = publish(workspace, replace(known.version(number, warnings), cause="restore"), [], force)
    return {**published, "warnings": warnings + published["warnings"], "restored": number}


@operation(command="skills retire", tool="skill_stats", writes=True)
def retire(
    workspace: Workspace,
    name: Annotated[str, _NAME, Mcp("retire", "A skill's name")],
    scope: Scope = None,
    force: Force = False,
) -> Retired:
    """Takes the skill from the hosts. Its text stays in the log, from where `restore` brings it back."""
    rules.require_name("name", name)
    if any(scope in (None, each["scope"]) for each in workspace.ask("skills", name=name)["skills"]):
        whose = find(workspace, name, scope)["scope"]
        warnings, latest = take_in(workspace, name, whose), Known(workspace, name, whose).version()
    else:
        warnings, latest = [], revising.current(workspace, name, scope)
        if not force:
            next_action = "If the user agrees, `forge-cli skills retire` with --force retires it all the same."
            raise ForgeError("skill_not_found", f"forge did not write the skill {name}", next_action)
    retired = publish(workspace, replace(latest, cause="retire"), [], force)
    if not retired["paths"]:
        warnings.append("no file of it was found, so none was removed")
    return {**retired, "warnings": warnings + retired["warnings"], "retired": True}
