"""A candidate as it is listed: what it is for, what it has cost, and its most telling calls."""

import json
import re
from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple

from forge.events.hosts.tools import Shell
from forge.events.log.database import as_list
from forge.projections.calls import harm
from forge.projections.findings import portable
from forge.projections.findings.candidates import existing, scripts
from forge.projections.findings.candidates.purposes import READING_A_LOG, purpose
from forge.projections.findings.drafting import name_for
from forge.projections.findings.finding import Example, Finding, Group, Occurrence, Result, State, spread
from forge.projections.mining.needs import UNSCRIPTED
from forge.projections.query import Context
from forge.projections.text import preview

CHARS_PER_TOKEN = 4
DICTATED = "A prompt dictates this script, so that prompt should ship it."
_EXAMPLES, _MISTAKES, _COMPARED, _RECENT, _TELLING_CHARS = 5, 3, 12, 200, 40


class Variation(Result):
    name: str
    after: str
    values: list[str]


class Invocation(NamedTuple):
    """A call as it would be made on any machine."""

    command: str
    worked: bool
    output: str  # its start
    output_chars: int
    arguments: list[str] | None = None  # that make the script do the same


class Mistake(NamedTuple):
    command: str
    error: str


class Plan(NamedTuple):
    """What a build order says beyond the listing."""

    task: str
    invocations: list[Invocation]  # the best first
    mistakes: list[Mistake]
    harmful: bool
    script: str | None
    covered: int  # the calls that have the script's shape


class Candidate(Finding, kw_only=True, dict=True):
    calls: int
    tokens: int
    typed_chars: int
    output_chars: int
    failures: int
    varies: list[Variation]
    dictated: bool
    existing: str | None
    tool: str | None


class _Call(NamedTuple):
    where: Occurrence
    shape: int
    ok: bool
    failed: bool
    typed: int
    returned: int


class _Text(NamedTuple):
    command: str
    portable: str
    printed: str
    line: str
    misused: bool


