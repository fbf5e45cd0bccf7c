"""`plan create`."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from forge.actions.files import file_errors, replacing
from forge.actions.plans import drafting, places
from forge.actions.plans.drafting import Draft
from forge.actions.plans.recording import Recording, locked, summary, timestamp
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.events.scrub.secrets import redact
from forge.plans.folders import archive_path, packages_in
from forge.plans.markdown import one_line
from forge.plans.package import TASKS, Package, encoded, read_text
from forge.plans.validation import validate
from forge.plans.wording import language_of

_STAGING = ".forge-draft.tmp"


def create(workspace: Workspace, draft: Draft, language: str | None = None) -> Json:
    encoded("the plan", "".join((draft.feature, draft.summary, draft.outline, *draft.tasks)))  # before any work on it
    # A secret could no longer be recognised once it was part of the path.
    slug, now = places.slug_for(redact(draft.feature)), timestamp()
    if not slug:
        raise _refused(f"{draft.feature!r} has no letter a-z, digit or Chinese character to name the folder by")
    if draft.type == "overview" and (draft.tasks or draft.outline.strip()):
        raise _refused("an overview has no tasks")
    if not all(map(one_line, draft.tasks)):
        raise _refused("a task has no text")
    with file_errors():
        plan_folder = places.plan_folders(workspace.cwd)[0]
        texts = drafting.files(draft, slug, language or language_of(_writings(plan_folder)), now)
    contents = {name: encoded(name, text) for name, text in texts.items()}
    recording = Recording(workspace, [])
    with file_errors():
        os.makedirs(plan_folder, exist_ok=True)
    with locked(plan_folder):
        path = _free_path(plan_folder, re.sub(r"\D", "", now)[:12] + "_" + slug)
        package = Package(path, {name: content.decode() for name, content in contents.items()})
        # The folder gets its name only once it is whole.
        staging = Path(plan_folder, _STAGING)
        try:
            shutil.rmtree(staging, ignore_errors=True)
            with replacing({staging / name: content for name, content in contents.items()}):
                recording.record(package, "create")
            staging.rename(path)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return summary(package) | {"issues": validate(package)["issues"]}


def _free_path(plan_folder: str, name: str) -> str:
    for suffix in ("", *(f"_v{version}" for version in range(2, 101))):
        path = os.path.join(plan_folder, name + suffix)
        if not os.path.lexists(path) and not os.path.lexists(archive_path(path) or path):
            return path
    raise ForgeError("plan_exists", f"{name} and its versions up to _v100 exist", "Choose another name.")


def _writings(plan_folder: str) -> Iterator[str]:
    """What the tree holds already, for its language."""
    tree = Path(plan_folder).parent
    newest = [Path(path, TASKS) for path in packages_in(plan_folder)[:5]]
    for path in (*newest, tree / "archive/_index.md", *sorted(tree.glob("*.md")), *tree.glob(f"*/*/*/{TASKS}")):
        with suppress(ForgeError):
            yield read_text(str(path)) or ""


def _refused(problem: str) -> ForgeError:
    return ForgeError("invalid_params", problem, "See `forge-cli plan --help`.")
