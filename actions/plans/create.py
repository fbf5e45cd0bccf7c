"""`plan create`."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from forge.actions import files
from forge.actions.files import file_errors, replacing
from forge.actions.plans import places, reading
from forge.actions.plans.recording import Recording, Summary, locked, summary, timestamp
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.operation import Cli, Mcp, Tool, operation
from forge.events.scrub.secrets import redact
from forge.plans.folders import archive_path, packages_in
from forge.plans.header import BEGIN, END
from forge.plans.markdown import Document, one_line, table_row
from forge.plans.package import PROPOSAL, TASKS, Package, encoded, read_text
from forge.plans.task_list import TaskList
from forge.plans.tasks import BULLET, read_tasks, split_id
from forge.plans.validation import validate
from forge.plans.wording import WORDING, language_of
from forge.projections.text import clipped, map_texts

_MOST_CHARS = 1000  # of a text, for an agent; a line of the file may be of any length
_STAGING = ".forge-draft.tmp"
_PROPOSAL = (
    "# {}: {title}\n\n## {}\n\n```yaml\n{metadata}\n```\n\n"
    "## 1. {}\n\n### {}\n\n### {}\n{summary}\n### {}\n\n### {}\n\n"
    "## 2. {}\n\n### {}\n\n### {}\n\n### {}\n"
)
_TASKS = (
    "# {}: {title}\n\n{header}\n\n## {}\n\n{totals}\n\n"
    "---\n\n## {}\n\n{tasks}\n\n---\n\n## {}\n\n{log}\n\n---\n\n## {}\n"
)


_TOOL = Tool(
    "plan create",
    "A plan that outlasts compaction. create takes name and tasks; add, tasks; "
    "update takes task and status, and a note if failed or skipped.",
    trim=lambda result: map_texts(result, lambda text: clipped(text, _MOST_CHARS)),
)


class NewPlan(msgspec.Struct):
    feature: Annotated[str, Cli("the feature's name", "P", "--package", "rest"), Mcp("name")]
    type: Annotated[Literal["implementation", "overview"], Cli("default implementation"), Mcp()] = "implementation"
    tasks: Annotated[Sequence[str], Cli("a task, given once for each", "TEXT", "--task"), Mcp()] = ()
    tasks_file: Annotated[str, Cli("tasks, one a line, with # headings for phases; - for stdin", "F")] = ""
    language: Annotated[Literal["en", "zh"] | None, Cli("default the tree's own, or en")] = None
    summary: Annotated[str, Cli("the goal", "TEXT"), Mcp("note")] = ""


@operation(command="plan create", tool=_TOOL, writes=True, session="optional")
def create(workspace: Workspace, plan: NewPlan) -> Summary:
    outline = plan.tasks_file and files.read_text(plan.tasks_file)
    encoded("the plan", "".join((plan.feature, plan.summary, outline, *plan.tasks)))  # before any work on it
    # A secret could no longer be recognised once it was part of the path.
    slug, now = places.slug_for(redact(plan.feature)), timestamp()
    if not slug:
        raise _refused(f"{plan.feature!r} has no letter a-z, digit or Chinese character to name the folder by")
    if plan.type == "overview" and (plan.tasks or outline.strip()):
        raise _refused("an overview has no tasks")
    if not all(map(one_line, plan.tasks)):
        raise _refused("a task has no text")
    with file_errors():
        plan_folder = places.plan_folders(workspace.cwd)[0]
        texts = _files(plan, outline, slug, plan.language or language_of(_writings(plan_folder)), now)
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
    made = summary(package) | {"issues": validate(package)["issues"]}
    return made | reading.as_it_is(workspace, path) if workspace.through_mcp else made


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


def _files(plan: NewPlan, outline: str, slug: str, language: str, at: str) -> dict[str, str]:
    words = WORDING[language]
    title, date, summary = one_line(plan.feature), at[:10], plan.summary.strip()
    # Only the slug goes into the fence. A title could close it.
    header = f"```yaml\n@feature: {slug}\n@created: {date}\n@status: pending\n@mode: R2\n```\n\n{BEGIN}\n{END}"
    tasks = _TASKS.format(
        *words.tasks_headings.split("|"),
        title=title,
        header=header,
        totals=f"{_table(words.totals)}\n{table_row('0000')}",
        tasks=words.no_tasks
        if plan.type == "overview"
        else _task_lines(plan.tasks, Document(outline), words.first_phase),
        log=_table(words.log),
    )
    listed = TaskList(tasks)
    listed.restate(at)
    headings, metadata = words.proposal_headings.split("|"), words.metadata.format(type=plan.type, date=date)
    proposal = _PROPOSAL.format(*headings, title=title, metadata=metadata, summary=summary and f"\n{summary}\n")
    return {PROPOSAL: proposal, TASKS: listed.document.text()}


def _table(headings: Sequence[str]) -> str:
    return table_row(headings) + "\n" + "|---" * len(headings) + "|"


def _task_lines(given_tasks: Sequence[str], outline: Document, first_phase: str) -> str:
    if read_tasks(outline) and not given_tasks:
        return "\n".join(outline.lines).strip()  # It is a task list already.
    phases: list[tuple[str, list[tuple[str, list[str]]]]] = [(first_phase, [(task, []) for task in given_tasks])]
    margin = min((len(line) - len(line.lstrip()) for line in outline.lines if line.strip()), default=0)
    for line in (line[margin:] for line in outline.lines if line.strip()):
        if heading := re.match(r"#+\s+(?:\d+\.\s+)?(.+)", line):
            phases.append((heading[1], []))
        elif line[0].isspace() and phases[-1][1]:
            phases[-1][1][-1][1].append(line.rstrip())
        else:
            phases[-1][1].append((re.sub(rf"^(?:(?=\S+\s){BULLET}(?<=\s))?(?:\[ \])?", "", line), []))
    blocks = []
    for phase, (name, tasks) in enumerate([each for each in phases if each[1]] or phases[:1], 1):
        lines = [f"### {phase}. {one_line(name)}", ""]
        for number, (given, details) in enumerate(tasks, 1):
            # A task keeps an id of its own such as 2.1, but "3 retries" is only text.
            text = one_line(given)
            lines += [f"- [ ] {text}" if "." in split_id(text)[0] else f"- [ ] {phase}.{number} {text}", *details]
        blocks.append("\n".join(lines).strip())
    return "\n\n".join(blocks)
