"""Every version of every skill. The text stays in the log."""

from itertools import groupby
from typing import Annotated, NotRequired, TypedDict, cast

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.read import events_from
from forge.events.model import iso
from forge.events.operation import Cli, Command, Group, operation
from forge.events.types import SkillVersion
from forge.projections.queries.turn_names import Evidence, evidence
from forge.projections.query import Caller, Context, Positive, ProjectParams
from forge.projections.view import Rows, TurnEvent, View


class Version(msgspec.Struct):
    number: int
    event: str
    at: int
    name: str
    project: str | None
    cause: str
    kind: str
    description: str
    sha256: str
    turns: bytes
    lessons: str
    offer: str | None


class State(msgspec.Struct):
    count: int = 0


def fold(state: State, rows: Rows[Version], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "skill/version":
            state.count += 1
            turns = msgspec.msgpack.encode(event.data["turns"])
            fields = {key: event.data[key] for key in ("name", "project", "cause", "kind", "description", "sha256")}
            rows.add(
                Version(
                    state.count,
                    event.id,
                    event.time,
                    turns=turns,
                    lessons=" ".join(event.data.get("lessons", ())),
                    offer=event.data.get("offer"),
                    **fields,
                )
            )


class SkillsParams(ProjectParams, kw_only=True):
    name: Annotated[str | None, Cli("only this skill", word=True)] = None


class ShownVersion(TypedDict):
    version: int
    id: int
    at: str
    cause: str
    sha256: str
    turns: list[Evidence]


class About(TypedDict):
    name: str
    scope: str
    project: str | None
    retired: bool
    kind: str
    description: str


class Skill(About):
    versions: list[ShownVersion]


class Skills(TypedDict):
    skills: list[Skill]


_SUMMARY = "list skills, see whether they helped, or restore or retire one"


@operation("skills", command=Command("skills list", _SUMMARY, Group.KEEPING, is_default=True))
def skills(context: Context, params: SkillsParams) -> Skills:
    return {"skills": [_shown(context, versions) for versions in versions_by_skill(context, params)]}


def versions_by_skill(context: Context, params: SkillsParams) -> list[list[Version]]:
    """The user's skills and this project's, each as its versions from the oldest."""
    rows = context.rows(
        VIEW,
        context.decisions(),
        "AND (?2 IS NULL OR name = ?2) AND (?3 IS NULL OR project IS NULL OR project = ?3)"
        " ORDER BY name, project DESC, number",
        params.name,
        params.only_project,
    )
    return [list(versions) for _, versions in groupby(rows, lambda row: (row.name, row.project))]


def _shown(context: Context, versions: list[Version]) -> Skill:
    latest = versions[-1]
    return {
        "name": latest.name,
        "scope": "project" if latest.project else "user",
        "project": latest.project,
        "retired": latest.cause == "retire",
        "kind": latest.kind,
        "description": latest.description,
        "versions": [
            {
                "version": number,
                "id": version.number,
                "at": iso(version.at),
                "cause": version.cause,
                "sha256": version.sha256,
                "turns": evidence(context, msgspec.msgpack.decode(version.turns)),
            }
            for number, version in enumerate(versions, 1)
        ],
    }


class VersionParams(Caller, kw_only=True):
    id: Positive


class LoggedVersion(SkillVersion):
    folders: NotRequired[list[str]]


@operation("skills/version")
def version(context: Context, params: VersionParams) -> LoggedVersion:
    decisions = context.decisions()
    for row in context.rows(VIEW, decisions, "AND number = ?", params.id):
        return cast(LoggedVersion, events_from(context.db, decisions.key, row.event)[0].data)
    raise ForgeError("skill_not_found", f"no skill version has the id {params.id}", "See `forge-cli skills list`.")


VIEW = View("skills", Version, State, fold, over="decisions")
