"""Deleting a skill for good: its files, forge's copies of displaced ones, and its versions in the log."""

from pathlib import Path

from forge.actions.files import file_errors
from forge.actions.skills import copies, rules
from forge.actions.skills.publish import skills_locked
from forge.actions.skills.versions import Known
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json


def forget(workspace: Workspace, name: str, scope: str | None, yes: bool) -> Json:
    """Without `yes`, this only says what would go."""
    with skills_locked(workspace):
        scope, folder, result = _chosen(workspace, name, scope)
        found, digests, paths = dict[Path, bool](), set[str](), []
        listed = workspace.ask("skills", name=name, all=True)["skills"]
        if rules.is_name(name):  # Otherwise there are only teammates' offers, which have no files.
            known = Known(workspace, name, scope)
            digests, listed = known.digests(but=None), [each for each in listed if not known.is_same(each)]
            for place, files in known.copies({}).items():
                found |= {place / each: known.wrote({each: files[each]}) for each in reversed(files)}
            paths = [path for path in found if found[path]]
        for other in listed:  # Skills of one name share their copies.
            digests -= {digest for each in other["versions"] for digest in (each["sha256"], *each["scripts"].values())}
        kept = [
            path for each in sorted(digests) if (path := copies.backup_of(workspace.client.home, name, each)).exists()
        ]
        if yes:
            # The files go first: only the log can tell which they are, so a second try needs it.
            with file_errors():
                for path in kept:
                    path.unlink()
            with copies.removing(paths):
                pass
            result = workspace.client.call("forget", skill=name, project=folder, yes=True)
    warnings = [f"{path} is not forge's text, and stays" for path in found if path not in paths]
    return result | {"paths": list(map(str, paths + kept)), "warnings": warnings}


def _chosen(workspace: Workspace, name: str, scope: str | None) -> tuple[str, str | None, Json]:
    found = []
    # A project that has moved here is still under its old name.
    projects = (each["project"] for each in workspace.ask("skills", name=name)["skills"] if each["project"])
    project = next((each for each in projects if each != workspace.project), workspace.cwd)
    for each, folder in (("user", None), ("project", project)):
        if scope in (None, each) and (result := workspace.client.call("forget", skill=name, project=folder))["events"]:
            found.append((each, folder, result))
    if not found:
        raise ForgeError("skill_not_found", f"no skill is named {name!r} here", "See `forge-cli skills list --all`.")
    if len(found) > 1:
        raise ForgeError("ambiguous_skill", f"both you and this project have a skill {name}", "Give --scope.")
    return found[0]
