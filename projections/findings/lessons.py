"""Failures that recur across sessions, with the advice that would prevent them."""

import re
from collections import Counter

from forge.events.log.database import as_list
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import clauses_of
from forge.projections.findings import by_cause, template
from forge.projections.findings.drafting import RECORD, block, instead, name_for, skill_body
from forge.projections.findings.finding import (
    Example,
    Finding,
    Fix,
    Group,
    Kind,
    Proposal,
    State,
    spread,
)
from forge.projections.mining.evidence import ADVISED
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
    r"^refused": "a refusal",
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


def tokens_of(context: Context, group: Group) -> int:
    """What the failed calls typed and got back, at four characters to a token."""
    sql = """SELECT sum(typed + returned) / 4 FROM attempt_texts CROSS JOIN attempts USING (session, position)
             WHERE position IN (SELECT value FROM json_each(?))"""
    return int(context.db.execute(sql, (as_list(each.position for each in group.occurrences),)).fetchone()[0])


def _describe(context: Context, group: Group, state: State, skill: str | None) -> Lesson:
    sql = f"""SELECT position, command, line, iif({ADVISED}, worked, NULL) AS remedy
              FROM attempt_texts CROSS JOIN attempts USING (session, position)
              WHERE position IN (SELECT value FROM json_each(?)) ORDER BY remedy IS NULL, at DESC, position LIMIT 200"""
    occurrences = {each.position: each for each in group.occurrences}
    rows = context.db.execute(sql, (as_list(occurrences),)).fetchall()
    fixes = [Fix(command, worked) for _, command, _, worked in rows if worked]
    fixes.sort(key=lambda fix: len(fix.failed) + len(fix.worked))
    examples = spread(rows, lambda row: occurrences[row[0]].family, _EXAMPLES)
    tokens = tokens_of(context, group)
    return Lesson(
        **group.fields(KIND.name, state),
        signature=group.title,
        advice=group.advice,
        tokens=tokens,
        skill=skill,
        examples=[
            Example(occurrences[at].session, occurrences[at].turn, command, line) for at, command, line, _ in examples
        ],
        fixes=spread(fixes, lambda fix: fix.worked, _FIXES),
        facts=[f"about {tokens:,} tokens"],
    )


def _draft(lesson: Lesson) -> Proposal:
    example = lesson.examples[0]
    parts = [
        *filter(None, [lesson.advice]),
        RECORD,
        f"This error occurred {lesson.count} times in {lesson.sessions} sessions:",
        block(example.output or ""),
    ]
    if lesson.fixes:
        parts += ["## What worked", *map(instead, lesson.fixes)]
    elif not lesson.advice:
        parts += [
            "It came from:",
            block(example.command, "sh"),
            "## What to do",
            "No safe remedy is known. If a guard refused the command, ask the user rather than work round it.",
        ]
    trouble = next(words for sign, words in _TROUBLES.items() if re.search(sign, lesson.signature, re.I))
    programs = _programs(lesson)
    subject = " or ".join(f"`{name}`" for name in programs)
    name, when = f"fix {subject} {trouble}", f"{subject or 'a shell command'} fails with {trouble}"
    if lesson.advice and trouble == _TROUBLES[""]:
        name, when = lesson.advice.partition(": ")[0], f"running {subject or 'shell commands'}"
    # Every session reads the description, so there the advice can prevent the failure.
    description = template.inert(f"Use when {when} (lesson {lesson.id}). {lesson.advice or ''}".strip())
    return Proposal(name_for(name, lesson.id), description, skill_body(parts), line=lesson.advice or "")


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


KIND = Kind("lesson", "Lessons", "errors that recur", "skill", by_cause.group, _describe, _draft)
