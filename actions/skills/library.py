"""`skills stats`: every skill that the hosts offer, with its use, its cost, and what is amiss with it."""

import json
import os
from typing import TYPE_CHECKING, Annotated, TypedDict, cast

from forge.actions.skills import duplicates, installed, outdated
from forge.actions.skills.installed import Installed
from forge.actions.workspace import Workspace
from forge.events.client.shapes import Json
from forge.events.operation import Cli, Everywhere, Mcp, Tool, operation

if TYPE_CHECKING:
    from forge.projections.findings.effect import Period
    from forge.projections.skills.stats import Load

    class OutOfDate(TypedDict):
        lesson: str
        error: str
        text: str

    class OfferedSkill(TypedDict):
        name: str
        scope: str
        project: str | None
        description: str
        managed: bool  # forge keeps its versions
        hosts: list[str]
        paths: list[str]
        tokens: int
        loads: int
        lastLoads: list[Load]
        lastLoadAt: str | None
        flags: list[str]
        duplicates: list[str]
        outOfDate: list[OutOfDate]
        problem: str | None
        committedAt: str | None  # From here on, only a managed one is measured.
        measuredFrom: str | None
        errors: list[str]
        before: Period
        after: Period
        verdict: str
        sessionsNeeded: int | None
        answer: str | None

    class Library(TypedDict):
        skills: list[OfferedSkill]
        tokens: int


_REPLY_CHARS = 2200
_NO_SESSIONS = {"sessions": 0, "affected": 0, "count": 0, "perSession": None}
_UNMEASURED: Json = {"errors": [], "before": _NO_SESSIONS, "after": _NO_SESSIONS, "verdict": "no source error"}
_UNMEASURED |= dict.fromkeys(("committedAt", "measuredFrom", "sessionsNeeded", "answer", "problem"))


def _for_an_agent(result: Json) -> Json:
    """Those that are out of date first, then forge's, then the costliest, for as long as there is room."""
    if "skills" not in result:  # The same tool retires one.
        return result
    rows, room = [], _REPLY_CHARS
    ranked = sorted(result["skills"], key=lambda row: (not row["outOfDate"], not row["managed"], -row["tokens"]))
    for row in ranked:
        keys = ["lastLoadAt", "flags", "problem", *(["verdict", "answer"] if row["errors"] else [])]
        short = {key: row[key] for key in ("name", "loads", "tokens")} | {key: row[key] for key in keys if row[key]}
        short |= {"duplicates": row["duplicates"][:3]} if row["duplicates"] else {}
        short |= {"outOfDate": row["outOfDate"][0]["text"]} if row["outOfDate"] else {}
        if (room := room - len(json.dumps(short, ensure_ascii=False)) - 2) < 0:
            break
        rows.append(short)
    more = {"more": len(ranked) - len(rows)} if len(rows) < len(ranked) else {}
    return {"skills": rows, **({"tokens": result["tokens"]} if rows else {}), **more}


@operation(
    command="skills stats",
    tool=Tool("skill_stats", "Each skill's loads and cost, and whether it helped.", trim=_for_an_agent),
)
def stats(
    workspace: Workspace,
    name: Annotated[str | None, Cli("only this skill", word=True), Mcp()] = None,
    all: Everywhere = False,
) -> "Library":
    others = workspace.ask("skills/use", all=True)["projects"] if all else []
    projects = {each: each for each in others if os.path.isdir(each)} | {workspace.project: workspace.cwd}
    skills = installed.offered(projects)
    rows = _measured(workspace, skills, projects, name, all)
    blamed = [each for folder in projects.values() for each in outdated.find(workspace.changed(cwd=folder), skills)]
    for skill, similar in zip(skills, duplicates.among(skills), strict=True):
        if row := rows.get((skill.name, skill.project)):
            row |= {"description": skill.description, "tokens": skill.tokens, "duplicates": similar}
            row |= {"hosts": skill.hosts, "paths": list(map(str, skill.paths))}
            row["outOfDate"] = [
                {"lesson": each.suspect["lesson"], "error": each.suspect["error"], "text": each.sentence}
                for each in blamed
                if each.skill is skill
            ]
            row["flags"] += ["outOfDate"] * bool(row["outOfDate"]) + ["nearDuplicate"] * bool(similar)
    ordered = [rows[key] for key in sorted(rows, key=lambda key: (key[0], not key[1], key[1] or ""))]
    here = (None, workspace.project)
    tokens = sum(each.tokens for each in skills if each.project in here)
    return {"skills": cast("list[OfferedSkill]", ordered), "tokens": tokens}


def _measured(
    workspace: Workspace, skills: list[Installed], projects: dict[str, str], name: str | None, everywhere: bool
) -> dict[tuple[str, str | None], Json]:
    """A row for each of forge's skills, also if its files are gone, and for each of the others."""
    rows: dict[tuple[str, str | None], Json] = {}
    by_path = {os.path.realpath(path.parent): skill for skill in skills for path in skill.paths}
    logged = {(each["name"], each["project"]): each for each in workspace.ask("skills", all=everywhere)["skills"]}
    for row in workspace.ask("skills/stats", name=name, all=everywhere)["skills"]:
        key = (row["name"], row["project"])
        # Its files say which of the offered skills it is. In the home folder or a moved one, its project would not.
        places = (os.path.realpath(f"{each}/{row['name']}") for each in logged[key]["versions"][-1]["folders"])
        found = next(filter(None, map(by_path.get, places)), None)
        at = (row["name"], found.project if found else key[1] if everywhere else key[1] and workspace.project)
        rows[key if at in rows else at] = row | {"managed": True, "description": logged[key]["description"]}
    for project, folder in [(None, workspace.cwd), *projects.items()]:
        theirs = [each for each in skills if each.project == project and name in (None, each.name)]
        if theirs := [each for each in theirs if (each.name, project) not in rows]:
            names = [each.names for each in theirs]
            uses = workspace.changed(cwd=folder).ask("skills/use", names=names, all=not project)["uses"]
            for skill, use in zip(theirs, uses, strict=True):
                about = {"name": skill.name, "scope": "project" if project else "user", "project": project}
                rows[skill.name, project] = about | use | _UNMEASURED | {"managed": False}
    for row in rows.values():
        row |= {"tokens": 0, "hosts": [], "paths": [], "duplicates": [], "outOfDate": []}
        row["lastLoadAt"] = row["lastLoads"][0]["at"] if row["lastLoads"] else None
    return rows
