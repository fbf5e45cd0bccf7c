"""Calls that differ only in their arguments, as parameters and one script."""

import re
import shlex
from collections import Counter
from itertools import count
from typing import NamedTuple

from forge.projections.findings.portable import SECRET
from forge.projections.mining.shapes import Piece, pieces_of, shape_of

_MOST_PARAMETERS = 4
_SPLICED = {"": '"${%s}"', "'": "'\"${%s}\"'", '"': "${%s}", "heredoc": "${%s}", "raw": "${%s}"}
_LABEL = re.compile(
    r"""(?:--(?P<option>[a-z][\w-]+)[ =]|(?P<key>[A-Za-z_]\w+)["']? ?=+ ?|(?P<route>[a-z_-]+)/)\\?["']?$"""
)
_SEARCH = re.compile(r"\b(?:e?grep|rg|ag)(?: +-\S+)* +$|-(?:run|k|t|name) +$")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
# The shell's own, in lower case, as zsh has them too.
_TAKEN = frozenset({"path", "status", "usage", "top", "options", "commands"})


class Parameter(NamedTuple):
    name: str
    after: str  # the word before it
    values: list[str]  # one for each call
    places: list[int]  # among the pieces of the first call


class Template(NamedTuple):
    commands: list[str]
    pieces: list[Piece]
    parameters: list[Parameter]

    def script(self, name: str, title: str) -> str | None:
        """None if it would not do what the calls did."""
        names = {place: each.name for each in self.parameters for place in each.places}
        fixed = [piece for place, piece in enumerate(self.pieces) if place not in names]
        if any(map(_is_unexpanded, fixed)) or _needs_a_variable(
            "".join(p.text for p in fixed if p.quote not in ("'", "raw"))
        ):
            return None
        opens = any(self.pieces[place].quote == "raw" for place in names)
        body = "".join(_written(piece, names.get(place), opens) for place, piece in enumerate(self.pieces))
        usage = " ".join([name, *(each.name.upper() for each in self.parameters)])
        lines = ["#!/usr/bin/env bash", f"# {' '.join(title.split())}.", f"# Usage: {usage}"]
        # A reader that stops early would make the writer fail.
        lines += ["set -o pipefail"] * ("|" in body and not re.search(r"\| *(?:head|e?grep|rg)\b", body))
        lines.append(f'[ $# -eq {len(self.parameters)} ] || {{ echo "usage: {usage}" >&2; exit 2; }}')
        for number, each in enumerate(self.parameters, 1):
            lines.append(f"{each.name}=${{{number}}}")
            if any(self.pieces[place].role == "code" for place in each.places):
                # It becomes a part of a program's text, which must stay the same program.
                digits = all(map(str.isdigit, each.values))
                wrong, rule = (
                    ("''|*[!0-9]*", "be a number") if digits else (r"*[\"\'\\$'\n']*", "have no quote or backslash")
                )
                lines.append(f'case ${each.name} in {wrong}) echo "{each.name.upper()} must {rule}" >&2; exit 2;; esac')
        return "\n".join([*lines, "", body, ""])

    def arguments(self, command: str) -> list[str]:
        return [each.values[self.commands.index(command)] for each in self.parameters]


def template_of(commands: list[str]) -> Template | None:
    """Of those that have the first one's shape."""
    parsed = {command: pieces_of(command) for command in commands}
    pieces = parsed[commands[0]]
    shape = shape_of(pieces)
    alike = [command for command in parsed if shape_of(parsed[command]) == shape]
    columns = zip(*([_value(piece) for piece in parsed[each] if piece.is_value] for each in alike), strict=True)
    places: dict[tuple[str, ...], list[int]] = {}
    for place, values in zip((at for at, piece in enumerate(pieces) if piece.is_value), columns, strict=True):
        if len(set(values)) > 1 or _is_unexpanded(pieces[place]):
            places.setdefault(values, []).append(place)
    if len(places) > _MOST_PARAMETERS:
        return None
    taken = set(_TAKEN) | set(re.findall(r"\$\{?(\w+)", commands[0]))
    parameters = []
    for values, where in places.items():
        before = "".join(piece.text for piece in pieces[: where[0]])[-60:]
        label, after = _label(before, values), ["", *re.findall(r"[\w.@~+-]+", before)][-1]
        name = next(each for number in count(1) if (each := f"{label}{number if number > 1 else ''}") not in taken)
        taken.add(name)
        parameters.append(Parameter(name, after, list(values), where))
    return Template(alike, pieces, parameters)


def commonest(parameter: Parameter) -> list[str]:
    return [value for value, _ in Counter(parameter.values).most_common(4)]


def _value(piece: Piece) -> str:
    if piece.role != "word" or not re.search(r"""['"\\]""", piece.text):
        return piece.text
    if re.fullmatch(r'"(?:\\.|[^"\\])*"', piece.text, re.S):
        return re.sub(r'\\([$`"\\])', r"\1", piece.text[1:-1])
    return "".join(shlex.split(piece.text))


def _is_unexpanded(piece: Piece) -> bool:
    """What stands for a home folder or a secret, where the shell would not put that in."""
    quote = piece.quote or (piece.text[:1] if piece.role == "word" and piece.text[:1] in "'\"" else "")
    return bool(quote) and ("~/" in piece.text or (SECRET in piece.text and quote in ("'", "raw")))


def _needs_a_variable(text: str) -> bool:
    """One that an earlier call had set. Those in capitals may come from the environment."""
    used = {name for name in _VARIABLE.findall(text.replace("\\$", "")) if not name.isupper()}
    return any(not re.search(rf"\b{name}=|\b(?:for|read)\b[^;\n$]* {name}\b", text) for name in used)


def _written(piece: Piece, name: str | None, opens: bool) -> str:
    if name:
        return _SPLICED[piece.quote] % name
    if opens and piece.quote == "raw":
        return re.sub(r"[\\$`]", r"\\\g<0>", piece.text)
    return re.sub("['\"]", "", piece.text) if opens and piece.quote == "opener" else piece.text


def _label(before: str, values: tuple[str, ...]) -> str:
    if re.search(r"repos/[^/ ]+/$", before):
        return "repo"
    if found := _LABEL.search(before):
        word = found[found.lastgroup or 0].lower().replace("-", "_").strip("_")[:20]
        word = {"repos": "owner"}.get(word, singular(word)) if found["route"] else word
        if re.fullmatch(r"[a-z]\w+", word, re.A) and word not in _TAKEN:
            return word
    if _SEARCH.search(before):
        return "pattern"
    if all(map(str.isdigit, values)):
        return "number"
    if all(re.fullmatch(r"[^\n]*\w\.[A-Za-z]\w{0,7}", value) for value in values):
        return "file"
    return "folder" if before.endswith(("cd ", "-C ")) else "value"


def singular(word: str) -> str:
    return re.sub(r"(?<=ch|sh|ss|us)es$|(?<![su])s$", "", re.sub("ies$", "y", word))
