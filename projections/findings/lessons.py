"""Errors that recur across sessions, with what then worked."""

import math
import re
from collections import Counter, defaultdict

from forge.events.log.database import as_list
from forge.events.model import Data
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import clauses_of
from forge.projections.findings.drafting import RECORD, block, instead, name_for, skill_body
from forge.projections.findings.finding import (
    Example,
    Finding,
    Fix,
    Group,
    Grouping,
    Kind,
    Occurrence,
    Proposal,
    State,
    spread,
)
from forge.projections.mining.evidence import ADVISED, FAMILY
from forge.projections.mining.signatures import LINT_RULE
from forge.projections.query import Context

_EXAMPLES, _FIXES = 5, 3
# Every session reads a skill's name and description, so they tell of an error in these words and never in its own.
_TROUBLES = {
    r"command not found": "a missing command",
    r"no module named|cannot find (?:module|package)": "a missing module",
    r"no matches found|bad pattern": "an unmatched glob",
    r"(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal|bad|no such) (?:flag|option|argument)": "an unknown option",
    r"missing script|script not found|no rule to make|(?:unknown|unrecogni[sz]ed) (?:sub)?command": "an unknown task",
    r"permission denied|not permitted|forbidden": "a permission error",
    r"connection refused|could not be resolved|cannot connect": "a connection error",
    r"already in use|EADDRINUSE": "a port in use",
    r"^=+ not found": "zsh's expansion of a leading equals sign",
    r"(?:unknown|bad|single) revision|ambiguous argument|invalid (?:object|reference)": "an unknown revision",
    r"HTTP [45]\d\d": "an HTTP error",
    r"^lint rule": "a lint finding",
    r"not found|no such file|could not (?:find|locate)": "something missing",
    r"": "a recurring error",
}
_PROGRAM = re.compile(r"[\w.+-]{1,30}")


class Lesson(Finding, kw_only=True):
    signature: str
    advice: str | None
    tokens: int
    skill: str | None
    fixes: list[Fix]


def advice_for(context: Context, group: Group) -> str | None:
    if group.title.startswith("no matches found"):
        return "Quote arguments that contain `*`, `?` or `[`: the shell is zsh."
    sql = f"""SELECT old, new FROM changes JOIN attempts USING (session, position)
              WHERE position IN (SELECT value FROM json_each(?)) AND kind = 'program' AND {ADVISED}"""
    change = context.db.execute(sql, (as_list(each.position for each in group.occurrences),)).fetchone()
    if change and group.title == f"command not found: {change[0]}" and all(map(_PROGRAM.fullmatch, change)):
        return f"Use `{change[1]}`: there is no `{change[0]}` here."
    return None


def tokens_of(context: Context, group: Group) -> int:
    """What the failed calls typed and got back, at four characters to a token."""
    sql = """SELECT sum(typed + returned) / 4 FROM attempt_texts CROSS JOIN attempts USING (session, position)
             WHERE position IN (SELECT value FROM json_each(?))"""
    return int(context.db.execute(sql, (as_list(each.position for each in group.occurrences),)).fetchone()[0])


def _group(context: Context, sessions: str, values: Data) -> Grouping:
    every: dict[str, Group] = {}
    fixed_in = defaultdict(set)
    for lesson, signature, advised, *row in context.db.execute(
        f"""SELECT lesson, signature, {ADVISED}, position, {FAMILY}, id, turn, at, project
            FROM attempts JOIN attempt_texts USING (session, position)
            JOIN view_sessions USING (session) JOIN sessions ON key = session
            WHERE lesson IS NOT NULL AND session IN {sessions} ORDER BY at, position""",
        values,
    ):
        every.setdefault(lesson, Group(lesson, signature, [])).occurrences.append(occurrence := Occurrence(*row))
        if advised:
            fixed_in[lesson].add(occurrence.family)
    listed = [group for group in every.values() if group.sessions > 1]
    listed.sort(
        key=lambda each: (-_worth(each.title, each.sessions, len(fixed_in[each.id])), -len(each.occurrences), each.id)
    )
    return Grouping({group.id: group for group in listed}, every)


def _worth(signature: str, families: int, fixed: int) -> float:
    """A known fix counts for more than frequency. A linter states its rule each time, so there is less to learn."""
    return math.sqrt(families) * (1 + min(fixed, 2) / 4) * (0.5 if signature.startswith(LINT_RULE) else 1)


def _describe(context: Context, group: Group, state: State, skill: str | None) -> Lesson:
    sql = f"""SELECT position, command, line, iif({ADVISED}, worked, NULL) AS remedy
              FROM attempt_texts CROSS JOIN attempts USING (session, position)
              WHERE position IN (SELECT value FROM json_each(?)) ORDER BY remedy IS NULL, at DESC, position LIMIT 200"""
    occurrences = {each.position: each for each in group.occurrences}
    rows = context.db.execute(sql, (as_list(occurrences),)).fetchall()
    fixes = [Fix(command, worked) for _, command, _, worked in rows if worked]
    fixes.sort(key=lambda fix: len(fix.failed) + len(fix.worked))
    examples = spread(rows, lambda row: occurrences[row[0]].family, _EXAMPLES)
    return Lesson(
        **group.fields(KIND.name, state),
        signature=group.title,
        advice=advice_for(context, group),
        tokens=tokens_of(context, group),
        skill=skill,
        examples=[
            Example(occurrences[at].session, occurrences[at].turn, command, line) for at, command, line, _ in examples
        ],
        fixes=spread(fixes, lambda fix: fix.worked, _FIXES),
    )


def _draft(lesson: Lesson) -> Proposal:
    example = lesson.examples[0]
    parts = [
        RECORD,
        f"This error occurred {lesson.count} times in {lesson.sessions} sessions:",
        block(example.output or ""),
    ]
    if lesson.fixes:
        parts += ["## What worked", *map(instead, lesson.fixes)]
    else:
        parts += [
            "It came from:",
            block(example.command, "sh"),
            "## What to do",
            "No safe remedy is known. If a guard refused the command, ask the user rather than work round it.",
        ]
    trouble = next(words for sign, words in _TROUBLES.items() if re.search(sign, lesson.signature, re.I))
    programs = _programs(lesson)
    subject = " or ".join(f"`{name}`" for name in programs)
    description = f"Use when {subject or 'a shell command'} fails with {trouble} (lesson {lesson.id})."
    return Proposal(name_for(f"fix {subject} {trouble}", lesson.id), description, skill_body(parts))


def _programs(lesson: Lesson) -> list[str]:
    """Those that the agent ran in most examples, or the one of them that is missing. Output has no say in this."""
    runs = [clauses_of(each.command) for each in lesson.examples]
    for name in (name for clauses in runs for clause in clauses for name in (*clause.wrappers, clause.program)):
        if lesson.signature == f"command not found: {name}" and _PROGRAM.fullmatch(name):
            return [name]
    working = ([clause for clause in clauses if not vocabulary.is_glue(clause)] or clauses[:1] for clauses in runs)
    counts = Counter(name for clauses in working for name in dict.fromkeys(clause.program for clause in clauses))
    most = max(counts.values(), default=0)
    return [name for name, count in counts.items() if count == most > len(runs) / 2 and _PROGRAM.fullmatch(name)][:2]


KIND = Kind("lesson", "Lessons", "errors that recur", "skill", _group, _describe, _draft)
