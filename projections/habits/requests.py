"""The requests in a prompt: each clause that tells the agent to do something, or not to, as its verb and objects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from forge.projections.habits.vocabulary import FILLER, HANDOVER, SAME, VERBS
from forge.projections.locate.words import stem, words

NOT, CHAIN, UNPARSED = "!", "&", "?"  # Each may be the first of a request's terms.
_LONGEST_PROMPT, _LONGEST_SENTENCE, _MOST_TERMS, _CHAIN_STEPS, _OPENING_CHARS = 1500, 400, 8, 3, 12
_FENCED = re.compile(r"```.*?(?:```|\Z)|<([\w-]+)[^<>\n]*>.*?</\1>", re.S)
# Hosts, hooks and headless runners write in the user's name: with headings, a role, or of the user as a third person.
_WRITTEN_BY_MACHINE = re.compile(
    r"\A(?:[!<\[{]|You are (?:an?|the|\w+ing) |The user |[\w ]{0,30}\bhook\b[\w ]{0,12}:)|^#{1,4} .*\n(?s:.*)^#{1,4} "
    r"|\b(?:asking|ask|tell|by) the user\b"
    r"|\b(?:Respond|Reply|Output|Return) (?:with only|only with|ONLY|only (?:the|JSON))",
    re.M,
)
_LOGGED = re.compile(r"^\S{0,30} ?(?:WARN(?:ING)?|ERR(?:OR|!)|INFO|(?i:error|warning):)\W.*", re.M)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|\\?\n")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)]|/[\w:-]+(?!\S))\s*")
_OUTPUT = re.compile(r"^(?:[^\w`\"'@(¿¡]|\S+:\d|(?i:error|warning|fatal|at |usage)\b)|\s{3}|[{}│]|=>|\t")
_ARGUMENT = re.compile(
    r"""https?://\S+|`[^`\s]+(?: [^`\s]+){4,}`|`[^`]*: [^`]*`|"[^"\s]+(?: [^"\s]+){2,}"|\([^()]*\)"""
)
_JOINT = re.compile(
    r"(?=[\s,;:])"  # Every joint starts so, which spares trying each kind at each letter.
    r"([,;:]\s+|\s+[-–—&+]+\s+|\s+(?:and|then|but|plus|also)\s+"
    r"|\s+(?:when(?:ever)?|before|after|once|if|until|unless|so|because|since|that|which|whether|instead of|rather than"
    r"|(?=(?:without|feel free|please|make sure|let'?s|can you|to (?:make|see|ensure|check)"
    r"|(?:we|you) (?:should|must|need|want|always|never|only))\b))\s*\b"
    # "Fix it using X" asks for X. "Stop using X" and "I am using X" do not.
    r"|(?<!\byou)(?<!\bstop)(?<!\bnot)(?<!n't)(?<!\bavoid)(?<!\bwithout)(?<!\bthan)(?<!\bbeen)(?<!\bstill)(?<!'re)"
    r"(?<!\bam|'m|\bis|\bof|\bwe|\bbe)(?<!\bare|\bwas)(?<!\bwere|\bwhen|\bkeep)\s+(?=(?:using|via)\b))"
)
_BETWEEN_COMMANDS = frozenset({"", *",;:-–—&+", "--", "&&", "and", "then", "but", "plus", "also", "so"})
CONDITION = re.compile(r"\b(?:when(?:ever)?|before|after(?:wards)?|once|every time|each time)\b")
_STANDING = r"always|from now on|in (?:the )?future|going forward|as usual|every time|remember(?: to| that)?|only"
_REPROACH = (
    r"(?:why )?(?:didn'?t|haven'?t) you|you (?:forgot|failed) to|you (?:did ?n[o']?t|have ?n[o']?t)"
    r"|do ?n[o']?t forget to|i (?:told|asked) you to|i said(?: to)?|you were supposed to"
    r"|(?:does|did)n'?t .{0,25}\.md\b.{0,20}?\b(?:to|you|we)|.{0,15}\.md (?:says|tells you|states)(?: to| that)?"
)
_FORBIDDING = (
    r"never|no need (?:for|to)|do ?n[o']?t(?: ever| need(?: to)?)?|(?:should|must) ?n[o']?t|stop(?= \w+ing)|avoid"
    r"|without|not(?: to)?|why (?:did|are|do) you"
)
_POLITE = (
    r"ok(?:ay)?|yes|yeah|yep|no|great|good|cool|perfect|nice|alright|thanks|now|and|then|also|but|so|just|first|finally"
    r"|next|please|pls|maybe|actually|again|afterwards|let'?s|let us|(?:can|could|would|will|should|shall|did|have) "
    r"(?:you|we|u)|i(?:'d| would)? (?:want|like|need|think)(?: you| us)?(?: to)?|you|we|should|must|can|need to|want to"
    r"|(?:take|have) a(?: quick| good)?(?= look)|have to|(?:make|be) sure(?: to| that)?|ensure(?: to| that)?"
    r"|feel free to|go ahead and|try to|help me(?: to)?"
)
_LEAD = re.compile(rf"\W*(?:(?P<stressed>{_REPROACH}|{_STANDING})|(?P<forbids>{_FORBIDDING})|{_POLITE})\b(?!['-])")
# A rule need not be a command: "imports must be sorted", "no emojis in commit messages".
_NORM = re.compile(
    r"(?P<bans>^(?:again\W+)?no (?!worries|problem|idea|thank|need|luck)(?:\w+s\b|\S+ (?:\S+ )?(?:in|please)\b)"
    r"|\b(?:should never|must never|must ?n[o']t)\b)"
    r"|\b(?:should always|must|needs? to always)\b|^every .* needs\b"
)
_STATEMENT = re.compile(r"\b(?:i|is|are|was|it|the|this|that|what|why|how|to|a|of|in|for|not|no|you|we|with|ok|yes)\b")
_PURPOSE = re.compile(r"(?<=\w) to (\w+) ")
_OBJECT = re.compile(r"(?:the|all|any|our|my) ")  # The word before it is a verb, listed or not.
_TOKEN = re.compile(r"\w[\w'.:/-]*\w|\w")
_EXTENSION = re.compile(r"\.\w{1,4}$")


