"""What a failure blames: the way that the call was made, or something that no advice could have prevented."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice, product
from typing import Any, Literal, NamedTuple

import re2

from forge.projections.calls import failures, verdicts, vocabulary
from forge.projections.calls.outcomes import Outcome
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.calls.spelling import mentions
from forge.projections.mining import causes, rules
from forge.projections.mining.causes import Cause
from forge.projections.mining.rules import Rule
from forge.projections.mining.signatures import signature
from forge.projections.text import without_colour

Blame = Literal[
    "known", "refusal", "program", "module", "variable", "usage", "access", "machine", "lack",
    "place", "slip", "unclear", "code", "outage",
]  # fmt: skip
# These say nothing against the call, so it takes a confirmed remedy to make a lesson of them.
BLAMELESS = ("place", "slip", "code", "outage")

_VARIABLE = r"(?-i:\b[A-Z][A-Z\d]*_[A-Z\d_]+\b)"
_SIGNS: dict[Blame, str] = {
    "program": r"command not found|sh: [\d: ]*\S+: not found$|could not locate executable|failed to spawn"
    r"|spawn \S+ enoent|executable file not found|is not recognized as (?:an internal|the name)|^env: \S+: no such file"
    r"|no such file or directory: \S*bin/|could not determine executable|command \S+ not found|unable to locate a java",
    "module": r"no module named|cannot find (?:module|package) ['\"][^./]|cannot load such file|could not find gem"
    r"|in locally installed gems|no required module provides|missing go\.sum entry|failed to resolve entry for package"
    r"|library not loaded|loading shared libraries|executable doesn't exist|fixture '\w+' not found"
    r"|node_modules missing|assets file .* not found|build constraints exclude all"
    r"|unknown file extension",
    "variable": rf"\b(?:missing|keyerror:) (?:\w+:? ){{0,3}}['\"`]?{_VARIABLE}|unbound variable|error: set `{_VARIABLE}"
    rf"|(?:{_VARIABLE}|api.key)\W? (?:\w+ ){{0,3}}(?:not set|required|must be set|not found|missing|not configured)",
    "usage": r"\b(?:unknown|unrecogni[sz]ed|unexpected|illegal|invalid|bad|no such) (?:flag|option|argument|shorthand"
    r"|subcommand|command|switch|json field|task|choice)s?\b|flag provided but not defined|missing script"
    r"|script not found|no rule to make target|task \S+ not found|know how to build task|is not a \w+ command"
    r"|arguments are required|required (?:flag|option|argument)|must specify|cannot be used with|invalid value \S+ for"
    r"|option \S+ was replaced by|cannot locate tasks|task \S+ is ambiguous|could not find task",
    "access": r"operation not permitted|permission denied|read-only file system|are not trusted|dubious ownership"
    r"|not logged in|missing required scopes|failed to verify certificate|certificate verify failed",
    "machine": r"requires (?:python|node|go|rustc|ruby|java)\W{1,5}\d|unsupported engine|does not match go tool version"
    r"|unsupported class file major|node_module_version|address already in use|eaddrinuse|connection refused"
    r"|econnrefused|not a (?:tty|terminal)|heap out of memory|is configured to use \w+"
    r"|your ruby version is|release version \d+ not supported|invalid (?:source|target) release"
    r"|engine \S+ is incompatible|php memory limit|allowed memory size of",
    "place": r"no such file or directory|did not match any file|matched no packages|not a git repository"
    r"|no test files found|did not match any test files|file or directory not found|module not found \"",
}
_TASK = re.compile(r"^(?:\[(?!ERROR)[\w:./@ -]{1,30}\] +|@?[\w./-]+[: ][\w:-]+: (?=\S)|#\d+ [\d.]+ |[│|] +|E {2,})")
_OWN_PREFIX = re.compile(r"\(eval\)|\S*sh:|npm |[\w.-]+:? (?i:error|fatal|warning):|(?i:error|fatal|unknown|missing)\b")
_ANNOUNCED = re.compile(r"\W{0,3}(?:[\w.-]+:? )?(?:\w*(?:error|exception)|fatal|err!|err_\w+)\b|unknown \w+", re.I)
# Source, diffs, search hits, the names of tests, and what a script echoes or only warns of.
_QUOTED = re.compile(
    r"\d+ *[|:→-]|\d+\t|[+>#$*/✓✔✗×●•└^]|- |\S+\.\w+[:-]\d+[:-]|(?:throw|raise|return|assert|expect|it|test|if)\b"
    r"|\((?:pass|fail|skip)\)|(?:PASS|FAIL|ok|not ok|---)|(?i:(?:\W*|npm )warn|assertion|expected|received|hint:|skip)"
    r"|.*(?:\bPASSED|\.\.\. ok$|[;{,]$)"
)
_WRAPPING = re.compile(r"run failed|exited \(\d|script .*(?:failed|exited)|^[$>] |^FAILED: |\(pass\) |expect\(", re.I)
_OUTAGE = re.compile(
    rf"{failures.HOST_LOOKUP}|error connecting to|(?:http|status|error)\W+(?:5\d\d|429)|timed? ?out|rate.limit"
    r"|overloaded|connection reset|econnreset|temporar|hung up|unavailable|bad gateway|index\.lock': file exists",
    re.I,
)
_LACKING = re.compile(
    r"not found|could not (?:find|read|locate)|no such|cannot (?:find|import)|undefined reference|missing|unknown"
    r"|not (?:installed|supported|allowed|defined in)|\bno (?:\w+ ){0,2}(?:found|specified|pom|upstream)|required"
    r"|relative import|would be overwritten|\[rejected\]|http 40[13]",
    re.I,
)
# The state that one day's work was in.
_OF_THE_DAY = re.compile(
    r"(?:syntax|parse) error|already exists|is not running$|current state|in progress|"
    r"to an issue|patch failed|execution failed for task|"
    r"no such process|fatal: unable to read|failed to remove|conflict|mergeable"
    r"|no such (?:table|column)|column \S+ does not exist",
    re.I,
)
_PRESCRIBING = re.compile(
    r"""\b(?:run|set|use|pass)(?: the| \w+ with)? (?:[`'"]\w|`?--\w)(?!.*(?:help|explain))""", re.I
)
_ABSENT = re.compile(r"\b(?:no|not) (?:\w+ ){0,2}found|does not exist|(?:can't|cannot) find", re.I)
_IN_SOURCE = re.compile(r"\w\.[a-z]{1,5}(?::\d+:\d+|\(\d+,\d+\))")
_RAISED = re.compile(r"^Traceback \(most|^ +at .*:\d+:\d+\)?$|^goroutine \d", re.M)
_WENT_WRONG = re.compile(r"^\* What went wrong:\n(.+(?:\n *> .+)*)", re.M)  # Gradle ends with the root cause.
_COMPLAINING = re.compile(r"\b(?:no|not|error|cannot|inconsistent|invalid|unable)\b", re.I)
_REFUSING = re.compile(r"\W*(?:blocked|denied|refused|forbidden)\b|Permission to use .*has been denied", re.I | re.S)
_HOOK = re.compile(r"^(?:Error: )?\w+:\S+ hook[\w ]*: (?:\[.*?\]: )?")
_BACKTICKED = re.compile(r"""'[^']*'|"((?:\\.|[^"\\])*)\"""", re.S)
_USAGE = re.compile(r"^Usage: ([\w-]+)", re.M)
_SCRATCH = r"/((?:\.?te?mp|scratch)/[a-z]{1,15})/"  # The one word of any advice that comes from an output.
_ABSENT_TOOL = re.compile(r"unknown skill|skill \S+ not found|agent type \S+ not found|no such tool", re.I)
_MISUSED = re.compile(r"invalid|required|must |unauthori[sz]ed|forbidden|not connected|expired", re.I)  # an MCP tool
_HEAD_CHARS, _TAIL_CHARS, _GLANCE_CHARS, _MOST_LINES, _FEW_LINES = 8000, 4000, 300, 12, 6


