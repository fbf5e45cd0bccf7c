"""What the log knows of one skill, and a version as it goes into the log and comes back."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from forge.actions import hosts
from forge.actions.files import read_if_there
from forge.actions.skills import copies, rules
from forge.actions.skills.copies import SCRIPTS, TEXT, Files
from forge.actions.workspace import Workspace
from forge.events.client.shapes import Json, NewEvent
from forge.projections.skills.condition import is_one_of, sha256

if TYPE_CHECKING:
    from forge.projections.views.skills import Skill


@dataclass
class NewVersion:
    name: str
    scope: str
    cause: str
    kind: str
    description: str
    files: Files
    turns: list[Json] = field(default_factory=list)
    lessons: list[str] = field(default_factory=list)
    offer: str | None = None

    @property
    def scripts(self) -> dict[str, str]:
        found = self.files.items()
        return {name.removeprefix(SCRIPTS): text.decode(errors="replace") for name, text in found if name != TEXT}


def files_of(text: str, scripts: dict[str, str]) -> Files:
    return {TEXT: text.encode()} | {SCRIPTS + name: content.encode() for name, content in scripts.items()}


class Known:
    """It has no versions if the skill is new."""

    def __init__(self, workspace: Workspace, name: str, scope: str) -> None:
        rules.require_name("name", name)  # Paths are made of it.
        self.workspace, self.name, self.scope = workspace, name, scope
        self._folder = workspace.cwd if scope == "project" else None
        listed: list[Skill] = workspace.ask("skills", name=name)["skills"]
        self.skill = next((each for each in listed if each["scope"] == scope), None)
        self.versions = self.skill["versions"] if self.skill else []
        self.causes = [each["cause"] for each in self.versions]
        self.is_adopted = self.causes[:1] == ["edited"]
        # A variable may since have moved a host's folder.
        self.last = [Path(folder, name) for each in self.versions[-1:] for folder in each["folders"]]

    @cached_property
    def usual(self) -> list[Path]:
        """Where a commit from here puts it."""
        return [file.parent for file in hosts.skill_files(self.name, self._folder)]

    @cached_property
    def places(self) -> list[Path]:
        return [*self.usual, *copies.places(self.name, self._folder, every=self.is_adopted or not self.causes)]

    def is_same(self, skill: "Skill") -> bool:
        return self.skill is not None and skill["project"] == self.skill["project"]

    def digests(self, but: str | None = "displaced") -> set[str]:
        versions = (each for each in self.versions if each["cause"] != but)
        return {digest for each in versions for digest in (each["sha256"], *each["scripts"].values())}

    def wrote(self, found: Files, new: Files | None = None) -> bool:
        digests = self.digests() | set(map(sha256, (new or {}).values()))
        return all(is_one_of(content, digests) for content in found.values())

    def is_copy(self, folder: Path) -> bool:
        """Whether what the folder holds is this skill, however edited, and not another of its name."""
        if not self.causes or self.causes[-1] == "retire":
            return False
        written = {Path(each, self.name).resolve() for version in self.versions for each in version["folders"]}
        # Git takes a project's skill to other checkouts, and the first release did not note its folders.
        return folder.resolve() in written or not written or (self.scope == "project" and not self.is_adopted)

    def copies(self, new: Files) -> dict[Path, Files]:
        """Each folder that has some of its files. A file that the skill no longer has may be someone else's by now."""
        current = {TEXT, *new, *(SCRIPTS + name for each in self.versions[-1:] for name in each["scripts"])}
        ever = current | {SCRIPTS + name for each in self.versions for name in each["scripts"]}
        found = {}
        for folder, files in copies.found_at([*self.places, *self.last], sorted(ever)).items():
            if ours := {name: text for name, text in files.items() if name in current or self.wrote({name: text})}:
                found[folder] = ours
        return found

    def version(self, number: int = 0, warnings: list[str] | None = None) -> NewVersion:
        """The latest, by default. A file that the log could not hold exactly comes from forge's copy of it."""
        data = self.workspace.ask("skills/version", id=self.versions[number - 1]["id"])
        files = {}
        for name, file in {TEXT: data, **{SCRIPTS + each["name"]: each for each in data.get("scripts", ())}}.items():
            files[name] = file["content"].encode()
            if sha256(files[name]) != file["sha256"]:
                backup = copies.backup_of(self.workspace.client.home, self.name, file["sha256"])
                files[name] = (exact := read_if_there(backup)) or files[name]
                how = f"so it was taken from {backup}" if exact else "and that is what was written"
                if warnings is not None:
                    warnings.append(f"the log has {name} only with its secrets redacted or its middle cut, {how}")
        about = (data["cause"], data["kind"], data["description"], files, data["turns"], data.get("lessons", []))
        return NewVersion(self.name, self.scope, *about, data.get("offer"))

    def event(self, version: NewVersion, folders: list[Path]) -> NewEvent:
        def stored(content: bytes) -> Json:
            return {"content": content.decode(errors="replace"), "sha256": sha256(content)}

        project = self._folder and self.workspace.project
        data = {"name": self.name, "project": project, "cause": version.cause, "kind": version.kind}
        data |= {"description": version.description}
        scripts = [{"name": name, **stored(version.files[SCRIPTS + name])} for name in version.scripts]
        was_in = self.skill["project"] if self.skill else project
        optional = {"scripts": scripts, "offer": version.offer, "movedFrom": was_in != project and was_in}
        # `folders` and `movedFrom` are not among the type's declared keys, which are all that travels to a team.
        lists = {"turns": version.turns, "lessons": version.lessons, "folders": [str(each.parent) for each in folders]}
        given = {key: value for key, value in optional.items() if value}
        return {"type": "skill/version", "data": {**data, **stored(version.files[TEXT]), **lists, **given}}
