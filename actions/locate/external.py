"""An enhancer and a search engine that the user has configured. They are called, and answer, as YCE's do."""

import os
import re
import shlex
import threading

from forge.actions.locate.outcome import ENGINE, ENHANCER, Enhanced, External, Failure, Request
from forge.actions.locate.search import Found, Hit
from forge.actions.locate.tree import is_env_file
from forge.actions.runner import Bounds, run
from forge.projections.text import preview, without_colour

_QUOTA = r"quota|credits?\b|billing|rate.?limit|insufficient (?:balance|funds)|额度|配额|余额|欠费|计费|限流|频率"
_CAUSES = {  # The first that fits decides.
    "AUTH_ERROR": r"key discovery failed|relay key lease failed|API Key not found|HTTP 40[13]",
    "DEPENDENCY_NOT_FOUND": r"vendored core is missing|Cannot find|MODULE_NOT_FOUND|can't open file",
    "UPSTREAM_ERROR": r"resource_exhausted|internal error occurred|trace ID",
    "QUOTA_EXCEEDED": _QUOTA,
}
_FAULTS = {"timeout": "TIMEOUT", "not_found": "DEPENDENCY_NOT_FOUND"}
_SKILL_LINE = r"(?m)^[ \t]*[-*][ \t]*[`*]*([\w./-]+(?::[\w-]+)?)[`*]*[ \t]*[:：].*\n?"
_SEARCH_CHARS = 360


def enhance(command: str, request: Request, millis: int, cancelled: threading.Event | None) -> Enhanced | External:
    """How it went, alone, if it failed. It gets no recorded text: only the query, and a history that was given."""
    words = ["enhance", _no_option(request.query), "--auto-confirm", "--auto-skills"]
    words += ["--history", _no_option(request.history)] if request.history else []
    outside = _run(ENHANCER, command, words + ["--no-search"] * request.no_search, millis, cancelled)
    if outside.failure:
        return outside
    prompt, skills = parse_enhanced(outside.stdout)
    if not prompt:
        code = "QUOTA_EXCEEDED" if re.search(_QUOTA, _said(outside), re.I) else "PARSE_ERROR"
        return outside._replace(failure=Failure(ENHANCER, code, "the enhancer printed no usable <enhanced> block"))
    text = search_text(prompt)
    return Enhanced(prompt, skills, bool(request.history), text, text, outside=outside)


def search(
    command: str, request: Request, text: str, millis: int, cancelled: threading.Event | None
) -> tuple[Found, External]:
    words = ["--project", request.cwd, "--query", search_text(text), "--max-results", str(request.limit)]
    outside = _run(ENGINE, command, [*words, "--max-turns", "3"], millis, cancelled)
    found = Found([], []) if outside.failure else parse_found(outside.stdout, request.cwd)
    # An engine may exit with 0 after a failure.
    is_empty = not outside.stdout.strip() or re.search("Found 0 relevant files|No relevant files found", outside.stdout)
    if not (outside.failure or found.files or is_empty):
        outside = _failed(ENGINE, outside, "its output lists no files")
    return found._replace(files=found.files[: request.limit]), outside


def parse_enhanced(output: str) -> tuple[str, list[str]]:
    block, closed, _ = output.replace("\r\n", "\n").partition("<enhanced>")[2].partition("</enhanced>")
    if not closed:
        return "", []
    if marked := re.search("增强提示词正文[:：]", block):
        return block[marked.end() :].strip(), re.findall(_SKILL_LINE, block[: marked.start()])
    listed = re.search(r"(?m)^.*推荐技能.*\n\s*?(?:^[ \t]*[-*].*\n?)*", block)
    return (block.replace(listed[0], "").strip(), re.findall(_SKILL_LINE, listed[0])) if listed else (block.strip(), [])


def parse_found(output: str, cwd: str) -> Found:
    hits = []
    for line in output.splitlines():
        if listed := re.fullmatch(r"\[\d+/\d+\] +(.+?)(?: \((L\d[-L\d, ]*)\))?", line.strip()):
            spans = re.findall(r"L(\d{1,9})(?:-L?(\d{1,9}))?", listed[2] or "")
            ranges = [[int(first), int(last or first)] for first, last in spans]
            hits.append(Hit(listed[1].removeprefix(os.path.join(cwd, "")), ranges))
    keywords = ",".join(re.findall(r"(?m)^grep keywords:(.*)", output)).split(",")
    return Found(
        [hit for hit in hits if not is_env_file(hit.path)], [word.strip() for word in keywords if word.strip()]
    )


def search_text(prompt: str) -> str:
    """A prompt as one short line: its opening, without Markdown."""
    if "\n" not in prompt and len(prompt) <= _SEARCH_CHARS and not prompt.startswith("-"):
        return prompt
    kept: list[str] = []
    for line in map(str.strip, prompt.splitlines()):
        if kept and re.match(r"#+ |\W*(?:格式要求|输出格式|输出要求|output format)", line, re.I):
            break
        plain = re.sub(r"^(?:[-*+#]+|\d+[.)、]) *|\*\*|`", "", line).strip()
        if plain and not re.fullmatch(r"(?:```|~~~).*|[-*_= ]{3,}", line):
            kept.append(plain)
    return " ".join(kept).lstrip("- ")[:_SEARCH_CHARS]


def _no_option(text: str) -> str:
    return f" {text}" if text.startswith("-") else text


def _run(source: str, command: str, words: list[str], millis: int, cancelled: threading.Event | None) -> External:
    try:
        program = [os.path.expanduser(word) for word in shlex.split(command)]
    except ValueError as error:
        return _failed(source, External(command), f"its command line is not valid ({error})")
    # Not in `cwd`, where a relative path in the setting would run a file of whichever project is searched.
    ran = run([*program, *words], Bounds(millis / 1000), cwd=os.path.expanduser("~"), cancelled=cancelled)
    stdout, stderr = (without_colour(stream.decode(errors="replace")) for stream in (ran.stdout, ran.stderr))
    summary = tuple(filter(None, map(str.strip, stderr.splitlines())))[:20]
    outside = External(command, None, stdout, summary, ran.status)
    if ran.status == 0:
        return outside
    return _failed(source, outside, ran.reason or f"it exited with {ran.status}", _FAULTS.get(ran.fault or ""))


def _failed(source: str, outside: External, reason: str, code: str | None = None) -> External:
    said = _said(outside)
    code = code or next((code for code, cause in _CAUSES.items() if re.search(cause, said, re.I)), "EXEC_ERROR")
    message = f"the {'enhancer' if source == ENHANCER else 'engine'} failed: {reason}"
    return outside._replace(failure=Failure(source, code, f"{message}: {preview(said, 500)}" if said else message))


def _said(outside: External) -> str:
    return "\n".join([*outside.stderr, outside.stdout]).strip()