class Request(NamedTuple):
    terms: tuple[str, ...]
    clause: str
    sentence: str
    stressed: bool = False  # said as a standing rule, a ban or a reproach
    rides: bool = False  # on another request, or on a condition


def requests_in(prompt: str) -> list[Request]:
    typed = _FENCED.sub("\n", prompt[: 20 * _LONGEST_PROMPT]).strip().replace("\\'", "'").replace("’", "'")
    if len(typed) > _LONGEST_PROMPT or _WRITTEN_BY_MACHINE.search(typed):
        return []
    typed = _LOGGED.sub("", typed)
    sentences = (_BULLET.sub("", each).strip() for each in _SENTENCE_END.split(typed))
    found: list[Request] = []
    for number, sentence in enumerate(filter(None, sentences)):
        if len(sentence) <= _LONGEST_SENTENCE and not _OUTPUT.search(sentence):
            found += _requests(sentence, number > 0)
    return found + _chain(found, typed)


@dataclass
class _Clause:
    terms: list[str]
    stressed: bool
    start: int
    end: int  # of its conditions and reasons too


def _clauses(lower: str) -> list[_Clause]:
    clauses: list[_Clause] = []
    pieces, end, takes_objects = ["", *_JOINT.split(lower)], 0, False
    for joint, piece in zip(pieces[::2], pieces[1::2], strict=True):
        start, end = end + len(joint), end + len(joint) + len(piece)
        terms, stressed = ([], False) if joint.strip() not in _BETWEEN_COMMANDS else _command(piece)
        is_contrast = joint.strip() == "," and piece.startswith("not ")
        if terms and not (is_contrast and clauses):
            clauses.append(_Clause(terms, stressed, 0 if not clauses and CONDITION.match(lower) else start, end))
            takes_objects = True
        elif clauses:
            takes_objects &= joint.strip() in (",", "and", "&", "+") and len(piece.split()) <= 3 and not is_contrast
            clauses[-1].terms += terms_of(piece) if takes_objects else []
            clauses[-1].stressed |= is_contrast or joint.strip() in ("instead of", "rather than")
            clauses[-1].end = end
    return clauses


