"""What a new version starts from, and what it carries over."""

from dataclasses import replace

from forge.actions.skills import document, rules, scripts
from forge.actions.skills.copies import TEXT
from forge.actions.skills.publish import as_found, take_in
from forge.actions.skills.rules import Draft
from forge.actions.skills.versions import Known, NewVersion
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError


def current(workspace: Workspace, name: str, scope: str | None) -> NewVersion:
    """The skill as it is now, with its hand edits. One that forge did not write is read from its file."""
    rules.require_skill_name(name)
    both = [Known(workspace, name, each) for each in rules.SCOPES if scope in (None, each)]
    found = [each for each in both if each.causes] or [each for each in both if each.copies({})]
    if not found:
        raise ForgeError("skill_not_found", f"no skill is named {name!r} here", "See `forge-cli skills stats`.")
    # In the home folder, a project's skills and the user's are the same files.
    if len(found) > 1 and (found[0].causes or found[0].copies({}).keys() != found[1].copies({}).keys()):
        raise ForgeError("ambiguous_skill", f"both you and this project have a skill {name}", "Give --scope.")
    known = found[0]
    if not known.causes:
        return as_found(known, next(iter(known.copies({}).values())), "edited")
    take_in(workspace, name, known.scope)
    return Known(workspace, name, known.scope).version()


def front_matter(text: bytes) -> str:
    """Where it is not valid YAML, each of its values is quoted."""
    decoded = text.decode(errors="replace")
    values = document.as_hosts_read(decoded)[0]
    return document.split(decoded)[0] or "\n".join(f"{key}: {document.scalar(str(values[key]))}" for key in values)


def completed(workspace: Workspace, draft: Draft) -> tuple[Draft, list[str]]:
    """With the earlier scripts that stay, and for an edit the front matter. Also returns warnings."""
    earlier = {}
    if draft.edits:
        before = current(workspace, draft.name, draft.scope or None)
        front = draft.front_matter or front_matter(before.files[TEXT])
        # A skill that forge did not write may be named otherwise than its folder.
        was = document.as_hosts_read(before.files[TEXT].decode(errors="replace"))[0].get("name", draft.name)
        if str(document.as_hosts_read(f"---\n{front}\n---\n")[0].get("name", was)) not in (draft.name, str(was)):
            message = f"the front matter must name {draft.name}"
            raise ForgeError("invalid_skill", message, "To rename a skill, commit a new one.")
        draft, earlier = replace(draft, scope=before.scope, kind=before.kind, front_matter=front), before.scripts
    elif draft.kind != "tool" and (known := Known(workspace, draft.name, draft.scope)).causes:
        earlier = known.version().scripts
    staying = {name: text for name, text in earlier.items() if draft.edits or name in draft.body} | draft.scripts
    dropped = [f"the text no longer names {name}, so that script is removed" for name in earlier if name not in staying]
    return replace(draft, scripts=staying, body=scripts.named_in(draft.body, staying)), dropped
