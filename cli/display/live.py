"""A session's turns, shown again as they change."""

import os

from forge.cli.display import queries
from forge.cli.display.layout import is_screen
from forge.events.client.shapes import Json

_OTHER_LINES = 6


class Turns:
    def __init__(self) -> None:
        self._shown: dict[int, Json] = {}

    def show(self, result: Json) -> None:
        """A screen is drawn anew; a pipe gets the turns that changed."""
        if is_screen():
            print("\x1b[H\x1b[J", end="")
            rows = max((os.get_terminal_size().lines or 24) - _OTHER_LINES, 1)
            queries.signals(result | {"turns": result["turns"][:rows]})
            print("Following; Ctrl-C ends it.")
        else:
            queries.signals(
                result | {"turns": [each for each in result["turns"] if each != self._shown.get(each["turn"])]}
            )
            self._shown = {each["turn"]: each for each in result["turns"]}
