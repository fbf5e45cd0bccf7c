"""What a person keeps having to say: a rule that they repeat, or a routine that they retype."""

import re

from forge.events.log.database import as_list
from forge.events.model import Data, digest
from forge.projections import scope
from forge.projections.findings import template
from forge.projections.findings.drafting import name_for, plain
from forge.projections.findings.finding import (
    Example,
    Finding,
    Group,
    Grouping,
    Kind,
    Occurrence,
    Proposal,
    State,
    spread,
)
from forge.projections.habits import recurring, wording
from forge.projections.habits.recurring import Saying
from forge.projections.habits.requests import as_order
from forge.projections.habits.wording import Put
from forge.projections.mining.evidence import FAMILY
from forge.projections.query import Context
from forge.projections.text import preview

_EXAMPLES, _MOST_READ, _MOST_COMPARED = 5, 30, 8
_MENTION = re.compile(r"(?<!\S)@(?=[\w./-]*[\w/]\.\w+(?![\w/]))")


class Habit(Finding, kw_only=True):
    line: str | None  # of a rule
    others: list[str]  # of a routine, the other tellings


class _Group(Group):
    """Carries what the grouping found to `describe`."""

    habit: recurring.Habit


def _group(context: Context, sessions: str, values: Data) -> Grouping:
    # A subagent's prompts are an agent's words, and a teammate's are not the user's.
    sql = f"""SELECT session, {FAMILY}, id, project FROM view_sessions JOIN sessions ON key = session
              WHERE session IN {sessions} AND parent IS NULL AND {scope.OWN}"""
    about = {key: row for key, *row in context.db.execute(sql, values)}
    family_of = {str(key): row[0] for key, row in about.items()}
    families = {}
    for terms, keys in context.db.execute("SELECT terms, group_concat(session) FROM requests GROUP BY terms"):
        if found := {family_of[key] for key in keys.split(",") if key in family_of}:
            families[terms] = found

    def sayings(requests: list[str]) -> list[Saying]:
        sql = """SELECT at, position, turn, terms, stressed, rides, session FROM requests
                 WHERE terms IN (SELECT value FROM json_each(?))"""
        rows = context.db.execute(sql, (as_list(requests),))
        return [Saying._make((*row, about[row[-1]][0])) for row in rows if row[-1] in about]

    def occurrence(each: Saying) -> Occurrence:
        family, session, project = about[each.session]
        return Occurrence(each.position, family, session, each.turn, each.at, project)

    listed: dict[str, Group] = {}
    former: dict[str, Group] = {}
    for habit in recurring.habits(families, sayings):
        said = sorted(habit.sayings + [each for step in habit.steps for each in step.sayings])
        prompts = {each.position: each for each in sorted(said + habit.mentions)}
        # Later sessions leave the first request as it is. If earlier ones arrive, any request's id still leads here.
        group = _Group(_id(said[0].terms), " ".join(sorted(habit.core)), list(map(occurrence, prompts.values())))
        group.habit = habit
        listed[group.id] = group
        former |= {_id(terms): group for terms in {each.terms for each in said}}
    return Grouping(listed, listed, former)


def _id(terms: str) -> str:
    return digest(f"habit {terms}")[:8]


def _describe(context: Context, group: Group, state: State, kept_as: str | None) -> Habit:
    assert isinstance(group, _Group)
    habit, is_routine = group.habit, group.habit.is_routine
    likeliest = sorted(habit.sayings, key=lambda each: (not each.stressed, -each.at, each.terms))
    sql = """SELECT position, clause, sentence, text, ? FROM request_texts JOIN request_prompts USING (position)
             WHERE position = ? AND terms = ?"""
    puts = [
        Put(*context.db.execute(sql, (each.stressed, each.position, each.terms)).fetchone())
        for each in spread(likeliest, lambda each: each.position, _MOST_READ)
    ]
    clarity = wording.clarity_of_routine if is_routine else wording.clarity_of_rule
    puts.sort(key=lambda put: -clarity(put, habit.terms))
    occurrences = {each.position: each for each in group.occurrences}
    examples = spread(puts, lambda put: occurrences[put.position].family, _EXAMPLES)
    text = puts[0].prompt if is_routine else wording.rule_text(puts[0], habit.core)
    return Habit(
        **group._replace(title=text).fields(KIND.name, state),
        examples=[Example(occurrences[at].session, occurrences[at].turn, prompt) for at, _, _, prompt, _ in examples],
        facts=["routine" if is_routine else "rule"],
        line=None if is_routine else as_order(puts[0].clause),
        others=[put.prompt for put in puts[1 : _MOST_COMPARED + 1]],
    )


def _draft(habit: Habit) -> Proposal:
    if habit.line:
        # In an instruction file, `@name` would import a file.
        line = plain(re.sub(r"(?<!\S)@(?=\S)", "", habit.line))
        description = template.inert(f"Use on every task, to follow a standing rule of the user's: {line}")
        doubt = f"A rule is not worth a skill: `forge-cli keep {habit.id}` puts it in the instruction file."
        return Proposal(_name(line, habit), description, template.inert(line), line=line, doubt=doubt)
    text = plain(habit.title)
    found = wording.arguments(text, list(map(plain, habit.others)))
    names = ["$ARGUMENTS"] if len(found) == 1 else [f"<argument {number + 1}>" for number in range(len(found))]
    starts, ends = [0, *(each.end for each in found)], [*(each.start for each in found), len(text)]
    # A file's name serves without the `@`, which would have to be escaped.
    fixed = [_MENTION.sub("", text[start:end]) for start, end in zip(starts, ends, strict=True)]
    parts = ["".join(template.inert(part) + name for part, name in zip(fixed, [*names, ""], strict=True))]
    if found:
        earlier = ("; ".join(template.inert(preview(value, 60)) for value in each.values[:3]) for each in found)
        parts += [
            "## Arguments",
            "Take them from what the user gave with this skill's name, and ask for one that is missing."
            + " They gave: $ARGUMENTS" * (len(found) > 1),
            "\n".join(f"- Argument {number + 1} has been: {values}" for number, values in enumerate(earlier)),
        ]
    description = template.inert(f"Use when the user asks for this routine: {preview('…'.join(fixed), 200)}")
    return Proposal(_name(as_order(" ".join(fixed)), habit), description, "\n\n".join(parts))


def _name(text: str, habit: Habit) -> str:
    return name_for(re.sub(r"'\w+|\S*/|\b(?:at|in|on|it|them|then|me)\b", "", text), habit.id)


KIND = Kind("habit", "Habits", "what you keep having to say", "skill", _group, _describe, _draft)
