"""Looks up a lesson or a candidate by its id."""

from collections.abc import Callable

from forge.config.errors import ForgeError
from forge.events.client.shapes import Json


def find(ask: Callable[..., Json], found_id: str, queries: tuple[str, ...], everywhere: bool) -> tuple[str, Json]:
    """The query that has it, and its row. An id from a listing of every project works too."""
    for wide in (True,) if everywhere else (False, True):
        for query in queries:
            for row in ask(query, id=found_id.lower(), all=wide)[query]:
                return query, row
    listings = " and ".join(f"`forge-cli {query} --all`" for query in queries)
    raise ForgeError("not_found", f"none of the {' or '.join(queries)} has the id {found_id!r}", f"See {listings}.")
