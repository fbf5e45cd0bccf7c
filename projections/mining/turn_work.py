"""What some turns hold for a skill: a procedure, a fix, or nothing. It decides both their star and their draft."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.database import as_list, column, scalar
from forge.events.model import Event
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.calls import vocabulary
from forge.projections.calls.outcomes import with_outcomes
from forge.projections.calls.shell import clauses_of
from forge.projections.engine.history import History, generation_of
from forge.projections.findings import by_cause, drafting, lessons, portable, settled
from forge.projections.findings.finding import Group, Proposal
from forge.projections.mining import procedures
from forge.projections.mining.evidence import ADVISED
from forge.projections.mining.steps import Step, Trail, trails
from forge.projections.queries.turn_events import events_of
from forge.projections.query import Context, Positive, Session, SessionParams
from forge.projections.views import sessions, turns
from forge.projections.views.turns import Turn

Holds = Literal["procedure", "fix", "settled fix", ""]  # A settled one has a lesson that was kept or dismissed.
_MOST_CALLS = 60  # A longer turn is no procedure, and so need not be read to be judged.
_LASTING = ("program", "module", "variable")  # What is missing stays so. Any other error may be one slip.


class WorkParams(SessionParams, kw_only=True):
    turns: list[Positive]


class Fix(TypedDict):
    failed: str
    output: str
    worked: str


class ShownStep(TypedDict):
    does: Literal["run", "share", "commit", "edit", "wait"]
    text: str


class Work(TypedDict):
    session: str
    prompts: list[str]  # of these turns, and then of the ones before, backwards
    steps: list[ShownStep]
    fixes: list[Fix]
    procedure: bool  # whether the steps would serve another task of the kind
    kind: dict[str, str] | None  # of that procedure, if forge knows it
    withheld: bool
    unsettled: bool
    lesson: Proposal | None  # the draft, where a fix is all that the turns hold


class _Cure(NamedTuple):
    turn: int
    worked: str
    lesson: Group  # with this occurrence alone
    is_settled: bool


@dataclass
class _Steps:
    """A turn's, kept between queries."""

    alone: Trail | None = None  # judged by its own events
    in_session: Trail | None = None
    as_of: tuple[int, int] = (0, 0)  # the session's turns and objections at that time


@operation("turns/work", scans=True, indexed=True)
def turn_work(context: Context, params: WorkParams) -> Work:
    session, numbers = scope.resolve(context.db, params), as_list(params.turns)
    chosen = context.rows(turns.VIEW, session, "AND turn IN (SELECT value FROM json_each(?)) ORDER BY turn", numbers)
    if missing := set(params.turns) - {turn.turn for turn in chosen}:
        raise ForgeError(
            "turn_not_found", f"session {session.id} has no turn {min(missing)}", "See `forge-cli signals`."
        )
    totals = sessions.totals(context, session)
    roots = (totals.cwd, totals.project)
    events, turn_at = _read(context, session)
    inside = {position: 0 for position, turn in turn_at.items() if turn in params.turns}
    found = _trails(totals, events, inside).get(0, Trail([], False, False))
    fixes = context.db.execute(
        f"""SELECT command, line, worked FROM attempts JOIN attempt_texts USING (session, position)
            WHERE session = ? AND turn IN (SELECT value FROM json_each(?)) AND {ADVISED} ORDER BY position""",
        (session.key, numbers),
    )
    cures = [each for each in _cures(context, session) if each.turn in params.turns]
    is_procedure = procedures.is_procedure(found.steps)
    holds = _holds(found, cures, sum(turn.tool_calls for turn in chosen))
    kind = procedures.kind_of(found.steps) if is_procedure else None
    said = [event.data["text"][:2000] for event in events if event.type == "user/message" and event.position in inside]
    # An answer such as "the first one" says nothing without what was asked before.
    earlier = context.rows(turns.VIEW, session, "AND turn < ? ORDER BY turn DESC LIMIT 5", min(params.turns, default=0))
    prompts = [*(said or [turn.prompt for turn in chosen]), *(turn.prompt for turn in earlier)]
    return {
        "session": session.id,
        "prompts": [portable.prose(text, roots) for text in prompts],
        "steps": list(map(_shown, found.steps)),
        "fixes": [
            {"failed": failed, "output": line, "worked": worked}
            for failed, line, worked in ([portable.prose(text, roots) for text in row] for row in fixes)
            if not all(map(vocabulary.is_glue, clauses_of(worked)))
        ],
        "procedure": is_procedure,
        "kind": kind._asdict() if kind else None,
        "withheld": found.withheld,
        "unsettled": found.unsettled,
        "lesson": _lesson_draft(context, cures, roots) if holds == "fix" else None,
    }


