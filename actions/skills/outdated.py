"""Which skills lead agents into a recurring error, and the change that would stop that."""

import re
from typing import TYPE_CHECKING, NamedTuple

from forge.actions.skills import installed, revising
from forge.actions.skills.installed import Installed
from forge.actions.skills.rules import Draft, is_name
from forge.actions.workspace import Workspace
from forge.config.paths import OWN_SKILL

if TYPE_CHECKING:
    from forge.projections.skills.suspects import Suspect


class Outdated(NamedTuple):
    skill: Installed
    suspect: "Suspect"

    @property
    def sentence(self) -> str:
        count, lesson = f"{self.suspect['sessions']} of {self.suspect['loaded']} sessions", self.suspect["lesson"]
        step = f"`forge-cli draft {lesson}` drafts the change."
        step = f"It belongs to {self.skill.owner}, so update that." if self.skill.owner else step
        return f"It is out of date: the error of lesson {lesson} followed its load in {count}. {step}"


def find(workspace: Workspace, skills: list[Installed]) -> list[Outdated]:
    """In the workspace's project. An error that several skills could be blamed for is blamed on none."""
    by_lesson: dict[str, list[Outdated]] = {}
    scopes = (None, workspace.project)  # The project's hides the user's of the same name.
    here = {each.name: each for scope in scopes for each in skills if each.project == scope and each.name != OWN_SKILL}
    for suspect in workspace.ask("skills/suspects", names=[each.names for each in here.values()])["suspects"]:
        if not _knows_better((skill := here[suspect["skill"]]).body, suspect):
            by_lesson.setdefault(suspect["lesson"], []).append(Outdated(skill, suspect))
    found = []
    for some in by_lesson.values():
        blamed = [each for each in some if _gives_the_command(each.skill.body, each.suspect)]
        blamed = blamed or [each for each in some if each.suspect["standsOut"]]
        found += blamed if len(blamed) == 1 else []
    return found


def _gives_the_command(body: str, suspect: "Suspect") -> bool:
    """Whether the skill has the failing program with the word that followed it in most of the failures."""
    for program in suspect["programs"]:
        calls = re.compile(rf"(?<![\w.-]){re.escape(program)} +[^\s;|&`]*[^\s;|&`.,]")
        said = set(calls.findall(body))
        if 2 * sum(not said.isdisjoint(calls.findall(each)) for each in suspect["commands"]) > len(suspect["commands"]):
            return True
    return any(_whole(each).search(body) for each in suspect["commands"])


def _knows_better(body: str, suspect: "Suspect") -> bool:
    advice = suspect["advice"]
    return bool(advice and advice in body) or any(
        _whole(worked).search(body) and not _whole(failed).search(body) for failed, worked in suspect["fixes"]
    )


def _whole(command: str) -> re.Pattern[str]:
    """Where the command is all of a line or of a span."""
    return re.compile(rf"(^[ \t]*(?:\$ )?|`){re.escape(command)}(?=`|[ \t]*$)", re.M)


def change_for(workspace: Workspace, lesson: str) -> Draft | None:
    """The next version of the skill that a lesson's error follows, if there is one that can be edited."""
    skills = installed.offered({workspace.project: workspace.cwd})
    for skill, suspect in find(workspace, skills):
        if suspect["lesson"] == lesson and not skill.owner and is_name(skill.name) and skill.description:
            scope = "project" if skill.project else "user"
            draft = Draft(skill.name, skill.description, _corrected(skill, suspect), "guidance", scope, lesson=lesson)
            draft.edits, draft.front_matter = True, revising.front_matter(skill.paths[0].read_bytes())
            return draft
    return None


def _corrected(skill: Installed, suspect: "Suspect") -> str:
    from forge.projections.findings import drafting, template
    from forge.projections.findings.finding import Fix

    body = skill.body
    # What failed in one project may be right in the others that share a skill of the user's.
    for failed, worked in suspect["fixes"] if skill.project else ():
        if not re.search(r"[`\n]", worked) and worked == template.inert(drafting.plain(worked)):
            body = _whole(failed).sub(r"\g<1>" + worked.replace("\\", r"\\"), body)
    if body != skill.body:
        return body
    remedy = [*filter(None, [suspect["advice"]]), *(drafting.instead(Fix(*fix)) for fix in suspect["fixes"][:1])]
    remedy = remedy or ["It came from:", drafting.block(suspect["commands"][0], "sh"), "No safe remedy is known."]
    parts = ["## If this error comes up", drafting.RECORD, drafting.block(suspect["error"]), *remedy]
    return f"{body.rstrip()}\n\n{drafting.skill_body(parts)}"
