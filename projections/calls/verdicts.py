"""What test runners, compilers and linters say of their own run."""

import re

import re2

from forge.projections.text import without_colour

# How they and task runners say that they failed. RE2 reads a whole output at little cost.
_FAILED = re2.compile(
    (
        r"(?m)(?:^|[:\]|] )\s*(?:--- FAIL|FAIL(?:ED|URES?)?\b|not ok\b|\(fail\)|✗ |✕ |× |✖ |✘ |panic: |Failed!"
        r"|Traceback \(most recent|npm (?:ERR!|error)|(?i:would reformat)|Diff in /|[1-9]\d* issues:)"
        r"|(?:^|[:,;=|(] |Found |Tests |Files |with |\()\s*[1-9]\d* (?:tests? |specs? )?"
        r"(?:fail(?:ed|ing|ures?)?|errors?)(?:\s*$|[,;.:)]| (?:in|and|generated|found|out of) ?| [(|])"
        r"|\b(?:Failures|Errors|Failed): +[1-9]|[#ℹ] fail [1-9]|[1-9]\d* (?:offenses? detected|files? would be)"
        r"|(?:BUILD|Build|TEST) FAIL|test result: FAILED|\.{3,} ?(?:FAILED|Failed)|Code style issues found"
        r"|found too many warnings"
        r"|\berror(?: [A-Z]+\d+|\[\w+\]):|error: could not compile|^\S+\.\w+:\d+(?::\d+: \S|: (?:fatal )?error)"
        r"|make(?:\[\d+\])?: \*\*\* |ninja: build stopped|ELIFECYCLE|ERROR:? +(?:task|run) failed"
        r"|(?i:(?:exited|failed|completed) with (?:exit )?(?:code|status):? "
        r"|^exit(?: status |(?:[ _]code)?[:=] ?))[1-9]"
    ).encode()
)
_NO_FAILURE = re.compile(r"\b0 (?:errors|remaining)\b|: (?:warning|note|info)\b|^\W*(?:✓|✔|√|\(pass\)|ok |PASS)")
_PASSED = re.compile(
    r"\b[1-9]\d* (?:tests? )?pass|(?:^|[:\]] ) *(?:ok|OK|PASS|Passed!)\b|\b0 (?:fail|errors|issues)|SUCCE|[Ss]ucce"
    r"|checks passed|tests passed|[#ℹ] fail 0|Failures: 0|(?i:^exit(?:[ _]code)?[:=] ?0)",
    re.M,
)
_TESTS_PASSED = re.compile(r"\b[1-9]\d* pass|^ok\s|test result: ok", re.M)
_TESTS_FAILED = re.compile(r"\b[1-9]\d* (?:fail|error)|FAIL")
_TESTED = re.compile(r"\b\d+ (?:pass|fail)(?:ed|ing)?\b|\(fail\)|--- FAIL|test result: |Tests run: ")
_NO_TESTS = re.compile(r"\b0 pass\w*|no tests (?:to run|ran|found)|Ran 0 tests|matched no packages", re.I)
_SOME_TESTS = re.compile(r"\b[1-9]\d* pass|--- PASS|^ok .*[s)]$", re.M)


def failing_line(output: str) -> str:
    text = without_colour(output).encode(errors="replace")
    for found in _FAILED.finditer(text):
        start = text.rfind(b"\n", 0, found.start() + len(found[0].rstrip())) + 1
        line = text[start : start + 400].partition(b"\n")[0].decode(errors="replace").strip()
        if not _NO_FAILURE.search(line):
            return line
    return ""


def shows_a_pass(output: str, last: int = 2000) -> bool:
    """Of any kind of check. Another part of the run may still have failed."""
    return bool(_PASSED.search(without_colour(output[-last:])))


def ends_well(output: str) -> bool:
    """Enough to doubt an error that came before, though not to dismiss it."""
    return shows_a_pass(output, 300) and not failing_line(output[-300:])


def ends_in_a_pass(output: str) -> bool:
    """Tests were counted and none failed, so errors before that were printed by tests of error handling."""
    end = without_colour(output[-400:])
    return bool(_TESTS_PASSED.search(end)) and not _TESTS_FAILED.search(end)


def ran_tests(output: str) -> bool:
    return bool(_TESTED.search(without_colour(output[-3000:])))


def no_tests_in(output: str) -> str:
    """The words in which a runner says that it found none to run."""
    found = _NO_TESTS.search(without_colour(output[-600:]))
    return found[0] if found and not _SOME_TESTS.search(without_colour(output)) else ""
