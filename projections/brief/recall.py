"""The sections that a session's own events settle. They are most of a brief's cost, so they can be written ahead."""

from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from forge.events.log.read import head
from forge.projections.brief.activity import Verdict, activity
from forge.projections.brief.files import Files
from forge.projections.brief.requests import QUESTION
from forge.projections.brief.sections import Section, listing
from forge.projections.calls.outcomes import with_outcomes
from forge.projections.engine.history import History, generation_of, latest_events
from forge.projections.folders import is_within
from forge.projections.query import Context, Session
from forge.projections.text import quoted, quoted_command
from forge.projections.views import asked, made, sessions, tasks

_EVENTS = 600  # about 150 calls
_CHANGES = ("tool/", "user/", "todo/", "session/start")  # the starts of the types of event that these sections read
_WHOLE_GOAL, _CUT_GOAL, _GREETING = 900, 400, 10  # bytes
_SHORT_GOAL = 160  # One of fewer characters often leans on the request before it.
_WHOLE = 130  # A command that would be cut is of little use.
_SINCE = {"no": " (no edits by the agent since)", "perhaps": "", "yes": " (files edited since)"}
_WORDS = {
    "passed": ("passed", ""),
    "exited": ("ended without an error status", ""),
    "failed": ("failed", "failed, printing"),
    "erred": ("printed errors", "printed"),
    "ended": ("printed nothing", "printed"),
}


class Recall(NamedTuple):
    wishes: list[Section]
    work: list[Section]
    cwd: str
    named: str  # the text in which the session may have named a plan
    generation: int
    position: int


def recall(context: Context, session: Session, earlier: Recall | None = None) -> Recall:
    """An earlier one stands until something that it reads follows it."""
    db = context.db
    generation = generation_of(db, session.key)
    if earlier and earlier.generation == generation:
        since = (event for run in History(db, session.key, earlier.position) for event in run.events)
        if not any(event.type.startswith(_CHANGES) for event in since):
            return earlier
    events = list(with_outcomes(latest_events(db, session.key, _EVENTS)))
    wishes, done = asked.wishes_of(context, session), activity(events)
    rows = context.rows(made.VIEW, session, "ORDER BY at DESC")
    edits = {row.value for row in rows if row.kind == "edit"}
    cwd, began = sessions.totals(context, session).cwd or "", events[0][0].time if events else 0
    files = Files(events, cwd, next((row.value for row in rows if row.kind == "move" and row.at < began), cwd), edits)
    base = files.base(row.detail for row in rows if row.kind == "checkout")
    commands = [command for command in reversed(done.commands) if len(command.encode()) <= _WHOLE]
    work = [
        _todos(context, session),
        *_made(rows, _branches(rows, files, cwd, base)),
        listing("Last error", [done.error] if done.error else [], partial(_verdict, cwd), 1, 300),
        listing("Last runs of checks, latest first", done.verdicts[::-1], partial(_verdict, cwd), 6, 400),
        *files.sections(base),
        Section("Commands that ran without error", [quoted_command(command, _WHOLE) for command in commands[:3]], 120),
    ]
    named = " ".join([*(each.text for each in wishes.goal), *files.used])
    return Recall(_wishes(wishes), work, cwd, named, generation, head(db))


def _wishes(wishes: asked.Wishes) -> list[Section]:
    goal = [_request(each, place) for place, each in enumerate(wishes.goal[::-1])]
    later = [quoted(each, 140) for each in wishes.later[::-1]]
    leans = len(wishes.before.encode()) > _GREETING and len(wishes.goal) == 1 and len(wishes.goal[0].text) < _SHORT_GOAL
    earlier = [quoted(wishes.before, 220)] * leans
    if leans and QUESTION.search(wishes.goal[0].text) and wishes.task not in ("", wishes.before, wishes.goal[0].text):
        earlier.append(f"after {quoted(wishes.task, 100)}")
    unsaid = [rule for rule in wishes.rules[::-1] if not any(quoted(rule, 300)[1:-1] in each for each in goal + later)]
    return [
        Section("Goal", goal, _WHOLE_GOAL + 100),
        Section("Also said, latest first", later, 310),
        Section("Earlier request", earlier, 250),
        listing("The person's constraints, as said earlier", unsaid, lambda rule: quoted(rule, 300), 10, 380),
    ]


