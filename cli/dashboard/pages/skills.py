"""What was kept: the skills, their versions and whether they helped, and the tool ledger."""

from typing import Literal, cast

from starlette.responses import Response

from forge.actions import ledger
from forge.actions.skills import editing, history, library
from forge.actions.skills.commit import Committed
from forge.actions.skills.publish import Published
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json


def with_stats(visit: Visit) -> list[Json]:
    """A retired skill has none."""
    stats = {(each["name"], each["project"]): each for each in visit.ask("skills/stats")["skills"]}
    listed = (each | {"stats": stats.get((each["name"], each["project"]))} for each in visit.ask("skills")["skills"])
    return [skill for skill in listed if skill["stats"] or skill["retired"]]


def show_all(visit: Visit) -> Response:
    offered = library.stats(visit.workspace, all=visit.everywhere)
    return visit.page("skills", skills=sorted(with_stats(visit), key=lambda skill: skill["retired"]), offered=offered)


def show(visit: Visit, error: ForgeError | None = None) -> Response:
    name, scope = _named(visit)
    there = visit.workspace_in(visit.text("project"))
    return visit.page(
        "skill",
        400 if error else 200,
        error=error,
        typed=visit.typed("text") if error else None,
        skill=history.history(there, name, scope),
        shown=history.show(there, name, scope, visit.number("version")),
        stats=next(each for each in there.ask("skills/stats", name=name)["skills"] if each["scope"] == scope),
        tools=[each for each in there.ask("tools", status="forged")["tools"] if each["skill"] == name],
    )


def edit(visit: Visit) -> Response:
    try:
        done = editing.save(visit.workspace_to_write_in(visit.text("project")), *_named(visit), visit.typed("text"))
    except ForgeError as error:
        return show(visit, error)
    return _back(visit, f"Saved as version {done['version']}.", done)


def restore(visit: Visit) -> Response:
    workspace = visit.workspace_to_write_in(visit.text("project"))
    done = history.restore(workspace, *_named(visit), visit.number("version"), False)
    return _back(visit, f"Restored version {done['restored']} to {', '.join(done['paths'])}", done)


def retire(visit: Visit) -> Response:
    done = history.retire(visit.workspace_to_write_in(visit.text("project")), *_named(visit), False)
    return _back(visit, f"Retired. Removed {', '.join(done['paths'])}" if done["paths"] else "Retired.", done)


def _named(visit: Visit) -> tuple[str, Literal["user", "project"]]:
    return visit.text("name"), "project" if visit.text("project") else "user"


def _back(visit: Visit, said: str, done: Committed | Published) -> Response:
    return visit.redirect("/skill", said, name=done["name"], project=visit.text("project"), warned=done["warnings"])


def tools(visit: Visit) -> Response:
    return visit.page("ledger", statuses=ledger.STATUSES, **visit.ask("tools"))


def tool(visit: Visit) -> Response:
    workspace = visit.workspace_in(visit.text("project"))
    entry = workspace.ask("tools", tool=visit.text("name"))["tools"][0]
    changes = workspace.ask("tools/history", project=entry["project"], tool=entry["tool"])["changes"]
    named = workspace.ask("skills", name=entry["skill"])["skills"] if entry["uses"] is not None else []
    return visit.page("tool", entry=entry, skill=next(iter(named), None), changes=changes, statuses=ledger.STATUSES)


def change_tool(visit: Visit) -> Response:
    name, project, status = visit.text("name"), visit.text("project"), visit.typed("status")
    if not ((note := visit.typed("note").strip()) or status):
        raise ForgeError("invalid_params", "the note is empty, so nothing was saved")
    ledger.tools(visit.workspace_in(project), name, cast(ledger.Status, status), note=note)
    said = f"Moved {name} to {status}." if status else f"Added the note to {name}."
    return visit.redirect("/tool", said, name=name, project=project)
