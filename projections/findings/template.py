"""Claude Code treats a SKILL.md as a template: it runs commands in it, fills in arguments, and attaches files."""

import re

_COMMANDS = (re.compile(r"```!(.*?)(?:```|\Z)", re.S), re.compile(r"(?<![^\s\ufeff])!`([^`]+)`"))
# An argument that is empty leaves nothing behind, and so can bring the parts of a command's opening together.
_ARGUMENT = re.compile(r"\$(?:ARGUMENTS(?:\[\d+\])?|\d+)")
# The places where a backslash makes text inert. The host's own escape is a single backslash before an argument.
_LIVE = re.compile(
    r"(?<!\\)(?=\$(?:\d|ARGUMENTS))|(?<=\\\$)(?=\d|ARGUMENTS)|(?<=\$)(?=\{CLAUDE_)"
    r"|(?<=!)(?=`)|(?<=```)(?=!)|(?<![^\s\ufeff。、？！])(?=@\S)"
    r"|(?<=<)(?=\s*/\s*[\w:-]+\s*>|\s*(?:[a-z]+[_:-][\w:-]+|system|user|human|assistant|skill)[^<>\n]*>)",
    re.I,
)


def inert(text: str) -> str:
    """With a backslash in whatever the host would act on, or could take for one of its own tags."""
    return _LIVE.sub(r"\\", text)


def commands_in(text: str) -> list[str]:
    """What loading the skill would run."""
    found = [each.strip() for form in _COMMANDS for each in form.findall(text)]
    joined = [each.strip() for form in _COMMANDS for each in form.findall(_ARGUMENT.sub("", text))]
    shown = {_ARGUMENT.sub("", command).strip() for command in found}
    return list(dict.fromkeys([*found, *(command for command in joined if command not in shown)]))