class Reading:
    """Only a few of a group's texts are read: the latest calls stand for the rest."""

    def __init__(self, context: Context, group: Group) -> None:
        self._context, self._group = context, group
        recent = {each.position: each for each in group.occurrences[-_RECENT:]}
        sql = """SELECT position, shape, ok, failed, typed, returned FROM needs
                 WHERE position IN (SELECT value FROM json_each(?))"""
        self._calls = [_Call(recent[at], *row) for at, *row in context.db.execute(sql, (as_list(recent),))]
        worked_in = defaultdict(set)
        for call in self._calls:
            worked_in[call.shape].update([call.where.family] * call.ok)
        usual = median(call.typed for call in self._calls)
        # The best variant is the one that worked in the most sessions. A call that found nothing shows little.
        self._calls.sort(key=lambda call: (call.returned < _TELLING_CHARS, abs(call.typed - usual), -call.where.at))
        self._calls.sort(key=lambda call: (not call.ok, -len(worked_in[call.shape])))
        best = self._calls[0]
        self._alike = [call for call in self._calls if call.shape == best.shape and call.ok]
        compared = list(dict.fromkeys([*spread(self._alike, _family, _COMPARED), *self._alike]))[:_COMPARED]
        self._examples = spread(self._calls, _family, _EXAMPLES)
        self._texts = self._read([*compared, *self._examples])
        self.purpose = purpose(group.title, [self._texts[call].command for call in self._examples])
        sessions = len(worked_in[best.shape])
        self._is_typical = sessions > 2 or (sessions == 2 and 4 * len(self._alike) >= len(self._calls))
        alike = sessions > 1 and not group.title.startswith(UNSCRIPTED)
        self._template = scripts.template_of([self._texts[call].portable for call in compared]) if alike else None

    def _read(self, calls: list[_Call]) -> dict[_Call, _Text]:
        sql = """SELECT position, command, printed, line, signature IS NOT NULL, cwd
                 FROM needs JOIN attempt_texts USING (session, position)
                 JOIN view_sessions USING (session) WHERE position IN (SELECT value FROM json_each(?))"""
        by_position, texts = {call.where.position: call for call in calls}, {}
        for position, command, printed, line, named, cwd in self._context.db.execute(sql, (as_list(by_position),)):
            roots = (cwd, by_position[position].where.project)
            printed, line = (portable.prose(text, roots) for text in (printed, line))
            misused = bool(line) and (named or not self._group.title.startswith(("checks", "setting", "around")))
            texts[by_position[position]] = _Text(command, portable.command(command, roots), printed, line, misused)
        return texts

    def candidate(self, kind: str, state: State, tool: str | None) -> Candidate:
        group, template = self._group, self._template
        sql = """SELECT sum(typed), sum(returned), sum(failed), json_group_array(position) FILTER (WHERE dictated)
                 FROM needs WHERE position IN (SELECT value FROM json_each(?))"""
        positions = as_list(each.position for each in group.occurrences)
        typed, returned, failures, told = self._context.db.execute(sql, (positions,)).fetchone()
        told = set(json.loads(told))
        fields = group._replace(title=self.purpose.title).fields(kind, state)
        dictated = 2 * len({each.family for each in group.occurrences if each.position in told}) > fields["sessions"]
        varies = [
            Variation(each.name, each.after, [preview(value, 60) for value in values])
            for each in (template.parameters if template else ())
            if len(values := scripts.commonest(each)) > 1
        ]
        best = self._texts[self._calls[0]].portable
        done_by = next(
            (found for each in fields["projects"][:1] if (found := existing.doing(each, group.title, best))), None
        )
        tokens = (typed + returned) // CHARS_PER_TOKEN
        notes = [DICTATED] * dictated + [f"The project already has this: {done_by}."] * bool(done_by)
        return Candidate(
            **fields,
            calls=len(group.occurrences),
            tokens=tokens,
            typed_chars=typed,
            output_chars=returned,
            failures=failures,
            varies=varies,
            dictated=dictated,
            existing=done_by,
            tool=tool,
            examples=[
                Example(call.where.session, call.where.turn, self._texts[call].command) for call in self._examples
            ],
            facts=[f"{tokens:,} tokens"],
            notes=notes + [f"Parameter {each.name}: {', '.join(each.values)}" for each in varies],
        )

    def plan(self) -> Plan:
        worked = [call for call in self._calls if call.ok]
        # Other variants show what else the tool is wanted for.
        chosen = list(
            dict.fromkeys(
                [*self._examples[: 2 if self._template else 4], *spread(worked, lambda call: call.shape, _COMPARED)]
            )
        )
        failed = [call for call in self._calls if call.failed][: 3 * _COMPARED]
        texts = self._read([*chosen, *failed])
        chosen = [call for call in chosen if call.ok] or self._examples[:1]
        harmless = [call for call in chosen if not harm.is_harmful(Shell(texts[call].command))]
        # Cutting a log at a fixed line is what made agents fetch it again, so their calls are no script for it.
        is_fit = self._is_typical and chosen[0] in harmless and self.purpose.task != READING_A_LOG
        template = self._template if is_fit else None
        script = template and template.script(script_name(self.purpose.title, self._group.id), self.purpose.title)
        invocations = [
            Invocation(
                (text := texts[call]).portable,
                call.ok,
                text.printed,
                call.returned,
                template.arguments(text.portable)
                if script and template and text.portable in template.commands
                else None,
            )
            for call in spread(harmless or chosen, lambda call: texts[call].portable, 4)
        ]
        # A check that finds a fault in the code has done its job, and a log quotes the errors of others.
        failed = [call for call in failed if texts[call].misused and self.purpose.task != READING_A_LOG]
        errors = Counter(_gist(texts[call].line) for call in failed)
        failed.sort(key=lambda call: (-errors[_gist(texts[call].line)], call.typed))
        mistakes = [
            Mistake(texts[call].portable, texts[call].line)
            for call in spread(failed, lambda call: _gist(texts[call].line), _MISTAKES)
        ]
        # One that printed nothing shows nothing of what the tool should print.
        invocations[1:] = [each for each in invocations[1:] if each.output or each.arguments is not None]
        invocations = spread(
            invocations, lambda each: each.command if each.arguments is None else (*each.arguments,), 4
        )
        return Plan(self.purpose.task, invocations, mistakes, not harmless, script, len(self._alike))


def script_name(title: str, finding: str) -> str:
    words = re.sub(r" (?:in one go|through .*|at .*)$|\b(?:one|from|in|'s|the output)\b", "", title).lower()
    return name_for(" ".join(dict.fromkeys(re.findall(r"\w+", words))), finding) + ".sh"


def _family(call: _Call) -> str:
    return call.where.family


def _gist(line: str) -> str:
    return re.sub(r"\S*[\d/]\S*", "", line)[:40]
