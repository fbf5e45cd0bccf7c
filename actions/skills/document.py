"""The text of a SKILL.md."""

import re
from contextlib import suppress

import yaml

from forge.actions.skills.rules import Draft

FRONT_MATTER_CHARS = 200  # the room that it takes besides the description
# What YAML 1.2 reads as a number but PyYAML, which follows 1.1, does not; and what cuts front matter short in the
# reference validator, which looks for `---` anywhere.
_MISREAD = re.compile(r"[-+]?(?:\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$|0o[0-7]+$|[-+]?\d+$|.*---|.*\t", re.S)


def render(draft: Draft) -> str:
    description = re.sub(r"\r?\n", " ", draft.description)
    metadata = "metadata:\n  kind: workflow\n" if draft.kind == "workflow" else ""
    return f"---\nname: {_scalar(draft.name)}\ndescription: {_scalar(description)}\n{metadata}---\n\n{draft.body}\n"


def _scalar(text: str) -> str:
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
    if found := re.match(r"\s*--- *\n((?:.*?\n)??(?:name|description):.*?)\n--- *\n+", text, re.S):
        with suppress(yaml.YAMLError, ValueError, AttributeError):
            return str(yaml.safe_load(found[1]).get("description") or ""), text[found.end() :].removesuffix("\n")
    return "", text
