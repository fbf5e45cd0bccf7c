import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, TypedDict

from forge.actions.workspace import Workspace, require_person
from forge.config.errors import ForgeError, UsageError
from forge.config.exclusion import covers
from forge.config.paths import Home
from forge.config.settings import SettingsFile, folders_of
from forge.events.operation import Cli, Command, Group, operation


def keep_variable() -> None:
    """A command that records reports a bad value, and has the daemon keep it where a sandbox forbids that here."""
    with suppress(ForgeError, OSError):
        SettingsFile(Home().settings).keep(os.environ)


class Excluded(TypedDict):
    folder: str
    file: str | None
    exists: bool


class Exclusions(TypedDict):
    excluded: list[Excluded]


@operation(
    command=Command("exclude", "list the folders that are never recorded, or add some", Group.UPKEEP), writes=True
)
def exclude(
    workspace: Workspace,
    folders: Annotated[Sequence[str], Cli("the folders to add", "DIR", word=True)] = (),
    undo: Annotated[bool, Cli("record them again, and read what was left out")] = False,
) -> Exclusions:
    settings = SettingsFile(Home().settings)
    settings.current()
    given = (os.path.abspath(os.path.expanduser(each)) for each in folders if each.strip())
    folders = folders_of(given, "DIR")
    if undo and not folders:
        raise UsageError("--undo needs a folder", "`forge-cli exclude` lists them.")
    if undo:
        for entry in [entry for folder in folders for entry in _liftable(settings, folder)]:
            settings.kept.remove(entry)
    else:
        for folder in folders:
            settings.kept.add(folder)
    files = dict.fromkeys(settings.kept.paths()) | settings.listed()
    return {"excluded": [{"folder": each, "file": files[each], "exists": os.path.isdir(each)} for each in files]}


def _liftable(settings: SettingsFile, folder: str) -> list[str]:
    require_person("exclude --undo")
    if covers(folders_of(os.environ.get("FORGE_EXCLUDE", "").split(os.pathsep), "FORGE_EXCLUDE"), {folder}):
        raise ForgeError("bad_settings", f"FORGE_EXCLUDE still names {folder}", "Take it out of the variable first.")
    if kept := [entry for entry in settings.kept.paths() if covers([entry], {folder})]:
        return kept
    if file := settings.listed().get(folder):
        raise ForgeError("bad_settings", f"{folder} is listed in {file}", "Take it out of `exclude` there.")
    raise ForgeError("not_found", f"{folder} is not among the excluded folders", "`forge-cli exclude` lists them.")
