"""The loose values that workflows and checkers hand over: `{NAME}` in them, and keeping `$(NAME: default)` unlogged."""

import math
import re
from collections.abc import Mapping
from typing import Any

from forge.projections.text import PLACEHOLDER, map_texts

_MAX_CHARS = 4 * 1024 * 1024
_SWITCH = re.compile(r"true|false|.{0,3}", re.I)


class TooLong(Exception):
    pass


def rendered(value: Any, variables: Mapping[str, Any]) -> Any:
    """Unknown names stay as they are. A text that is one placeholder takes the variable's type."""
    written = {name: str(each) for name, each in variables.items()}
    room = _MAX_CHARS

    def value_of(found: re.Match[str]) -> str:
        nonlocal room
        if (room := room - len(text := written.get(found[1], found[0]))) < 0:
            raise TooLong(f"the variables expand to more than {_MAX_CHARS:,} characters")
        return text

    def render(text: str) -> Any:
        if "{" not in text:
            return text
        whole, replaced = PLACEHOLDER.fullmatch(text), PLACEHOLDER.sub(value_of, text)
        return variables.get(whole[1], text) if whole else replaced

    return map_texts(value, render)


def hidden(value: Any, environment: Mapping[str, str]) -> Any:
    """With `$(NAME)` in place of each value but a switch, or one too short to tell from other text."""
    names = {text: f"$({name})" for name, each in environment.items() if not _SWITCH.fullmatch(text := each.strip())}
    return _swapped(value, names)


def restored(value: Any, environment: Mapping[str, str]) -> Any:
    return _swapped(value, {f"$({name})": text.strip() for name, text in environment.items()})


def _swapped(value: Any, swaps: Mapping[str, str]) -> Any:
    if not swaps:
        return value
    pattern = re.compile("|".join(map(re.escape, sorted(swaps, key=len, reverse=True))))
    return map_texts(value, lambda text: pattern.sub(lambda found: swaps[found[0]], text), keys=True)


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def plain(value: Any) -> Any:
    """The value as JSON can hold it. Whatever it cannot becomes text."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(each) for each in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return plain(str(value))
