"""Deleting a skill for good: its files, forge's copies of displaced ones, and its versions in the log."""

from forge.actions.files import file_errors
from forge.actions.skills import copies, rules
from forge.actions.skills.publish import last_written, skills_locked, versions
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json


def forget(workspace: Workspace, name: str, scope: str | None, yes: bool) -> Json:
    """Without `yes`, this only says what would go."""
    with skills_locked(workspace):
        scope, folder, result = _chosen(workspace, name, scope)
        earlier = versions(workspace, name, scope)
        if earlier:  # Otherwise there are only teammates' offers, which have no files.
            rules.require_name("name", name)
        digests = {each["sha256"] for each in earlier}
        ours = {each["sha256"] for each in earlier if each["cause"] != "displaced"}
        found = copies.found_at([*copies.places(name, folder), *last_written(workspace, name, earlier)])
        paths = [path for path, content in found.items() if copies.is_one_of(content, ours)]
        for other in workspace.ask("skills", name=name, all=True)["skills"]:
            if other["project"] != (folder and workspace.project):  # Skills of one name share their copies.
                digests -= {each["sha256"] for each in other["versions"]}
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
    for each, folder in (("user", None), ("project", workspace.cwd)):
        if scope in (None, each) and (result := workspace.client.call("forget", skill=name, project=folder))["events"]:
            found.append((each, folder, result))
    if not found:
        raise ForgeError("skill_not_found", f"no skill is named {name!r} here", "See `forge-cli skills list --all`.")
    if len(found) > 1:
        raise ForgeError("ambiguous_skill", f"both you and this project have a skill {name}", "Give --scope.")
    return found[0]
