"""Recorded text inside Markdown. It can open no tag, load no image, and not reach past its own block."""

import re

_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_CODE_OR_ACTIVE = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|\\.|(?P<active><|`|!(?=\[))")
_ACTIVE = re.compile(r"\\.|(?P<active><|`|!(?=\[))")
_TABLE_RULE = re.compile(r"(?=.*[|:])(?=.*-)[-|:>\s]+")
_TICK_IN_LINK = re.compile(r"\]\(.*`|://[^\s`]*`")
_MARKUP = re.compile(r"[\\`*\[\]<#|~]|(?<!\w)_|_(?!\w)")


def plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    line = " ".join(text.split())
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{ticks} {line} {ticks}" if len(ticks) > 1 else f"`{line}`" * bool(line)


def quotation(text: str) -> str:
    """Its own lists, emphasis and code stay. Fences go to the line's start, where they are sure to be read as such."""
    lines, fence = [], ""
    given = text.strip().splitlines()
    has_table = any(map(_TABLE_RULE.fullmatch, given))
    for line in given:
        bare = line.strip()
        if fence and bare.startswith(fence) and not bare.strip(fence[0]):
            fence, line = "", bare
        elif not fence and (opening := _FENCE.fullmatch(bare)):
            fence, line = opening[1] or opening[2], bare.replace("|", "&#124;")  # or it could head a table
        elif not fence:
            line = _escaped(line, has_table)
        lines.append(f"> {line}".rstrip())
    return "\n".join(lines)


def _escaped(line: str, has_table: bool) -> str:
    """A table's bar or a link's address can break a code span open, so beside them a span shields nothing."""
    spans = "".join(found[0] for found in _CODE_OR_ACTIVE.finditer(line) if found[1])
    may_break = (has_table and "|" in spans) or _TICK_IN_LINK.search(_CODE_OR_ACTIVE.sub("`", line))
    pattern = _ACTIVE if may_break and ("<" in spans or "![" in spans) else _CODE_OR_ACTIVE
    return pattern.sub(lambda found: "\\" * bool(found["active"]) + found[0], line)
