"""Recorded commands without what held on only one machine: its folders, and the masks of its secrets."""

import re
from collections.abc import Iterable

from forge.events.scrub import REDACTED
from forge.projections.mining.shapes import without_cd

SECRET = "$SECRET"
_START, _END = r"(?<![\w.~/$}*-])", r"(?![\w.-])"
_HOME = re.compile(rf"(\"?)(?:{_START}|(?<=file://))(?:/(?:Users|home)/[^/\s'\"`;:)]+|/root){_END}")
# The folders that a system or a host makes for one user or one session.
_SCRATCH = re.compile(
    rf"{_START}(?:/private)?(?:/var/folders/[\w+-]+/[\w+-]+/T|/tmp/[a-z]+-\d+/[^/\s]+/[0-9a-f-]{{36}}(?:/scratchpad)?|/tmp){_END}"
)
_LOCAL = re.compile(r"/(?:Users|home|root|tmp|var)")  # spares most texts the two above
_MOVES = re.compile(r"(?:^|[;&(\n] *)cd ")
_TOP = '"$(git rev-parse --show-toplevel)"'


def command(text: str, roots: Iterable[str | None]) -> str:
    """To be run in the project's top folder."""
    for root in (each for each in _usable(roots) if each in text):
        text = without_cd(text, root)
        moved = _MOVES.search(text)
        # After a `cd`, a relative path would name another file.
        if moved and (later := re.compile(rf"(?<=[\s=]){re.escape(root)}{_END}")).search(text, moved.end() + 1):
            text = f"top=$PWD; {text[: moved.end()]}{later.sub('$top', text[moved.end() :])}"
    return prose(text, roots)


def prose(text: str, roots: Iterable[str | None]) -> str:
    """Also for what a program printed, and for commands whose point may be where they run."""
    for root in (re.escape(each) for each in _usable(roots) if each in text):
        text = re.sub(rf"""\bcd (["']?){root}/?\1(?=\s|;|$)""", f"cd {_TOP}", text)
        # After a `<`, a bare name could turn text that was inert into a host's tag.
        text = re.sub(rf"(<\s*)?{_START}{root}/(?=[\w.*])", lambda found: f"{found[1]}./" if found[1] else "", text)
        text = re.sub(rf"{_START}{root}{_END}", ".", text)
    if _LOCAL.search(text):
        text = _HOME.sub(lambda found: '"$HOME' if found[1] else "~", _SCRATCH.sub("/tmp", text))
    return text.replace(REDACTED, SECRET)


def _usable(roots: Iterable[str | None]) -> list[str]:
    """The longest first. A home folder is no project's top."""
    folders = {root.rstrip("/") for root in roots if root and root.startswith("/")}
    return sorted((each for each in folders if each and not _HOME.fullmatch(each)), key=lambda each: (-len(each), each))
