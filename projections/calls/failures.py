"""Which line of an output says what went wrong, and whether that could teach anything."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import re2

from forge.projections.calls import verdicts, vocabulary
from forge.projections.calls.shell import Clause
from forge.projections.calls.spelling import mentions
from forge.projections.text import without_colour

_QUOTING = frozenset({"diff", "show", "log", "logs", "grep", "blame", "--log", "--log-failed", "--help"})
_OPERAND = re.compile(r"[\w.@+/-]+")
_LINE_CHARS = 400
_TASK_PREFIX = re.compile(r"^(?:\[(?!ERROR|WARN)[\w:./@ -]{1,30}\] +|#\d+ [\d.]+ |[│|] +|Output: |E {2,})", re.M)
# The shell's own complaints. Nothing else prints these at the start of a line, so they count whatever the exit status.
SHELL = re.compile(
    r"^(?:(?:\S*/)?(?:\(eval\)|(?:ba|z|da|k|a|fi)?sh):(?: ?(?:line )?\d+:)?"
    r"|\S+\.sh: (?:line )?\d+:(?! +\d+ [A-Z])) "  # but not that a job has ended
)
HOST_LOOKUP = r"could not resolve host|no such host|name or service not known|failure in name resolution|enotfound\b"
# What the system says, in whichever program's words. It is matched in lower case, which is several times as fast.
CAUSE = re.compile(
    r"(?:operation not permitted|permission denied|command not found|exec format error|connection refused"
    rf"|{HOST_LOOKUP}|address already in use|no space left|read-only file system"
    r"|too many open files|certificate (?:verify failed|signed by unknown|has expired)|cannot connect to"
    r"|e(?:acces|perm|addrinuse|connrefused|nospc|resolve)\b(?<!\weperm)(?<!\weresolve))"
)
# Lines that programs start with when they fail.
_ANNOUNCED = re.compile(
    r"(?:fatal|error|panic|ERROR|FATAL|Error|npm (?:ERR!|error)|E)(?:\[\w+\])?[: ] *\S"
    r"|[\w.]*(?:Error|Exception)(?: \[\w+\])?: "
    r"|[a-z][\w.-]{0,20}:? (?:error|ERROR|fatal|failed to)\b"
    r"|[a-z][\w.-]{0,20}: .*(?:\(HTTP [45]\d\d\)|\(\d+\) )"
    r"|(?:An error occurred|Cannot connect|Unable to connect|The connection to .* refused)"
    r"| ?! \[(?:remote )?rejected\]|\[ERROR\] +\S"
)
# An output with none of these has no line that shows a hidden failure, which spares splitting it.
_CUE = re2.compile(
    rb"(?i)sh:|\(eval\)|err|fatal|panic|fail|exception|connect|rejected|http [45]|not ok|assert|conflict|test result"
    rb"|-->|\(\d+\) |:\d+:|\(\d+,\d+\)|warning|(?-i:E[ :\[])|\x{25cf}|\x{2715}"
)
_COMPLAINT = re.compile(
    r"\b(?:error|fatal|failed|cannot|can't|could not|couldn't|unable to|not (?:found|installed|allowed|set|supported)"
    r"|unknown|unrecognized|invalid|denied|refused|does not match|requires|missing|must be"
    r"|no (?:such|rule|targets)|bad option|are ignored|timed out)\b",
    re.I,
)
_TROUBLE = re.compile(r"error|fail|panic|exception", re.I)
_IN_SOURCE = re.compile(r"\S+\.\w{1,5}(?::\d+(?::\d+)?:|\(\d+,\d+\):)|\d+:\d+ +(?:error|warning) ")
_ONLY_WARNS = re.compile(r"(?:^\d+:\d+|\d\)?:) +(?:warning|note)\b")
_RULE_FIRST = re.compile(r"[A-Z]{1,4}\d{3,4} ")
_FAULT = re.compile(rf"error|{_RULE_FIRST.pattern}")
# Work in progress: the code or a test is wrong, which the next edit deals with.
_WORK_IN_PROGRESS = re.compile(
    r"^(?:--- FAIL|FAIL|FAILED|not ok|●|✕|panic: |error\[E\d+\]|error TS\d|thread '.*' panicked|assert|test result: F"
    r"|\d+ failing|--> \S+:\d+|CONFLICT \(|error: could not apply|\[ERROR\] (?:COMPILATION|Tests run|\S+:\[\d)"
    r"|.*(?:java\.lang\.(?:NullPointer|\w*IndexOutOfBounds|ClassCast)Exception|JSONDecodeError)"
    r"|(?:Assertion|Type|Name|Key|Index|Value|Attribute|Syntax|Indentation|Reference|ZeroDivision|UnboundLocal)Error)",
)
_ASSERTION = re.compile(r"assert|AssertionError|FAILED ")
# What the environment lacks, even where a test or a compiler reports it.
_MISSING = re.compile(
    r"(?:ModuleNotFoundError|\S*python[\d.]*): No module named "
    r"|(?:Error(?: \[\w+\])?: )?Cannot find (?:module|package) '"
    r"|KeyError: '[A-Z][A-Z\d]*_[A-Z\d_]+'|(?:Reference|Syntax)Error: .*(?:ES module scope|outside a module)"
    r"|\S+ fatal error: \S+ (?:No such file|file not found)|\S+ undefined reference to |\S*ld: cannot find -l"
    r"|.{0,30}unable to find library|Could (?:not|NOT) find "
)
_SAYS_NOTHING = re.compile(
    r"exit (?:code|status)|exited with|task failed|\*\*\* \[|could not compile|command failed|test failed|tests? failed"
    r"|\d+ (?:errors?|failed|problems?)\b|^Traceback|^(?:error: )?usage:|complete log|^Error:?$|ELIFECYCLE"
    r"|error Trace:|^hint:|^npm (?:ERR!|error)(?: (?:code|path|errno|syscall)\b|$)|failed to push some refs"
    r"|exiting now|command timed out|^ERROR (?:\S+::|\S+\.py|at |collecting)|^error \w+: *[\d.%]+$"
    # Quoted source, diffs, values and help.
    r"|^[+<>]|^[_=]{3}|^-+\w|^(?:raise|throw) |^\S+$",
    re.I,
)
_WRAPPING_TAG = re.compile(r"\A<(\w+)>(.*)</\1>\Z", re.S)
_WARNING = re.compile(r"\W*(?:\w+:? )?warn", re.I)
# The message is on the next line.
_HEADING = re.compile(r"Error at \S+ \(\w+\):\n")
_WRONG_PATH = re.compile(
    r"no such file or directory|did not match any|unknown revision or path"
    r"|(?<!command )not found: \S+(?:\.\w+|::\S+|/\S*)$|is a directory|not a directory"
    r"|(?:/|\b(?:file|path|directory)\b).{0,200}does not exist",
    re.I,
)


class Diagnosis(NamedTuple):
    line: str
    telling: bool = False  # It names a cause that can recur, unlike a failing test or a mistyped path.


def diagnose(clauses: list[Clause], output: str, flagged: bool, status_unknown: bool = False) -> Diagnosis | None:
    """None if the call worked. A pipe or a later clause can hide a failure's exit status, but not its message."""
    shell_spoke = "sh:" in output or "(eval):" in output
    if not (flagged or shell_spoke or status_unknown or len(clauses) > 1):
        return None
    browses = prints_files(clauses)
    working = not all(map(vocabulary.is_routine, clauses)) or any(clause.program == "git" for clause in clauses)
    # Most calls end here: they worked, and nothing in them could hide a failure.
    may_hide = (len(clauses) > 1 or status_unknown) and working and not browses and not prints_content(clauses)
    if not (flagged or may_hide or shell_spoke):
        return None
    if not (flagged or _CUE.search(ends(output).encode(errors="replace"))):
        return None
    lines = _lines(output)
    if (shell := next((line for line in lines if SHELL.match(line)), None)) and (
        # A file that is printed on its own may only be quoting such a line.
        flagged
        or not (browses or prints_content(clauses))
        or sum(not each.piped for each in clauses) > 1
        or shell == lines[0]
    ):
        return Diagnosis(shell, not _WRONG_PATH.search(shell))
    if not (flagged or may_hide):
        return None

    in_source = [line for line in lines if _IN_SOURCE.match(line) and (flagged or not _ONLY_WARNS.search(line))]
    unfinished = next((line for line in lines if _WORK_IN_PROGRESS.match(line)), None)
    announced = _telling(line for line in lines if _ANNOUNCED.match(line) and not _WORK_IN_PROGRESS.match(line))
    if not (flagged or unfinished or ((announced or in_source) and not verdicts.ends_in_a_pass(output))):
        return None
    if all(map(vocabulary.is_glue, clauses)):
        # All else that these programs print is the content of files, and a search that finds nothing has not failed.
        line = _telling(line for line in lines if _is_from(line, clauses) and _COMPLAINT.search(line))
        return Diagnosis(line, bool(line) and not _WRONG_PATH.search(line))
    if working and (missing := _telling(filter(_MISSING.match, lines))):
        mistyped = "Cannot find module '/" in missing and _names_an_operand(missing, clauses)
        return Diagnosis(missing, not mistyped)
    causes = (line for line in lines if CAUSE.search(line.lower()) and not _ASSERTION.match(line))
    causes = (line for line in causes if line not in in_source)
    if working and (flagged or announced or unfinished) and (caused := _telling(causes)):
        return Diagnosis(caused, True)
    if any(map(vocabulary.is_lint, clauses)) and (findings := [*in_source, *filter(_RULE_FIRST.match, lines)]):
        return Diagnosis(findings[0])
    if unfinished or in_source:
        return Diagnosis(unfinished or in_source[0]) if flagged or unfinished else None
    complaints = (line for line in lines if _COMPLAINT.search(line) and not _WARNING.match(line))
    if not (line := announced or ("" if browses else _telling(complaints))):
        return Diagnosis(next(filter(_TROUBLE.search, reversed(lines)), lines[-1] if lines else ""))
    # A file that the command did not name is one that the program needs.
    needed = "no such file" in line.lower() and not _names_an_operand(line, clauses)
    return Diagnosis(line, needed or not _WRONG_PATH.search(line))


