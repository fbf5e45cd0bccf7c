"""Which of a project's confirmed advice a new session is told, and what each sentence has prevented."""

import time
from collections import defaultdict
from typing import Annotated, Literal, NamedTuple

from forge.config.errors import ForgeError
from forge.events.model import Millis, digest, iso
from forge.events.operation import Cli, Command, operation
from forge.events.operation import Group as Commands
from forge.projections import instructions, scope
from forge.projections.findings import by_cause, lessons
from forge.projections.findings.effect import MIN_EXPECTED, MIN_SESSIONS_AFTER, Effect, Period, period
from forge.projections.findings.finding import Group, Occurrence, Result
from forge.projections.findings.identity import Mined
from forge.projections.mining.evidence import FAMILY, OURS
from forge.projections.query import Caller, Context, ProjectParams
from forge.projections.text import without_tags
from forge.projections.views import kept_lines

MOST_LINES, MOST_BYTES = 5, 800
_DAY = 24 * 3600 * 1000
STALE_MILLIS, _LONGEST_MILLIS = 90 * _DAY, 365 * _DAY
Standing = Literal["told", "kept", "said", "dismissed", "ineffective", "stale", "no room", "off"]


class Weighed(NamedTuple):
    """All that the log says about one sentence. This is the costly part, so the daemon has it ready."""

    lesson: str
    text: str
    sessions: int
    last_at: int
    dismissed: bool
    kept_under: list[str]  # the ids that its line may have in an instruction file
    since: int | None  # when it was first told or kept
    last_told_at: int
    effect: Effect
    ineffective: bool

    @property
    def line(self) -> str:
        return f"[forge] From {self.sessions} sessions: {without_tags(' '.join(self.text.split()))}"


def confirmed(context: Context, folder: str, before: int | None = None) -> list[Group]:
    """A project's lessons with advice, the costliest first, also if dismissed. `before` leaves out what came since."""
    listed = by_cause.group(context, OURS.format(scope.IN_PROJECT), scope.project_values(folder), before).listed
    advised = (group for group in listed.values() if group.advice)
    return sorted(advised, key=lambda group: (-group.sessions, -lessons.tokens_of(context, group), group.id))


def weigh(context: Context, folder: str, before: int | None = None) -> list[Weighed]:
    """The costliest first. Lessons that have the same advice count as one."""
    by_text = defaultdict(list)
    for each in confirmed(context, folder, before):
        by_text[each.advice or ""].append(each)
    if not by_text:
        return []
    mined = Mined(context, lessons.KIND, ProjectParams(cwd=folder))
    dismissed, starts = mined.dismissed(), _starts(context, folder)
    lines = [(line, mined.heirs(line.finding)) for line in kept_lines.standing(context, lessons.KIND.name, folder)]
    weighed = []
    for text, same in by_text.items():
        ids = {each.id for each in same}
        occurrences = [occurrence for each in same for occurrence in each.occurrences]
        kept = [line for line, heirs in lines if not ids.isdisjoint(heirs)]
        told = {family: at for family, at in _told(context, text) if family in starts and at < (before or at + 1)}
        given = {family: start for family, start in starts.items() if kept and start >= kept[0].at} | told
        since = min([*told.values(), *(line.at for line in kept)], default=None)
        weighed.append(
            Weighed(
                lesson=same[0].id,
                text=text,
                sessions=len({each.family for each in occurrences}),
                last_at=max(each.at for each in occurrences),
                dismissed=not ids.isdisjoint(dismissed),
                kept_under=[line.finding for line in kept],
                since=since,
                last_told_at=max(told.values(), default=0),
                effect=_effect(occurrences, starts, given, since),
                ineffective=_does_not_help(_effect(occurrences, starts, told, since)),
            )
        )
    return weighed


def _starts(context: Context, folder: str) -> dict[str, int]:
    """A session that called no tool could not have had the error, and would only flatter the advice."""
    sql = f"""SELECT {FAMILY}, min((SELECT start_at FROM view_turns WHERE session = key AND turn = 1)) AS start
              FROM (SELECT * FROM view_sessions WHERE tool_calls AND {scope.IN_PROJECT}) JOIN sessions ON key = session
              GROUP BY 1 HAVING start IS NOT NULL"""
    return dict(context.db.execute(sql, scope.project_values(folder)))


