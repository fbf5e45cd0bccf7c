"""The steps that led to some turns' result, in order, and whether any is missing."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from forge.events.hosts.calls import patched
from forge.events.hosts.tools import Edit, Shell
from forge.events.model import Event
from forge.projections.calls import harm, vocabulary
from forge.projections.calls.outcomes import Ended, Status
from forge.projections.calls.shell import QUOTED, Clause, clauses_of
from forge.projections.mining import cures, needs
from forge.projections.mining.repeatable import repeatable

_MESSAGE_IN_HEREDOC = re.compile(r""""\$\(cat <<-?(['"]?)(\w+)\1\n([^\n]*).*?\n\s*\2\s*\)\"""", re.S)
_PART = re.compile(rf"""(?:{QUOTED}|\\.|>&|&>|[^;&\n"'\\])++""", re.S)
# Outside quotes, these make the parts of a command depend on each other.
_ENTANGLED = re.compile(
    r"""[(){}`#"'\x1b]|<<|\|\||\|\s*\n|(?:^|[;&\n])\s*(?:(?:do|then|export|source|set|pushd|\.)\s|\w+=\S*\s*[;&\n])"""
)
_SHOWING = re.compile(rf"(?: 2>&1| ?\| *(?:tail|head|e?grep|cat)\b(?:{QUOTED}|[^|;&>\n'\"])*+)++$")
_UNDOING = frozenset({"uninstall", "remove", "rm", "restore"})
_ADDING = frozenset({"install", "add"})
_GIT_STEP = re.compile(
    r"git (?:commit|push|pull|merge|rebase|cherry-pick|checkout|switch|remote add)(?!-)"
    r"|git config (?:--(?!get)\S+ )*(?:--unset|\w\S* \S)|git tag(?: -[asm]+ \S| [^-])"
    r"|g(?:h|lab) (?:pr|mr) (?:create|merge)"
)
_WATCHES_CI = re.compile(r"gh (?:run (?:list|view|watch)|pr checks)")
_NO_STEP = re.compile(
    r"git (?:stash|ls-remote|check-ignore|describe|reflog|shortlog)|\S+ (?:doc|search|whoami|outdated)\b"
)


class Step(NamedTuple):
    does: Literal["run", "edit", "wait"]
    text: str  # a command, or a path
    folder: str = ""
    work: tuple[Clause, ...] = ()


class Trail(NamedTuple):
    steps: list[Step]
    withheld: bool  # A step is left out because it may not be advised.
    unsettled: bool  # Something that the result may rest on was not seen to work.


class _Done(NamedTuple):
    step: Step
    status: Status = "ok"
    command: str = ""  # that it is a part of


def trails(events: list[tuple[Event, Ended | None]], stretches: Mapping[int, int], root: str) -> dict[int, Trail]:
    """`stretches` numbers the wanted events, by position. The others may show a guard's refusal, or an objection."""
    done: dict[int, list[_Done]] = {number: [] for number in stretches.values()}
    place = cures.Place(root, "")
    for event, ended in events:
        if ended and event.position in stretches:
            done[stretches[event.position]] += _done(ended, place)
        if ended and isinstance(ended.call, Shell) and ended.outcome.status in ("ok", "unknown"):
            place = cures.Place(root, cures.place_after(place, ended.call))
    sound = {"", *repeatable([each.command for some in done.values() for each in some], events)}
    return {number: _trail(some, sound) for number, some in done.items()}


def _trail(done: list[_Done], sound: set[str]) -> Trail:
    names = [{*map(vocabulary.name, each.step.work)} for each in done]
    pushed_at = next((place for place, its in enumerate(names) if "git push" in its), len(done))
    steps: list[Step] = []
    undone: set[str] = set()
    withheld = unsettled = False
    # From the end: of what was repeated the last run counts, and what was undone later does not.
    for place, (step, status, command) in reversed(list(enumerate(done))):
        if step.does == "wait":
            steps += [step] * (place > pushed_at and step not in steps)
        elif step.does == "edit":
            # A file is listed where it was first changed, since what followed may have needed that.
            steps = [other for other in steps if other != step]
            steps += [step] * (not any(step.text.endswith(f"/{word}") for word in undone))
        elif status != "ok":
            unsettled |= not all(_is_settled(clause, done[place], steps) for clause in step.work)
        elif taken_back := _taken_back(step, done[:place]):
            undone |= taken_back
        elif command not in sound:
            withheld |= bool(step.work) or harm.is_harmful(Shell(step.text))
        elif not all(_was_undone(clause, undone) or _is_redone(clause, step, steps) for clause in step.work):
            steps.append(step)
    return Trail(steps[::-1], withheld, unsettled)


def _done(ended: Ended, place: cures.Place) -> Iterator[_Done]:
    call, status, given = ended.call, ended.outcome.status, os.path.join(place.root, ended.call.folder)
    if edited := patched(call.command) if isinstance(call, Shell) else call.paths * isinstance(call, Edit):
        yield from (_edit(given, path) for path in edited if status == "ok")
    elif isinstance(call, Shell):
        yield from _parts(call.command, status, given if call.folder else place.moved_to or place.root)


def _edit(folder: str, path: str) -> _Done:
    return _Done(Step("edit", os.path.normpath(os.path.join(folder, path))))


def _parts(command: str, status: Status, folder: str) -> Iterator[_Done]:
    """Each command of a plain chain, without what only trims its output."""
    text = _MESSAGE_IN_HEREDOC.sub(lambda found: '"' + re.sub(r'["`$\\]', "", found[3]) + '"', command)
    is_plain = not _ENTANGLED.search(re.sub(QUOTED, "_", text, flags=re.S))
    for part in filter(None, map(str.strip, _PART.findall(text) if is_plain else [text])):
        clauses = read(part)
        if is_plain and clauses and clauses[0].program == "cd":
            target = "".join(clauses[0].arguments[-1:]) or "~"
            folder = target if target.startswith(("~", "$")) else os.path.normpath(os.path.join(folder, target))
        elif any(_WATCHES_CI.match(vocabulary.name(clause)) for clause in clauses):
            yield _Done(Step("wait", ""))
        elif len(clauses) == 1 and clauses[0].program == "cat" and clauses[0].heredoc and clauses[0].writes:
            yield from [_edit(folder, clauses[0].writes)] * (status == "ok")
        else:
            yield _Done(Step("run", _SHOWING.sub("", part), folder, tuple(filter(_works, clauses))), status, command)


def read(command: str) -> list[Clause]:
    """Its clauses, without a wrapper of one or two words before git."""
    return [
        needs.unwrapped(replace(each, arguments=each.arguments[each.arguments[:1] in (["proxy"], ["exec"]) :]))
        if {"git", "gh"} & {*each.arguments[:2]}
        else each
        for each in clauses_of(command)
    ]


def words(clause: Clause) -> str:
    return " ".join([clause.program, *clause.arguments[2 * (clause.arguments[:1] == ["-C"]) :]])


def _works(clause: Clause) -> bool:
    """It changes or checks something. Looking around and probing do neither."""
    if vocabulary.is_routine(clause):
        writes = vocabulary.writes_text(clause) and clause.program != "cat"
        changes = vocabulary.is_glue(clause) and vocabulary.changes_state(clause)
        return bool(writes or changes or vocabulary.edits_files(clause) or _GIT_STEP.match(words(clause)))
    if clause.piped or needs.is_a_probe(clause) or _NO_STEP.match(words(clause)):
        return False
    return (
        vocabulary.changes_state(clause)
        or "--dry-run" in clause.arguments
        or (clause.arguments[:1] == ["version"] and len(_operands(clause)) > 1)  # It sets one.
        or vocabulary.name(clause).endswith("changeset version")
        or (vocabulary.is_check(clause) and not vocabulary.only_asks(clause))
    )


def _operands(clause: Clause) -> set[str]:
    return {word.removeprefix("./") for word in clause.arguments if word[:1] != "-"} - _UNDOING - _ADDING


def _is_settled(clause: Clause, done: _Done, later: list[Step]) -> bool:
    """The same thing worked later, or it was a dead end: it failed, and the work went on in another way."""
    after = [other for step in later for other in step.work]
    if any(vocabulary.name(other) == vocabulary.name(clause) for other in after):
        return True
    if vocabulary.is_test(clause):
        return any(map(vocabulary.is_test, after))
    # Of a chain that failed, the start may have taken effect.
    is_alone = sum(map(_works, read(done.command))) == 1
    is_needed = vocabulary.is_check(clause) or vocabulary.is_routine(clause)
    return done.status == "failed" and is_alone and not is_needed and not all(map(vocabulary.is_routine, after))


def _taken_back(step: Step, earlier: list[_Done]) -> set[str]:
    """What an earlier step made or changed, if this one only removes or restores that."""
    clauses = [clause for clause in clauses_of(step.text) if not clause.piped]
    named = {word for clause in clauses for word in _operands(clause)} - {"checkout"}
    if all(clause.arguments[:1] == ["checkout"] for clause in clauses):  # It may as well name a branch.
        earlier = [each for each in earlier if each.step.does == "edit"]
    elif any(_UNDOING.isdisjoint([clause.program, *clause.arguments[:1]]) for clause in clauses):
        return set()
    texts = [each.step.text for each in earlier if each.step.work or each.step.does == "edit"]
    made = (re.compile(rf"(?:^|[ /]){re.escape(word)}(?:$|[ /@=])") for word in named)
    return named if all(any(map(word.search, texts)) for word in made) else set()


def _was_undone(clause: Clause, undone: set[str]) -> bool:
    if vocabulary.is_glue(clause):
        return not undone.isdisjoint([clause.writes, *clause.arguments[-1:]])
    return not _ADDING.isdisjoint(clause.arguments[:2]) and set() < _operands(clause) <= undone


def _is_redone(clause: Clause, step: Step, later: list[Step]) -> bool:
    """By the same check on whatever files, or the same work with other options."""
    name, own = vocabulary.name(clause), _operands(clause)
    if name == "git commit":  # Each has what was changed since the last.
        return bool(later) and [vocabulary.name(each) for each in later[-1].work] == [name]
    for other in (other for each in reversed(later) if each.folder == step.folder for other in each.work):
        if vocabulary.name(other) != name:
            # A check before a push is not made up for by one after it.
            if vocabulary.is_check(clause) and vocabulary.changes_history(other):
                return False
        elif other.arguments == clause.arguments:
            return True
        elif not (vocabulary.is_routine(clause) or vocabulary.only_asks(clause) != vocabulary.only_asks(other)):
            theirs, adds = _operands(other), not _ADDING.isdisjoint(other.arguments)
            narrowed = bool(own and theirs and (own < theirs or theirs < own)) and not adds
            if own == theirs or narrowed or (vocabulary.is_check(other) and "build" not in name):
                return True
    return False
