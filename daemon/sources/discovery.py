"""Finds transcripts: by their place in a host's folder, or by their content where the user names a path."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePath

import msgspec

from forge.config.errors import ForgeError
from forge.config.hosts import titles
from forge.daemon.sources.databases import Database
from forge.daemon.sources.kinds import Kind, Source
from forge.daemon.sources.text_files import Document, JsonLines, records_of
from forge.events.hosts import TRANSLATORS
from forge.events.jsonline import has_too_many_values, mend

_JSON_LINES = (".jsonl", ".jsonl.zst", ".jsonl.zstd")
_DATABASES = (".db", ".sqlite", ".sqlite3")
_SNIFFED_LINES = 200
_ADVICE = {
    errno.EBUSY: ("source_busy", "It is read once its host lets go of it."),
    errno.EBADMSG: ("unreadable", "It is damaged, or in a format that needs a newer forge. What was read stays."),
}


def kind_of(source: Source) -> Kind:
    translator = TRANSLATORS[source.host]
    if translator.tables:
        return Database(translator.tables)
    return Document() if _is_document(*source) else JsonLines()


def is_transcript(path: str, host: str) -> bool:
    translator = TRANSLATORS[host]
    if translator.tables:
        return False  # Its database is named by its facts.
    return (path.endswith(_JSON_LINES) or _is_document(path, host)) and translator.is_transcript(PurePath(path))


def _is_document(path: str, *hosts: str) -> bool:
    return path.endswith(".json") and any(TRANSLATORS[host].is_document(PurePath(path)) for host in hosts)


def in_host_folders(folders: dict[str, str]) -> list[Source]:
    found = []
    for folder, host in folders.items():
        real = os.path.realpath(folder)
        if host in TRANSLATORS and TRANSLATORS[host].tables:
            found += [Source(real, host)] * os.path.isfile(real)
        elif host in TRANSLATORS:
            found += [Source(path, host) for path in _files(real) if is_transcript(path, host)]
    return found


def named(paths: list[str]) -> tuple[list[Source], list[str]]:
    """The transcripts and exports at these paths, and the JSON Lines files in their folders that are neither."""
    sources, skipped = [], []
    for given in paths:
        path = os.path.realpath(given)
        if os.path.isdir(path):
            for found in _files(path):
                if not (found.endswith(_JSON_LINES + _DATABASES) or _is_document(found, *TRANSLATORS)):
                    continue
                if os.path.isfile(found) and os.access(found, os.R_OK) and (host := _host_of(found)):
                    sources.append(Source(found, host))
                elif not found.endswith(_DATABASES):
                    skipped.append(os.fsencode(found).decode(errors="replace"))
        elif not os.path.isfile(path):
            raise ForgeError("not_found", f"{given} is not a file or a folder", "Check the path.")
        elif host := _host_of(path):
            sources.append(Source(path, host))
        elif os.path.getsize(path):
            next_action = f"Give a UTF-8 transcript of {titles('or')}, or a forge export."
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
    if path.endswith(_DATABASES):
        for host, translator in TRANSLATORS.items():
            with suppress(OSError):
                if translator.tables and Database(translator.tables).stamps(path):
                    return host
        return None
    try:
        kind = Document() if _is_document(path, *TRANSLATORS) else JsonLines()
        for line in islice(records_of(kind, path), _SNIFFED_LINES):
            with suppress(ValueError, msgspec.DecodeError, RecursionError):
                record = {} if has_too_many_values(line) else msgspec.json.decode(mend(line), type=dict)
                if claimed := [host for host, each in TRANSLATORS.items() if each.recognises(record)]:
                    return claimed[0]
    except OSError as error:
        raise unreadable(path, error) from None
    return None


def unreadable(path: str, error: OSError) -> ForgeError:
    code, advice = _ADVICE.get(error.errno or 0, ("unreadable", "Check the file's permissions."))
    return ForgeError(code, f"cannot read {path}: {error.strerror}", advice)
