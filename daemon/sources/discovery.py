"""Finds transcripts: by their place in a host's folder, or by their content where the user names a path."""

import hashlib
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

import msgspec

from forge.config.errors import ForgeError
from forge.daemon.sources import pieces
from forge.events.hosts import TRANSLATORS
from forge.events.jsonline import has_too_many_values, mend

_JSON_LINES = (".jsonl", ".jsonl.zst", ".jsonl.zstd")
_SNIFFED_LINES = 200


class Source(NamedTuple):
    path: str
    host: str


def is_transcript(path: str, host: str) -> bool:
    return _has_transcript_name(path) and TRANSLATORS[host].is_transcript(PurePath(path))


def _has_transcript_name(path: str) -> bool:
    return path.endswith(_JSON_LINES) or pieces.is_document(path)


def in_host_folders(folders: dict[str, str]) -> list[Source]:
    return [
        Source(path, host)
        for folder, host in folders.items()
        if host in TRANSLATORS
        for path in _files(os.path.realpath(folder))
        if is_transcript(path, host)
    ]


def named(paths: list[str]) -> tuple[list[Source], list[str]]:
    """The transcripts and exports at these paths, and the JSON Lines files in their folders that are neither."""
    sources, skipped = [], []
    for given in paths:
        path = os.path.realpath(given)
        if os.path.isdir(path):
            for found in filter(_has_transcript_name, _files(path)):
                if os.path.isfile(found) and os.access(found, os.R_OK) and (host := _host_of(found)):
                    sources.append(Source(found, host))
                else:
                    skipped.append(os.fsencode(found).decode(errors="replace"))
        elif not os.path.isfile(path):
            raise ForgeError("not_found", f"{given} is not a file or a folder", "Check the path.")
        elif host := _host_of(path):
            sources.append(Source(path, host))
        elif os.path.getsize(path):
            next_action = "Give a UTF-8 transcript of Claude Code, Codex, Gemini CLI or DSH, or a forge export."
            raise ForgeError("unknown_format", f"{given} is not in a format that forge reads", next_action)
    return sources, skipped


def _files(folder: str) -> Iterator[str]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        for name in sorted(names):
            yield os.path.join(parent, name)


def _host_of(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            lines = (line for piece in pieces.read(file, path, 0) for line in piece.lines)
            for line in islice(lines, _SNIFFED_LINES):
                if isinstance(line, str) or has_too_many_values(line):
                    continue
                try:
                    record = msgspec.json.decode(mend(line), type=dict)
                except (ValueError, msgspec.DecodeError, RecursionError):
                    continue
                if host := next((host for host, each in TRANSLATORS.items() if each.recognises(record)), None):
                    return host
    except OSError as error:
        raise unreadable(path, error) from None
    return None


def unreadable(path: str, error: OSError) -> ForgeError:
    return ForgeError("unreadable", f"cannot read {path}: {error.strerror}", "Check the file's permissions.")


def gemini_folder(path: str, candidates: tuple[str, ...]) -> str | None:
    """Gemini's transcripts do not name their folder; a file beside `chats/` does, or else `projects.json`.

    Older versions left only the folder's SHA-256, which can be checked against folders known otherwise.
    """
    project = next((parent.parent for parent in Path(path).parents if parent.name == "chats"), None)
    if project is None:
        return None
    try:
        if (marker := project / ".project_root").exists():
            return marker.read_text(encoding="utf-8-sig").strip()
        slugs = msgspec.json.decode((project.parent.parent / "projects.json").read_bytes(), type=_Projects).projects
    except (OSError, ValueError, msgspec.DecodeError):
        slugs = {}
    for folder in (*slugs, *candidates):
        if project.name in (slugs.get(folder), hashlib.sha256(os.fsencode(folder)).hexdigest()):
            return folder
    return None


class _Projects(msgspec.Struct):
    projects: dict[str, str]
