"""A command as fixed text and values. Calls with the same shape differ only in their arguments."""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec

from forge.projections.calls import vocabulary
from forge.projections.calls.shell import QUOTED

MOST_CHARS = 6000
_TOKEN = re.compile(
    r"(?P<space>(?:[ \t]|\\\n|2>&1|2> ?/dev/null|(?<!\S)#[^\n]*)++)"
    r"""|(?P<heredoc><<-? ?(?P<quote>['"]?)(?P<end>\w+)(?P=quote))"""
    r"|(?P<redirect>\d?(?:<<<|[<>]+&?))|(?P<operator>\$\(|[;&|()\n]+)"
    rf"""|(?P<word>(?:{QUOTED}|\\[^\n]|\$(?!\()|[^\s;&|()<>'"\\$]++)++)|(?P<other>.)""",
    re.S,
)
_SEGMENT = re.compile(rf"""{QUOTED}|(?:\\.|[^'"\\])+""", re.S)
# Quotes that nest would take a parser to tell apart.
_NESTS = re.compile(r"""(?<!\\)`|\$\([^)]*$""")
_EXPANDS = {"": re.compile(r"(?<!\\)[$*?{\[]"), '"': re.compile(r"(?<!\\)\$[\w{(]"), "'": re.compile(r"\Z.")}
_TRIMMED = re.compile(r"(?: *\| *(?:head|tail)(?: +-[nc])?(?: +-?\d+)?)+\s*$")
_ATOM = re.compile(r"\$\{[^}]*\}|\$\([^)]*\)|[$\\%]\w*|(?P<value>\w[\w.@+-]*)")
_LITERAL = re.compile(r"""(\\?["'])(?P<value>[^'"\\\n$`]*)\1|(?<![\w$.{\\-])(?P<number>\d+)(?![\w.])""")
_NAMED = re.compile(r"-{0,2}[A-Za-z_][\w.-]*=")
_BARE = re.compile(r"[a-z][a-z0-9:_-]*")
_FIELDS = re.compile(r"[A-Za-z_]\w*(?:,[A-Za-z_]\w*){2,}")  # A list of fields is a query, not an argument.
_TAKES_CODE = frozenset({"-c", "-e", "-p", "--eval", "--jq", "-q", "--query", "--template"})
_BEFORE_A_PROGRAM = frozenset({"do", "then", "else", "if", "while", "env", "time", "xargs", "!", "{"})

# What a piece stands in. A `raw` heredoc expands nothing, and `opener` is the `<<'EOF'` that makes it so.
Quote = Literal["", "'", '"', "heredoc", "raw", "opener"]


class Piece(msgspec.Struct, frozen=True, gc=False):
    text: str
    role: Literal["fixed", "incidental", "word", "part", "code"] = "fixed"  # The last three are values.
    quote: Quote = ""

    @property
    def is_value(self) -> bool:
        return self.role not in ("fixed", "incidental")


def shape_of(pieces: list[Piece]) -> str:
    return "\1".join([each.text if each.role == "fixed" else "\0" for each in pieces if each.role != "incidental"])


def without_cd(command: str, root: str) -> str:
    """Without a first step that only goes to where a session starts."""
    if root and command.startswith("cd "):
        return re.sub(rf"""\Acd (["']?){re.escape(root)}/?\1 *(?:&&|;|\n)\s*""", "", command)
    return command


def pieces_of(command: str) -> list[Piece]:
    """Joined, they give the command. One that cannot be taken apart with certainty is a single fixed piece."""
    command = command.strip()
    if len(command) <= MOST_CHARS:
        trim = _TRIMMED.search(command, max(len(command) - 80, 0))
        if pieces := _scan(command[: trim.start()] if trim else command):
            return [*pieces, Piece(trim[0], "incidental")] if trim else pieces
    return [Piece(command)]


