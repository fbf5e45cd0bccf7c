"""What the rules share: a plain form of a text, a fast search in it, and the reading of one value."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import re2

Span = tuple[int, int]
# How far a rule looks around a place before it decides. This bound keeps redaction linear.
NEAR = 400
QUOTE = r"""\\{0,7}["'`]"""
# What `cat -n`, `grep`, `diff` or a host's file viewer puts before a line.
MARGIN = r"(?:[\w./~@-]{1,200}?[:-]\d{1,7}[:-]|[ \t]{0,9}\d{1,7}(?:[ ]?[→│|:\t+-]|[ ])|[+<>-](?!-))?"

_ESCAPE = re.compile(r"\\(?:\\{0,3}[nrt]|\\?u001[bB]\[[0-9;]{0,20}[mK]|\r?\n)")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_OPENING = re.compile(QUOTE)
_WORD = re.compile(r"""(?:[^\s\0"'`\\<，。；、）]|<(?!/|br)|(?:["']|`|\\{1,8})(?=\w)|\\{1,2}[$!&#:;@%^*()])*+""")
_INDENT = re.compile(rf"{MARGIN}[ \t]*")
_LINE = re.compile(r"[^\r\n\0]*")


class Rule(NamedTuple):
    cue: str  # for RE2. It matches in every raw text in which `find` finds something, and in few others.
    find: Callable[[str], Iterator[Span]]  # is given the `plain` text


class Value(NamedTuple):
    start: int
    text: str
    quote: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def after(self) -> int:
        return self.end + len(self.quote)

    @property
    def span(self) -> Span:
        return self.start, self.end


def plain(text: str) -> str:
    """Without colours, CRs, continued lines and JSON's escaped white space. Every character keeps its place.

    An escaped line break becomes CR LF, which tells it from a real one.
    """
    return _COLOUR.sub(_blank, _ESCAPE.sub(_blank, text).replace("\r", " ").replace("\x1e", "\r"))


def _blank(found: re.Match[str]) -> str:
    is_break = found[0] in ("\\n", "\\\\n")  # With a third backslash, the line is continued.
    return ("\x1e\n" if is_break else "").rjust(len(found[0]))


def options() -> Any:
    chosen = re2.Options()
    chosen.encoding = re2.Options.Encoding.LATIN1
    chosen.never_capture = True
    chosen.max_mem = 32 << 20
    return chosen


@cache
def compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), options())


def places(pattern: str, text: str) -> Iterator[Span]:
    """RE2 scans many times faster than `re`, and in linear time. It sees each character outside ASCII as `?`."""
    return (found.span() for found in compiled(pattern).finditer(text.encode("ascii", "replace")))


def line_before(text: str, at: int) -> str:
    return text[max(at - NEAR, 0) : at].rpartition("\n")[2]


def line_from(text: str, at: int, most: int = NEAR) -> str:
    return _run(_LINE, text, at, most)


def _run(pattern: re.Pattern[str], text: str, at: int, most: int) -> str:
    found = pattern.match(text, at, at + most)
    return found[0] if found else ""


def length(pattern: re.Pattern[str], text: str, at: int) -> int:
    return len(_run(pattern, text, at, NEAR))


def indented_below(text: str, at: int) -> Iterator[Value]:
    """The lines under the one that ends here, without their margins."""
    depth = length(_INDENT, line_before(text, at), 0)
    for _ in range(200):
        if not (at := text.find("\n", at, at + 4) + 1):
            return
        line = line_from(text, at, 20_000)
        indent = length(_INDENT, line, 0)
        if indent <= depth or not line[indent:].strip():
            return
        yield Value(at + indent, line[indent:].rstrip())
        at += len(line)


def value_at(text: str, at: int, most: int = NEAR) -> Value:
    """The quoted string or the word that starts here."""
    if not (opening := _OPENING.match(text, at)):
        return Value(at, _run(_WORD, text, at, most))
    quote, start = opening[0], opening.end()
    if text.startswith(quote * 2, start):
        quote, start = quote * 3, start + 2 * len(quote)
    elif not text[start : start + 1].isalnum() and _is_closing(quote, text, at):
        return Value(at, "")
    inside = _run(_quoted(quote), text, start, most)
    if not text.startswith(quote, start + len(inside)) and len(inside) < most:
        inside = line_from(inside, 0, most).rstrip()
    return Value(start, inside, quote)


def word_at(text: str, at: int) -> Value:
    value = value_at(text, at)
    return value if value.quote else Value(at, trimmed(value.text))


def trimmed(word: str) -> str:
    """Without the punctuation of what surrounds it."""
    word = word.rstrip(",;.:")
    for opening, closing in ("()", "[]", "{}"):
        word = word.rstrip(closing) if opening not in word else word
    return word.rstrip(",;")


def whole(text: str, value: Value) -> Value:
    """A value is judged by its start, and only a secret is read to its end."""
    return value_at(text, value.start - len(value.quote), len(text)) if len(value.text) > NEAR - 20 else value


def _is_closing(quote: str, text: str, at: int) -> bool:
    """As in `grep "password=" src`."""
    before = line_before(text, at)
    is_inside = (before.count(quote) - before.count("\\" + quote)) % 2 == 1
    return is_inside or text[at + len(quote) : at + len(quote) + 1].isspace()


@cache
def _quoted(quote: str) -> re.Pattern[str]:
    mark = re.escape(quote)
    doubled = "|''(?=\\w)" if quote == "'" else ""
    return re.compile(rf"(?:(?!{mark})(?:\\{{1,2}}{mark}(?=\w)|\\{mark}|\\\\|\r\n|[^\n\0]){doubled})*+")
