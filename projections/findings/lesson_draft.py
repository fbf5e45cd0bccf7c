"""A lesson as a skill: its name, when to use it, and what to do."""

import re
from collections import Counter

from forge.projections.calls import vocabulary
from forge.projections.calls.shell import clauses_of
from forge.projections.findings import template
from forge.projections.findings.drafting import RECORD, block, instead, name_for, skill_body
from forge.projections.findings.finding import Finding, Fix, Proposal, spread
from forge.projections.mining import causes, forms

# Every session reads a skill's name and description, so they tell of an error in these words and never in its own.
_TROUBLES = {
    r"command not found": "a missing command",
    r"no module named|cannot find (?:module|package)": "a missing module",
    r"no matches found|bad pattern": "an unmatched glob",
    r"(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal|bad|no such) (?:flag|option|argument)": "an unknown option",
    r"missing script|script not found|no rule to make|(?:unknown|unrecogni[sz]ed) (?:sub)?command": "an unknown task",
    r"^unknown skill": "an unknown skill",
    r"permission denied|not permitted|forbidden": "a permission error",
    r"connection refused|could not be resolved|cannot connect": "a connection error",
    r"already in use|EADDRINUSE": "a port in use",
    r"^=+ not found": "zsh's expansion of a leading equals sign",
    r"(?:unknown|bad|single) revision|ambiguous argument|invalid (?:object|reference)": "an unknown revision",
    r"HTTP [45]\d\d": "an HTTP error",
    r"^refused": "a refusal",
    r"not found|no such file|could not (?:find|locate)": "something missing",
}
_TELLING_CHARS, _MOST_ERRORS = 240, 3
_INCIDENTAL = re.compile(r'(?: 2>&1| \| (?:tail|head) (?:-n |-)\d+|  # with \{"timeout\w*": \d+\})++$', re.M)
_MISSING = re.compile(r"There is no skill named `([\w:-]+)`|Run commands without `(\w+)`")
_BY_FULL_NAME = re.compile(r"Call `([\w:-]+)` by its full name")
_PROGRAM = re.compile(r"[\w.+-]{1,30}")
_CAUSES = {each.title: each for each in (*causes.CAUSES, causes.DRIFT, causes.BACKTICKS, causes.JOINED_LINES)}
_NO_REMEDY = "forge knows no safe remedy for this error, so this is not worth a skill until you add what to do."


def of(lesson: Finding, advice: str | None) -> Proposal:
    example = lesson.examples[0]
    # A program's own suggestions may be ones that forge would not make.
    errors = [(each.output or "").partition("\\n\\n")[0] for each in lesson.examples]
    # One cause has many messages, and an agent must know it by any of them.
    errors = spread(errors, lambda line: re.sub(r"\S*[/\d]\S*", "", line), _MOST_ERRORS if advice else 1)
    parts = [
        *filter(None, [advice]),
        RECORD,
        f"This error occurred {lesson.count} times in {lesson.sessions} sessions:"
        if lesson.count > 1
        else "The error:",
        block("\n".join(errors)),
    ]
    if fixes := _telling(lesson.fixes) if advice else lesson.fixes:
        parts += ["## What worked", *map(instead, spread(fixes, _what_it_shows, len(fixes)))]
    elif not advice:
        parts += [
            "It came from:",
            block(example.command, "sh"),
            "## What to do",
            "No safe remedy is known. If a guard refused the command, ask the user rather than work round it.",
        ]
    name, when = _naming(lesson, advice)
    # Every session reads the description, so there the advice can prevent the failure.
    # Without advice, only the id tells it from another lesson's.
    description = template.inert(f"Use {when}. {advice}" if advice else f"Use {when} (lesson {lesson.id}).")
    doubt = "" if advice or lesson.fixes else _NO_REMEDY
    return Proposal(name, description, skill_body(parts), line=advice or "", doubt=doubt)


def _telling(fixes: list[Fix]) -> list[Fix]:
    """Beside advice, a fix is only an example, and so must be short and plain."""
    bare = (Fix(_INCIDENTAL.sub("", fix.failed), _INCIDENTAL.sub("", fix.worked)) for fix in fixes)
    return [
        fix
        for fix in bare
        if fix.failed != fix.worked
        and len(text := f"{fix.failed}\n{fix.worked}") <= _TELLING_CHARS
        and template.inert(text) == text
    ]


