"""Every version of every skill. The text stays in the log."""

import math
from typing import Annotated, NotRequired, TypedDict, cast

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.read import events_from
from forge.events.model import iso
from forge.events.operation import Cli, Command, Group, operation
from forge.events.types import SkillVersion
from forge.projections.queries.turn_names import Evidence, evidence
from forge.projections.query import Caller, Context, Positive, ProjectParams
from forge.projections.skills import condition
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
    remote: str | None
    moved_from: str | None
    folders: str  # with NUL between
    scripts: bytes

    def script_digests(self) -> dict[str, str]:
        return msgspec.msgpack.decode(self.scripts, type=dict[str, str])

    def files(self) -> dict[str, str]:
        """Their digests, by their paths in the skill's folder."""
        return {"SKILL.md": self.sha256} | {f"scripts/{name}": each for name, each in self.script_digests().items()}


class State(msgspec.Struct):
    count: int = 0


def fold(state: State, rows: Rows[Version], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "skill/version":
            state.count += 1
            turns = msgspec.msgpack.encode(event.data["turns"])
            fields = {key: event.data[key] for key in ("name", "project", "cause", "kind", "description", "sha256")}
            folders, moved_from = event.data.get("folders"), event.data.get("movedFrom")
            scripts = {each["name"]: each["sha256"] for each in event.data.get("scripts", ())}
            rows.add(
                Version(
                    state.count,
                    event.id,
                    event.time,
                    turns=turns,
                    lessons=" ".join(event.data.get("lessons", ())),
                    offer=event.data.get("offer"),
                    remote=event.data.get("remote"),
                    moved_from=str(moved_from) if moved_from else None,
                    folders="\0".join(map(str, folders)) if isinstance(folders, list) else "",
                    scripts=msgspec.msgpack.encode(scripts),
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
    scripts: dict[str, str]  # their digests
    folders: list[str]
    turns: list[Evidence]


class About(TypedDict):
    name: str
    scope: str
    project: str | None
    retired: bool
    kind: str
    description: str
    problem: str | None


class Skill(About):
    versions: list[ShownVersion]


class Skills(TypedDict):
    skills: list[Skill]


_SUMMARY = "list skills, see whether they helped, or edit, restore or retire one"


@operation("skills", command=Command("skills list", _SUMMARY, Group.KEEPING, is_default=True))
def skills(context: Context, params: SkillsParams) -> Skills:
    return {"skills": [_shown(context, versions, params.cwd) for versions in versions_by_skill(context, params)]}


def versions_by_skill(context: Context, params: SkillsParams) -> list[list[Version]]:
    """The user's skills and this project's, each as its versions from the oldest."""
    found: dict[tuple[str, str], list[Version]] = {}
    for row in context.rows(VIEW, context.decisions(), "AND (?2 IS NULL OR name = ?2) ORDER BY number", params.name):
        moved = found.pop((row.name, row.moved_from), []) if row.moved_from else []
        found.setdefault((row.name, row.project or ""), []).extend([*moved, row])
    if (here := params.only_project) and params.cwd:
        for (name, _), versions in list(found.items()):
            if (name, here) not in found and condition.has_moved_to(params.cwd, versions):
                found[name, here] = versions
    keys = (key for key in found if here is None or key[1] in ("", here))
    return [found[key] for key in sorted(keys, key=lambda key: (key[0], not key[1], key[1]))]


def retired_spans(versions: list[Version]) -> list[tuple[int, float]]:
    """From when to when hosts did not offer it."""
    ends = [*(each.at for each in versions[1:]), math.inf]
    return [(each.at, end) for each, end in zip(versions, ends, strict=False) if each.cause == "retire"]


def _shown(context: Context, versions: list[Version], cwd: str | None) -> Skill:
    latest = versions[-1]
    return {
        "name": latest.name,
        "scope": "project" if latest.project else "user",
        "project": latest.project,
        "retired": latest.cause == "retire",
        "kind": latest.kind,
        "description": latest.description,
        "problem": condition.problem(versions, cwd),
        "versions": [
            {
                "version": number,
                "id": version.number,
                "at": iso(version.at),
                "cause": version.cause,
                "sha256": version.sha256,
                "scripts": version.script_digests(),
                "folders": version.folders.split("\0") if version.folders else [],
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