def complaint(output: str) -> str:
    """The line that says why a tool other than the shell failed."""
    lines = _lines(_WRAPPING_TAG.sub(r"\2", output))
    return next(filter(_COMPLAINT.search, lines), lines[0] if lines else "")


def ends(output: str, head: int = 1500, tail: int = 3500) -> str:
    """A long output says what went wrong at its start or its end."""
    return f"{output[:head]}\n…{output[-tail:]}" if len(output) > head + tail else output


def prints_files(clauses: list[Clause]) -> bool:
    return any(vocabulary.is_browsing(clause) and not clause.piped for clause in clauses)


def _is_from(line: str, clauses: list[Clause]) -> bool:
    return any(line.startswith(f"{clause.program}: ") for clause in clauses)


def _names_an_operand(line: str, clauses: list[Clause]) -> bool:
    given = " ".join(word for clause in clauses for word in (*clause.arguments, clause.heredoc))
    return any(mentions(line, word) for word in set(_OPERAND.findall(given[:4000])))


def _telling(lines: Iterable[str]) -> str:
    return next((line for line in lines if not _SAYS_NOTHING.search(line)), "")


def prints_content(clauses: list[Clause]) -> bool:
    """Diffs, logs and help quote other people's errors."""
    return not all(_QUOTING.isdisjoint(clause.arguments[:6]) for clause in clauses)


def _lines(output: str) -> list[str]:
    output = ends(output)
    if output.count("\\n") > output.count("\n"):
        output = output.replace("\\n", "\n")  # an output quoted inside a host's own message
    plain = _HEADING.sub("Error:", _TASK_PREFIX.sub("", without_colour(output)))
    lines = [stripped[:_LINE_CHARS] for line in plain.splitlines() if (stripped := line.strip())]
    # A place in the source may belong to a warning, or have lost its heading to a filter.
    return [line for above, line in pairwise(["", *lines]) if line[:4] != "--> " or _FAULT.match(above)]
