"""The templates, and how values are written in them."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from forge.cli.display.layout import counted, inert, local_time
from forge.cli.display.usage import dollars
from forge.projections.views.sessions import ShownSession

_SPANS = ((86400, "d"), (3600, "h"), (60, "min"))


def render(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(f"{template}.html").render(values)


def compile_templates() -> None:
    for name in _ENVIRONMENT.list_templates():
        _ENVIRONMENT.get_template(name)


def full_name(session: ShownSession) -> str:
    """Two machines may each have a session with one id."""
    return f"{session['id'].removesuffix('@' + session['origin'])}@{session['origin']}"


def seconds_since(moment: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()


def compact(number: float) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:g}"


def _ago(moment: str) -> str:
    seconds = seconds_since(moment)
    if not -60 < seconds < 14 * 86400:
        return local_time(moment)[:10]
    return next((f"{seconds // size:.0f} {unit} ago" for size, unit in _SPANS if seconds >= size), "just now")


def _reported_time(moment: str) -> str:
    """Another program's time, which is shown as it came unless it is a time with a zone."""
    with suppress(ValueError, OverflowError):
        if datetime.fromisoformat(moment).tzinfo:
            return local_time(moment)
    return moment


def _from_home(path: str) -> str:
    return f"~/{Path(path).relative_to(Path.home())}" if Path.home() in Path(path).parents else path


def _folder_name(project: str | None) -> str:
    """A numbered worktree's name says nothing without the folders above it."""
    names = PurePath(project or "").parts
    start = max(
        (at for at, name in enumerate(names) if re.search(r"[^\W\d_]", name) and "worktrees" not in name), default=0
    )
    return os.path.join(*names[start:] or [""])


def _with_code(message: str) -> Markup:
    """forge's own messages put commands in backticks."""
    return _tagged(message, "`([^`]+)`", Markup("<code>{}</code>"))


def _highlighted(text: str, matched: list[str]) -> Markup:
    """Whole words where there are such. Scripts without spaces have none, and nor has text in an escaped string."""
    longest_first = sorted(filter(str.strip, matched), key=len, reverse=True)
    words = "|".join(r"\s+".join(map(re.escape, each.split())) for each in longest_first) or "(?!)"
    whole = f"(?i)(?<![a-z0-9])({words})(?![a-z0-9])"
    return _tagged(text, whole if re.search(whole, text) else f"(?i)({words})", Markup("<mark>{}</mark>"))


def _tagged(text: str, pattern: str, tag: Markup) -> Markup:
    """The text, escaped, with each match of the pattern's one group in the tag."""
    parts = re.split(pattern, inert(text))
    return Markup().join(tag.format(each) if at % 2 else each for at, each in enumerate(parts))


def _as_lines(value: object) -> str:
    """A diagnostic or a journal may have any shape."""
    return value if isinstance(value, str) else yaml.safe_dump(value, allow_unicode=True, sort_keys=False).strip()


def _as_text(value: object) -> object:
    """Every value passes here before it is escaped. Control characters, and marks that reorder text, become visible."""
    return inert(value) if type(value) is str else "" if value is None else value


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENVIRONMENT.filters |= {
    "ago": _ago,
    "as_lines": _as_lines,
    "compact": compact,
    "counted": counted,
    "dollars": dollars,
    "folder_name": _folder_name,
    "from_home": _from_home,
    "full_name": full_name,
    "highlighted": _highlighted,
    "local_time": local_time,
    "reported_time": _reported_time,
    "sentence": lambda message: f"{message[:1].upper()}{message[1:].removesuffix('.')}.",
    "with_code": _with_code,
}
