"""Dates as people type them, and time zones. A date is a span, so `--until yesterday` takes in all of that day."""

import io
import os
import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

EXAMPLES = "yesterday, 3d, 12h, monday, 2026-12-31 or 2026-12-31T09:00"
# A bare `m` is left out: `forget --before 3m` must not take months for minutes.
_HOURS = {
    "min minute": 1 / 60, "h hr hour": 1, "d day": 24, "w wk week": 7 * 24, "mo month": 30 * 24, "y yr year": 365 * 24,
}  # fmt: skip
_AGO = re.compile(r"(\d{1,6}|an?(?= )) ?([a-z]+?)s?(?: ago)?")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = timedelta(days=1)


def millis(text: str, end: bool = False, now: datetime | None = None) -> int:
    """The first millisecond of what it names, or the last. Raises ValueError, with a message for whoever typed it."""
    with suppress(ValueError, OverflowError, OSError):
        first, after = _span(" ".join(text.lower().replace(",", " ").split()), now or datetime.now())
        return max(round((after if end else first).timestamp() * 1000) - (end and after > first), 0)
    raise ValueError(f"expected a date such as {EXAMPLES}, not {text!r}")


def zone_named(name: str) -> tzinfo | None:
    """Reads a value of `TZ` as the C library does: a zone's name, its file, or a rule such as JST-9."""
    from zoneinfo import ZoneInfo  # A command has its own zone, and does not pay for this.

    name = name.removeprefix(":")
    with suppress(KeyError, ValueError, OSError):
        if not (os.path.isabs(name) and os.path.isfile(name)):
            return ZoneInfo(name)
        with open(name, "rb") as file:
            return ZoneInfo.from_file(file)
    with suppress(ValueError):
        # ZoneInfo reads a rule only at the end of a zone's file, so it gets one without transitions (RFC 8536).
        empty = b"TZif2" + bytes(31) + (1).to_bytes(4) * 2 + bytes(7)
        return ZoneInfo.from_file(io.BytesIO(empty * 2 + f"\n{name}\n".encode()))
    return None


def _span(text: str, now: datetime) -> tuple[datetime, datetime]:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    monday, month = today - today.weekday() * _DAY, today.replace(day=1)
    named = {
        "now": (now, now),
        "today": (today, today + _DAY),
        "yesterday": (today - _DAY, today),
        "this week": (monday, monday + 7 * _DAY),
        "last week": (monday - 7 * _DAY, monday),
        "this month": _month(month),
        "last month": _month(month - _DAY),
    }
    for days in range(1, 8):
        day = today - days * _DAY
        for name in (_WEEKDAYS[day.weekday()], _WEEKDAYS[day.weekday()][:3]):
            named |= {f"last {name}": (day, day + _DAY), name: (day, day + _DAY) if days < 7 else named["today"]}
    if text in named:
        return named[text]
    if ago := _AGO.fullmatch(text):
        for hours in (hours for units, hours in _HOURS.items() if ago[2] in units.split()):
            then = datetime.fromtimestamp(
                now.timestamp() - 3600 * hours * (int(ago[1]) if ago[1].isdigit() else 1), now.tzinfo
            )
            return then, then
    return _written(text, now)


def _written(text: str, now: datetime) -> tuple[datetime, datetime]:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.upper())
        moment = moment.replace(tzinfo=moment.tzinfo or now.tzinfo)
        return moment, moment + _DAY * (len(text) <= len("2026-12-31"))
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text).replace("/", "-")
    # Without a year, it is the latest such date that has begun.
    for year in ("", f" {now.year}", f" {now.year - 1}"):
        for form in ("%Y-%m-%d", "%Y-%m", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%b %Y", "%B %Y"):
            with suppress(ValueError):
                if (day := datetime.strptime(plain + year, form).replace(tzinfo=now.tzinfo)) <= now or not year:
                    return (day, day + _DAY) if "%d" in form else _month(day)
    raise ValueError(text)


def _month(day: datetime) -> tuple[datetime, datetime]:
    return day.replace(day=1), (day.replace(day=28) + 4 * _DAY).replace(day=1)
