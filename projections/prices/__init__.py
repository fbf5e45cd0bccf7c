"""What models cost, from the price list that comes with genai-prices.

That library takes a quarter of a second and 30 MB to load, so `listing.py` reads it in a process that then ends.
"""

import subprocess
import sys
from typing import NamedTuple

import msgspec

from forge.config.errors import ForgeError

DAY_MILLIS = 86_400_000


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    fresh: float
    read: float
    write: float
    hour_write: float
    output: float


class Price(NamedTuple):
    tiers: list[tuple[int, Rates]]  # rising; each is for the requests whose input is above its number
    since: int = 0
    hours: tuple[int, int] | None = None  # from and to, in milliseconds of the UTC day

    def holds(self, at: int) -> bool:
        start, end = self.hours or (0, 0)
        return at >= self.since and (start == end or (at - start) % DAY_MILLIS < (end - start) % DAY_MILLIS)

    def rates(self, above: int) -> Rates:
        return next(rates for start, rates in reversed(self.tiers) if above >= start)


_KNOWN: dict[str, list[Price]] = {"": []}


def prices_of(models: list[str]) -> dict[str, list[Price]]:
    """A model that the list lacks has none."""
    if new := [model for model in models if model not in _KNOWN]:
        command = [sys.executable, "-P", "-m", f"{__name__}.listing"]
        ran = subprocess.run(command, input=msgspec.json.encode(new), capture_output=True)
        if ran.returncode:
            why = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ForgeError("io_error", f"the price list could not be read: {why}", "Install forge again.")
        _KNOWN.update(msgspec.json.decode(ran.stdout.rpartition(b"\n")[2], type=dict[str, list[Price]]))
    return _KNOWN


def in_force(prices: list[Price], at: int) -> int:
    """The index of the last price that holds, or else of the first."""
    return next((index for index in range(len(prices) - 1, 0, -1) if prices[index].holds(at)), 0)
