"""`{NAME}` in a stage's texts."""

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def filled(text: str, fills: Mapping[str, object]) -> str:
    return PLACEHOLDER.sub(lambda found: str(fills.get(found[1], found[0])), text) if fills else text