def _requests(sentence: str, follows: bool) -> Iterator[Request]:
    lower = _ARGUMENT.sub(lambda match: "#" * len(match[0]), sentence).lower().replace("pull request", "pr".ljust(12))
    sentence = sentence if len(lower) == len(sentence) else lower  # so that a place in one is that in the other
    clauses = _clauses(lower)
    for each in clauses:
        if len(each.terms) == 1 and each.terms[0] not in HANDOVER:  # as in "ask before deleting"
            each.terms += terms_of(lower[each.start : each.end])
        rides = follows or each is not clauses[0] or each.start > _OPENING_CHARS or bool(CONDITION.search(lower))
        if len(terms := list(dict.fromkeys(each.terms))[:_MOST_TERMS]) > 1 or terms[0] in HANDOVER:
            yield Request(tuple(terms), sentence[each.start : each.end].strip(), sentence, each.stressed, rides)
    terms = [] if clauses else list(dict.fromkeys(terms_of(lower)))[:_MOST_TERMS]
    if len(terms) > 1 and (norm := _NORM.search(lower)):
        yield Request((*[NOT] * bool(norm["bans"]), *terms), sentence, sentence, True, follows)
    elif len(terms) > 3 and not _STATEMENT.search(lower):
        yield Request((UNPARSED, *terms), sentence, sentence, rides=follows)


def _command(piece: str) -> tuple[list[str], bool]:
    """The terms of a clause that begins with a verb, once its courtesies are set aside, and whether it is stressed."""
    at, stressed, forbids, ensures = 0, False, False, False
    while lead := _LEAD.match(piece, at):
        at, stressed, forbids = lead.end(), stressed or bool(lead["stressed"]), forbids or bool(lead["forbids"])
        ensures = ensures or "sure" in lead[0]
    first, _, rest = piece[at:].strip(" ,*").partition(" ")
    verb = first.rstrip(".!?")
    could_be_verb = verb.isalpha() and verb not in FILLER and (stressed or forbids or _OBJECT.match(rest))
    if verb == "do" and rest.partition(" ")[0] in ("i", "we", "you", "they"):
        return [], False
    if verb in ("forget", "forgot"):  # "Don't forget the changelog" bans nothing.
        return (["ensur", *terms_of(rest)], True) if forbids or verb == "forgot" else ([], False)
    if verb not in VERBS and not could_be_verb:
        if not ensures:
            return [], False
        verb, rest = "ensure", piece[at:]
    purpose = next((each.start() for each in _PURPOSE.finditer(rest) if each[1] in VERBS), len(rest))
    terms = [*[NOT] * forbids, _term(verb), *terms_of(rest[:purpose])]
    return terms, stressed or forbids or bool(re.search(r"\b(?:always|every time|from now on)\b", rest))


def as_order(clause: str) -> str:
    """Without its courtesies and reproaches, which mean nothing in an instruction file."""
    at, lower = 0, clause.lower()
    while (lead := _LEAD.match(lower, at)) and not (lead["forbids"] or re.search("always|only|sure", lead[0])):
        at = lead.end()
    order = clause[at:] if _command(lower[at:])[0] else clause
    order = order.lstrip(" ,")
    for said, meant in (
        ("using|via", "use"),
        ("forgot", "don't forget"),
        ("why are you", "stop"),
        ("why (?:did|do) you", "do not"),
    ):
        order = re.sub(rf"(?i)^(?:{said})\b", meant, order)
    order = re.sub(r"(?i)(?:,? (?:please|as well|too|again|then|now))*[\s.,:!?]*$", "", order)
    return f"{order[:1].upper()}{order[1:]}."


def terms_of(text: str) -> list[str]:
    if not text.isascii() and re.search("[\u3040-\u9fff]", text):
        return words(text)
    return [_term(token) for token in _TOKEN.findall(text) if token not in FILLER and not token[0].isdigit()]


@lru_cache(maxsize=1024)
def _term(token: str) -> str:
    """A file is known by its name alone, and `changelog.md` is the changelog."""
    name = stem(_EXTENSION.sub("", token.rpartition("/")[2]))
    return SAME.get(name, name)


def _chain(found: list[Request], typed: str) -> list[Request]:
    """Several steps of handing work over, asked for at once."""
    steps = [
        each for each in found if each.terms[0] in HANDOVER or each.terms[:2] in (("add", "pr"), ("add", "branch"))
    ]
    named = HANDOVER.intersection(term for each in steps for term in each.terms[:3])
    if len(steps) < 2 or len(named) < _CHAIN_STEPS or "pr" not in named:
        return []
    sentences = " ".join(dict.fromkeys(each.sentence for each in steps))
    return [Request((CHAIN, "add", "pr"), sentences, sentences)]
