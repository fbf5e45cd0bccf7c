"""Listing findings, each with where it stands with the user: open, kept as a line, a skill or a tool, or dismissed."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, NamedTuple, cast, get_args

from msgspec.structs import replace

from forge.config.errors import ForgeError
from forge.events.operation import Cli, Command, Mcp, Tool, operation
from forge.events.operation import Group as Commands
from forge.projections.findings import candidates, lessons
from forge.projections.findings.candidates import Candidate
from forge.projections.findings.finding import Finding, Findings, Group, Kind, Result, Section, State
from forge.projections.findings.identity import KINDS, Mined, WithTeammates, possible_kinds
from forge.projections.findings.lessons import Lesson
from forge.projections.query import Context, Positive
from forge.projections.views import finding_events, kept_lines, ledger, skills


class ListParams(WithTeammates, kw_only=True):
    limit: Annotated[Positive, Cli("show at most N (default: 10)"), Mcp(default=5)] = 10
    id: str | None = None  # finds it in any state
    state: State | None = None  # by default, all but the dismissed


class FindingsParams(ListParams, kw_only=True):
    kind: str | None = None
    events: bool = False  # They take unpacking, so only a decision asks for them.


class Lessons(Result):
    lessons: list[Lesson]
    counts: dict[State, int]


class Candidates(Result):
    candidates: list[Candidate]
    counts: dict[State, int]


class Kept(NamedTuple):
    name: str
    settled: bool = False  # Its tool was forged or abandoned, and the ledger tells the rest.


@operation("findings", scans=True, indexed=True)
def findings(context: Context, params: FindingsParams) -> Findings:
    """Every kind, or the one that has the id. Each finding has its draft, a tool's only when asked for by id."""
    kinds = [kind for kind in KINDS if params.kind in (None, kind.name)]
    if not kinds:
        raise ForgeError("invalid_params", f"`kind` is one of {', '.join(kind.name for kind in KINDS)}")
    if params.id is not None and len(kinds) > 1:
        kinds = possible_kinds(context, params.id)
        # Looking for its heirs among the other kinds would group them in every project.
        holders = (kind for kind in kinds if params.id in Mined(context, kind, params).here.every)
        kinds = list(islice(holders, 1)) or kinds
    sections = (section_of(context, kind, params, whole=True) for kind in kinds)
    return Findings(list(sections if params.id is None else islice((each for each in sections if each.findings), 1)))


@operation(
    "lessons",
    command=Command("lessons", "list the errors that recur, with what then worked", Commands.KEEPING),
    tool=Tool("lessons", "Errors that recur across sessions, with what then worked."),
    scans=True,
    indexed=True,
)
def list_lessons(context: Context, params: ListParams) -> Lessons:
    section = section_of(context, lessons.KIND, params)
    return Lessons(cast(list[Lesson], section.findings), section.counts)


@operation(
    "candidates",
    command=Command("candidates", "list the scripts that agents keep rewriting", Commands.KEEPING),
    tool=Tool("candidates", "Scripts that agents keep rewriting."),
    scans=True,
    indexed=True,
)
def list_candidates(context: Context, params: ListParams) -> Candidates:
    section = section_of(context, candidates.KIND, params)
    return Candidates(cast(list[Candidate], section.findings), section.counts)


def section_of(context: Context, kind: Kind, params: ListParams, whole: bool = False) -> Section:
    mined = Mined(context, kind, params)
    decided = dict(_kept(context, kind, params))
    kept = {heir: each for finding, each in decided.items() for heir in mined.heirs(finding)} | decided
    lines = defaultdict(list)
    for line in kept_lines.standing(context, kind.name, None if params.all else params.cwd):
        for heir in mined.heirs(line.finding):
            lines[heir].append(line.finding)
    hidden = mined.dismissed()
    # Across projects, what was kept for some stays open for the others.
    left = _left_open(context, mined) if params.all and kind.becomes == "skill" else {}
    for finding in left:
        kept.pop(finding, None)
        lines.pop(finding, None)

    def state(finding: str) -> State:
        return "dismissed" if finding in hidden else "kept" if finding in kept or finding in lines else "open"

    def is_listed(finding: str) -> bool:
        if params.state:
            return state(finding) == params.state
        return finding not in hidden and not (finding in kept and kept[finding].settled)

    def described(group: Group) -> Finding:
        kept_as = kept[group.id].name if group.id in kept else None
        finding = kind.describe(context, group, state(group.id), kept_as)
        finding.projects = left.get(group.id, finding.projects)
        if not whole:
            return replace(finding, facts=[], notes=[])
        named = isinstance(params, FindingsParams) and params.events
        occurrences = [(each.session, each.position) for each in group.occurrences] if named else []
        events = finding_events.names(context.db, occurrences)
        shared = Finding(**{field: getattr(finding, field) for field in Finding.__struct_fields__})
        draft = kind.draft(finding) if params.id or kind.becomes == "skill" else None  # A tool's is costly.
        return replace(shared, kept_as=kept_as, kept_under=lines.get(group.id, []), draft=draft, events=events)

    groups = mined.here.listed
    if params.id is None:
        chosen = [group for group in groups.values() if is_listed(group.id)][: params.limit]
    else:
        # An id gives what this project has of the finding, however little, rather than what others have.
        known = mined.here.every | groups if params.cwd and not params.all else groups
        chosen = [known[heir] for heir in mined.heirs(params.id.lower()) if heir in known][:1]
    states = Counter(map(state, groups))
    counts = {each: states[each] for each in get_args(State)}
    return Section(kind.name, kind.heading, kind.meaning, kind.becomes, counts, list(map(described, chosen)))


def _left_open(context: Context, mined: Mined) -> dict[str, list[str]]:
    """Of the findings that are kept in some projects only, the others on this machine that have had them."""
    in_use = (each for each in skills.versions_by_skill(context, skills.SkillsParams()) if each[-1].cause != "retire")
    decided = [(finding, some[-1].project) for some in in_use for each in some for finding in each.lessons.split()]
    decided += [(line.finding, line.project) for line in kept_lines.standing(context, mined.kind.name, None)]
    kept_in: dict[str, set[str | None]] = defaultdict(set)
    for finding, project in decided:
        for heir in mined.heirs(finding):
            kept_in[heir].add(project)
    left = {}
    for finding, group in mined.here.listed.items():
        if finding in kept_in and None not in kept_in[finding]:
            others = Counter(each.project for each in group.occurrences if each.project not in kept_in[finding])
            if projects := [project for project, _ in others.most_common() if project and os.path.isdir(project)]:
                left[finding] = projects[:5]
    return left


def _kept(context: Context, kind: Kind, params: ListParams) -> Iterable[tuple[str, Kept]]:
    if kind.becomes == "tool":
        tools = ledger.by_need(context, params).items()
        return ((finding, Kept(tool, entry.status != "candidate")) for finding, (tool, entry) in tools)
    histories = skills.versions_by_skill(context, skills.SkillsParams(cwd=params.cwd, all=params.all))
    in_use = (version for versions in histories if versions[-1].cause != "retire" for version in versions)
    return ((finding, Kept(version.name)) for version in in_use for finding in version.lessons.split())