class Symptom(NamedTuple):
    line: str
    blame: Blame
    signature: str | None  # None if it is no lesson by itself
    rule: Rule | None = None  # if the error suggests one
    fallback: Rule | None = None  # a vaguer one, in case no other is confirmed


def of_shell(command: str, output: str, outcome: Outcome, cwd: str) -> Symptom | None:
    clauses = clauses_of(command)
    if outcome.flagged and (outcome.stop == "blocked" or (outcome.stop != "timeout" and _REFUSING.match(output))):
        # Any file, server or test can print a refusal, and none but the host may talk an agent out of its checks.
        relays = failures.prints_files(clauses) or any(each.program in ("curl", "wget") for each in clauses)
        heeded = outcome.stop or not (relays or any(map(vocabulary.is_check, clauses)))
        rule = rules.against_refusal(clauses, output) if heeded else None
        return _known(_plain(output)[:1], command, output) or _refused(output, rule)
    if outcome.stop not in (None, "timeout"):
        return _known(_plain(output)[:1], command, output)
    # Most calls work, and what one of those hides is at the start or the end of its output.
    read = failures.ends(output, _GLANCE_CHARS, _GLANCE_CHARS) if outcome.status == "ok" else output
    lines = [line for line in _suspects(read) if _is_said(line, clauses, output, outcome)]
    if not (lines or outcome.diagnosis):
        return None
    return (
        _miswritten([outcome.line, *lines], command)
        or _known(lines, command, output)
        or _replaced(lines, clauses, output)
        or _stray(lines, command, cwd)
        or _absent_script([outcome.line, *lines], clauses)
        or _without_slips(_blamed(lines, clauses, output, outcome), command, clauses)
    )


