"""The arguments that several commands share."""

from __future__ import annotations

import argparse

from forge.config.paths import HOSTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Argument = tuple[str, str, dict[str, Any]]
    # name: (module in commands/ and display/, summary, arguments)
    Commands = dict[str, tuple[str, str, list[Argument]]]


def number(least: int) -> Any:
    def number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= 2**40:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least}, not {text!r}")
        return int(text)

    return number


def numbers(text: str) -> list[int]:
    return [number(1)(word) for word in text.replace(",", " ").split() or [""]]


def moment(text: str) -> int:
    from datetime import datetime

    try:
        return max(round(datetime.fromisoformat(text).timestamp() * 1000), 0)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"expected a date such as 2026-12-31, not {text!r}") from None


def host(text: str) -> str:
    if text.lower() not in HOSTS:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(HOSTS)}, not {text!r}")
    return text.lower()


def _session(text: str) -> str:
    """An id that was copied from a table may end in the mark of its shortening."""
    return text.removesuffix("…")


DATE = {"type": moment, "metavar": "DATE"}
SCOPES = {"choices": ("user", "project")}
FLAG = {"action": "store_true"}
POSITIVE = {"type": number(1), "metavar": "N"}
ALL: Argument = ("--all", "cover every project", FLAG)
TOP: Argument = ("--limit", "show at most N (default: 10)", POSITIVE)
SESSION: Argument = ("--session", "a session's id, or a unique prefix of it", {"metavar": "ID", "type": _session})
