"""Recorded text inside Markdown. It can open no tag, load no image, and not reach past its own block."""

import re

_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_CODE_OR_ACTIVE = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|\\.|(<|`|!(?=\[))")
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
    for line in text.strip().splitlines():
        bare = line.strip()
        if fence and bare.startswith(fence) and not bare.strip(fence[0]):
            fence, line = "", bare
        elif not fence and (opening := _FENCE.fullmatch(bare)):
            fence, line = opening[1] or opening[2], bare
        elif not fence:
            line = _CODE_OR_ACTIVE.sub(lambda found: f"\\{found[2]}" if found[2] else found[0], line)
        lines.append(f"> {line}".rstrip())
    return "\n".join(lines)