def of_tool(tool: str, subject: str, output: str, outcome: Outcome, on_files: bool) -> Symptom | None:
    """Of a failed call that is not the shell's. `subject` is its skill, its type of agent or its file."""
    line = outcome.line
    if outcome.stop == "blocked" or _REFUSING.match(output):
        return _refused(output, rules.against_touching(subject, output) if on_files else None)
    if on_files or not line or "InputValidationError" in line:
        return None
    if _ABSENT_TOOL.search(line):
        return Symptom(line, "usage", signature(line), fallback=rules.without(subject, line))
    blame = _blame_of(line) or ("unclear" if _MISUSED.search(line) and "__" in tool else None)
    return Symptom(line, blame, f"{tool}: {signature(line)}") if blame else None


def printed_in_passing(output: str) -> list[str]:
    """The signatures of the errors in a test run that passed. Tests of error handling print them."""
    return (
        [signature(line) for line in _suspects(output) if not _QUOTED.match(line)]
        if verdicts.ends_in_a_pass(output)
        else []
    )


@cache
def _any_sign() -> Any:
    """It reads every output, so it is one pattern. Lines may yet have colours and prefixes, so it has no anchors.

    A sign that starts with a wildcard multiplies its states, and makes it several times as slow.
    """
    signs = [*(cause.sign for cause in causes.CAUSES), *(f"(?i:{sign})" for sign in _SIGNS.values())]
    unanchored = re.sub(r"(?<![\[\\])\^(?:\\S\*)?|(?<![\\'])\$(?=[|)]|$)|\?P<name>", "", "|".join(signs))
    options = re2.Options()
    options.never_capture, options.encoding = True, re2.Options.Encoding.LATIN1
    options.max_mem = 16 << 20  # With the default, it keeps dropping its states and building them again.
    return re2.compile(f"{unanchored}|invalid time interval".encode(), options)


def _suspects(output: str) -> Iterator[str]:
    text = without_colour(failures.ends(output, _HEAD_CHARS, _TAIL_CHARS)).encode(errors="replace")
    starts = (text.rfind(b"\n", 0, found.end()) + 1 for found in _any_sign().finditer(text))
    for start in dict.fromkeys(islice(starts, _MOST_LINES)):
        yield _unprefixed(text[start : start + 400].partition(b"\n")[0].decode(errors="replace").strip())


def _unprefixed(line: str) -> str:
    """Task runners put a package and a task before each line."""
    return line if _OWN_PREFIX.match(line) else _TASK.sub("", line).strip()


def _plain(output: str) -> list[str]:
    text = without_colour(output[:2000]).replace("<tool_use_error>", "").replace("</tool_use_error>", "")
    return [line.strip()[:400] for line in text.splitlines() if line.strip()]


