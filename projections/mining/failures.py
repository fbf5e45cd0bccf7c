"""Which line of an output says what went wrong, and whether that could teach anything."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from forge.events.model import digest
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Step
from forge.projections.text import without_colour

LINT_RULE = "lint rule "
_HEAD_CHARS, _TAIL_CHARS, _LINE_CHARS = 1500, 3500, 400
_TASK_PREFIX = re.compile(r"^(?:\[[\w:./@ -]{1,30}\] +|#\d+ [\d.]+ |[│|] +|Output: |E {2,})", re.M)
NOT_RUN = re.compile(
    r"doesn't want to (?:proceed|take)|\[Request interrupted|aborted by user|[Ss]ibling tool call|Cancelled: "
    r"|Permission (?:to use|for this)|rejected by user|User (?:denied|rejected)|<tool_use_error>"
)
# The shell's own complaints. Nothing else prints these at the start of a line, so they count whatever the exit status.
_SHELL = re.compile(r"(?:\S*/)?(?:\(eval\)|[a-z]{0,2}sh):(?: ?(?:line )?\d+:)? ")
# Lines that programs start with when they fail.
_ANNOUNCED = re.compile(
    r"(?:fatal|error|panic|ERROR|FATAL|Error|npm (?:ERR!|error)|E)(?:\[\w+\])?[: ] *\S"
    r"|[\w.]*(?:Error|Exception)(?: \[\w+\])?: "
    r"|[a-z][\w.-]{0,20}:? (?:error|ERROR|fatal|failed to)\b"
    r"|[a-z][\w.-]{0,20}: .*(?:\(HTTP [45]\d\d\)|\(\d+\) )"
    r"|(?:An error occurred|Cannot connect|Unable to connect|The connection to .* refused)"
    r"| ?! \[(?:remote )?rejected\]"
)
_HOST_LOOKUP = r"could not resolve host|no such host|name or service not known|failure in name resolution|enotfound\b"
_NO_COMMAND = re.compile(r"command not found: (\S+)|(\S+): (?:command )?not found$")
# What the system says, in whichever program's words. It is matched in lower case, which is several times as fast.
_CAUSE = re.compile(
    r"(?:operation not permitted|permission denied|command not found|exec format error|connection refused"
    rf"|{_HOST_LOOKUP}|address already in use|no space left|read-only file system"
    r"|too many open files|certificate (?:verify failed|signed by unknown|has expired)|cannot connect to"
    r"|e(?:acces|perm|addrinuse|connrefused|nospc|resolve)\b(?<!\weperm)(?<!\weresolve))"
)
_COMPLAINT = re.compile(
    r"\b(?:error|fatal|failed|cannot|can't|could not|couldn't|unable to|not (?:found|installed|allowed|set|supported)"
    r"|unknown|unrecognized|invalid|denied|refused|does not match|requires|missing|must be)\b",
    re.I,
)
_IN_SOURCE = re.compile(r"\S+\.\w{1,5}(?::\d+(?::\d+)?:|\(\d+,\d+\):)|\d+:\d+ +(?:error|warning) ")
_LINT_RULE = re.compile(
    r"\(([a-z][a-z0-9]{2,})\)$|^\S+ ([A-Z]{1,4}\d{3,4}) |  (@?[a-z-]+(?:/[a-z-]+)+|no-[a-z-]+)$|(clippy::\w+)"
)
# Work in progress: the code or a test is wrong, which the next edit deals with.
_WORK_IN_PROGRESS = re.compile(
    r"^(?:--- FAIL|FAIL|FAILED|not ok|●|✕|panic: |error\[E\d+\]|error TS\d|thread '.*' panicked|assert|test result: "
    r"|\d+ failing|--> \S+:\d+"
    r"|(?:Assertion|Type|Name|Key|Index|Value|Attribute|Syntax|Indentation|Reference|ZeroDivision|UnboundLocal)Error)",
)
_ASSERTION = re.compile(r"assert|AssertionError|FAILED ")
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: |(?:Error(?: \[\w+\])?: )?Cannot find (?:module|package) '")
_PASSED = re.compile(r"\b\d+ pass(?:ed|ing)\b")
_SAYS_NOTHING = re.compile(
    r"exit (?:code|status)|exited with|task failed|\*\*\* \[|could not compile|command failed|test failed|tests? failed"
    r"|\d+ (?:errors?|failed|problems?)\b|^Traceback|^(?:error: )?usage:|complete log|^Error:?$|ELIFECYCLE"
    r"|error Trace:|^hint:|^npm (?:ERR!|error) (?:path|errno|syscall)|failed to push some refs",
    re.I,
)
_WRONG_PATH = re.compile(
    r"no such file or directory|did not match any|is a directory|not a directory"
    r"|(?:/|\b(?:file|path|directory)\b).{0,200}does not exist",
    re.I,
)
_MASKS = (
    (re.compile(_SHELL.pattern), ""),
    (re.compile(r"(no matches found|bad pattern): .*"), r"\1"),
    (re.compile(r"\w+://\S+"), "<url>"),
    (re.compile(r"""(?<![^\s'"`(=])(?!@[\w-]+/)[^\s'"`(=]*[/\\][^\s'"`:,)]*"""), "<path>"),
    (re.compile(r"(?<=branch )\S+|\b[0-9a-f]{7,}\b"), "<name>"),
    (re.compile(r"(?<!HTTP )(?<![\w-])\d[\w.:]*|(?<=[a-z])\d+\.[\d.]+"), "<n>"),
    (re.compile(r"([^\w\s<>])\1+"), r"\1\1"),
)
_QUOTED = re.compile(r"""(?<!\w)(['"`])[^'"`\n]+['"`]""")
_NAMES_THE_MISSING = re.compile(
    r"no module named|cannot find (?:module|package)|not found|not installed|unknown|missing script|\{", re.I
)