def _scan(text: str) -> list[Piece] | None:
    pieces: list[Piece] = []
    words: list[str] = []  # of this clause
    heredoc, at, naming = None, 0, True
    while token := _TOKEN.match(text, at):
        kind, word, at = token.lastgroup, token[0], token.end()
        if kind == "other" or (kind == "heredoc" and heredoc):
            return None
        if kind == "space":
            pieces.append(Piece(word, "incidental"))
        elif kind == "heredoc":
            heredoc = token
            pieces.append(Piece(word, "fixed", "opener" if token["quote"] else ""))
        elif kind == "operator" and heredoc and "\n" in word:
            at = token.start() + word.index("\n") + 1
            if not (end := re.compile(rf"^\t*{heredoc['end']}$", re.M).search(text, at)):
                return None
            body = _split(_LITERAL, text[at : end.start()], "code", "raw" if heredoc["quote"] else "heredoc")
            pieces += [Piece(text[token.start() : at]), *body, Piece(end[0])]
            heredoc, at = None, end.end()
        elif kind != "word":
            pieces.append(Piece(word))
            words, naming = ([], True) if kind == "operator" else (words, False)
        elif not words and (word in _BEFORE_A_PROGRAM or not _NAMED.match(word)):
            pieces.append(Piece(word))
            words += [word] * (word not in _BEFORE_A_PROGRAM)
        else:
            naming = naming and (not words or _names_the_work(word, words))
            if (naming and words) or (word[0] == "-" and not _NAMED.match(word)):
                pieces.append(Piece(word))
            elif (found := _argument(word, words)) is None:
                return None
            else:
                pieces += found
            words += [word] * bool(words)
    return None if heredoc else pieces


def _names_the_work(word: str, words: list[str]) -> bool:
    """A subcommand, or the script that an interpreter is given."""
    if words[0] in vocabulary.SEARCHERS or words[0] in vocabulary.READERS or words[0] in ("cd", "echo", "mkdir"):
        return False
    runs_a_file = bool(vocabulary.INTERPRETERS.match(words[-1])) and word[0] not in "-'\""
    return runs_a_file or (len(words) < 3 and bool(_BARE.fullmatch(word)))


def _argument(word: str, before: list[str]) -> list[Piece] | None:
    named = _NAMED.match(word)
    pieces, word = ([Piece(named[0])], word[named.end() :]) if named else ([], word)
    segments: list[tuple[Quote, str]] = [
        ("'", each[1:-1]) if each[0] == "'" else ('"', each[1:-1]) if each[0] == '"' else ("", each)
        for each in _SEGMENT.findall(word)
    ]
    if any(quote != "'" and _NESTS.search(text) for quote, text in segments) or word.startswith("$'"):
        return None
    program, previous = (before[0], before[-1]) if before else ("", "")
    takes_code = (
        previous in _TAKES_CODE and program not in vocabulary.SEARCHERS
    ) or program in vocabulary.QUERY_LANGUAGES
    is_code = takes_code and word[:1] in ("'", '"') and bool(re.search(r"[\s(|\[{]|^.\.", word))
    is_route = "/" in word and " " not in word and (program in ("curl", "wget") or "://" in word or "api" in before[:2])
    if _FIELDS.fullmatch(word):
        return [*pieces, Piece(word)]
    if not (is_code or is_route or any(_EXPANDS[quote].search(text) for quote, text in segments)):
        return [*pieces, Piece(word, "word")]
    for quote, text in segments:
        inside = _split(_LITERAL, text, "code", quote) if is_code else _split(_ATOM, text, "part", quote)
        mark = Piece(quote, "fixed" if is_code else "incidental")
        pieces += [mark, *inside, mark]
    return pieces


def _split(values: re.Pattern[str], text: str, role: Literal["part", "code"], quote: Quote) -> Iterator[Piece]:
    at = 0
    for found in values.finditer(text):
        if found.lastgroup and found[found.lastgroup]:
            yield Piece(text[at : found.start(found.lastgroup)], "fixed", quote)
            yield Piece(found[found.lastgroup], role, quote)
            at = found.end(found.lastgroup)
    yield Piece(text[at:], "fixed", quote)