def _request(request: asked.Request, place: int) -> str:
    text = quoted(request.text, _WHOLE_GOAL if len(request.text.encode()) <= _WHOLE_GOAL and not place else _CUT_GOAL)
    return (
        "after " * bool(place)
        + text
        + f" (in reply to the agent's {quoted(request.answers, 450)})" * bool(request.answers)
    )


def _todos(context: Context, session: Session) -> Section:
    """An agent often does a task and never ticks it off."""
    todos = sorted(tasks.open_todos(context, session), key=lambda todo: todo.status != "in_progress")
    shown = [quoted(todo.content, 90) + " (in progress)" * (todo.status == "in_progress") for todo in todos[:8]]
    return Section("Tasks that the agent has not marked done", shown, 240, len(todos[8:]))


def _branches(rows: list[made.Made], files: Files, cwd: str, base: str) -> dict[str, str]:
    """Each with the words that place it. The session's own branch says nothing of work in another worktree."""
    edited = [path for path, edited in files.used.items() if edited][-1:]
    others = (row for row in rows if row.kind == "checkout" for path in edited if is_within(path, row.detail))
    found = {
        row.value: " for the files below" if row.detail == base else f" in {quoted(row.detail, _WHOLE)}"
        for row in islice(others, 1)
    }
    own = " in the session's own folder" * bool(found or not is_within(base, cwd))
    found |= {row.value: own for row in rows if row.kind == "branch" and row.value not in found}
    return {name: place for name, place in found.items() if name not in ("", "HEAD")}


def _made(rows: list[made.Made], branches: dict[str, str]) -> list[Section]:
    commits = [row for row in rows if row.kind == "commit"]
    amends = {row.value for row in rows if row.kind == "amend"}
    replaced = {old.value for new, old in pairwise(commits) if new.value in amends}
    # One that is picked or made again keeps its subject.
    commits = list({row.detail or row.value: row for row in commits[::-1] if row.value not in replaced}.values())
    commits.sort(key=lambda row: -row.at)
    rewritten = max((row.at for row in rows if row.kind == "rewrite"), default=0)
    pulls = [row for row in rows if row.kind == "pr"]
    aside = {row.value: row.detail for row in rows if row.kind == "onto" and branches and row.detail not in branches}
    return [
        Section("Branch last seen", [quoted(name, 100) + place for name, place in branches.items()], 200),
        listing("Commits that git reported, latest first", commits, partial(_commit, rewritten, aside), 4, 190),
        listing("Pull requests opened", pulls, lambda row: quoted(row.detail, 120), 3, 160),
    ]


def _commit(rewritten: int, aside: dict[str, str], row: made.Made) -> str:
    notes = ["in another folder"] if row.elsewhere else []
    notes = notes or [f"made on {quoted(aside.get(row.value, ''), 60)}"] * (row.value in aside)
    notes += ["before a rewrite of history"] * (row.at < rewritten)
    return row.value[:10] + f" {quoted(row.detail, 50)}" * bool(row.detail) + f" ({', '.join(notes)})" * bool(notes)


def _verdict(cwd: str, verdict: Verdict) -> str:
    alone, with_line = _WORDS[verdict.word]
    said = f"{with_line} {quoted(verdict.line, 100)}" if verdict.line else alone
    command = verdict.command.removeprefix(f"cd {cwd} && ").removeprefix(f"cd {cwd}; ")
    command = command.replace("\\\n", " ").strip().replace("\n", " ⏎ ")
    return f"{quoted_command(command, _WHOLE)} {said}{_SINCE[verdict.edited_since]}"
