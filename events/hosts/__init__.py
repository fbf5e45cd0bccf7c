"""Pure translators from each host's transcript lines to events."""

from typing import Any

from forge.events.hosts.base import Translator
from forge.events.hosts.claude.translator import Claude
from forge.events.hosts.codex.translator import Codex
from forge.events.hosts.dsh import Dsh
from forge.events.hosts.export import Export
from forge.events.hosts.gemini import Gemini

TRANSLATORS: dict[str, type[Translator[Any]]] = {each.host: each for each in (Export, Codex, Dsh, Gemini, Claude)}
