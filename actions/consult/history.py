"""Past calls. The log cannot tell one that is running from one that was cut off, but its ticket can."""

from collections.abc import Callable
from typing import Any

from forge.actions.consult.tickets import living_calls
from forge.config.paths import Home
from forge.events.client.shapes import Json


def calls(ask: Callable[..., Json], home: Home, **params: Any) -> list[Json]:
    found: list[Json] = ask("consult/calls", **params)["calls"]
    gone = {call["id"] for call in found if call["state"] == "open"} - {*living_calls(home)}
    if gone:  # It may just have ended well.
        found = ask("consult/calls", **params)["calls"]
    for call in found:
        if call["state"] == "open":
            call["state"] = "outcome unknown" if call["id"] in gone else "running"
    return found
