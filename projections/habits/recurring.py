"""Which requests are the same, and which of those are habits.

Requests that share two terms are tried as one. They are if what most of them share is also most of what each says,
which a topic that comes up in many different requests is not.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

from forge.projections.habits.requests import CHAIN, NOT, UNPARSED
from forge.projections.habits.vocabulary import CHORES, EVERYDAY, HANDOVER, MANNER, UPKEEP, VERB_TERMS

# A request counts from fewer sessions if it was said as a rule, or is too long to be repeated by chance.
FEWEST_SESSIONS, _FEWEST_IF_PLAIN, _LONG = 3, 5, 4
_MOST_PLACED, _MOST_TRIED = 40, 300
_CARING = UPKEEP | {"add", "run"}
_SIGNS = frozenset({NOT, CHAIN, UNPARSED})
_CHECKING = frozenset({"run", "verify", "test"})
_UNTELLING = EVERYDAY | VERB_TERMS | CHORES | _SIGNS


class Saying(NamedTuple):
    """A request, at one place."""

    at: int
    position: int
    turn: int
    terms: str
    stressed: bool
    rides: bool
    session: int
    family: str


@dataclass(eq=False)
class Habit:
    core: frozenset[str]  # the terms that most of its requests have
    sayings: list[Saying]
    in_full: int  # the sessions in which all of the core was said
    mentions: list[Saying] = field(default_factory=list)  # the same, less alike
    steps: list["Habit"] = field(default_factory=list)  # other requests that come with it
    is_concern: bool = False  # its requests share one word only

    @property
    def families(self) -> set[str]:
        return {each.family for each in self.sayings}

    @property
    def positions(self) -> set[int]:
        return {each.position for each in self.sayings}

    @property
    def is_stressed(self) -> bool:
        return 2 * sum(each.stressed for each in self.sayings) >= len(self.sayings)

    @property
    def rides(self) -> bool:
        return 2 * sum(each.rides for each in self.sayings) >= len(self.sayings)

    @property
    def is_bare(self) -> bool:
        return 2 * sum(each.terms.count(" ") < 2 for each in self.sayings) > len(self.sayings)

    @property
    def subject(self) -> frozenset[str]:
        return self.core - EVERYDAY - _SIGNS

    @property
    def terms(self) -> frozenset[str]:
        return self.core.union(*(step.core for step in self.steps))

    @property
    def is_manner(self) -> bool:
        return 2 * sum(each.terms.partition(" ")[0] in MANNER for each in self.sayings) > len(self.sayings)

    @property
    def is_rule(self) -> bool:
        return self.is_concern or self.is_stressed or (self.is_manner and self.rides)

    @property
    def is_routine(self) -> bool:
        """A routine is a task in itself. A rule says how other tasks are to be done."""
        is_task = not self.rides and not self.is_manner and ("run" not in self.core or len(self.core) >= _LONG)
        return not self.is_rule and (bool(self.steps) or CHAIN in self.core or is_task)


def habits(families: dict[str, set[str]], sayings_of: Callable[[list[str]], list[Saying]]) -> list[Habit]:
    """The best first. `families` has the sessions in which each request, given by its terms, was made."""
    spellings = _by_spelling(families)
    families = {terms: _sessions(given, families) for terms, given in spellings.items()}

    def said(requests: list[str]) -> list[Saying]:
        return sayings_of([each for terms in requests for each in spellings[terms]])

    sharing = defaultdict(list)
    for terms in families:
        for pair in _pairs(terms):
            sharing[pair].append(terms)
    counts = ((len(_sessions(requests, families)), pair) for pair, requests in sharing.items())
    common = sorted((-count, pair) for count, pair in counts if count >= FEWEST_SESSIONS)[:_MOST_TRIED]
    tried = [_alike(sharing[pair], families) for _, pair in common]
    tried.sort(key=lambda each: (-len(_sessions(each[1], families)), -len(each[0])))
    found: list[Habit] = []
    taken: set[str] = set()
    for core, requests in tried:
        left = [terms for terms in requests if terms not in taken]
        is_handover = CHAIN not in core and NOT not in core and len(core - HANDOVER - {"add"}) < 2 and core <= EVERYDAY
        if len(found) < _MOST_PLACED and not is_handover and len(_sessions(left, families)) >= FEWEST_SESSIONS:
            in_full = _sessions([terms for terms in left if core.issubset(terms.split())], families)
            _place(Habit(core, said(left), len(in_full)), found)
            taken.update(left)
    found = list(filter(_is_habit, found))
    found += _concerns(families, found, said)
    taken.update(each.terms for habit in found for each in habit.sayings)
    for habit in found:
        # What is mostly named for one purpose is named for it in other words too.
        if objects := habit.subject - VERB_TERMS:
            word, signs = min(objects), habit.core & _SIGNS
            naming = ((terms, set(terms.split())) for terms in families if word in terms and terms not in taken)
            rest = [terms for terms, its in naming if objects <= its and its & _SIGNS == signs and its & _CARING]
            if len(_sessions(rest, families)) <= len(habit.families) / 2:
                habit.mentions = said(rest)
                taken.update(rest)
    return sorted(found, key=lambda habit: -_worth(habit))


def _concerns(
    families: dict[str, set[str]], found: list[Habit], said: Callable[[list[str]], list[Saying]]
) -> list[Habit]:
    """Rules that share only the thing that they are about, as "run clippy" and "make sure clippy is clean" do.

    Unlike a topic, that is mostly named with little else, and either stressed, or run in passing.
    """
    naming = defaultdict(list)
    for terms in families:
        for term in {*terms.split()} - _UNTELLING if terms[0] not in (CHAIN, UNPARSED) else ():
            naming[term].append(terms)
    placed = {each.terms for habit in found for part in (habit, *habit.steps) for each in part.sayings}
    known = set[str]().union(*(habit.terms for habit in found))
    counts = ((len(_sessions(requests, families)), term) for term, requests in naming.items() if term not in known)
    concerns = []
    for count, term in sorted((each for each in counts if each[0] >= _FEWEST_IF_PLAIN), reverse=True)[:_MOST_TRIED]:
        brief = [terms for terms in naming[term] if len({*terms.split()} - _UNTELLING) <= 3 and terms not in placed]
        bans = [terms for terms in brief if NOT in terms.split()[:1]]
        is_ban = len(_sessions(bans, families)) >= 2
        # To have something removed is to ban it, where others say so.
        alike = [terms for terms in brief if (terms in bans or terms.startswith("delet ")) == is_ban]
        if len(_sessions(alike, families)) < max(_FEWEST_IF_PLAIN - is_ban, 0.6 * count):
            continue
        habit = Habit(frozenset({term, NOT} if is_ban else {term}), said(alike), 0, is_concern=True)
        stressed = len({each.family for each in habit.sayings if each.stressed})
        checks = [each for each in habit.sayings if each.terms.partition(" ")[0] in _CHECKING]
        is_a_check = 2 * len(checks) > len(habit.sayings) and 2 * sum(each.rides for each in checks) >= len(checks)
        if is_a_check or (stressed > 1 and 4 * stressed >= count):
            concerns.append(habit)
            placed.update(alike)
    return concerns


def _by_spelling(requests: Iterable[str]) -> dict[str, list[str]]:
    """Two words are made one where somebody wrote them as one, as in `release notes` and `ReleaseNotes`."""
    split = {request: request.split() for request in requests}
    # A stem may have lost its last `e`. The commonest spelling wins.
    counts = Counter(term for term in chain(*split.values()) if len(term) > 6)
    compounds = {term.replace("e", ""): term for term in sorted(counts, key=counts.__getitem__)}
    spellings = defaultdict(list)
    for request, terms in split.items():
        bare, joined = request.replace("e", "").split(" "), terms[:1]
        for at, term in enumerate(terms[1:], 1):
            if at > 1 and (whole := compounds.get(bare[at - 1] + bare[at])):
                joined[-1] = whole
            else:
                joined.append(compounds.get(bare[at], term) if len(term) > 6 else term)
        spellings[" ".join(joined)].append(request)
    return spellings


def _sessions(requests: list[str], families: dict[str, set[str]]) -> set[str]:
    return set().union(*map(families.__getitem__, requests))


def _pairs(request: str) -> Iterator[tuple[str, str, str]]:
    """The verb with each of its first objects, and neighbouring objects. A ban shares none with its opposite."""
    terms = request.split()
    sign = terms.pop(0) if terms[0] in _SIGNS else ""
    if sign == NOT and terms[0] in HANDOVER:
        yield sign, terms[0], ""
    for one, other in {*((terms[0], each) for each in terms[2:5]), *pairwise(terms[:5])}:
        yield sign, one, other


def _alike(requests: list[str], families: dict[str, set[str]]) -> tuple[frozenset[str], list[str]]:
    counts: Counter[str] = Counter()
    for terms in requests:
        for term in terms.split():
            counts[term] += len(families[terms])
    total = sum(len(families[terms]) for terms in requests)
    core = frozenset(term for term, count in counts.items() if 2 * count > total)
    return core, [terms for terms in requests if _fits(terms.split(), core)]


def _fits(request: list[str], core: frozenset[str]) -> bool:
    """It may say less than the others, or somewhat more, but not something else in place of what they say."""
    terms = frozenset(request)
    if terms == core or set() < terms - EVERYDAY - _SIGNS <= core:
        return True
    return closeness(terms, core) > 0.6 and (closeness(core, terms) >= 0.5 or _is_upkeep(request[:2], core))


def _is_upkeep(head: list[str], core: frozenset[str]) -> bool:
    """Updating or using one thing is the same request whatever follows, unlike adding or fixing one."""
    return head[0] in UPKEEP and head[1] not in EVERYDAY and core.issuperset(head)


def closeness(core: frozenset[str], terms: Iterable[str]) -> float:
    """The share of the terms that are in the core. Everyday words say little either way."""
    weights = {term: 0.5 if term in EVERYDAY else 1 for term in terms}
    return sum(weights[term] for term in core.intersection(weights)) / (sum(weights.values()) or 1)


def _place(habit: Habit, found: list[Habit]) -> None:
    """Adds it to the list, or to one there that it repeats or is a step of."""
    for other in found:
        objects, theirs = habit.subject - VERB_TERMS, other.subject - VERB_TERMS
        is_same = objects and theirs and (objects <= theirs or theirs <= objects)
        if is_same and habit.core & _SIGNS == other.core & _SIGNS:
            return other.sayings.extend(habit.sayings)
        if _come_together(habit, other):
            if habit.subject and not other.subject:
                habit.steps = [other, *other.steps]
                found[found.index(other)] = habit
                return None
            return other.steps.append(habit)
    return found.append(habit)


def _come_together(habit: Habit, other: Habit) -> bool:
    """A rule rides on many tasks, and is a step of none unless the two always come together."""
    if not (together := len(habit.positions & other.positions)):
        return False
    if not (habit.subject and other.subject) or habit.is_rule or other.is_rule:
        return habit.is_rule == other.is_rule and together > 0.7 * max(len(habit.positions), len(other.positions))
    same_sessions = len(habit.families & other.families) >= 0.75 * len(habit.families)
    return together > len(habit.positions) * (0.25 if same_sessions else 0.5)


def _is_habit(habit: Habit) -> bool:
    terms, sessions = habit.terms - _SIGNS, len(habit.families)
    if CHAIN in habit.core or habit.is_stressed:
        return len(terms) > 1 or sessions >= _FEWEST_IF_PLAIN
    # One short step, asked for by itself, is as quick to type as a skill's name.
    is_errand = len(terms) < 3 and not habit.rides and (habit.is_bare or habit.core.isdisjoint(UPKEEP))
    is_chore = terms <= EVERYDAY | CHORES and not terms.isdisjoint({"fix", "start", "fail"})
    if not habit.subject or is_chore or (is_errand and not habit.is_manner):
        return False
    if len(terms) >= _LONG and len(terms - EVERYDAY) > 1 and habit.in_full >= FEWEST_SESSIONS:
        return True
    return (
        not habit.core.isdisjoint(VERB_TERMS)
        and UNPARSED not in habit.core
        and sessions >= _FEWEST_IF_PLAIN - (habit.rides and len(terms) > 2)
    )


def _worth(habit: Habit) -> float:
    return len(habit.families) * (1.5 if habit.is_stressed else 1)
