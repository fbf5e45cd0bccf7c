"""What some turns did that led to their result, as the raw material of a draft."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypedDict

from forge.config.errors import ForgeError
from forge.events.hosts.calls import patched
from forge.events.hosts.tools import Edit, Shell
from forge.events.log.database import as_list
from forge.events.model import Event
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.calls import vocabulary
from forge.projections.calls.outcomes import Ended, with_outcomes
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.engine.history import History
from forge.projections.findings import portable
from forge.projections.mining import cures, needs
from forge.projections.mining.evidence import ADVISED
from forge.projections.mining.repeatable import repeatable
from forge.projections.query import Context, Positive, SessionParams
from forge.projections.views import sessions, turns

_UNDOING = frozenset({"uninstall", "remove", "rm", "restore", "checkout"})
_MOST_STEPS = 10  # More is the record of a search.
# A ticket's id, a hash, a long number, or a sentence.
_OF_ONE_TASK = re.compile(r"[A-Za-z]+-\w*\d[\w.]*|[0-9a-f]{7,}|(?:\S+\s+){8}.*", re.S)


class WorkParams(SessionParams, kw_only=True):
    turns: list[Positive]


class Fix(TypedDict):
    failed: str
    output: str
    worked: str


class Step(TypedDict):
    does: Literal["run", "edit"]
    text: str  # a command, or a path


class Work(TypedDict):
    session: str
    prompts: list[str]  # of these turns, and then of the ones before, backwards
    steps: list[Step]
    fixes: list[Fix]
    procedure: bool  # whether the steps would serve another task of the kind


class _Done(NamedTuple):
    does: Literal["run", "edit"]
    text: str
    folder: str = ""


@operation("turns/work", scans=True, indexed=True)
def turn_work(context: Context, params: WorkParams) -> Work:
    session, numbers = scope.resolve(context.db, params), as_list(params.turns)
    chosen = context.rows(turns.VIEW, session, "AND turn IN (SELECT value FROM json_each(?)) ORDER BY turn", numbers)
    if missing := set(params.turns) - {turn.turn for turn in chosen}:
        raise ForgeError(
            "turn_not_found", f"session {session.id} has no turn {min(missing)}", "See `forge-cli signals`."
        )
    totals = sessions.totals(context, session)
    root, roots = totals.cwd or "", (totals.cwd, totals.project)
    # A guard may have refused in an earlier turn, and the user may object in a later one.
    events = list(with_outcomes(event for run in History(context.db, session.key, 0) for event in run.events))
    inside = list(_of_turns(events, context.rows(turns.VIEW, session), set(params.turns)))
    done = list(_done(events, {event.position for event in inside}, root))
    sound = set(repeatable([each.text for each in done if each.does == "run"], events))
    fixes = context.db.execute(
        f"""SELECT command, line, worked FROM attempts JOIN attempt_texts USING (session, position)
            WHERE session = ? AND turn IN (SELECT value FROM json_each(?)) AND {ADVISED} ORDER BY position""",
        (session.key, numbers),
    )
    said = [event.data["text"][:2000] for event in inside if event.type == "user/message"]
    leading = _leading_to_the_result(done, sound)
    steps = [_step(each, root, roots) for each in leading]
    # An answer such as "the first one" says nothing without what was asked before.
    earlier = context.rows(turns.VIEW, session, "AND turn < ? ORDER BY turn DESC LIMIT 5", min(params.turns, default=0))
    prompts = [*(said or [turn.prompt for turn in chosen]), *(turn.prompt for turn in earlier)]
    return {
        "session": session.id,
        "prompts": [portable.prose(text, roots) for text in prompts],
        # A host keeps its plans and notes under a dot in the home folder.
        "steps": [step for step in steps if not (step["does"] == "edit" and step["text"].startswith("~/."))],
        "fixes": [
            {"failed": failed, "output": line, "worked": worked}
            for failed, line, worked in ([portable.prose(text, roots) for text in row] for row in fixes)
            if not all(map(vocabulary.is_glue, clauses_of(worked)))
        ],
        "procedure": _is_a_procedure(leading),
    }


def _of_turns(events: list[tuple[Event, Ended | None]], every: list[turns.Turn], wanted: set[int]) -> Iterator[Event]:
    openings, turn = {each.opening: each.turn for each in every}, 0
    for event, _ in events:
        if (turn := openings.get(event.id, turn)) in wanted:
            yield event


def _done(events: Iterable[tuple[Event, Ended | None]], wanted: set[int], root: str) -> Iterator[_Done]:
    """The calls that worked, each with the folder that the shell was in."""
    place = cures.Place(root, "")
    for event, ended in events:
        if not ended:
            continue
        call = ended.call
        if ended.outcome.status == "ok" and event.position in wanted:
            if edited := patched(call.command) if isinstance(call, Shell) else call.paths * isinstance(call, Edit):
                yield from (_Done("edit", os.path.normpath(os.path.join(root, call.folder, path))) for path in edited)
            elif isinstance(call, Shell):
                yield _Done("run", call.command, os.path.join(root, call.folder) if call.folder else place.moved_to)
        if isinstance(call, Shell) and ended.outcome.status in ("ok", "unknown"):
            place = cures.Place(root, cures.place_after(place, call))


def _leading_to_the_result(done: list[_Done], sound: set[str]) -> list[_Done]:
    """From the end: of what was repeated the last run counts, and what was undone later does not."""
    steps: list[_Done] = []
    later: dict[str, list[Clause]] = defaultdict(list)  # by folder
    undone: set[str] = set()
    for each in reversed(done):
        if each.does == "edit":
            # A file is listed where it was first changed, since what followed may have needed that.
            steps = [step for step in steps if step != each]
            steps += [each] * (not any(each.text.endswith(f"/{word}") for word in undone))
            continue
        clauses = clauses_of(each.text)
        operands = {word for clause in clauses for word in _operands(clause)}
        if any(not _UNDOING.isdisjoint([clause.program, *clause.arguments[:1]]) for clause in clauses):
            undone |= operands
            continue
        work = [clause for clause in clauses if _works(clause)]
        installs = {
            word for clause in work if {"install", "add"} & {*clause.arguments[:2]} for word in _operands(clause)
        }
        if not work or each.text not in sound or (installs and installs <= undone):
            continue
        if not all(any(_replaces(other, clause) for other in later[each.folder]) for clause in work):
            later[each.folder] += work
            steps.append(each)
    return steps[::-1]


def _is_a_procedure(steps: list[_Done]) -> bool:
    """Every task edits, installs and checks. A procedure has other commands, each once and fit to be run again."""
    own = [
        clause
        for step in steps
        if step.does == "run"
        for clause in clauses_of(step.text)
        if _works(clause)
        and not (vocabulary.is_routine(clause) or vocabulary.is_chore(clause) or vocabulary.is_check(clause))
    ]
    return (
        len(steps) <= _MOST_STEPS
        and len(set(map(vocabulary.name, own))) == len(own) > max(1, 2 * sum(step.does == "edit" for step in steps))
        and not any(_OF_ONE_TASK.fullmatch(word) for clause in own for word in clause.arguments)
    )


def _replaces(later: Clause, earlier: Clause) -> bool:
    """The same check on whatever files, or the same work with other options."""
    if vocabulary.name(later) != vocabulary.name(earlier) or vocabulary.only_asks(later) > vocabulary.only_asks(
        earlier
    ):
        return False
    one, other = set(_operands(later)), set(_operands(earlier))
    return (
        vocabulary.is_check(later)
        or one == other
        or (
            bool(one and other)
            and (one < other or other < one)
            and "install" not in later.arguments
            and "add" not in later.arguments
        )
    )


def _operands(clause: Clause) -> list[str]:
    return [
        word.removeprefix("./")
        for word in clause.arguments
        if word[:1] != "-" and word not in (*_UNDOING, "install", "add")
    ]


def _works(clause: Clause) -> bool:
    """It changes or checks something. Looking around, probing and everyday git do neither."""
    clause = needs.unwrapped(clause)
    if vocabulary.is_routine(clause):
        return vocabulary.edits_files(clause)
    if clause.piped or needs.is_a_probe(clause) or needs.is_a_scripted_edit(clause):
        return False
    return (
        vocabulary.changes_state(clause)
        or "--dry-run" in clause.arguments
        or (clause.arguments[:1] == ["version"] and len(_operands(clause)) > 1)  # It sets one.
        or (vocabulary.is_check(clause) and not vocabulary.only_asks(clause))
    )


def _step(done: _Done, root: str, roots: tuple[str | None, ...]) -> Step:
    if done.does == "edit":
        return {"does": "edit", "text": portable.prose(done.text, roots)}
    elsewhere = os.path.normpath(done.folder or root) != os.path.normpath(root) and not done.text.startswith(
        ("cd /", "cd ~")
    )
    return {
        "does": "run",
        "text": portable.command(f"cd {shlex.quote(done.folder)} && " * elsewhere + done.text, roots),
    }
