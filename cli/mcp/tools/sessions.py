"""The tools for reading sessions and keeping what they learned."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec

from forge.actions import ledger
from forge.actions.draft import draft
from forge.actions.plans.adoption import adopt
from forge.actions.skills import history
from forge.actions.skills.commit import commit
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.cli.mcp.tool import InSession, Number, Tool, never
from forge.events.client.shapes import Json


class Signals(InSession, kw_only=True):
    limit: Number = 20


class Extract(InSession, kw_only=True):
    start_turn: Number
    end_turn: Number | None = None
    max_chars: Number = 20_000
    link_context: bool = True
    page: Number = 1


class Commit(InSession, kw_only=True):
    name: Annotated[str, msgspec.Meta(description="lower-case-with-hyphens")]
    description: Annotated[str, msgspec.Meta(description="When to use the skill")]
    body: str
    scope: Literal["user", "project"] = "user"
    turns: Annotated[list[Number], msgspec.Meta(description="Source turns; they are not offered again")] = []
    kind: Literal["guidance", "workflow", "tool"] = "guidance"
    tool_name: str = ""
    tool_plugin: str = ""
    lesson: str = ""


class Found(InSession, kw_only=True):
    limit: Number = 5
    all: Annotated[bool, msgspec.Meta(description="Every project")] = False


class Search(Found, kw_only=True):
    query: str
    kind: Literal["prompt", "reply", "command", "result", "error"] | None = None


class Drafting(InSession, kw_only=True):
    id: str = ""
    turns: list[Number] = []
    commit: bool = False


class Skills(InSession, kw_only=True):
    retire: Annotated[str, msgspec.Meta(description="A skill's name")] = ""


class Tools(InSession, kw_only=True):
    tool: str = ""
    status: Literal["candidate", "forged", "abandoned"] | None = None
    plugin: str = ""
    note: str = ""


class Tasks(InSession, kw_only=True):
    at_turn: Number | None = None


def _query(name: str) -> Callable[[Workspace, Any], Json]:
    return lambda workspace, given: workspace.ask(name, **msgspec.to_builtins(given) | {"session": workspace.session})


def _with_plans(name: str) -> Callable[[Workspace, Any], Json]:
    def run(workspace: Workspace, given: Any) -> Json:
        adopt(workspace.cwd)
        return _query(name)(workspace, given)

    return run


def _extract(workspace: Workspace, given: Extract) -> Json:
    paging = {"maxChars": given.max_chars, "page": given.page, "linkContext": given.link_context}
    return workspace.ask("extract", session=workspace.session, start=given.start_turn, end=given.end_turn, **paging)


def _commit(workspace: Workspace, given: Commit) -> Json:
    given_draft = Draft(
        given.name,
        given.description,
        given.body,
        given.kind,
        given.scope,
        given.tool_name,
        given.tool_plugin,
        given.lesson,
    )
    return commit(workspace, given_draft, given.turns)


def _across_sessions(name: str) -> Callable[[Workspace, Any], Json]:
    return lambda workspace, given: workspace.ask(name, **msgspec.to_builtins(given) | {"session": None})


def _draft(workspace: Workspace, given: Drafting) -> Json:
    drafted = draft(workspace, given.id, given.turns, given.commit)
    return {key: value for key, value in drafted.items() if key != "text"}  # It repeats the body.


def _skills(workspace: Workspace, given: Skills) -> Json:
    return history.retire(workspace, given.retire, None, False) if given.retire else workspace.ask("skills/stats")


TOOLS = {
    "skill_signals": Tool("This session's latest turns, and which are worth distilling.", Signals, _query("signals")),
    "skill_marks": Tool("The turns worth distilling at the latest compaction.", InSession, _query("marks")),
    "skill_extract": Tool("The prompts, calls and results of some turns, also compacted ones.", Extract, _extract),
    "skill_commit": Tool(
        "Save a skill for later sessions. A workflow needs two numbered steps and a command; "
        "kind tool proposes toolName in toolPlugin to the ledger instead.",
        Commit,
        _commit,
        writes=True,
        needs_session=lambda given: bool(given.turns),
    ),
    "skill_tools": Tool(
        "List the project's proposed tools; with tool, show one or set its status, plugin or note.",
        Tools,
        lambda workspace, given: ledger.tools(workspace, given.tool, given.status, given.plugin, given.note),
        writes=True,
        needs_session=never,
        only_reads=lambda given: not (given.tool and (given.status or given.plugin or given.note)),
    ),
    "search": Tool(
        "Search earlier sessions' prompts, commands and results.",
        Search,
        _across_sessions("search"),
        needs_session=never,
    ),
    "lessons": Tool(
        "Errors that recur across sessions, with what then worked.",
        Found,
        _across_sessions("lessons"),
        needs_session=never,
    ),
    "candidates": Tool(
        "Scripts that agents keep rewriting.", Found, _across_sessions("candidates"), needs_session=never
    ),
    "draft": Tool(
        "Draft a skill or tool from a lesson's or candidate's id, or from turns; commit keeps it unedited.",
        Drafting,
        _draft,
        writes=True,
        needs_session=lambda given: bool(given.turns),
        only_reads=lambda given: not given.commit,
    ),
    "skill_stats": Tool(
        "Whether each skill is loaded and its error got rarer.",
        Skills,
        _skills,
        writes=True,
        needs_session=never,
        only_reads=lambda given: not given.retire,
    ),
    "brief": Tool(
        "The goal, open tasks, recent files, commands and errors of a session.", InSession, _with_plans("brief")
    ),
    "tasks": Tool("The todos, plan and workflow stage, now or at an earlier turn.", Tasks, _with_plans("tasks")),
}
