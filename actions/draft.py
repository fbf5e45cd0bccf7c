"""`draft`: from a finding or some turns to something that can be kept in one step."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, TypedDict

from msgspec import structs

from forge.actions import destinations, distill, files, findings
from forge.actions.skills import document, outdated
from forge.actions.skills.commit import Committed, commit
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError, UsageError
from forge.events.model import Positive, digest
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation
from forge.projections.findings import drafting, portable
from forge.projections.findings.finding import Finding


class Source(NamedTuple):
    drafted: Draft
    finding: Finding | None
    turns: list[int]
    projects: list[str]  # those that it comes from, in which it may be kept
    warnings: Sequence[str] = ()

    @property
    def project(self) -> str | None:
        """Where it is kept by default. Without one, the user must choose."""
        return next(iter(self.projects), None)


class Destination(TypedDict):
    scope: str | None  # None while the user has yet to choose
    project: str | None
    elsewhere: bool


class Kept(Committed, Destination):
    pass


class Drafted(Destination):
    name: str
    kind: str
    description: str
    body: str
    text: str
    warnings: list[str]
    lesson: NotRequired[str | None]
    edits: NotRequired[bool]
    toolName: NotRequired[str]
    toolPlugin: NotRequired[str]
    script: NotRequired[str | None]


@operation(
    command=Command("draft", "draft a skill or a tool from a lesson, a candidate or some turns", Group.KEEPING),
    tool=Tool(
        "draft",
        "Draft a skill or tool from a lesson's or candidate's id, or from turns; commit keeps it unedited.",
        trim=lambda drafted: {
            key: value for key, value in drafted.items() if key not in ("text", "script")
        },  # The body has them.
    ),
    writes=("keeping",),
    session="turns",
)
def draft(
    workspace: Workspace,
    found_id: Annotated[str | None, Cli("a lesson or a candidate", "ID", word=True), Mcp("id")] = None,
    turns: Annotated[Sequence[Positive], Cli("draft from these turns instead"), Mcp()] = (),
    keeping: Annotated[
        bool, Cli("keep it as it is, as a skill or in the ledger", name="--commit"), Mcp("commit")
    ] = False,
    everywhere: Annotated[bool, Cli("cover every project", name="--all")] = False,
    name: Annotated[str, Cli("in place of the drafted name")] = "",
    scope: Annotated[Literal["user", "project"] | None, Cli("default: the project that it comes from")] = None,
    tool_name: Annotated[str, Cli("in place of the drafted tool name", "T")] = "",
    tool_plugin: Annotated[str, Cli("in place of local-tools", "P")] = "",
    script: Annotated[str, Cli("save a candidate's script as this new file", "FILE")] = "",
) -> Drafted | Kept:
    if bool(found_id) == bool(turns):
        raise UsageError("give either an ID or some turns", "`forge-cli lessons` and `forge-cli candidates` list ids.")
    source = prepare(workspace, found_id, list(turns), everywhere)
    changes: dict[str, Any] = {"name": name, "scope": scope, "tool_name": tool_name, "tool_plugin": tool_plugin}
    drafted = replace(source.drafted, **{field: value for field, value in changes.items() if value})
    in_project = drafted.scope == "project" or (drafted.kind == "tool" and source.project)
    project = (source.project or workspace.project) if in_project else None
    elsewhere = project not in (None, workspace.project)
    where: Destination = {"scope": drafted.scope or None, "project": project, "elsewhere": elsewhere}
    made = source.finding.draft.script if source.finding and source.finding.draft else None
    if script:
        _save(made, Path(workspace.cwd, script))
    if keeping:
        kept: Kept = {**keep(workspace, source, drafted, project), **where}
        kept["warnings"] = [*source.warnings, *kept["warnings"]]
        return kept
    shown: Drafted = {
        "name": drafted.name,
        "kind": drafted.kind,
        "scope": where["scope"],
        "project": project,
        "elsewhere": elsewhere,
        "description": drafted.description,
        "body": drafted.body,
        "text": drafted.body + "\n",
        "warnings": list(source.warnings),
    }
    if drafted.kind == "tool":
        return {**shown, "toolName": drafted.tool_name, "toolPlugin": drafted.tool_plugin, "script": made}
    return {**shown, "lesson": drafted.lesson or None, "edits": drafted.edits, "text": document.render(drafted)}


def prepare(workspace: Workspace, found_id: str | None, turns: list[int], everywhere: bool) -> Source:
    finding = None
    if found_id:
        finding = findings.find(workspace, found_id, everywhere)
        recorded, same = finding.projects, {"id": finding.id, "kind": finding.kind}
        # A finding names only its commonest projects.
        if everywhere and any(each.projects for each in findings.matching(workspace, **same)):
            recorded = [*recorded, workspace.project]
        projects = destinations.projects_for(workspace, recorded)[:1]
        # A draft quotes only the project that it is kept in.
        for project in projects:
            finding = next(findings.matching(destinations.workspace_in(workspace, project), **same), finding)
        text = finding.draft
    else:
        text = drafting.from_turns(workspace.ask("turns/work", session=workspace.session, turns=turns))
        recorded = [workspace.ask("session", session=workspace.session)["project"] or workspace.project]
        projects = destinations.projects_for(workspace, recorded)
    assert text
    roots = _roots(workspace, finding) if finding else []
    if finding and text.kind != "tool":
        description, body = (portable.prose(each, roots) for each in (text.description, text.body))
        text = structs.replace(text, description=description, body=body)
    drafted = Draft(text.name, text.description, text.body, text.kind, "project" if projects else "")
    if finding and text.kind == "tool":
        drafted = replace(drafted, tool_name=text.tool_name, tool_plugin="local-tools", need=finding.id)
    elif finding:
        drafted = replace(drafted, lesson=finding.id)
    source = Source(drafted, finding, turns, projects)
    there = destinations.workspace_in(workspace, source.project)
    if finding and finding.kind == "lesson" and projects and (change := outdated.change_for(there, finding.id)):
        own, record, quoted = change.body.rpartition(drafting.RECORD)  # The skill's own text stays as it is.
        return source._replace(
            drafted=replace(change, body=own + record + portable.prose(quoted, roots)) if record else change
        )
    return source._replace(drafted=_under_a_free_name(there, drafted), warnings=[text.doubt] * bool(text.doubt))


def _roots(workspace: Workspace, finding: Finding) -> list[str | None]:
    """The folders that its examples were recorded in."""
    sessions = dict.fromkeys(each.session for each in finding.examples)
    return [*finding.projects, *(workspace.ask("session", session=each)["cwd"] for each in sessions)]


def _save(script: str | None, path: Path) -> None:
    if not script:
        next_action = "Only a candidate whose calls differ just in their arguments has one. Build it from the draft."
        raise ForgeError("no_script", "this draft has no script", next_action)
    with files.file_errors():
        if not os.path.lexists(path):
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o777)) as file:
                file.write(script.encode())
        elif not (path.is_file() and path.read_bytes() == script.encode()):
            raise ForgeError("file_exists", f"{path} exists, and is left as it is", "Give --script a new name.")


def keep(workspace: Workspace, source: Source, edited: Draft, project: str | None, force: bool = False) -> Committed:
    """Commits it in that project, with the turns that it comes from."""
    if not (source.project or project or (edited.scope == "user" and edited.kind != "tool")):
        # Anywhere else, one project's commands would reach the agents of others.
        widely = "" if edited.kind == "tool" else ", or `--scope user` for all your projects"
        next_action = f"If the user agrees, run `forge-cli draft` with `--scope project` for this project{widely}."
        raise ForgeError("project_gone", "the project that it comes from is not a folder on this machine", next_action)
    examples = source.finding.examples if source.finding else []
    found = [distill.look_up(workspace.changed(session=each.session), [each.turn]) for each in examples]
    # In another project, the default session would be another one.
    session = workspace.session or distill.look_up(workspace, source.turns).session
    there = destinations.workspace_in(workspace, project).changed(session=session)
    edits = source.drafted.edits and edited.name == source.drafted.name
    edited = replace(edited, lesson=source.drafted.lesson, need=source.drafted.need, edits=edits)
    return commit(there, edited, source.turns, force, [name for each in found for name in each.names])


def _under_a_free_name(workspace: Workspace, drafted: Draft) -> Draft:
    """A drafted name is short, so something else may have it, which a commit would replace."""
    if drafted.kind == "tool":
        holders = [each for each in workspace.ask("tools")["tools"] if each["tool"] == drafted.tool_name]
    else:
        holders = [each for each in workspace.ask("skills")["skills"] if each["name"] == drafted.name]
    if all(each["description"] == drafted.description for each in holders):
        return drafted
    suffix = digest(drafted.description)[:4]
    tool_name = drafted.tool_name and f"{drafted.tool_name}_{suffix}"
    return replace(drafted, name=f"{drafted.name}-{suffix}", tool_name=tool_name)
