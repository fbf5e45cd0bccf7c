"""Puts one version of a skill in the log and in the hosts' folders, and takes in what was edited there."""

import os
from contextlib import AbstractContextManager
from dataclasses import replace as changed
from pathlib import Path
from typing import TypedDict

from forge.actions.files import replace, replacing
from forge.actions.skills import copies, document
from forge.actions.skills.copies import TEXT, Files
from forge.actions.skills.versions import Known, NewVersion
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import NewEvent
from forge.events.locks import locked
from forge.projections.skills.condition import is_one_of, sha256


class Published(TypedDict):
    name: str
    path: str
    paths: list[str]
    version: int
    warnings: list[str]


def skills_locked(workspace: Workspace) -> AbstractContextManager[object]:
    workspace.client.call("hello")  # The daemon makes forge's folder.
    return locked(os.path.join(workspace.client.home.root, "skills.lock"))


def publish(workspace: Workspace, version: NewVersion, also: list[NewEvent], force: bool) -> Published:
    """`also` are decisions to log with it."""
    retiring = version.cause == "retire"
    with skills_locked(workspace):
        known = Known(workspace, version.name, version.scope)
        if version.cause in ("edit", "retire") and not known.causes:
            known = _adopted(known)
        found = known.copies(version.files)
        foreign = [folder for folder in found if not known.wrote(found[folder], version.files)]
        folders = list(found) if retiring else _targets(known, [*found], foreign)
        touched = {folder.resolve() for folder in folders}
        in_the_way = [folder for folder in foreign if folder.resolve() in touched]
        if not force:
            # These are written without a look at the file, so they would undo an edit unseen.
            blind = version.cause in ("commit", "accept")
            refused = [folder for folder in in_the_way if blind or not known.is_copy(folder)]
            if blind and known.causes[-1:] == ["edited"]:
                refused = refused or [folder for folder in known.last if folder in found]
            if refused:
                raise _not_ours(refused, known, retiring)
        # What is overwritten goes into the log first, so that nothing is lost.
        earlier = [as_found(known, found[each], "displaced" if force else "edited") for each in in_the_way]
        earlier = [each for index, each in enumerate(earlier) if each not in earlier[:index]]
        kept = {} if retiring else version.files
        written = copies.to_write(folders, kept)
        # Scripts go first, so that their folder is gone when that of the text is looked at.
        gone = [folder / name for folder in folders for name in reversed(found.get(folder, ())) if name not in kept]
        events = [known.event(each, folders or known.last) for each in (*earlier, version)]
        executable = [path for path in written if path.name != TEXT]
        with copies.removing(gone), replacing(dict(reversed(written.items())), executable):
            workspace.decide(events + also)
            warnings = _back_up(known, earlier)
    warnings += [
        f"{each / TEXT} is not forge's text, and was left as it is" for each in foreign if each not in in_the_way
    ]
    if earlier and not force:
        warnings.append(f"what was edited by hand is kept as version {len(known.causes) + len(earlier)}")
    paths = [str(path) for path in (sorted(gone, key=lambda path: path.name != TEXT) if retiring else written)]
    number = len(known.causes) + len(events)
    return {
        "name": version.name,
        "path": next(iter(paths), ""),
        "paths": paths,
        "version": number,
        "warnings": warnings,
    }


def take_in(workspace: Workspace, name: str, scope: str) -> list[str]:
    """Logs each copy that was edited by hand as a version, and changes no file. Returns warnings."""
    with skills_locked(workspace):
        known = Known(workspace, name, scope)
        found = known.copies({})
        # What another worktree has belongs to its branch.
        here = (known.last if scope == "user" or known.is_adopted else []) or known.usual
        ours = [folder for folder in found if folder.resolve() in map(Path.resolve, here) and known.is_copy(folder)]
        ours.sort(key=lambda folder: max((folder / name).stat().st_mtime for name in found[folder]))
        # A file that is still as forge wrote it must not undo an edit of it in another copy.
        written = known.digests(but="edited")
        own = {
            each: {file: text for file, text in found[each].items() if not is_one_of(text, written)} for each in ours
        }
        edits = {file: text for folder in ours for file, text in own[folder].items()}
        edited = [found[folder] | edits | own[folder] for folder in ours if not known.wrote(found[folder])]
        versions = [as_found(known, files, "edited") for files in edited]
        versions = [each for index, each in enumerate(versions) if each not in versions[index + 1 :]]
        if versions:
            workspace.decide([known.event(each, [*filter(known.is_copy, found)]) for each in versions])
        return _back_up(known, versions)


def _adopted(known: Known) -> Known:
    """Logs a skill that forge did not write as its first version, so that it can be changed where it is."""
    found = known.copies({})
    files = next(iter(found.values()), {})
    version = as_found(known, files, "edited")
    known.workspace.decide([known.event(version, [folder for folder in found if found[folder] == files])])
    _back_up(known, [version])
    return Known(known.workspace, known.name, known.scope)


def _targets(known: Known, found: list[Path], foreign: list[Path]) -> list[Path]:
    # The log alone never says where a new file goes.
    last = [folder for folder in known.last if folder in known.places]
    if known.is_adopted:  # Its other files, which forge does not know, are only where it is.
        folders = [*last, *(folder for folder in found if folder not in foreign)] or known.usual
    else:
        folders = [*known.usual, *(folder for folder in found if folder not in foreign)]
        folders += [folder for folder in last if folder not in found and known.causes[-1] == "retire"]
    first = {folder.resolve(): folder for folder in reversed(folders)}
    return [folder for folder in dict.fromkeys(folders) if first[folder.resolve()] == folder]


def as_found(known: Known, found: Files, cause: str) -> NewVersion:
    """A file that is missing was not edited, so the latest version's stands in."""
    base = known.version() if known.causes else NewVersion(known.name, known.scope, cause, "guidance", "", {TEXT: b""})
    files = base.files | found
    description = document.parts(files[TEXT].decode(errors="replace"))[0] or base.description
    return changed(base, cause=cause, description=description, files=files, turns=[], lessons=[])


def _back_up(known: Known, versions: list[NewVersion]) -> list[str]:
    """Only the daemon knows its limits, so each text is read back to see whether the log has all of it."""
    warnings, now = [], Known(known.workspace, known.name, known.scope) if versions else known
    for number, version in enumerate(versions, len(known.causes) + 1):
        logged = now.version(number).files if number <= len(now.causes) else {}
        for name, content in version.files.items():
            if logged.get(name) != content:
                backup = copies.backup_of(known.workspace.client.home, known.name, sha256(content))
                replace(backup, content, private=True)
                warnings.append(f"the log cannot hold the old {name} exactly, so it is kept as {backup}")
    return warnings


def _not_ours(folders: list[Path], known: Known, retiring: bool) -> ForgeError:
    listed, verb = " and ".join(map(str, folders)), "was" if len(folders) == 1 else "were"
    edited = any(map(known.is_copy, folders))
    how = "Use --force" if retiring else "Choose another name, or use --force"
    how = (
        f"Change it with `forge-cli skills edit {known.name}` (in skill_commit, `edit`), or use --force"
        if edited
        else how
    )
    message = f"{listed} {verb} {'edited by hand' if edited else 'not written by forge'}"
    return ForgeError("skill_exists", message, f"{how}; `forge-cli skills restore` can then bring that text back.")
