"""Applies redaction and the size limit to every string in some events."""

import re
from typing import Any

from forge.events.model import Event, digest
from forge.events.scrub.labels import Label, label_of
from forge.events.scrub.secrets import REDACTED, is_secret_label, redact, redact_labelled, suspects

MAX_DEPTH = 64
_MARGIN = 8192
_NOTE_CHARS = 50  # room for the note on a cut, so that a text is not cut twice
_MEDIA_BLOCKS = ("image", "input_image", "audio", "document")
_MEDIA_KEYS = ("data", "source", "image_url")
_AFTER_HOST_ID = re.compile(r"\b([a-z]+_[A-Za-z0-9]{20,}):")


def scrub_events(events: list[Event], max_chars: int) -> None:
    """Redact and cut the events' data and names in place."""
    scrub_data(events, max_chars)
    names = list({name for event in events for name in (event.id, event.type, event.supersedes or "")})
    if not "".join(names).isprintable() or any(_is_suspect(names[index]) for index in suspects(names)):
        for event in events:
            event.id, event.type = safe_name(event.id), safe_name(event.type)
            event.supersedes = event.supersedes and safe_name(event.supersedes)


def scrub_data(events: list[Event], max_chars: int) -> None:
    prompts = [(event.data, len(event.data["text"])) for event in events if event.type == "user/message"]
    scrub([event.data for event in events], max_chars)
    for data, typed in prompts:
        if len(data["text"]) != typed:
            data.setdefault("chars", typed)


def safe_name(name: str) -> str:
    """A name must stay distinct from others, so one that cannot be stored is replaced by its digest."""
    return name if name.isprintable() and not _is_suspect(name) else f"redacted-{digest(name)}"


def _is_suspect(name: str) -> bool:
    """A host's random id is no label for what follows it, though it may spell `Pw`. A changed id is another record."""
    return any(redact(part) != part for part in _AFTER_HOST_ID.split(name))


def scrub(root: Any, max_chars: int) -> None:
    """Redact and cut, in place, the strings in a decoded JSON list or object."""
    found = _Strings(max_chars)
    found.collect(root, 0)
    texts = found.texts + list(found.keys)
    for index in suspects(texts):
        text = texts[index]
        if index < len(found.places):
            owner, key = found.places[index]
            owner[key] = redact(text)
        elif (name := safe_name(text)) != text:
            for owner in found.objects:
                if text in owner:
                    owner[name] = owner.pop(text)


def _ends_of(text: str, max_chars: int) -> str:
    """The redacted head and tail. Each is read with a margin, so that the cut leaves no half of a secret."""
    half = max_chars // 2
    head = redact(text[: half + _MARGIN])[: -_MARGIN if len(text) > half + _MARGIN else half][:half]
    tail = redact(text[-half - _MARGIN :])[_MARGIN if len(text) > half + _MARGIN else 0 :][-half:]
    return f"{head}\n[… {len(text) - len(head) - len(tail)} characters cut …]\n{tail}"


class _Strings:
    """Finds the strings of a value, and on the way mends what could not be stored."""

    def __init__(self, max_chars: int) -> None:
        self._max_chars = max_chars
        self.texts: list[str] = []
        self.places: list[tuple[Any, Any]] = []
        self.objects: list[dict[str, Any]] = []
        self.keys: set[str] = set()

    def collect(self, owner: Any, depth: int) -> None:
        is_object = type(owner) is dict
        if is_object:
            if "type" in owner and owner["type"] in _MEDIA_BLOCKS:
                owner.update({key: "[image]" for key in _MEDIA_KEYS if len(str(owner.get(key))) > 256})
            self.objects.append(owner)
            self.keys.update(owner)
        key: Any
        for key, value in owner.items() if is_object else enumerate(owner):
            kind = type(value)
            if kind is str:
                label = key if is_object and key != "value" else _label_beside(owner, key)
                if is_secret_label(label):
                    value = owner[key] = redact_labelled(label, value)
                if len(value) > self._max_chars + _NOTE_CHARS:
                    owner[key] = _ends_of(value, self._max_chars)
                else:
                    self.texts.append(value)
                    self.places.append((owner, key))
            elif kind is dict or kind is list:
                if depth < MAX_DEPTH:
                    self.collect(value, depth + 1)
                else:
                    owner[key] = f"[nested deeper than {MAX_DEPTH} levels: cut]"
            elif kind is int:
                if is_object and value > 999 and is_secret_label(key) and label_of(key[-80:]) == Label.PASSWORD:
                    owner[key] = REDACTED
                elif not -(2**63) <= value < 2**63:
                    owner[key] = str(value)


def _label_beside(owner: Any, key: Any) -> str:
    """As in `{"name": "DB_PASSWORD", "value": …}` and `["--password", …]`."""
    if type(owner) is dict:
        return str(owner.get("name") or owner.get("key") or "")[:80]
    before = owner[key - 1] if key else None
    return (
        before[:80]
        if type(before) is str and before.startswith("--") and "=" not in before and " " not in before
        else ""
    )
