"""Seeded damage to JSON values and to bytes."""

import copy

ODD = [
    None, True, False, 0, -1, 2**31, 2**63, -(2**70), 1.5, 1e308, "", " ", "0", "\0", "\ud800", "中文😀", "a" * 5000,
    "../..", "%s{0}'\"", "9999-99-99T00:00:00Z", "0001-01-01T00:00:00+23:00", [], [None], [[]], [1, "a"], {},
    {"type": None}, {"type": "text"}, {"text": 1}, {"": {"": {}}},
]  # fmt: skip


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(value, chance):
    """With one part removed, replaced by an odd value, or replaced by another of its parts."""
    value = copy.deepcopy(value)
    if every := list(places(value)):
        owner, key = chance.choice(every)
        other, other_key = chance.choice(every)
        if (roll := chance.random()) < 0.2:
            del owner[key]
        else:
            owner[key] = copy.deepcopy(other[other_key] if roll < 0.35 else chance.choice(ODD))
    return value


def garbled(content, chance):
    start = chance.randrange(len(content) + 1)
    end = start + chance.choice([0, 1, 5, 200])
    marks = [b"\n", b"\r", b"\xef\xbb\xbf", b"\xff", b"\0", b"[" * 3000, b'"', b"\\", b"\t", b"- ", b": ", b"```"]
    return content[:start] + chance.choice([b"", chance.randbytes(3), content[start:end] * 2, *marks]) + content[end:]