class Diagnosis(NamedTuple):
    line: str
    signature: str | None  # None for what is no lesson, such as a failing test


def diagnose(steps: list[Step], output: str, flagged: bool, status_unknown: bool = False) -> Diagnosis | None:
    """None if the call worked. A pipe or a later step can hide a failure's exit status, but not its message."""
    if flagged and NOT_RUN.search(output[:300]):
        return Diagnosis("", None)
    prints_files = any(vocabulary.is_browsing(step) and not step.piped for step in steps)
    working = not all(map(vocabulary.is_routine, steps)) or any(step.program == "git" for step in steps)
    # Most calls end here: they worked, and nothing in them could hide a failure.
    may_hide = (len(steps) > 1 or status_unknown) and working and not prints_files and not _prints_content(steps)
    if not (flagged or may_hide or "sh:" in output or "(eval):" in output):
        return None
    lines = _lines(output)
    if (shell := next((line for line in lines if _SHELL.match(line)), None)) and (
        # A file that is printed on its own may only be quoting such a line.
        flagged or not prints_files or sum(not step.piped for step in steps) > 1 or shell == lines[0]
    ):
        return Diagnosis(shell, None if _WRONG_PATH.search(shell) else signature(shell))
    if not (flagged or may_hide):
        return None

    in_source = list(filter(_IN_SOURCE.match, lines))
    unfinished = next((line for line in lines if _WORK_IN_PROGRESS.match(line)), None)
    announced = _telling(line for line in lines if _ANNOUNCED.match(line) and not _WORK_IN_PROGRESS.match(line))
    if not (flagged or unfinished or ((announced or in_source) and not _PASSED.search(output[-300:]))):
        return None
    if working and (missing := _telling(filter(_MISSING_MODULE.match, lines))):
        return Diagnosis(missing, signature(missing))
    causes = (line for line in lines if _CAUSE.search(line.lower()) and not _ASSERTION.match(line))
    causes = (line for line in causes if line not in in_source)
    if working and (flagged or announced or unfinished) and (caused := _telling(causes)):
        return Diagnosis(caused, signature(caused))
    for line in in_source if any(map(vocabulary.is_lint, steps)) else ():
        if (rule := _LINT_RULE.search(line)) and rule[0] != "(typecheck)":
            return Diagnosis(line, f"{LINT_RULE}{''.join(rule.groups(''))}")
    if unfinished or in_source:
        return Diagnosis(unfinished or in_source[0], None) if flagged or unfinished else None
    line = announced or ("" if prints_files else _telling(filter(_COMPLAINT.search, lines)))
    return Diagnosis(
        line or (lines[-1] if lines else ""), signature(line) if line and not _WRONG_PATH.search(line) else None
    )


def _telling(lines: Iterable[str]) -> str:
    return next((line for line in lines if not _SAYS_NOTHING.search(line)), "")


def _prints_content(steps: list[Step]) -> bool:
    """Diffs and logs quote other people's errors."""
    return any(
        {"diff", "show", "log", "logs", "grep", "blame", "--log", "--log-failed"} & {*step.arguments[:6]}
        for step in steps
    )


def _lines(output: str) -> list[str]:
    if len(output) > _HEAD_CHARS + _TAIL_CHARS:
        output = f"{output[:_HEAD_CHARS]}\n…{output[-_TAIL_CHARS:]}"
    if output.count("\\n") > output.count("\n"):
        output = output.replace("\\n", "\n")  # an output quoted inside a host's own message
    plain = _TASK_PREFIX.sub("", without_colour(output))
    return [stripped[:_LINE_CHARS] for line in plain.splitlines() if (stripped := line.strip())]


def lesson_id(signature: str) -> str:
    return digest(signature)[:8]


def signature(line: str) -> str:
    """The line without what differs between occurrences. The name of something missing stays."""
    # Each shell and each network library has its own words for these two.
    if _SHELL.match(line) and (missing := _NO_COMMAND.search(line)):
        return f"command not found: {''.join(missing.groups('')).rpartition('/')[2][:60]}"
    if re.search(_HOST_LOOKUP, line, re.I):
        return "a host name could not be resolved"
    if (cause := _CAUSE.search(line.lower())) and not _SHELL.match(line):
        # The cause, and the operation just before it; what comes earlier is each caller's own wrapping.
        operation = line[: cause.start()].rstrip(": ").rpartition(": ")[2]
        line = f"{operation}: {cause[0]}" if line[: cause.start()].endswith(": ") else line[: cause.end()]
    for pattern, mask in _MASKS:
        line = pattern.sub(mask, line)
    if not _NAMES_THE_MISSING.search(line):
        line = _QUOTED.sub("<text>", line)
    return " ".join(line.split())[:120]
