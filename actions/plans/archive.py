"""`plan archive`."""

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from forge.actions.files import file_errors, read_if_there, remove_if_empty, replace
from forge.actions.plans import listings
from forge.actions.plans.places import Named
from forge.actions.plans.recording import Recording, Summary, changing, rewriting, summary, timestamp
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.operation import Cli, Mcp, operation
from forge.plans.folders import archive_path, base_of
from forge.plans.package import TASKS, Package, encoded, read_text
from forge.plans.wording import language_of


class Choices(msgspec.Struct):
    package: Named = None
    status: Annotated[Literal["skipped", "completed"] | None, Cli("skipped, for a plan not run", "S"), Mcp()] = None
    summary: Annotated[str, Cli("the text for the index and changelog", "TEXT"), Mcp("note")] = ""
    version: Annotated[str | None, Cli("the changelog's version", "V")] = None
    category: Annotated[Literal["added", "fixed", "changed", "removed", "docs"] | None, Cli("its section")] = None
    module: Annotated[str, Cli("the module that the changelog names", "M")] = ""
    force: Annotated[bool, Cli("although tasks are pending")] = False


class Archived(Summary):
    archivePath: str
    outcome: str
    changelogUpdated: bool
    version: str | None


@operation(command="plan archive", tool="plan archive", writes=True, session="optional")
def archive(workspace: Workspace, choices: Choices) -> Archived:
    if choices.version and not listings.VERSION.fullmatch(choices.version):
        raise ForgeError("invalid_params", f"{choices.version!r} is not a version", "Give one such as 1.4.0.")
    return changing(workspace, choices.package, lambda recording, package: _archive(recording, package, choices))


def _archive(recording: Recording, package: Package, choices: Choices) -> Archived:
    target, now, outcome = _target(package), timestamp(), _outcome(package, choices)
    folder, changelog, base = target.parents[1], target.parents[2] / "CHANGELOG.md", base_of(package.path)
    entry = listings.Entry(
        package.name,
        choices.summary or package.title,
        package.type,
        outcome,
        choices.module,
        package.decisions,
        language_of([package.tasks_text, package.proposal]),
    )
    package.task_list.header.stamp(outcome, now)
    stamped = package.task_list.document.text()
    index = listings.with_index_entry(_listing(folder / listings.INDEX, base), entry)
    indexes = listings.split_index(index, min(package.name, now)[:4], lambda name: _listing(folder / name, base))
    texts = {Path(package.path, TASKS): stamped} | {folder / name: text for name, text in indexes.items()}
    version = None
    if outcome != "skipped":
        before, category = _listing(changelog, base), choices.category or _category(package)
        version = (choices.version or listings.version_for(base, before, category)).lstrip("v")
        texts[changelog] = listings.with_changelog_entry(before, entry, version, category, now[:10])
        version = listings.release_with(texts[changelog], entry)

    # The move comes last of the writes: killed before it, the package is in place and can be archived again.
    with ExitStack() as undo, file_errors():
        for path, text in texts.items():
            undo.callback(_put_back, path, read_if_there(path), text)
        with rewriting(package, texts):
            pass
        target.parent.mkdir(parents=True, exist_ok=True)
        undo.callback(remove_if_empty, target.parent)
        os.rename(package.path, target)
        undo.callback(target.rename, package.path)
        recording.record(package.having({TASKS: stamped}), "archive", archivePath=str(target))
        undo.pop_all()
    return {
        **summary(package),
        "archivePath": str(target),
        "outcome": outcome,
        "changelogUpdated": bool(version),
        "version": version,
    }


def _listing(path: Path, base: str) -> str:
    """A link may come with a cloned repository, so it is followed only within the project."""
    real = os.path.realpath(path)
    if path.is_symlink() and (not Path(real).is_relative_to(base) or not real.endswith(".md")):
        problem = f"{path} is a link to {real}, which is not a Markdown file in {base}"
        raise ForgeError("invalid_plan", problem, "Put a file in its place.")
    return read_text(real) or ""


def _target(package: Package) -> Path:
    target = archive_path(package.path)
    if target is None:
        problem = f"{package.path} is not a plan/YYYYMMDDHHMM_feature folder"
        raise ForgeError("invalid_plan", problem, "Move it into the project's helloagents/plan/ first.")
    if os.path.lexists(target):
        raise ForgeError("archive_exists", f"{target} exists; nothing was moved", "Rename one of the two packages.")
    return Path(target)


def _outcome(package: Package, choices: Choices) -> str:
    listed = package.task_list
    counts, lines = listed.progress, [str(index + 1) for index in listed.unticked]
    if (counts["pending"] or lines) and not (choices.force or choices.status == "skipped"):
        problem = f"{package.name} still has pending tasks: {counts['pending'] + len(lines)}"
        uncounted = f"; {TASKS} has open ones that only an edit can tick, at line {', '.join(lines[:10])}"
        advice = "Finish or skip them, or archive it as it is with --force."
        raise ForgeError("plan_unfinished", problem + uncounted * bool(lines), advice)
    if choices.status == "skipped":
        return "skipped"
    if not counts["completed"] and package.type != "overview":
        return "failed" if counts["failed"] else "skipped"
    return "completed" if counts["completed"] + counts["skipped"] == counts["total"] and not lines else "partial"


def _category(package: Package) -> str:
    if package.type == "overview":
        return "docs"
    kind = re.search(r"^类型[:：](.*)", package.proposal, re.M)
    words = f"{kind[1] if kind else ''} {package.title}".strip()
    starts = {"fixed": r"修复|(bug)?fix", "removed": "移除|删除|remove", "changed": "优化|重构|变更|refactor|change"}
    return next((category for category, start in starts.items() if re.match(start, words, re.I)), "added")


def _put_back(path: Path, old: bytes | None, written: str) -> None:
    with suppress(ForgeError, OSError):
        if read_if_there(path) != encoded(path, written):
            return
        if old is None:
            path.unlink(missing_ok=True)
            remove_if_empty(path.parent)
        else:
            replace(path, old)