def worth_a_skill(context: Context, session: Session, among: list[Turn]) -> dict[int, Holds]:
    """What each holds whose draft can be kept as it is. Hooks ask too, so the indexes pick the few to read."""
    cures = _cures(context, session, min(turn.turn for turn in among))
    # This has only the last time that each form of call worked, which is enough: a repeat would be the same skill.
    sql = "SELECT at, form FROM forms WHERE session = ? AND at >= ?"
    forms = context.db.execute(sql, (session.key, min(turn.start_at for turn in among)))
    goals = {at for at, form in forms if procedures.ANY_GOAL.search(form)}
    # What a skill or a slash command led through is written down already.
    guided = set(column(context.db, "SELECT turn FROM loads WHERE session = ? AND NOT failed", session.key))
    totals, generation = sessions.totals(context, session), generation_of(context.db, session.key)
    found: dict[int, Holds] = {}
    likely: list[tuple[Turn, _Steps, list[_Cure]]] = []
    for turn in among:
        own = [each for each in cures if each.turn == turn.turn]
        is_new = turn.turn not in guided and not turn.prompt.startswith("/")
        is_asked = bool(procedures.ASKED.match(drafting.task_in([turn.prompt])))
        may_hold = own or is_asked or any(turn.start_at <= at <= turn.last_at for at in goals)
        if not (may_hold and 0 < turn.tool_calls <= _MOST_CALLS):
            found[turn.turn] = "fix" if own else ""
            continue
        if not (known := _known(generation, turn.turn, turn.event_count)).alone:
            events = [event for _, event in events_of(context, session, [turn])]
            known.alone = _trails(totals, events, {event.position: 0 for event in events})[0]
        holds = _holds(known.alone, own, turn.tool_calls)
        found[turn.turn] = "" if holds == "procedure" else holds
        if holds == "procedure" and is_new and (is_asked or procedures.kind_of(known.alone.steps)):
            likely.append((turn, known, own))
    _see_in_session(context, session, {turn.turn: known for turn, known, _ in likely})
    found |= {
        turn.turn: _holds(known.in_session, own, turn.tool_calls) for turn, known, own in likely if known.in_session
    }
    for number in (number for number, holds in found.items() if holds == "fix"):
        if all(each.is_settled for each in cures if each.turn == number):
            found[number] = "settled fix"
    return found


@lru_cache(maxsize=512)
def _known(_generation: int, _turn: int, _events: int) -> _Steps:
    return _Steps()


def _see_in_session(context: Context, session: Session, likely: dict[int, _Steps]) -> None:
    """A guard may have refused in an earlier turn, and the user may object in a later one. One reading serves all."""
    totals = sessions.totals(context, session)
    as_of = totals.turns, scalar(context.db, "SELECT count(*) FROM objections WHERE session = ?", session.key)
    if stale := {turn for turn, known in likely.items() if known.as_of != as_of}:
        events, turn_at = _read(context, session)
        for turn, found in _trails(totals, events, {at: turn for at, turn in turn_at.items() if turn in stale}).items():
            likely[turn].in_session, likely[turn].as_of = found, as_of


