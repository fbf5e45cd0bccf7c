"""A session as Markdown for a person to read, with the command that resumes it."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Annotated, TypedDict

import msgspec

from forge.config.hosts import HOSTS
from forge.events.hosts.calls import call_of, said_in
from forge.events.hosts.tools import Call, Delegation, Search, Shell, SkillLoad
from forge.events.log.database import column
from forge.events.model import Event, iso
from forge.events.operation import Cli, Command, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.calls.outcomes import Outcome, with_outcomes
from forge.projections.markdown import code, plain, quotation
from forge.projections.queries.turn_events import events_of, turns_between
from forge.projections.query import Context, Positive, Session, SessionParams
from forge.projections.text import clipped, preview
from forge.projections.views import made, sessions, turns
from forge.projections.views.sessions import ShownSession

_MOST_FACTS = 8


class ShowParams(SessionParams, kw_only=True):
    turns: Annotated[list[Positive], msgspec.Meta(max_length=1000), Cli("only these turns"), Mcp()] = []
    max_chars: Annotated[
        Positive | None, Cli("if it is longer than N, list the turns, or shorten the chosen ones"), Mcp(default=2000)
    ] = None


class Shown(TypedDict):
    session: str
    text: str
    resumeCommand: str | None


@operation(
    "show",
    command=Command("show", "print a session as Markdown, with the command that resumes it"),
    tool=Tool("show", "A session's turns; give `turns` to read some."),
    session="needed",
    scans=True,
)
def show(context: Context, params: ShowParams) -> Shown:
    session = scope.resolve(context.db, params)
    about = sessions.described(context, session)
    resume = resume_command(about)
    chosen = [turns_between(context, session, turn, turn)[0] for turn in sorted(set(params.turns))]
    chosen = chosen or context.rows(turns.VIEW, session, "ORDER BY turn")
    head = f"# {plain(about['title'] or session.id)}"
    if not (params.turns and params.max_chars):
        head += "\n\n" + "\n".join(_facts(context, session, about, resume))
    blocks, size = [head], len(head)
    for block in _turns(context, session, chosen, about["cwd"]):
        blocks.append(block)
        if (size := size + len(block) + 2) > (params.max_chars or size) and not params.turns:
            blocks = [head, _outline(chosen, (params.max_chars or 0) - len(head))]
            break
    return {"session": session.id, "text": _shortened("\n\n".join(blocks), params.max_chars), "resumeCommand": resume}


def resume_command(about: ShownSession) -> str | None:
    """A host resumes neither a subagent nor a teammate's session. An id must not be taken for an option."""
    name, host = about["id"], HOSTS.get(about["host"] or "")
    if not (host and host.resume) or about["teammate"] or about["parent"] or name[0] == "-" or not name.isprintable():
        return None
    return host.resume.format(id=shlex.quote(name))


def _facts(context: Context, session: Session, about: ShownSession, resume: str | None) -> Iterator[str]:
    rows = context.rows(made.VIEW, session, "AND key NOT GLOB 'edit *' ORDER BY at")
    below = "SELECT id FROM view_sessions JOIN sessions ON key = session WHERE parent = ? ORDER BY last_at"
    facts: dict[str, list[str | None]] = {
        "Session": [about["id"]],
        "Host": [about["host"]],
        "Folder": [about["cwd"]],
        "Branch": [row.value for row in rows if row.kind == "branch" and row.value != "HEAD"],
        "Subagent of": [about["parent"]],
        "Fork of": [about["forkOf"]],
        "Subagents": column(context.db, below, session.id),
        "Commits": [row.value for row in rows if row.kind == "commit"],
        "Pull requests": [row.detail for row in rows if row.kind == "pr"],
        "Resume in that folder" if about["cwd"] else "Resume": [resume],
    }
    for label, values in facts.items():
        if known := [value for value in values if value]:
            earlier = [f"{len(known) - _MOST_FACTS} earlier"] * (len(known) > _MOST_FACTS)
            yield f"- {label}: {', '.join([*earlier, *map(code, known[-_MOST_FACTS:])])}"


def _turns(context: Context, session: Session, chosen: list[turns.Turn], cwd: str | None) -> Iterator[str]:
    for _, numbered in groupby(enumerate(chosen), lambda each: each[1].turn - each[0]):
        run = [turn for _, turn in numbered]
        events: dict[int, list[Event]] = {turn.turn: [] for turn in run}
        for number, event in events_of(context, session, run):
            events[number].append(event)
        for turn in run:
            yield f"## Turn {turn.turn}{' (rewound)' * turn.rewound}, {_time(turn.start_at)}"
            for is_call, lines in groupby(_lines(events[turn.turn], cwd), lambda line: line.startswith("- ")):
                yield ("\n" if is_call else "\n\n").join(lines)


def _lines(events: list[Event], cwd: str | None) -> Iterable[str]:
    lines: list[str] = []
    places: dict[str, int] = {}  # of each call, whose result rewrites its line
    for event, ended in with_outcomes(events):
        data = event.data
        if event.type in ("user/message", "assistant/message") and data["text"].strip():
            lines.append(f"**{'User' if event.type == 'user/message' else 'Agent'}**\n\n{quotation(data['text'])}")
        elif event.type == "tool/call":
            places[data["call"]] = len(lines)
            lines.append(_call(call_of(data), None, cwd))
        elif ended and data["call"] in places:
            lines[places[data["call"]]] = _call(*ended, cwd)
            lines += [f"**User**\n\n{quotation(said)}" for said in [said_in(data)] if said.strip()]
        elif event.type == "compaction/end" and not data.get("error"):
            lines.append("*The context was compacted.*")
    return lines


def _call(call: Call, outcome: Outcome | None, cwd: str | None) -> str:
    match call:
        case Shell(command=subject) | Search(pattern=subject) | SkillLoad(skill=subject) | Delegation(task=subject):
            pass
        case _:
            subject = ", ".join(path.removeprefix(f"{cwd}/") for path in call.paths)
    line = f"- {plain(call.name)} {code(preview(subject, 200))}".rstrip()
    if outcome is None or outcome.status in ("ok", "unknown"):
        return line + " (no result)" * (outcome is None)
    return f"{line} **{outcome.status}** {code(preview(outcome.line, 200))}".rstrip()


def _outline(chosen: list[turns.Turn], room: int) -> str:
    """The latest turns that fit, a line each."""
    lines: list[str] = []
    heading = f"Turns, of {len(chosen)}:\n"
    for turn in reversed(chosen):
        line = f"- {turn.turn}{' (rewound)' * turn.rewound}: {plain(preview(turn.prompt, 70))}"
        if (room := room - len(line) - 1) < len(heading) + 3:
            break
        lines.append(line)
    return "\n".join([heading, *reversed(lines)])


def _shortened(text: str, most: int | None) -> str:
    if most is None or len(text) <= most:
        return text
    room = max(most - 40, 0)
    return clipped(text, room // 2, room // 2)[:most]


def _time(at: int) -> str:
    return f"{iso(at)[:16].replace('T', ' ')} UTC"
