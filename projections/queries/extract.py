"""Some turns as text for an agent to read: the prompts first, then what was done."""

from collections.abc import Iterable
from typing import Annotated, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.events.hosts.calls import arguments, call_of
from forge.events.hosts.tools import Shell
from forge.events.model import Data, Event
from forge.events.operation import Cli, Command, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.calls.outcomes import Ended, with_outcomes
from forge.projections.queries.turn_events import events_of, turns_between
from forge.projections.query import Context, Positive, SessionParams
from forge.projections.text import clipped
from forge.projections.view import TurnEvent


class ExtractParams(SessionParams, kw_only=True):
    start: Annotated[Positive, Cli("the first turn", "START", word=True), Mcp("startTurn")]
    end: Annotated[Positive | None, Cli("the last turn (default: the first)", "END", word=True), Mcp("endTurn")] = None
    max_chars: Annotated[int, msgspec.Meta(ge=1), Cli("the size of a page (default: 20000)"), Mcp(default=1900)] = (
        20_000
    )
    page: Annotated[Positive, Cli("the page to print (default: 1)"), Mcp()] = 1
    link_context: Annotated[bool, Cli("leave the prompts out"), Mcp()] = True


class Extract(TypedDict):
    session: str
    text: str
    page: int
    pages: int
    turnCount: int
    eventCount: int
    contextChars: int


@operation(
    "extract",
    command=Command("extract", "print some turns: the prompts, then what was done"),
    tool=Tool("skill_extract", "The prompts, calls and results of some turns, also compacted ones."),
    session="needed",
    scans=True,
)
def extract(context: Context, params: ExtractParams) -> Extract:
    session = scope.resolve(context.db, params)
    start, end = params.start, params.end or params.start
    if end < start:
        raise ForgeError("invalid_params", f"the range ends at turn {end}, before its start", "Swap the two numbers.")
    chosen = turns_between(context, session, start, end)
    pages = _pages(_lines(events_of(context, session, chosen), params.link_context), params.max_chars)
    if params.page > len(pages):
        raise ForgeError("page_not_found", f"there are only {len(pages)} pages", "Ask for an earlier page.")
    return {
        "session": session.id,
        "text": pages[params.page - 1],
        "page": params.page,
        "pages": len(pages),
        "turnCount": len(chosen),
        "eventCount": sum(turn.event_count for turn in chosen),
        "contextChars": sum(turn.context_chars for turn in chosen),
    }


def _lines(events: Iterable[TurnEvent], with_prompts: bool) -> list[str]:
    prompts: list[str] = []
    trajectories: dict[int, list[str]] = {}
    numbered = list(events)
    for (turn, _), (event, ended) in zip(numbered, with_outcomes(event for _, event in numbered), strict=True):
        if event.type == "user/message":
            prompts.append(f"[user, turn {turn}] {clipped(event.data['text'], 1500, 500)}")
        elif line := _line(event, ended):
            trajectories.setdefault(turn, []).append(line)
    lines = prompts if with_prompts else []
    for turn, done in sorted(trajectories.items()):
        lines += [f"--- turn {turn} ---", *done]
    return lines


def _line(event: Event, ended: Ended | None) -> str | None:
    data = event.data
    match event.type:
        case "assistant/message":
            return f"[assistant] {clipped(data['text'], 400, 200)}"
        case "tool/call":
            return f"[tool-call] {data['name']}({_arguments(data)})"
        case "tool/result" if ended:
            name, outcome = ended.call.name or "call", ended.outcome
            if outcome.flagged or outcome.status == "failed":
                # Diagnostics come at the end of an output.
                exited = f" (exit {data['exitCode']})" if data.get("exitCode") else ""
                return f"[tool-result ERROR] {name}{exited}: {clipped(data['output'], 300, 700)}"
            how = f" ({outcome.status})" if outcome.stop else ""
            return f"[tool-result] {name}{how}: {clipped(data['output'], 200, 100)}"
        case "compaction/end" if not data.get("error"):
            return "[compaction]"
    return None


def _arguments(data: Data) -> str:
    if isinstance(call := call_of(data), Shell):
        return clipped(call.command, 600, 200)
    return clipped(msgspec.json.encode(arguments(data)).decode(), 300)


def _pages(lines: list[str], max_chars: int) -> list[str]:
    """Whole lines where they fit; a longer one continues on the next page."""
    pages: list[str] = []
    for line in lines:
        if pages and len(pages[-1]) + 1 + len(line) <= max_chars:
            pages[-1] += "\n" + line
        else:
            pages += [line[start : start + max_chars] for start in range(0, len(line), max_chars)]
    return pages or [""]
