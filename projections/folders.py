"""How recorded paths lie to each other, judged by their text alone."""

from posixpath import join


def is_within(path: str | None, folder: str) -> bool:
    return path is not None and join(path, "").startswith(join(folder, ""))


def are_nested(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)