def _is_said(line: str, clauses: list[Clause], output: str, outcome: Outcome) -> bool:
    """Whether a program said it of this call, rather than quoted it from a file or a log."""
    if line == outcome.line or any(line.startswith(f"{clause.program}: ") for clause in clauses):
        # A file that is printed may quote its printer, but hardly at the very start or end.
        return outcome.status != "ok" or not failures.prints_files(clauses) or line in output[:200] + output[-200:]
    if failures.prints_files(clauses) or failures.prints_content(clauses):
        return line in output[: len(line) + 20] and (outcome.flagged or bool(_USAGE.search(output[:400])))
    if all(map(vocabulary.is_glue, clauses)) or (not outcome.flagged and verdicts.ends_in_a_pass(output)):
        return False
    return outcome.status != "ok" or bool(_ANNOUNCED.match(line)) or len(clauses) > 1


def _as_symptom(cause: Cause, line: str, name: str = "") -> Symptom:
    rule = Rule(cause.advice.replace("{name}", name), True, cause.against) if cause.advice else None
    return Symptom(line, "known" if rule else "machine", cause.title.replace("{name}", name), rule)


def _known(lines: list[str], command: str, output: str) -> Symptom | None:
    for line, cause in product(lines, causes.CAUSES):
        if (found := re.search(cause.sign, line)) and re.search(cause.command, command[:4000]):
            name = found.groupdict().get("name", "")
            if (name and not mentions(command, name)) or (cause.unless and cause.unless in line):
                continue
            symptom = _as_symptom(cause, line, name)
            if cause is causes.IGNORED:
                path = output.partition(line)[2].strip().partition("\n")[0]
                return symptom._replace(rule=rules.against_staging(path, command), fallback=symptom.rule)
            return symptom
    return None


def _miswritten(lines: list[str], command: str) -> Symptom | None:
    """The error names a word that the shell should never have taken as it did."""
    quoted = " ".join(_BACKTICKED.findall(command[:4000])) if "`" in command and "<<'" not in command else ""
    run = re.findall(r"(?<!\\)`([^`\s]+)[^`]*`", quoted)
    later = re.findall(r"\n\s*([a-z]+) ", command[:2000]) if "|" in command and "\\\n" not in command else []
    for line in lines:
        said = failures.SHELL.sub("", line)
        unparsed = "`" in quoted and re.search("unmatched|parse error|unexpected EOF|command substitution", said)
        if said != line and (unparsed or any(mentions(said, word) for word in run)):
            return _as_symptom(causes.BACKTICKS, line)
        taken = re.match(r"\w+: (?:invalid time interval:? \W?(\w+)|(\w+): No such file)", line)
        if taken and (taken[1] or taken[2]) in later and not failures.SHELL.match(line):
            return _as_symptom(causes.JOINED_LINES, line)
    return None


def _replaced(lines: list[str], clauses: list[Clause], output: str) -> Symptom | None:
    """An alias or a hook puts another program in the place of `find` or `grep`, and its usage gives it away."""
    usage, first = _USAGE.search(output[:600]), next((each for each in clauses if each.program != "cd"), None)
    if not (lines and usage and first and first.program in ("find", "grep") and _blame_of(lines[0]) == "usage"):
        return None
    if any(usage[1] in (clause.program, *clause.wrappers, *clause.arguments) for clause in clauses):
        return None
    advice = (
        "Search with the Glob and Grep tools where you have them: in the shell, `find` or `grep` is replaced by a "
        "program that rejects the usual options."
    )
    return _as_symptom(Cause("find or grep is replaced by another program", "", advice), lines[0])


def _stray(lines: list[str], command: str, cwd: str) -> Symptom | None:
    """A test runner has wandered into a scratch folder of the project, where nothing is installed."""
    for line in lines if cwd else ():
        found = _blame_of(line) == "module" and re.search(rf"from '?{re.escape(cwd)}{_SCRATCH}", line)
        if found and found[1] not in command:
            advice = (
                "Keep `{name}/` out of test runs, by giving the runner full paths or excluding it in its settings: "
                "the runner also collects the stray tests that are left there."
            )
            return _as_symptom(Cause("tests are collected from {name}", "", advice), line, found[1])
    return None


def _absent_script(lines: list[str], clauses: list[Clause]) -> Symptom | None:
    for line, clause in product(filter(failures.SHELL.match, lines), clauses):
        if "/" in clause.path and clause.path in line and "no such file" in line.lower():
            return Symptom(line, "program", f"command not found: {clause.program[:60]}")
    return None


