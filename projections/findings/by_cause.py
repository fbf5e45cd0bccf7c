"""Joins failures that have one cause, whatever their messages, and decides which advice is confirmed."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

from forge.events.log.database import as_list, column
from forge.events.model import Data
from forge.projections.findings.finding import Group, Grouping, Occurrence
from forge.projections.mining import forms, rules
from forge.projections.mining.causes import DRIFT
from forge.projections.mining.evidence import DOUBTED, FAMILY, OPPOSED
from forge.projections.mining.symptoms import BLAMELESS
from forge.projections.query import Context


class _Failure(NamedTuple):
    where: Occurrence
    message: str  # the id of its signature
    signature: str
    blame: str
    program: str  # with its subcommand, for an error of usage
    fixed: bool
    rule: str | None
    named: bool
    against: str
    fallback: str | None
    opposed: bool


_Cause = tuple[str | None, list[_Failure]]  # with its confirmed rule
_Worked = Callable[[set[str], list[_Failure], int], bool]


def group(context: Context, sessions: str, values: Data, before: int | None = None) -> Grouping:
    """`before` leaves out what has happened since."""
    until = math.inf if before is None else before
    by_message = defaultdict(list)
    for row in context.db.execute(
        f"""SELECT position, {FAMILY}, id, turn, at, project, lesson, signature, blame, program, fixed,
                   iif(blame != 'known' AND position IN {DOUBTED}, NULL, rule), named, against, fallback,
                   position IN {OPPOSED}
            FROM symptoms CROSS JOIN attempts USING (session, position) JOIN attempt_texts USING (session, position)
            JOIN view_sessions USING (session) JOIN sessions ON key = session
            WHERE lesson IS NOT NULL AND +session IN {sessions} AND at < :until ORDER BY at, position""",
        values | {"until": until},
    ):
        by_message[row[6]].append(_Failure(Occurrence(*row[:6]), *row[6:]))
    every, worth, worked = {}, {}, _worked(context, until)
    for rule, failures in _with_guesses_joined(_joined(list(by_message.values()))):
        # The first message gives the id, since later ones come and go.
        key, title = failures[0].message, Counter(each.signature for each in failures).most_common(1)[0][0]
        advice = rule or failures[-1].fallback
        advice = advice if advice and _holds(advice, failures, worked) else None
        advice = advice and (_by_full_name(context, failures, until) or advice)
        found = Group(key, DRIFT.title if rule == DRIFT.advice else title, [each.where for each in failures], advice)
        every[key] = found
        if found.sessions > 1 and _is_a_lesson(found, failures, worked):
            worth[key] = math.sqrt(found.sessions) * (1.5 if advice else 1), len(failures)
    listed = sorted(worth, key=lambda key: (-worth[key][0], -worth[key][1], key))
    former = {key: Group(key, some[0].signature, [each.where for each in some]) for key, some in by_message.items()}
    return Grouping({key: every[key] for key in listed}, every, former)


def _joined(by_message: list[list[_Failure]]) -> list[_Cause]:
    """Messages whose best rule is the same are one cause, if together they confirm it."""
    best = [(_best_rule(failures), failures) for failures in by_message]
    # One runner supplies all of a program's modules, also those that no session went on to get.
    runners = {
        each.program: rule
        for rule, failures in best
        for each in failures
        if each.blame == "module" and rule and each.rule == rule and each.against and each.named
    }
    by_rule: dict[str | None, list[list[_Failure]]] = defaultdict(list)
    for rule, failures in best:
        by_rule[rule or (runners.get(failures[0].program) if failures[0].blame == "module" else None)].append(failures)
    joined: list[_Cause] = []
    for rule, messages in by_rule.items():
        together = _in_order(messages)
        joined += [(rule, together)] if rule and _is_confirmed(rule, together) else [(None, some) for some in messages]
    return joined


def _with_guesses_joined(causes: list[_Cause]) -> list[_Cause]:
    """Agents that do not know how a command is used each guess another option, and no one guess recurs."""
    by_key: dict[str, list[_Cause]] = defaultdict(list)
    for rule, failures in causes:
        first, once = failures[0], len({each.where.family for each in failures}) == 1
        guessed = first.blame == "usage" and " " in first.program and re.search(r"\W--?[A-Za-z]", first.signature)
        by_key[first.program if once and guessed else first.message].append((rule, failures))
    return [some[0] if len(some) == 1 else (None, _in_order(each for _, each in some)) for some in by_key.values()]


def _in_order(messages: Iterable[list[_Failure]]) -> list[_Failure]:
    return sorted(chain(*messages), key=lambda each: (each.where.at, each.where.position))


def _best_rule(failures: list[_Failure]) -> str | None:
    """What cured it in most sessions, and among equals the latest."""
    cured = defaultdict(set)
    for each in reversed(failures):
        if each.rule:
            cured[each.rule].add(each.where.family)
    named = {each.rule for each in failures if each.named}
    opposed = {each.rule for each in failures if each.opposed}
    return max(cured, key=lambda rule: (rule not in opposed, len(cured[rule]) + (rule in named)), default=None)


def _is_confirmed(rule: str, failures: list[_Failure]) -> bool:
    cured = [each for each in failures if each.rule == rule]
    if any(each.opposed for each in cured):
        return False
    return any(each.named for each in cured) or len({each.where.family for each in cured}) > 1


def _holds(rule: str, failures: list[_Failure], worked: _Worked) -> bool:
    """Whether the form that it warns against has not worked since. A guard that let it pass once does not forbid it."""
    since = failures[0 if failures[0].blame == "refusal" else -1].where.at
    # A program that one project lacks may merely be of the wrong version in another.
    against: dict[str, set[str]] = defaultdict(set)
    for each in failures:
        if rule in (each.rule, each.fallback) and each.against:
            against[each.message].add(each.against)
    return not any(
        worked(some, [each for each in failures if each.message == message], since) for message, some in against.items()
    )


def _by_full_name(context: Context, failures: list[_Failure], until: float) -> str | None:
    """A plugin's skill or agent has the plugin's name before its own, and is unknown without that."""
    if not (form := failures[-1].against).startswith(forms.skill("")):
        return None
    name, projects = form.removeprefix(forms.skill("")), as_list({each.where.project or "" for each in failures})
    sql = """SELECT DISTINCT form FROM view_sessions CROSS JOIN forms USING (session)
             WHERE coalesce(project, '') IN (SELECT value FROM json_each(?)) AND form GLOB ? AND at > ? AND at < ?"""
    loaded = column(context.db, sql, projects, forms.skill("*:*"), failures[0].where.at, until)
    full = [each.removeprefix(forms.skill("")) for each in loaded if each.endswith(f":{name}")]
    return f"Call `{name}` by its full name, `{full[0]}`." if len(full) == 1 and rules.is_plain(*full) else None


def _is_a_lesson(found: Group, failures: list[_Failure], worked: _Worked) -> bool:
    if found.advice:
        return True
    blamed = [each for each in failures if each.blame not in BLAMELESS or (each.fixed and each.blame != "outage")]
    if len({each.where.family for each in blamed}) < 2:
        return False
    return not worked({forms.printing(found.title)}, failures, 0)


def _worked(context: Context, until: float) -> _Worked:
    """Whether one of some forms has worked since a time, in a project that had these failures."""
    sql = "SELECT coalesce(project, ''), group_concat(session) FROM view_sessions GROUP BY 1"
    sessions_in = dict(context.db.execute(sql))

    def worked(some: set[str], failures: list[_Failure], since: int) -> bool:
        sql = """SELECT 1 FROM json_each(?) AS one CROSS JOIN json_each(?) AS key
                 CROSS JOIN forms ON session = key.value AND form = one.value WHERE at > ? AND at < ? LIMIT 1"""
        keys = ",".join(sessions_in[project] for project in {each.where.project or "" for each in failures})
        return bool(context.db.execute(sql, (as_list(some), f"[{keys}]", since, until)).fetchone())

    return worked