def _told(context: Context, text: str) -> list[tuple[str, int]]:
    sql = f"""SELECT {FAMILY}, min(at) FROM view_told CROSS JOIN view_sessions USING (session)
              JOIN sessions ON key = session WHERE advice = ? GROUP BY 1"""
    return context.db.execute(sql, (digest(text),)).fetchall()


def _effect(occurrences: list[Occurrence], starts: dict[str, int], given: dict[str, int], since: int | None) -> Effect:
    """Sessions from before the error first happened are left out: its cause may not have existed then."""
    first = min((starts.get(each.family, each.at) for each in occurrences), default=0)
    end = since or float("inf")
    earlier = {family for family, start in starts.items() if first <= start < end and family not in given}
    return Effect(
        period(earlier, [each for each in occurrences if each.at < end]),
        period(set(given), [each for each in occurrences if each.at >= given.get(each.family, 0)]),
    )


def _does_not_help(effect: Effect) -> bool:
    """Only sessions that were told count, so once the telling stops, nothing can start it again."""
    enough = effect.after.sessions >= MIN_SESSIONS_AFTER and effect.after.affected >= MIN_EXPECTED
    return enough and effect.after.affected >= 0.75 * effect.expected


def choose(weighed: list[Weighed], files: list[str], now: int) -> list[tuple[Weighed, Standing]]:
    """Given the texts of the instruction files that the session reads."""
    marked = {finding for text in files for finding in instructions.kept_in(text)}
    chosen: list[tuple[Weighed, Standing]] = []
    lines: list[str] = []
    for each in weighed:
        # While it is being told, the error's absence is what it is for.
        is_current = now - max(each.last_at, each.last_told_at) < STALE_MILLIS and now - each.last_at < _LONGEST_MILLIS
        standing: Standing = "told"
        if not marked.isdisjoint([each.lesson, *each.kept_under]):
            standing = "kept"
        elif each.dismissed or each.ineffective or not is_current:
            standing = "dismissed" if each.dismissed else "ineffective" if each.ineffective else "stale"
        elif any(instructions.says(text, each.text) for text in files):
            standing = "said"
        elif len(lines) == MOST_LINES or len("\n".join([*lines, each.line]).encode()) > MOST_BYTES:
            standing = "no room"
        else:
            lines.append(each.line)
        chosen.append((each, standing))
    return chosen


def to_tell(weighed: list[Weighed], folder: str, host: str | None) -> list[Weighed]:
    files = list(instructions.read(folder, host).values()) if weighed else []
    return [each for each, standing in choose(weighed, files, time.time_ns() // 1_000_000) if standing == "told"]


class ToldParams(Caller, kw_only=True):
    host: Annotated[str | None, Cli("a session of this host, which reads its own files", "H", reads="host")] = None
    before: Millis | None = None  # as it would have been then


class Line(Result):
    id: str
    text: str
    standing: Standing
    sessions: int
    last_at: str
    since: str | None
    before: Period
    after: Period
    prevented: int  # the sessions that would have had the error at the old rate, less those that did
    verdict: str | None
    answer: str | None  # the same in a sentence


class Told(Result):
    text: str
    lines: list[Line]


@operation(
    "told",
    command=Command("told", "show what a new session here is told, and what each line has prevented", Commands.KEEPING),
    scans=True,
    indexed=True,
)
def told(context: Context, params: ToldParams) -> Told:
    if not params.cwd:
        raise ForgeError("invalid_params", "give `cwd`: advice is for one project")
    files = instructions.read(params.cwd, params.host).values()
    chosen = choose(weigh(context, params.cwd, params.before), [*files], params.before or time.time_ns() // 1_000_000)
    if not context.settings.advice_enabled:
        chosen = [(each, "off" if standing in ("told", "no room") else standing) for each, standing in chosen]
    words = {finding: line for text in files for finding, line in instructions.kept_in(text).items()}
    lines = [
        Line(
            id=each.lesson,
            text=next(filter(None, map(words.get, [each.lesson, *each.kept_under])), each.text),
            standing=standing,
            sessions=each.sessions,
            last_at=iso(each.last_at),
            since=iso(each.since) if each.since else None,
            before=each.effect.before,
            after=each.effect.after,
            prevented=max(0, int(each.effect.expected) - each.effect.after.affected),
            verdict=each.effect.verdict("helped", "ineffective") if each.since else None,
            answer=each.effect.sentence("This error hit") if each.since else None,
        )
        for each, standing in chosen
    ]
    return Told("\n".join(each.line for each, standing in chosen if standing == "told"), lines)
