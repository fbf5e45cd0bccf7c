"""Applies the door's rules to every string in some events."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

from forge.events.model import Event, digest
from forge.events.scrub.secrets import is_secret_label, redact, redact_labelled, suspect_spans

MAX_DEPTH = 64
_MEDIA_BLOCKS = ("image", "input_image", "audio", "document")
_MEDIA_KEYS = ("data", "source", "image_url")


def scrub_events(events: list[Event], max_chars: int) -> None:
    """Redact and cut the events' data in place."""
    prompts = [(event.data, len(event.data["text"])) for event in events if event.type == "user/message"]
    names = [name for event in events for name in (event.id, event.type)]
    scrub([event.data for event in events], max_chars)
    for data, typed in prompts:
        if len(data["text"]) != typed:
            data.setdefault("chars", typed)
    together = " ".join(names)
    if not together.isprintable() or any(suspect_spans(together.encode())):
        for event in events:
            event.id, event.type = safe_name(event.id), safe_name(event.type)
    for event in events:
        if event.supersedes:
            event.supersedes = safe_name(event.supersedes)


def safe_name(name: str) -> str:
    """A name must stay distinct from others, so one that cannot be stored is replaced by its digest."""
    return name if name.isprintable() and not _is_suspect(name) else f"redacted-{digest(name)}"


def _is_suspect(name: str) -> bool:
    return any(suspect_spans(name.encode())) and redact(name) != name


def scrub(root: Any, max_chars: int) -> None:
    """Redact and cut, in place, the strings in a decoded JSON list or object."""
    found = _Strings()
    found.collect(root, 0)
    texts = [owner[key] for owner, key in found.places]
    for index in _suspects(texts):
        owner, key = found.places[index]
        owner[key] = redact(texts[index])
    # Cutting comes second, so that it cannot leave half of a secret unrecognised.
    if texts and max(map(len, texts)) > max_chars:
        for owner, key in found.places:
            owner[key] = cut(owner[key], max_chars)
    keys = list(found.keys)
    if renamed := {keys[index] for index in _suspects(keys)}:
        for owner in found.objects:
            for key in renamed & owner.keys():
                owner[safe_name(key)] = owner.pop(key)


def cut(text: str, max_chars: int) -> str:
    if len(text) <= max_chars:
        return text
    half = max_chars // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters cut …]\n{text[-half:]}"


def _suspects(texts: list[str]) -> set[int]:
    """One scan of all the texts together costs far less than a scan of each."""
    encoded = list(map(str.encode, texts))
    spans = list(suspect_spans(b"\0".join(encoded)))
    if not spans:
        return set()
    ends = list(accumulate(len(text) + 1 for text in encoded))
    return {i for start, end in spans for i in range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)}


class _Strings:
    """Finds the strings of a value, and on the way mends what could not be stored."""

    def __init__(self) -> None:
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
                if is_object and is_secret_label(key):
                    owner[key] = redact_labelled(key, value)
                self.places.append((owner, key))
            elif kind is dict or kind is list:
                if depth < MAX_DEPTH:
                    self.collect(value, depth + 1)
                else:
                    owner[key] = f"[nested deeper than {MAX_DEPTH} levels: cut]"
            elif kind is int and not -(2**63) <= value < 2**63:
                owner[key] = str(value)
