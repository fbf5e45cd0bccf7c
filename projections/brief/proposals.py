"""The part of the agent's reply without which a short prompt after it cannot be understood."""

import re

from forge.projections.text import preview

_SHORT, _LONG, _OPENING = 160, 500, 40  # characters. Past the first, a prompt chooses only in its opening.
_FEW_WORDS = 12
_ITEM = re.compile(r"^[ #*|]{0,6}(?i:option )?(\d{1,2}|[A-Ha-h])\**(?:[.):]| \|| [-–—]).{3,200}", re.M)
_LABEL = re.compile(r"(?<![\w./-])(?<!all )(?:\d{1,2}|[A-H]|[b-h]|(?<=ption )a|^a(?! \w))(?![\w'/]|\.\w)")
_POINTS = re.compile(r"\W*(?:y(?:es|eah|ep|up)?|no(?:pe)?|ok(?:ay)?|sure|agreed?|both|good|great|sounds)\b", re.I)
_PRONOUN = re.compile(r"\b(?:it|th(?:at|is|em|ese|ose)|all|both|rest|option|one)\b", re.I)
_PART_END = re.compile(r"(?<=[.!?。！？]) +|\n+")
_DIRECTIVE = re.compile(r"^::[\w-]+\{.*", re.M)  # a line for Codex's app, which the person never sees
_CLOSING, _ITEMS = 260, 300  # characters


def answered(prompt: str, reply: str) -> str:
    """The items that it names by number or letter, and the reply's end. Empty if the prompt stands on its own."""
    reply = _DIRECTIVE.sub("", reply).rstrip() if "\n::" in reply else reply
    if len(prompt) > _LONG or not reply or prompt.startswith("/"):
        return ""
    labels = [label.lower() for label in _LABEL.findall(prompt if len(prompt) <= _SHORT else prompt[:_OPENING])]
    items = {found[1].lower(): found for found in _ITEM.finditer(reply)} if labels else {}
    named = [found for label, found in items.items() if label in labels][:6]
    words = len(prompt.split())
    answers = (words <= _FEW_WORDS and _PRONOUN.search(prompt)) or (len(prompt) <= _SHORT and "?" in reply[-_CLOSING:])
    leans = words <= 3 or (answers and not prompt.endswith("?"))
    if not (named or leans or _POINTS.match(prompt)):
        return ""
    most = _CLOSING // 2 if named else _CLOSING
    cut = _PART_END.search(reply, len(reply) - most, len(reply) - most // 2) if len(reply) > most else None
    start = cut.end() if cut else reply.rfind(" ", 0, max(len(reply) - most, 0)) + 1
    start = max(start, len(reply) - most - 20)  # Not every language has spaces.
    each = _ITEMS // max(len(named), 2)
    parts = [preview(found[0], each) for found in sorted(named, key=re.Match.start) if found.start() < start]
    return ("… " * bool(start) + " … ".join([*parts, reply[start:]])).replace("**", "")
