"""The diagnostic contract. A summary is a checker's own complete diagnostic; none is ever made from its logs."""

import json
from typing import Any

from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.projections.text import clipped

_LOGS = ("details", "STDOUT", "STDERR")
_SHOWN_CHARS, _STORED_CHARS = 8000, 8000


def diagnostic_of(result: Any) -> Json | None:
    if not isinstance(result, dict):
        return None
    whole = None if "diagnostic" in result or any(key in result for key in _LOGS) else result
    return next(filter(_is_complete, (result.get("diagnostic"), whole)), None)


def _is_complete(found: Any) -> bool:
    parts = (found.get(key) for key in ("error_code", "error", "next_action")) if isinstance(found, dict) else [None]
    return all(part.strip() if isinstance(part, str) else part for part in parts)


def split_stage_args(given: Json | str | None) -> tuple[Json, bool]:
    """What goes on to the checkers, and `full_output`."""
    try:
        found = json.loads(given) if isinstance(given, str) else {} if given is None else given
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise ForgeError("invalid_params", "`stage_args` must be a JSON object", "Correct it.")
    if reserved := sorted(found.keys() & {"timeout", "is_complete"}):
        raise ForgeError("invalid_params", f"`stage_args` may not hold `{reserved[0]}`", "Leave it out.")
    if not isinstance(full := found.get("full_output", False), bool):
        raise ForgeError("invalid_params", "`stage_args.full_output` must be true or false", "Give a JSON boolean.")
    return {key: value for key, value in found.items() if key != "full_output"}, full


def with_short_logs(result: Any) -> Any:
    if not isinstance(result, dict):
        return result
    long = {key: text for key in _LOGS if isinstance(text := result.get(key), str) and len(text) > 2 * _SHOWN_CHARS}
    return result | {key: clipped(text, _SHOWN_CHARS, _SHOWN_CHARS) for key, text in long.items()}


def to_store(result: Any) -> Any:
    """Logs are not kept: they can hold anything that a command saw, its environment included."""
    kept = {key: value for key, value in result.items() if key not in _LOGS} if isinstance(result, dict) else result
    return _small(kept)


def summary_to_store(summary: Json | None) -> Json | None:
    return summary and {key: _small(value) for key, value in summary.items()}


def _small(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= _STORED_CHARS else clipped(text, _STORED_CHARS)
