"""The text of a SKILL.md."""

import re
from contextlib import suppress

import yaml

from forge.actions.skills.rules import Draft
from forge.config.errors import ForgeError

FRONT_MATTER_CHARS = 200  # the room that it takes besides the description
# What YAML 1.2 reads as a number but PyYAML, which follows 1.1, does not; and what cuts front matter short in the
# reference validator, which looks for `---` anywhere.
_MISREAD = re.compile(r"[-+]?(?:\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$|0o[0-7]+$|[-+]?\d+$|.*---|.*\t", re.S)
_FRONT_MATTER = re.compile(r"\s*--- *\n((?:.*?\n)??(?:name|description):.*?)\n--- *(?:\n+|\Z)", re.S)


def render(draft: Draft) -> str:
    description = re.sub(r"\r?\n", " ", draft.description)
    if draft.front_matter:
        return f"---\n{_described(draft.front_matter, draft.name, description)}\n---\n\n{draft.body}\n"
    metadata = "metadata:\n  kind: workflow\n" if draft.kind == "workflow" else ""
    return f"---\nname: {scalar(draft.name)}\ndescription: {scalar(description)}\n{metadata}---\n\n{draft.body}\n"


def _described(front: str, name: str, description: str) -> str:
    """The front matter with that description, and all else as it was written."""
    values = yaml.safe_load(front)
    if str(values.get("description") or "").split() != description.split():
        front = re.sub(r"^[\"']?description[\"']?:.*(?:\n*[ \t].*)*\n?", "", front, flags=re.M).rstrip("\n")
        front += f"\ndescription: {scalar(description)}"
    return front.lstrip("\n") if "name" in values else f"name: {scalar(name)}\n{front.lstrip()}"


def scalar(text: str) -> str:
    """The text as it is, or quoted if YAML would read it as something else."""
    try:
        if yaml.safe_load(f"key: {text}") == {"key": text} and not _MISREAD.match(text):
            return text
    except (yaml.YAMLError, ValueError, RecursionError):
        pass
    quoted: str = yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**20).rstrip("\n")
    return quoted.replace("---", r"-\x2D\x2D")


def parts(text: str) -> tuple[str, str]:
    """The description and the body of a SKILL.md. Text without front matter is all body."""
    _, values, body = split(text)
    return str(values.get("description") or ""), body


def front_matter(text: str) -> str:
    front, _, body = split(text)
    if not front and _FRONT_MATTER.match(body):
        raise ForgeError("invalid_skill", "the front matter is not valid YAML", "Quote a value that has a colon.")
    return front


def as_hosts_read(text: str) -> tuple[dict[str, object], str]:
    """The values and the body. Some hosts take front matter that is not valid YAML, line by line."""
    front, values, body = split(text)
    if not front and (found := _FRONT_MATTER.match(body)):
        return dict(re.findall(r"^([\w-]+): *(.*)", found[1], re.M)), body[found.end() :].removesuffix("\n")
    return values, body


def split(text: str) -> tuple[str, dict[str, object], str]:
    """The front matter as text and as values, and the body."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if found := _FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            if isinstance(values := yaml.safe_load(found[1]), dict):
                return found[1], values, text[found.end() :].removesuffix("\n")
    return "", {}, text
