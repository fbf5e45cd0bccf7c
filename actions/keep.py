"""`keep`: a finding becomes a line of the project's instruction files, a skill, or an entry of the ledger."""

import difflib
import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from forge.actions import destinations, draft, files, findings, instruction_block
from forge.actions.hosts import skill_files
from forge.actions.skills import document, history
from forge.actions.workspace import Workspace
from forge.config.errors import ApprovalNeeded, ForgeError, UsageError
from forge.config.hosts import HOSTS
from forge.config.paths import expanded
from forge.events.client.shapes import NewEvent
from forge.events.locks import locked
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation
from forge.events.scrub.refusal import require_no_secret
from forge.projections import instructions
from forge.projections.findings.finding import Finding

_MOST_CHARS = 500
_OTHER_PROSE = re.compile(r"(?:\.mdc|\.markdown|^\.\w*rules)\Z", re.I)  # as in .cursorrules


class Kept(TypedDict):
    id: str
    form: Literal["line", "skill", "tool"]
    text: str  # the line, or the name of the skill or the tool
    paths: list[str]
    diff: str
    warnings: list[str]


@operation(
    command=Command("keep", "put a finding into the instruction file, a skill or the ledger", Group.KEEPING),
    tool=Tool("keep", "Only if the user asks: put a finding in AGENTS.md, a skill or the ledger.", asks=True),
    writes=True,
)
def keep(
    workspace: Workspace,
    found_id: Annotated[str, Cli("a lesson, a habit or a candidate", "ID", word=True), Mcp("id")],
    text: Annotated[str | None, Cli("the line, in your own words", "T"), Mcp()] = None,
    undo: Annotated[bool, Cli("take it out again"), Mcp()] = False,
    dry_run: Annotated[bool, Cli("only show the change")] = False,
) -> Kept:
    if undo and text is not None:
        raise UsageError("give either a text or undo")
    try:
        source = draft.prepare(workspace, found_id, [], False)
    except ForgeError as error:
        # A line outlives the sessions that it came from.
        if (
            error.code == "not_found"
            and undo
            and (undone := _undo_line(workspace, [found_id.lower()], dry_run))["text"]
        ):
            return undone
        raise
    assert source.finding and source.finding.draft
    if not source.project:
        raise ForgeError("project_gone", "the project that it comes from is not a folder on this machine")
    there = destinations.workspace_in(workspace, source.project)
    finding, sentence = source.finding, source.finding.draft.line
    if sentence is None:
        if text is not None:
            raise UsageError(f"this {finding.kind} is not kept as a line", f"See `forge-cli draft {finding.id}`.")
        return _as_drafted(there, source, finding, undo, dry_run)
    if undo:
        return _undo_line(there, [finding.id, *finding.kept_under], dry_run)
    if not (line := instruction_block.inert(sentence if text is None else text)):
        problem = "forge knows no safe advice for it" if text is None else "the text is empty"
        raise ForgeError("no_advice", problem, "Give the sentence with --text.")
    if len(line) > _MOST_CHARS:
        raise UsageError(f"a line has at most {_MOST_CHARS} characters", "Shorten it with --text.")
    require_no_secret("text", line)
    # Whatever an agent has read can make it ask for this, and every later session would obey.
    question = f"Add this line to the instruction files in {instructions.top_of(there.cwd)}?\n\n{line}"
    if workspace.through_mcp and line != instruction_block.inert(sentence) and workspace.approved != question:
        raise ApprovalNeeded(question, "an instruction in other words needs approval", "keep")
    return _keep_line(there, finding, line, text is not None, dry_run)


def _keep_line(workspace: Workspace, finding: Finding, line: str, reworded: bool, dry_run: bool) -> Kept:
    with _lock(workspace):
        kept = Kept(id=finding.id, form="line", text=line, paths=[], diff="", warnings=[])
        changes: dict[Path, str | None] = {}
        for path in _targets(workspace):
            old = _read(path)
            lines = (instruction_block.line_of(old or "", each) for each in (finding.id, *finding.kept_under))
            there = next(filter(None, lines), None)
            kept["paths"].append(str(path))
            if there and instruction_block.is_edited(there):
                kept["warnings"].append(f"its line in {path} was edited by hand, and stays as it is")
            elif there and not reworded:
                kept["text"] = there["text"]
            elif not there and line in (old or ""):
                kept["warnings"].append(f"{path} says this already")
            else:
                changes[path] = instruction_block.with_line(old, there["finding"] if there else finding.id, line)
        is_news = not dry_run and (changes or not finding.kept_under)
        return _apply(workspace, kept, changes, _decided(workspace, finding) if is_news else [], dry_run)


def _decided(workspace: Workspace, finding: Finding) -> list[NewEvent]:
    events = findings.events_of(workspace, finding) or findings.events_of(workspace, finding, True)
    about = {"kind": finding.kind, "finding": finding.id, "project": workspace.project}
    sessions = sorted({session for session, _ in events})
    return [*findings.seen(workspace, finding), {"type": "finding/kept", "data": {**about, "sessions": sessions}}]


def _undo_line(workspace: Workspace, ids: list[str], dry_run: bool) -> Kept:
    with _lock(workspace):
        kept = Kept(id=ids[0], form="line", text="", paths=[], diff="", warnings=[])
        changes: dict[Path, str | None] = {}
        top = instructions.top_of(workspace.cwd)
        for path in dict.fromkeys(_real(file) for host in HOSTS.values() for file in instructions.all_of(host, top)):
            for each in dict.fromkeys(ids):
                text = changes.get(path, _read(path)) or ""
                if f"forge:{each}" in text.replace("\0", ""):
                    _require_utf8(path, text)
                if there := instruction_block.line_of(text, each):
                    kept["text"] = there["text"]
                    if instruction_block.is_edited(there):
                        kept["warnings"].append(f"its line in {path} was edited by hand, and stays as it is")
                    else:
                        changes[path] = instruction_block.without_line(text, there)
        kept["paths"] = list(map(str, changes))
        undone: list[NewEvent] = [
            {"type": "finding/kept", "data": {"finding": each, "project": workspace.project, "undo": True}}
            for each in dict.fromkeys(ids)
            if kept["text"] or ids[1:]
        ]
        return _apply(workspace, kept, changes, undone, dry_run)


