"""Finds a project's packages, and the one that a caller names."""

import glob
import os
import re
from typing import Annotated

from forge.config.errors import ForgeError
from forge.events.operation import Cli, Mcp
from forge.plans import folders
from forge.plans.folders import created_at, packages_in, slug_of
from forge.plans.package import TASKS
from forge.plans.wording import CJK

_SLUG_CHARS = 64  # A file name has at most 255 bytes.
PACKAGE = Cli("the package's name or folder (default: the only or the current one)", "P", "--package", True)
Named = Annotated[str | None, PACKAGE, Mcp("name")]


def plan_folders(folder: str) -> list[str]:
    """Never empty. A new package goes into the first."""
    found = sorted(folders.plan_folders(folder), key=lambda each: not packages_in(each))
    return found or [folders.first_plan_folder(folder)]


def packages(folder: str) -> list[str]:
    """The newest first."""
    return sorted((path for each in plan_folders(folder) for path in packages_in(each)), key=os.path.basename)[::-1]


def is_archived(path: str) -> bool:
    return os.path.basename(os.path.dirname(os.path.dirname(path))) in ("archive", "history")


def matching(folder: str, wanted: str | None) -> list[str]:
    """Never empty. Without `wanted`: the package that the caller stands in, or else all of the project's."""
    if not wanted:
        inside = created_at(os.path.basename(folder)) and os.path.lexists(os.path.join(folder, TASKS))
        if found := [os.path.realpath(folder)] if inside else packages(folder):
            return found
        raise ForgeError("plan_not_found", "this project has no plan package", "Run `forge-cli plan create`.")
    given = os.path.join(folder, os.path.expanduser(wanted).replace("\0", ""))
    path = os.path.realpath(os.path.dirname(given) if os.path.isfile(given) and given.endswith(".md") else given)
    is_folder = os.path.isdir(path)
    if is_folder and (created_at(os.path.basename(path)) or os.path.lexists(os.path.join(path, TASKS))):
        return [path]
    found = _named(packages(folder), wanted) or _named(_archived(folder), wanted)
    if not found and not is_folder:
        raise ForgeError("plan_not_found", f"no plan package matches {wanted!r}", "See `forge-cli plan scan`.")
    return [chosen(found or [path])]


def chosen(paths: list[str], current: str | None = None) -> str:
    if path := paths[0] if len(paths) == 1 else current:
        return path
    names = ", ".join(map(os.path.basename, paths[:5]))
    raise ForgeError("ambiguous_plan", f"{len(paths)} plan packages could be meant: {names}", "Name the package.")


def _named(paths: list[str], wanted: str) -> list[str]:
    """A feature also names its _v2, which may well be the one that the caller has just made."""
    names = {path: os.path.basename(path) for path in paths}
    feature = re.compile(rf"{re.escape(wanted)}(_v\d+)?")
    slug = re.compile(rf"{slug_for(wanted)}(_v\d+)?")
    return (
        [path for path, name in names.items() if name == os.path.basename(wanted.rstrip("/"))]
        or [path for path, name in names.items() if feature.fullmatch(slug_of(name))]
        or [path for path, name in names.items() if slug.fullmatch(slug_of(name))]
        or [path for path, name in names.items() if len(wanted) >= 8 and name.startswith(wanted)]
    )


def _archived(folder: str) -> list[str]:
    roots = {os.path.dirname(plan_folder) for plan_folder in plan_folders(folder)}
    months = [month for root in roots for month in glob.glob(os.path.join(glob.escape(root), "archive", "*"))]
    return [path for month in months for path in packages_in(month)]


def slug_for(feature: str) -> str:
    return re.sub(f"[^a-z0-9{CJK}]+", "-", feature.lower()).strip("-")[:_SLUG_CHARS].rstrip("-")