def _holds(found: Trail, cures: list[_Cure], calls: int) -> Holds:
    if calls <= _MOST_CALLS:
        if procedures.is_procedure(found.steps):
            return "" if found.withheld or found.unsettled else "procedure"
        fixing = {vocabulary.name(clause) for each in cures for clause in clauses_of(each.worked)}
        others = (clause for step in found.steps for clause in step.work if vocabulary.name(clause) not in fixing)
        if not all(vocabulary.is_check(clause) or vocabulary.is_routine(clause) for clause in others):
            return ""
    return "fix" if cures else ""


def _read(context: Context, session: Session) -> tuple[list[Event], dict[int, int]]:
    """All of its events, and the turn of each by position."""
    events = [event for run in History(context.db, session.key, 0) for event in run.events]
    openings, turn = {each.opening: each.turn for each in context.rows(turns.VIEW, session)}, 0
    return events, {event.position: (turn := openings.get(event.id, turn)) for event in events}


def _trails(totals: sessions.SessionRow, events: Iterable[Event], stretches: dict[int, int]) -> dict[int, Trail]:
    found = trails(list(with_outcomes(events)), stretches, totals.cwd or "")
    return {number: _portable(each, (totals.cwd, totals.project)) for number, each in found.items()}


def _portable(found: Trail, roots: tuple[str | None, ...]) -> Trail:
    """With steps that serve on any machine, from the project's top folder."""
    steps = []
    for step in found.steps:
        folder = portable.prose(step.folder, roots)
        moves = os.path.normpath(folder) != "." and not step.text.startswith(("cd /", "cd ~"))
        start = f"cd {folder if folder[0] in '~$' else shlex.quote(folder)} && " if moves else ""
        text = start + (portable.command if step.does == "run" else portable.prose)(step.text, roots)
        # A host keeps its plans and notes under a dot in the home folder.
        steps += [step._replace(text=text)] * (not (step.does == "edit" and text.startswith("~/.")))
    return found._replace(steps=procedures.general(steps))


def _shown(step: Step) -> ShownStep:
    if list(map(vocabulary.name, step.work)) == ["git commit"]:
        return {"does": "commit", "text": step.text}
    return {"does": "share" if procedures.reaches_others(step) else step.does, "text": step.text}


def _cures(context: Context, session: Session, since: int = 0) -> list[_Cure]:
    """The session's fixes of errors that will come again, whose advice is confirmed and still holds."""
    own = f"""FROM attempts JOIN attempt_texts USING (session, position) JOIN symptoms USING (session, position)
              WHERE session = :session AND turn >= :since AND lesson IS NOT NULL AND {ADVISED}"""
    project = sessions.totals(context, session).project
    values = {"session": session.key, "since": since, "project": project}
    sql = f"SELECT position, worked, blame IN {_LASTING} {own}"
    if not (fixes := {position: rest for position, *rest in context.db.execute(sql, values)}):
        return []
    alike = f"""(SELECT session FROM attempts JOIN view_sessions USING (session)
                 WHERE lesson IN (SELECT lesson {own}) AND project IS :project)"""
    grouping = by_cause.group(context, alike, values)
    decided = settled.among(context, project, grouping)
    return [
        _Cure(each.turn, fixes[each.position][0], group._replace(occurrences=[each]), group.id in decided)
        for group in grouping.every.values()
        for each in group.occurrences
        if group.advice and each.position in fixes and (group.sessions > 1 or fixes[each.position][1])
    ]


def _lesson_draft(context: Context, cures: list[_Cure], roots: tuple[str | None, ...]) -> Proposal:
    """That of the first cause, with a section for each other. Those that are settled yield to any that is not."""
    cures = [each for each in cures if not each.is_settled] or cures
    first, *others = (
        lessons.KIND.draft(lessons.KIND.describe(context, group, "open", None))
        for group in {each.lesson.id: each.lesson for each in cures}.values()
    )
    body = "\n\n## Another error\n\n".join(each.body for each in (first, *others))
    description = portable.prose(first.description, roots)
    return msgspec.structs.replace(first, description=description, body=portable.prose(body, roots), line=None)