def _lock(workspace: Workspace) -> AbstractContextManager[None]:
    return locked(os.path.join(workspace.client.home.root, "keep.lock"))


def _targets(workspace: Workspace) -> list[Path]:
    """As few files as reach each host that was used in the project, and each that has a file there."""
    top = instructions.top_of(workspace.cwd)
    shared = top / instructions.SHARED
    used = {name for name in HOSTS if workspace.ask("sessions", own=True, host=name, limit=1)["total"]}
    hosts = [
        host for name, host in HOSTS.items() if name in used or os.path.lexists(top / host.project_instructions[0])
    ]
    # Beside another file, a new shared one would hide that from the hosts that read only one.
    reached = {
        path for host in hosts for file in instructions.read_by(host, top) for path in instructions.with_imports(file)
    }
    needs_shared = any(host.project_instructions == (shared.name,) for host in hosts)
    targets = [shared] if needs_shared or not reached or _real(shared) in reached else []
    for host in hosts:
        read = [file for file in instructions.all_of(host, top) if file in targets or os.path.lexists(file)]
        read = read[:1] if host.reads_first_only else read
        if not any(_real(target) in instructions.with_imports(file) for file in read for target in targets):
            targets.append((read or instructions.all_of(host, top))[0])
    return [_followed(target, top) for target in targets]


def _followed(target: Path, top: Path) -> Path:
    """A link can come with a clone and lead anywhere, as to `.git/config`."""
    real = _real(target)
    is_inside = top in real.parents
    if real.is_symlink():
        problem = "is a link in a loop"
    elif real.suffix.lower() != ".md" and not (is_inside and _OTHER_PROSE.search(real.name)):
        problem = f"is a link to {real}, which is no instruction file"
    elif not is_inside and any(real == _real(expanded(host.instructions)) for host in HOSTS.values()):
        problem = f"is a link to {real}, which the sessions of all your projects read"
    else:
        return real
    raise ForgeError("bad_instructions", f"{target} {problem}", "Check that link. Nothing was changed.")


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))  # `resolve` would raise on a loop.


def _require_utf8(path: Path, text: str) -> None:
    if "\0" in text:
        raise ForgeError("bad_instructions", f"{path} is not UTF-8", "Save it as UTF-8. Nothing was changed.")


def _read(path: Path) -> str | None:
    content = files.read_if_there(path)
    return None if content is None else content.decode(errors="surrogateescape")


def _apply(
    workspace: Workspace, kept: Kept, changes: dict[Path, str | None], decisions: list[NewEvent], dry_run: bool
) -> Kept:
    for path, text in changes.items():
        _require_utf8(path, old := _read(path) or "")
        if path.exists() and not os.access(path, os.W_OK):
            raise ForgeError("io_error", f"{path} is read-only", "Check its permissions. Nothing was changed.")
        kept["diff"] += _diff(path, old, text or "")
    if not dry_run:
        written = {path: text.encode(errors="surrogateescape") for path, text in changes.items() if text is not None}
        with files.replacing(written):
            if decisions:
                workspace.decide(decisions)
        with files.file_errors():
            for path in changes.keys() - written.keys():
                path.unlink()
    return kept


def _diff(path: Path | str, old: str, new: str) -> str:
    before, after = (text.encode(errors="replace").decode().splitlines() for text in (old, new))
    return "".join(f"{line}\n" for line in difflib.unified_diff(before, after, str(path), str(path), n=2, lineterm=""))


def _as_drafted(workspace: Workspace, source: draft.Source, finding: Finding, undo: bool, dry_run: bool) -> Kept:
    drafted, is_tool = source.drafted, source.drafted.kind == "tool"
    name = finding.kept_as or (drafted.tool_name if is_tool else drafted.name)
    paths = [] if is_tool else [str(path) for path in skill_files(name, workspace.cwd)]
    kept = Kept(id=finding.id, form="tool" if is_tool else "skill", text=name, paths=paths, diff="", warnings=[])
    if undo and not finding.kept_as:
        return {**kept, "text": "", "paths": []}
    if finding.kept_as and not undo:  # It may have been improved since.
        return kept
    texts = ["", drafted.body if is_tool else document.render(drafted)]
    kept["diff"] = _diff(next(iter(paths), name), *(reversed(texts) if undo else texts))
    if is_tool:
        entries = [each for each in workspace.ask("tools")["tools"] if each["tool"] == name]
        if undo and any(each["status"] == "forged" for each in entries):
            raise ForgeError("already_forged", f"the tool {name} has been built", f"See `forge-cli tools {name}`.")
    if dry_run:
        return kept
    if not undo:
        done = draft.keep(workspace, source, drafted, source.project)
        kept |= {"paths": done.get("paths", []), "warnings": done["warnings"]}
    elif not is_tool:
        retired = history.retire(workspace, name, "project")
        kept |= {"paths": retired["paths"], "warnings": retired["warnings"]}
    if is_tool and entries:
        change = {"status": "abandoned", "need": ""} if undo else {"status": "candidate"}
        workspace.decide(
            [{"type": "tool-candidate/change", "data": {"project": workspace.project, "tool": name, **change}}]
        )
    return kept