def _what_it_shows(fix: Fix) -> tuple[str, ...]:
    """A step that comes first is the same remedy, whatever follows it."""
    if fix.worked.endswith(f"\n{fix.failed}"):
        return (fix.worked.removesuffix(fix.failed),)
    return tuple(vocabulary.name(clause) for clause in clauses_of(fix.failed) if not clause.piped)


def _naming(lesson: Finding, advice: str | None) -> tuple[str, str]:
    """The skill's name, and when to use it."""
    if found := _MISSING.match(advice or ""):
        when = f"before loading the skill `{found[1]}`" if found[1] else f"before running `{found[2]}`"
        return name_for(f"no {found[1] or found[2]} {'skill' if found[1] else 'command'}", lesson.id), when
    if found := _BY_FULL_NAME.match(advice or ""):
        return name_for(f"qualify {found[1]}", lesson.id), f"before calling `{found[1]}`"
    trouble = next((words for sign, words in _TROUBLES.items() if re.search(sign, lesson.title, re.I)), None)
    is_known = lesson.title in _CAUSES
    # A cause that is the same everywhere strikes whatever happens to be run, unless its advice names the program.
    programs = _named_in(advice or "", lesson) if is_known else _programs(lesson)
    subject = " or ".join(f"`{name}`" for name in programs)
    fails = f"{subject or 'a shell command'} fails"
    if trouble or not advice:
        trouble = trouble or "a recurring error"
        name = f"fix {' '.join(each for each in programs if each.lower() not in trouble.split())} {trouble}"
        return name_for(name, lesson.id), f"when {fails} with {trouble}"
    if is_known:
        name = "-".join(re.findall("[a-z0-9]+", re.sub(r"(?<![\w-])(?:an?|the) |'s\b", "", lesson.title.lower())))
        fails = "a shell command fails" if set(programs) & set(lesson.title.split()) else fails
        because = f"when {fails} {'with' if ':' in lesson.title else 'because'} {lesson.title}"
        return name, _CAUSES[lesson.title].when or because
    occasion = _occasion(lesson, advice) or subject or "shell commands"
    return name_for(advice.partition(": ")[0], lesson.id), f"before running {occasion}"


def _occasion(lesson: Finding, advice: str) -> str:
    """A runner such as `npm` starts most of a project's commands, so its name alone would call for the skill always."""
    runs = [clauses_of(each.command) for each in lesson.examples]
    if re.search(r"\btests?\b", advice) and 2 * sum(any(map(vocabulary.is_test, each)) for each in runs) > len(runs):
        return "tests"
    ran = {name for clauses in runs for each in clauses for name in (each.program, forms.named(each))}
    # Only what the advice itself names, since advice for a whole program holds for its other tasks too.
    named = [span for span in dict.fromkeys(advice.split("`")[1::2]) if span in ran]
    return " or ".join(f"`{name}`" for name in named[:2])


def _named_in(advice: str, lesson: Finding) -> list[str]:
    """The programs that the advice speaks of, and that every example ran."""
    runs = [{clause.program for clause in clauses_of(each.command)} for each in lesson.examples]
    named = dict.fromkeys(span.partition(" ")[0] for span in advice.split("`")[1::2])
    return [name for name in named if name != "cd" and all(name in programs for programs in runs)][:2]


def _programs(lesson: Finding) -> list[str]:
    """Those that the agent ran in most examples, or the one of them that is missing. Output has no say in this."""
    runs = [clauses_of(each.command) for each in lesson.examples]
    for name in (name for clauses in runs for clause in clauses for name in (*clause.wrappers, clause.program)):
        if lesson.title == f"command not found: {name}" and _PROGRAM.fullmatch(name):
            return [name]
    working = (vocabulary.without_glue(clauses) or clauses[:1] for clauses in runs)
    counts = Counter(name for clauses in working for name in dict.fromkeys(clause.program for clause in clauses))
    most = max(counts.values(), default=0)
    return [name for name, count in counts.items() if count == most > len(runs) / 2 and _PROGRAM.fullmatch(name)][:2]