def _without_slips(symptom: Symptom | None, command: str, clauses: list[Clause]) -> Symptom | None:
    """A slip recurs in its wording alone: a pattern that does not parse, or a name that is looked up in vain."""
    if not (symptom and symptom.signature and symptom.blame in ("usage", "lack", "unclear")):
        return symptom
    line, operands = symptom.line, (word for clause in clauses for word in clause.arguments[:12])
    names = (name for word in operands for name in word.split("@") if name[:1] != "-" and mentions(line, name))
    names = (name for name in names if not line.startswith(f"{name}: "))  # That one is who says it.
    looked_up = _ABSENT.search(line) and any(not mentions(symptom.signature, name) for name in names)
    in_a_pattern = re.match(r"(?:rg|e?grep|jq|awk|sed): (?!i\w+ option)|(?:\S+: )*(?:unmatched|parse error)", line)
    probed = "|| true" in command or "|| echo" in command
    is_slip = (
        in_a_pattern
        or line.startswith("^")
        or (symptom.blame != "usage" and (looked_up or probed or _OF_THE_DAY.search(line)))
    )
    return symptom._replace(blame="slip") if is_slip else symptom


def _refused(output: str, rule: Rule | None) -> Symptom:
    line = next(iter(_plain(output)), "")
    reason = signature(_HOOK.sub("", line))
    if rule and rule.named:  # A later call may yet show what the guard wants instead.
        return Symptom(line, "refusal", f"refused: {rule.against or reason}", fallback=rule)
    return Symptom(line, "refusal", f"refused: {reason}", rule)


def _blame_of(line: str) -> Blame | None:
    return next((blame for blame, sign in _SIGNS.items() if re.search(sign, line, re.I)), None)


def _unrecognised(clauses: list[Clause], output: str) -> Symptom | None:
    """A line that says what to do, or starts a short complaint. Compilers print those too, so it blames nothing."""
    lines = [] if all(map(vocabulary.is_routine, clauses)) else _plain(output)
    said = [each for each in map(_unprefixed, lines[:_FEW_LINES]) if not _QUOTED.match(each)]
    line = next(filter(_PRESCRIBING.search, said), None)
    if cause := _WENT_WRONG.search(without_colour(output[-3000:])):
        line = cause[1].strip().rpartition("\n")[2].strip("> ")[:400]
    elif not line and len(lines) <= _FEW_LINES and said and _COMPLAINING.search(said[0]):
        line = None if _WRAPPING.search(said[0]) or _IN_SOURCE.search(output) else said[0]
    return Symptom(line, "code", signature(line)) if line else None


def _blamed(lines: list[str], clauses: list[Clause], output: str, outcome: Outcome) -> Symptom | None:
    diagnosis, tested = outcome.diagnosis, verdicts.ran_tests(output)
    own = _unprefixed(outcome.line)
    telling = bool(diagnosis and diagnosis.telling and not _WRAPPING.search(own))
    if telling and (blame := _blame_of(own)) and blame != "place" and not (tested and blame == "usage"):
        return Symptom(own, blame, signature(own), fallback=rules.without_utility(signature(own)))
    place = None
    for line in lines:
        if (blame := _blame_of(line)) == "place":
            place = place or Symptom(line, blame, None)
        elif blame and not _QUOTED.match(line) and not (tested and blame == "usage"):
            # Tests and searches run into closed doors as a matter of course.
            incidental = blame in ("access", "machine") and (tested or all(map(vocabulary.is_glue, clauses)))
            incidental &= not signature(line).startswith("connection refused on port")
            if not incidental and (outcome.status != "ok" or _ANNOUNCED.match(line) or failures.SHELL.match(line)):
                return Symptom(line, blame, signature(line))
    if not telling:
        return place or (None if tested or outcome.status != "failed" else _unrecognised(clauses, output))
    if _OUTAGE.search(own) or _OUTAGE.search(output[: max(output.find(own, 0, 400), 0)]):
        return Symptom(own, "outage", signature(own))
    if _LACKING.search(own) and not tested:
        return Symptom(own, "lack", signature(own))
    in_code = (
        tested or _IN_SOURCE.search(own) or _RAISED.search(output[-3000:]) or any(map(vocabulary.is_check, clauses))
    )
    return Symptom(own, "code" if in_code else "unclear", signature(own))
