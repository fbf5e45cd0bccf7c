"""How each host's transcripts and hooks are understood. All of it is pure.

The package of each host in `forge.config.hosts` gives a `TRANSLATOR` and its `HOOKS`.
"""

from importlib import import_module
from typing import Any

from forge.config.hosts import NAMES
from forge.events.hosts.base import Translator
from forge.events.hosts.export import Export
from forge.events.hosts.hooks import Dialect

HOMES = {name: import_module(f"{__name__}.{name}") for name in NAMES}
TRANSLATORS: dict[str, type[Translator[Any]]] = {Export.host: Export}
TRANSLATORS |= {name: home.TRANSLATOR for name, home in HOMES.items()}
DIALECTS: dict[str, Dialect] = {name: home.HOOKS for name, home in HOMES.items()}
