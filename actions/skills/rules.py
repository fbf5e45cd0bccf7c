"""What a skill must be, and what is only worth a warning."""

import re
from dataclasses import dataclass, field

from forge.config.errors import ForgeError
from forge.config.paths import OWN_SKILL
from forge.events.scrub.refusal import require_no_secret

KINDS = ("guidance", "workflow", "tool")
SCOPES = ("user", "project")
MAX_NAME_CHARS, MAX_DESCRIPTION_CHARS, MAX_SCRIPTS = 64, 1024, 20

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_TOOL_NAME = re.compile(r"[a-z][a-z0-9_]*")
_SCRIPT_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
_STEP = re.compile(r"^[ \t]*(?:[0-9]+[.)]\s|#{2,4}[ \t]*步骤[ \t]*[0-9])", re.M)
_FENCE = re.compile(r"^```.*?^```", re.M | re.S)
_SPAN = re.compile(r"`[^`\n]+`")
_WORD = r"[A-Za-z]\w{2,63}"
_REFERENCE = re.compile(
    rf"(?:\b[Tt]ool|工具)[:：] *`?({_WORD})|(?:\b[Tt]ool|工具) *`({_WORD})[`(]"
    rf"|`({_WORD})(?:\([^`\n]*\))?` *(?:tool\b|工具)"
    r"|\b(mcp__\w+)",
    re.ASCII,
)


@dataclass
class Draft:
    name: str
    description: str
    body: str
    kind: str = "guidance"
    scope: str = "user"
    tool_name: str = ""
    tool_plugin: str = ""
    lesson: str = ""  # the id of the error that it is meant to prevent
    need: str = ""  # the id of the mined candidate that a tool is for
    scripts: dict[str, str] = field(default_factory=dict)  # their texts by their names
    edits: bool = False  # It is the next version of the skill of that name, forge's or not, which gives the rest.
    front_matter: str = ""  # to keep, but for its description


def check(draft: Draft, max_chars: int) -> None:
    """Raise for the first rule that the draft breaks."""
    require_skill_name(draft.name)
    for label, value, allowed in (("kind", draft.kind, KINDS), ("scope", draft.scope, SCOPES)):
        if value not in allowed:
            raise _invalid(f"the {label} is one of {', '.join(allowed)}, not {value!r}")
    if len(draft.body) + len(draft.description) > max_chars:
        raise _invalid(f"a skill has at most {max_chars:,} characters")
    if draft.kind == "tool":
        if not _TOOL_NAME.fullmatch(draft.tool_name) or len(draft.tool_name) > MAX_NAME_CHARS:
            raise _invalid("a tool needs a tool name of up to 64 lower-case letters, digits and underscores")
        require_name("tool's plugin", draft.tool_plugin)
    if draft.kind == "workflow" and not draft.edits:
        if len(_STEP.findall(draft.body)) < 2:
            raise _invalid("a workflow needs at least two numbered steps, such as `1. …`")
        if not (_FENCE.search(draft.body) or _SPAN.search(draft.body)):
            raise _invalid("a workflow needs a command or snippet in backticks")
    for label, text in (("description", draft.description), ("body", draft.body)):
        if not text.strip():
            raise _invalid(f"the {label} is empty")
        _require_no_secret(label, text)
    if len(draft.description) > MAX_DESCRIPTION_CHARS:
        raise _invalid(f"the description has {len(draft.description)} characters; hosts take {MAX_DESCRIPTION_CHARS}")
    _require_no_secret("front matter", draft.front_matter)
    _check_scripts(draft, max_chars)


def _check_scripts(draft: Draft, max_chars: int) -> None:
    if draft.scripts and draft.kind == "tool":
        raise _invalid("the kind tool only proposes a tool; leave the kind out to install its script")
    if len(draft.scripts) > MAX_SCRIPTS or sum(map(len, draft.scripts.values())) > max_chars:
        raise _invalid(f"a skill has at most {MAX_SCRIPTS} scripts, of {max_chars:,} characters in all")
    if len(set(map(str.lower, draft.scripts))) < len(draft.scripts):
        raise _invalid("the names of two scripts differ only in case")
    for name, text in draft.scripts.items():
        if not is_script_name(name):
            raise _invalid(f"a script's name is up to 64 letters, digits and `_.-`, not {name[:80]!r}")
        if not text.strip() or "\0" in text:
            raise _invalid(f"the script {name} is empty or not text")
        _require_no_secret("script's name", name)
        _require_no_secret(f"script {name}", text)


def is_script_name(name: str) -> bool:
    return bool(_SCRIPT_NAME.fullmatch(name)) and name != "SKILL.md"


def require_skill_name(name: str) -> None:
    require_name("name", name)
    if name == OWN_SKILL:
        raise _invalid(f"the name {name} is reserved for the skill that `forge-cli setup` installs")


def is_name(name: str) -> bool:
    return len(name) <= MAX_NAME_CHARS and bool(_NAME.fullmatch(name))


def require_name(label: str, name: str) -> None:
    if not is_name(name):
        raise _invalid(
            f"the {label} is up to 64 lower-case letters and digits with single hyphens between, not {name[:80]!r}"
        )


def _require_no_secret(label: str, text: str) -> None:
    try:
        require_no_secret(label, text)
    except UnicodeError:
        raise _invalid(f"the {label} is not valid Unicode") from None


def unseen_tools(body: str, seen: list[str]) -> list[str]:
    """The names that the body calls tools, and that no host was seen to have. A function in backticks is not one."""
    known = [name.lower() for name in seen]
    named = dict.fromkeys("".join(groups) for groups in _REFERENCE.findall(_FENCE.sub("", body)))
    return [
        name for name in named if not any(each == name.lower() or each.endswith(f"_{name.lower()}") for each in known)
    ]


def _invalid(message: str) -> ForgeError:
    return ForgeError("invalid_skill", message, "Correct it and commit again. Nothing was written.")
