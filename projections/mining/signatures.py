"""What stays the same when an error occurs again, and tells it from other errors."""

import re

from forge.events.model import digest
from forge.projections.calls.failures import CAUSE, HOST_LOOKUP, SHELL

_REFUSED = re.compile(r"connection refused|econnrefused", re.I)
_PORT = re.compile(r"(?:\bport[ =]|(?:localhost|\d\.\d+\.\d+\.\d+|::1\]?):)(\d{1,5})\b")
_FIRST_RANDOM_PORT = 32768
_NO_COMMAND = re.compile(
    r"command not found: (\S+)|(\S+): (?:command )?not found$|(?:locate executable|to spawn:) `(\S+)`"
    r"|spawn (\S+) ENOENT|^env: \W?([\w.-]+)\W?: No such|no such file or directory: (\S*bin/\S+)"
)
_IMPORTER = re.compile(r".*(Cannot find (?:module|package) '[^']+').*")
# Who reports an error, and where, is no part of it.
_PREAMBLE = re.compile(
    rf"{SHELL.pattern}|^\S+\.\w+:(?:\d+:\d+|\(\S+\)): |^/\S*/(?=[\w.-]+: )|Failed to execute goal .*?on project \S+: "
)
_ABOUT_A_FILE = re.compile(r"no such file|' file not found|file exists|cannot find module '", re.I)
_PATH = re.compile(r"""(?<![^\s'"`(=])(?!@[\w-]+/)[^\s'"`(=]*[/\\][^\s'"`:,)]*""")
_MASKS = (
    (re.compile(r"(no matches found|bad pattern): .*"), r"\1"),
    (
        re.compile(r"(?<=branch )(?!named )\S+|(?<=main class )\S+|(?<=to host )\S+|\S+ -> \S+|\b[0-9a-f]{7,}\b"),
        "<name>",
    ),
    (re.compile(r"(--[\w-]+)=\S+"), r"\1"),
    (re.compile(r"(?<!HTTP )(?<![\w-])\d[\w.:]*|(?<=[a-z-])\d+\.[\d.]+"), "<n>"),
    (re.compile(r"([^\w\s<>])\1+"), r"\1\1"),
)
_CONTROL = re.compile(r"[\x00-\x1f]")
_URL = re.compile(r"\w+://\S+")
_QUOTED = re.compile(r"""(?<!\w)(['"`])(?!-)[^'"`\n]+['"`]""")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-]+\.[a-z]{1,5}\b(?!\.\w)")
_NAMES_THE_MISSING = re.compile(
    r"\bno (?:module named|such|matching|rule)|(?:can ?not|could not|unable to) (?:find|import)|not (?:found|installed)"
    r"|does not exist|file exists|unknown|unrecogni[sz]ed|missing script|undefined reference|KeyError|\{",
    re.I,
)


def lesson_id(signature: str) -> str:
    return digest(signature)[:8]


def signature(line: str) -> str:
    """The line without what differs between occurrences. The name of something missing stays."""
    # Each shell and each network library has its own words for these two.
    if (missing := _NO_COMMAND.search(line)) and (not missing[2] or "sh:" in line or SHELL.match(line)):
        return f"command not found: {''.join(missing.groups('')).rpartition('/')[2][:60]}"
    if re.search(HOST_LOOKUP, line, re.I):
        return "a host name could not be resolved"
    # The port says which service is down, and what starts one does not start another.
    if _REFUSED.search(line) and (port := _PORT.search(line)) and int(port[1]) < _FIRST_RANDOM_PORT:
        return f"connection refused on port {port[1]}"
    if (cause := CAUSE.search(line.lower())) and not SHELL.match(line):
        # The cause, and the operation just before it; what comes earlier is each caller's own wrapping.
        operation = line[: cause.start()].rstrip(": ").rpartition(": ")[2]
        line = f"{operation}: {cause[0]}" if line[: cause.start()].endswith(": ") else line[: cause.end()]
    line = _URL.sub("<url>", _PREAMBLE.sub("", _IMPORTER.sub(r"\1", line)))
    line = _PATH.sub(_file_name if _ABOUT_A_FILE.search(line) else "<path>", line)
    for pattern, mask in _MASKS:
        line = pattern.sub(mask, line)
    if not _NAMES_THE_MISSING.search(line):
        line = _FILE_NAME.sub("<path>", _QUOTED.sub("<text>", line))
    return " ".join(_CONTROL.sub(" ", line).split())[:120]


def _file_name(path: re.Match[str]) -> str:
    return re.split(r"[/\\]", path[0].rstrip("/\\"))[-1]
