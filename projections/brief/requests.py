"""Reads a prompt: whether it sets a goal, and what it forbids or requires. The words are English and Chinese."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_PASTED = re.compile(
    r"(`{3,}+|~{3,}+)(?:\n```\w.*?```|.)*?(?:\1|\Z)"  # A pasted document has fences inside its own.
    r"|^<([\w-]{1,40})(?: [^<>\n]{0,200})?>.*?(?:</\2>|\Z)|^[ \t]*>[^\n]*",
    re.S | re.M,
)
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\.\.\.)\s+|(?<=[。！？])|\n(?! *[a-z]| {2,}[^\s\d*•-])"
)
_QUOTED = re.compile(r'`[^`\n]*`|"[^"\n]*"|“[^“”\n]*”')
_HEADING = re.compile(r"^#{1,3} \w", re.M)
_RULE_LIST = re.compile(
    r"^[#* ]{0,6}(?:\w+ )?(?:rules|constraints|guardrails)[:* \r]*\n\s?((?: *[-*•] \w+ .*\n?)+)", re.I | re.M
)
_NEVER = re.compile(r"(?:[,;]|\b(?:but|and|so)) never (?:revert|push|commit|merge|delete|touch|edit|modify|force)\b")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_OUTPUT = re.compile(r"^(?:[#/$|\[{]|\S+:\d|(?i:error|warning|fatal|hint|usage|remote)\b)|\S {3}|[{}│\t]|=>")
_LEAD = r"(?:(?:please|pls|and|but|also|so|just|ok|okay|no|yes|oh|now|then|important|note|remember|let'?s)\b[ ,:*]*)*"
_BAN = (
    r"(?:never(?! ?mind)|do ?n[o']?t(?! (?:know|think|see|understand|worry|get|have|care|mind|remember|like|you|we)\b)"
    r"|avoid|stop(?= \w+ing\b)|(?:you|we) (?:(?:must|should|may) ?(?:not|n'?t|never)|can never|never(?! \w+ed\b))"
    r"|i do ?n[o']?t want|under no circumstances|(?:(?<!\()no more|no new)(?!.* (?:needed|required))"
    r"|(?<=let's )not|(?<=lets )not)"
)
_DUTY = (
    r"(?:always|stay (?:away from|out of)|only (?:use|edit|change|touch|modify|run|commit|work|add|push)"
    r"|write (?:\w+ ){0,2}tests? (?:first|before)|(?:ask|check with me|ask me) (?:first|before)"
    r"|(?:commit|test|run .{1,40}) (?:before|after) (?:each|every)"
    r"|(?:you|we) (?:must|(?:should )?always)"
    r"|(?:make|be) sure|remember to|stick (?:to|with)|use \S+(?: \S+)?,? (?:instead of|rather than|not|never|only)"
    r"|(?:keep|leave) .{1,60} (?:alone|as is|as it is|unchanged|untouched|intact|compatible|stable|the same|under \d+))"
)
_OPENS_RULE = re.compile(rf"\W*{_LEAD}(?:(?P<ban>{_BAN})|{_DUTY})(?!\w)(?!-)", re.I)
_HOLDS_RULE = re.compile(
    rf"(?:[,;:(]|\s[-–—]|\b(?:but|and))\s*{_LEAD}(?:(?P<ban>{_BAN})|{_DUTY})(?![\w-])"
    r"|\b(?:from now on|going forward|must (?:not|never|always|stay|remain|be|keep)|should (?:never|always)|off.limits"
    r"|no need (?:for|to))\b"
    r"|(?:^|[，；请])(?:不要|不许|不准|禁止|别|千万|永远|务必|只能)|必须",
    re.I,
)
_TO_SHOW = re.compile(r"(?<= )(?:ensure|check|verify|prove|assert)s? that .*")  # what a test is to show
_WITHOUT = re.compile(r"\bwithout (?:changing|touching|modifying|adding|breaking)\b", re.I)
_STANDING = re.compile(r"\b(?:never|always|ever|from now on|going forward|must)\b|永远|禁止|必须", re.I)
# It says that it will not last, or it stops all work, or it is about an "it" that the next prompt leaves behind.
_PASSING = re.compile(
    r"\b(?:yet|now(?! on)|this time|at the moment|if so|let'?s (?:not|stop))\b|暂时|先不|先别"
    r"|(?:not|n'?t) \w+ (?:anything|(?:any )?(?:code|changes|files))\b(?! (?:in|under|inside|outside|else|that|to)\b)"
    r"|(?:not|n'?t|never|avoid) (?:\w+y )?\w+(?: or \w+)? (?:it|th(?:em|ose|ese|at|is))\b(?! (?:repo|project|branch))",
    re.I,
)
_PERMITS = re.compile(
    r"\b(?:you (?:can|may)(?!['’]t| not| never)|go ahead|(?<!not )(?:ok|okay|fine|free|allowed) (?:to|now))\b|可以",
    re.I,
)
_RETRACTS = re.compile(
    r"\b(?:changed my mind|forget what|never ?mind|fair game|no longer (?:appl\w+|need|have to)|after all(?! \w)"
    r"|(?:scratch|forget|drop|ignore|lift) (?:that|the|my) (?:\w+ )?(?:rule|ban|restriction|constraint))\b",
    re.I,
)
_WAIVES = re.compile(rf"{_LEAD}(?:skip|stop|no need|(?:you )?do ?n[o']?t (?:bother|need|have to))\b", re.I)
_ASKS = re.compile(
    rf"(?:^|[.,!?\n] ?){_LEAD}(?:(?:can|could|would|will) (?:you|we)|i (?:want|need)|i'd like"
    r"|(?:(?:(?:maybe|perhaps|i think),? )?we (?:should|need to) (?:just )?)?(?:add|fix|implement"
    r"|write|create|update|remove|delete|make|change|rename|move|refactor|revert|review|investigate|check|debug"
    r"|build|replace|migrate|finish))\b|请|帮我",
    re.I,
)
QUESTION = re.compile(r"[?？]|^(?:why|what|how|where|which)\b", re.I)
_COMMENT = re.compile(rf"{_LEAD}(?:that|it|this)(?:'s| is| was| looks| seems| sounds)\b.{{0,30}}", re.I)
_GOES_ON = re.compile(rf"{_LEAD}(?:proceed|continue|carry on|go ahead) (?:with|on)(?: \S+){{1,5}}", re.I)
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W\d_][\w']*|\d+")
_SMALL_WORDS = """a about again all already also always am an and any anything are as at be both but by can could
    did do does don't dont else ever everything for from get has have here how i i'm if in into is it it's its just
    let let's lets me more must my never no not now of off on one only or our please pls should so some still that
    that's the them then there these they this those to too up us very was we were what what's whats when where
    which why will with would yet you your 不要 可以"""
# Assent, asking how it goes, and handing over. None of these changes what the work is.
_ROUTINE_WORDS = """agree agreed ahead alright approve approved awesome carry continue cool correct done exactly
    fine finish first go going good great hello hey hi hmm job keep lgtm like looks makes next nice nope oh ok okay
    option perfect plan proceed rest resume retry right second sense sorry sounds start sure thank thanks think try
    wait way well work works yeah yep yes yup implement apply approach suggested suggestion recommendation
    recommended left remaining running status stuck progress working far branch change changes commit create draft
    main make merge open pr raise pull push request 继续 好的 谢谢"""
_IDLE = frozenset(
    {"continue", "carry", "on", "go", "going", "keep", "resume", "exit", "please", "thanks", "thank", "you", "继续"}
)
_HANDS_OVER = frozenset({"yes", "do", "implement", "apply", "commit", "push", "merge", "pr"})
_STATUS = frozenset({"status", "stuck", "progress", "running", "working", "going", "far", "done", "left", "remaining"})
_SMALL = frozenset(_SMALL_WORDS.split())
_EMPTY = _SMALL | frozenset(_ROUTINE_WORDS.split())
_SHARED = 0.3  # of a rule's words, for a permission to be about it
_TYPED_CHARS, _READ_CHARS, _LONGEST_RULE = 1500, 20_000, 240


class Reading(NamedTuple):
    sets_goal: bool
    is_idle: bool  # It only says to go on, comments, or asks something by the way.
    is_pasted: bool  # a long document, such as a plan
    asks: bool  # for work, in so many words
    rules: list[str]
    rest: list[str]  # its other sentences


def read(prompt: str, interrupts: bool) -> Reading:
    """What `interrupts` the agent at work is a remark on that work, unless it plainly asks for other work."""
    text = _PASTED.sub("\n\n", prompt[:_READ_CHARS])
    # No sentence ends inside a quotation.
    ends = [end.end() for end in _SENTENCE_END.finditer(_QUOTED.sub(lambda found: "X" * len(found[0]), text))]
    sentences = [_BULLET.sub("", text[start:end]).strip() for start, end in pairwise([0, *ends, len(text)])]
    # In a pasted document, a sentence must be more plainly a rule.
    is_pasted = len(text) > _TYPED_CHARS and bool(_HEADING.search(text))
    listed = "".join(_RULE_LIST.findall(text))
    rules = [each for each in sentences if _is_rule(each, not is_pasted, each in listed)]
    rest = [each for each in sentences if each and each not in rules]
    asking = _plain(" ".join([*rest, *(each for each in rules if not _OPENS_RULE.match(_plain(each)))]))[:_TYPED_CHARS]
    words = (said := _words(asking)) - _EMPTY
    telling = len(words) > 1 and not "".join(words).isdigit() and not _COMMENT.fullmatch(asking)
    telling |= bool(re.match(r"/\w", asking)) or len(prompt) - len(text) > 100  # a command, or something pasted
    asks, adds = bool(_ASKS.search(asking)), asking.lower().startswith("also")
    is_aside = (interrupts and (adds or not asks)) or (adds and asking.endswith("?") and not asks)
    sets_goal = telling and not (is_aside or _GOES_ON.fullmatch(asking))
    idle = (
        said <= _IDLE
        or _COMMENT.fullmatch(asking)
        or (len(words) < 2 and said & _STATUS and said.isdisjoint(_HANDS_OVER))
    )
    return Reading(sets_goal, bool(idle or is_aside), is_pasted, asks, rules, rest)


def _is_rule(sentence: str, is_typed: bool, is_listed: bool) -> bool:
    if not 0 < len(sentence) <= _LONGEST_RULE or sentence.endswith(("?", "？", ":")):
        return False
    plain = _TO_SHOW.sub("", _QUOTED.sub("X", _plain(sentence)))
    found = _OPENS_RULE.match(plain)
    if is_listed or _NEVER.search(plain):
        return not _OUTPUT.search(plain)
    if found and not (is_typed or found["ban"] or is_standing(plain)):
        return False  # What a pasted plan requires is a step of that plan, and is over with it.
    if not found and is_typed:
        found = (_WITHOUT.search(plain) and _ASKS.search(plain)) or _HOLDS_RULE.search(plain)
    # "Don't do that" means nothing once its moment is gone.
    return bool(found) and not _OUTPUT.search(plain) and bool(_words(sentence) - _SMALL)


@lru_cache(maxsize=128)  # Each prompt asks about every rule again.
def is_standing(rule: str) -> bool:
    return bool(_STANDING.search(rule))


@lru_cache(maxsize=128)
def is_passing(rule: str) -> bool:
    return bool(_PASSING.search(_plain(rule)))


def unlifted(rules: list[str], later: Reading) -> list[str]:
    """Without those whose subject the person has since permitted, asked for, or ruled on anew."""
    subjects = {rule: _subject(rule)[0] for rule in rules}
    for sentence in (*later.rest[:40], *later.rules) if rules else ():
        words, is_rule = _words(sentence), sentence in later.rules
        for rule in [rule for rule, about in subjects.items() if not about.isdisjoint(words)]:
            if _lifts(sentence, words, is_rule, rule):
                del subjects[rule]
    return list(subjects)


def _lifts(sentence: str, words: set[str], is_rule: bool, rule: str) -> bool:
    about, banned = _subject(rule)
    shared, (permits, retracts, waives) = about & words, _stance(sentence)
    if (permits and len(shared) / len(about) >= _SHARED) or retracts or (waives and not banned):
        # "You can push to my branch" leaves "Never push to main".
        is_other = shared == {banned} != about and is_standing(rule) and words - _EMPTY - about
        if not (is_other or sentence.endswith("?")):
            return True
    return shared == about and (is_rule or bool(banned and not is_standing(rule)))


@lru_cache(maxsize=1)
def _stance(sentence: str) -> tuple[bool, bool, bool]:
    """Whether it permits something, takes a rule back, or waives a duty."""
    waives = bool(_WAIVES.match(sentence)) and not is_passing(sentence)
    return bool(_PERMITS.search(sentence)), bool(_RETRACTS.search(sentence)), waives


@lru_cache(maxsize=128)
def _subject(rule: str) -> tuple[set[str], str]:
    """The words that it is about and, if it is a ban, the act that it bans."""
    found = _OPENS_RULE.match(plain := _plain(rule)) or _HOLDS_RULE.search(plain)
    start = found.end() if found and found["ban"] else 0
    return _words(plain[start:]) - _SMALL, "".join(_WORD.findall(plain[start:].lower())[:1]) if start else ""


def _plain(text: str) -> str:
    return text.replace("’", "'")


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_plain(text).lower()))
