"""The text of a new package."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from forge.plans.header import BEGIN, END
from forge.plans.markdown import Document, one_line, table_row
from forge.plans.package import PROPOSAL, TASKS
from forge.plans.task_list import TaskList
from forge.plans.tasks import BULLET, read_tasks, split_id
from forge.plans.wording import WORDING

_PROPOSAL = (
    "# {}: {title}\n\n## {}\n\n```yaml\n{metadata}\n```\n\n"
    "## 1. {}\n\n### {}\n\n### {}\n{summary}\n### {}\n\n### {}\n\n"
    "## 2. {}\n\n### {}\n\n### {}\n\n### {}\n"
)
_TASKS = (
    "# {}: {title}\n\n{header}\n\n## {}\n\n{totals}\n\n"
    "---\n\n## {}\n\n{tasks}\n\n---\n\n## {}\n\n{log}\n\n---\n\n## {}\n"
)


class Draft(NamedTuple):
    feature: str
    type: str = "implementation"
    tasks: Sequence[str] = ()
    outline: str = ""  # more tasks, one a line, with headings for phases
    summary: str = ""


def files(draft: Draft, slug: str, language: str, at: str) -> dict[str, str]:
    words = WORDING[language]
    title, date, summary = one_line(draft.feature), at[:10], draft.summary.strip()
    # Only the slug goes into the fence. A title could close it.
    header = f"```yaml\n@feature: {slug}\n@created: {date}\n@status: pending\n@mode: R2\n```\n\n{BEGIN}\n{END}"
    tasks = _TASKS.format(
        *words.tasks_headings.split("|"),
        title=title,
        header=header,
        totals=f"{_table(words.totals)}\n{table_row('0000')}",
        tasks=words.no_tasks if draft.type == "overview" else _task_lines(draft, words.first_phase),
        log=_table(words.log),
    )
    listed = TaskList(tasks)
    listed.restate(at)
    headings, metadata = words.proposal_headings.split("|"), words.metadata.format(type=draft.type, date=date)
    proposal = _PROPOSAL.format(*headings, title=title, metadata=metadata, summary=summary and f"\n{summary}\n")
    return {PROPOSAL: proposal, TASKS: listed.document.text()}


def _table(headings: Sequence[str]) -> str:
    return table_row(headings) + "\n" + "|---" * len(headings) + "|"


def _task_lines(draft: Draft, first_phase: str) -> str:
    outline = Document(draft.outline)
    if read_tasks(outline) and not draft.tasks:
        return "\n".join(outline.lines).strip()  # It is a task list already.
    phases: list[tuple[str, list[tuple[str, list[str]]]]] = [(first_phase, [(task, []) for task in draft.tasks])]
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
