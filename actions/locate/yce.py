"""An outcome as YCE's XML document."""

import os
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from forge.actions.locate.outcome import ENGINE, ENHANCER, Enhanced, External, Failure, Outcome, Request, Searched
from forge.config.errors import ForgeError

_ILLEGAL = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_CODES = {"ripgrep_missing": "DEPENDENCY_NOT_FOUND", "timeout": "TIMEOUT"}
_CODES |= dict.fromkeys(("usage", "invalid_params", "session_not_found", "ambiguous_session"), "INVALID_ARGS")


class _Element(NamedTuple):
    tag: str
    content: "str | list[_Element]" = ""
    attributes: dict[str, object] = {}  # Their values are forge's own words and numbers.
    plain: bool = False  # without CDATA


def document(outcome: Outcome, pretty: bool, raw_events: bool = False) -> tuple[bool, str]:
    """Whether it is a success, and the text."""
    errors, searched = outcome.failures, outcome.searched
    if searched and searched.error:
        errors.append(_failure(ENGINE, searched.error))
    elif searched and not searched.found.files:
        errors.append(Failure(ENGINE, "EMPTY_RESULT", "No relevant files found."))
    return _document(outcome, errors, pretty, raw_events)


def refusal(request: Request, error: ForgeError, pretty: bool) -> str:
    return _document(Outcome(request, "", None, None, (0, 0), []), [_failure("cli", error)], pretty, False)[1]


def _listing(searched: Searched, cwd: str) -> str:
    files = searched.found.files
    lines = [f"Found {len(files)} relevant files.", ""]
    for number, (path, ranges) in enumerate(files, 1):
        spans = ", ".join(f"L{first}-{last}" for first, last in ranges)
        lines.append(f"  [{number}/{len(files)}] {os.path.join(cwd, path)}" + f" ({spans})" * bool(spans))
    return "\n".join([*lines, "", f"grep keywords: {', '.join(searched.found.keywords)}"])


def _failure(source: str, error: ForgeError) -> Failure:
    return Failure(
        source, _CODES.get(error.code, "EXEC_ERROR"), ". ".join(filter(None, (error.message, error.next_action)))
    )


def _document(outcome: Outcome, errors: list[Failure], pretty: bool, raw_events: bool) -> tuple[bool, str]:
    request, enhanced, searched = outcome.request, outcome.enhanced, outcome.searched
    success = bool(enhanced or (searched and searched.found.files))
    durations = zip(("enhance", "search", "total"), (*outcome.millis, sum(outcome.millis)), strict=True)
    commands = [
        _Element("yw-enhance-script", enhanced.outside.command if enhanced else ""),
        _Element("yce-engine-script", searched.outside.command if searched else ""),
    ]
    meta = [
        _Element("durations-ms", [_plain(tag, millis) for tag, millis in durations]),
        _Element("dependency-paths", commands),
        _plain("timestamp", time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())),
    ]
    parts = [
        _plain("success", success),
        _plain("mode", request.mode),
        _plain("resolved-action", outcome.action),
        _Element("original-query", request.query),
        _Element("cwd", request.cwd),
        _degraded(outcome) if success and outcome.failures else _Element("degraded", "", {"active": False}),
        _enhanced(enhanced, raw_events) if enhanced else _Element("enhanced"),
        _search(searched, request.cwd) if searched else _Element("search"),
        _Element("errors", list(map(_error, errors))),
        _Element("meta", meta),
    ]
    lines = _lines(_Element("yce", parts), "  " * pretty)
    return success, '<?xml version="1.0" encoding="UTF-8"?>\n' + ("\n" * pretty).join(lines)


def _degraded(outcome: Outcome) -> _Element:
    failure, query = outcome.failures[0], outcome.request.query
    text = outcome.searched.query if outcome.searched else query
    parts = [
        _Element("summary", "An external command failed, so the local result is given."),
        _plain("failed-stage", "enhance" if failure.source == ENHANCER else "search"),
        _plain("search-query-source", "original-query" if text == query else "enhanced-prompt"),
        _Element("fallback-query", text),
        _error(failure),
    ]
    return _Element("degraded", parts, {"active": True})


def _enhanced(enhanced: Enhanced, raw_events: bool) -> _Element:
    optional = [
        _Element("recommended-skills", [_Element("skill", name) for name in enhanced.skills]),
        _Element("raw-stdout", enhanced.outside.stdout),
    ]
    parts = [
        _Element("prompt", enhanced.prompt),
        *(each for each in optional if each.content),
        *_stderr(enhanced.outside),
    ]
    parts += [_Element("raw-events", "", {"captured": False, "event-count": 0})] * raw_events
    return _Element("enhanced", parts, {"executed": True, "success": True, "used-history": enhanced.used_history})


def _search(searched: Searched, cwd: str) -> _Element:
    present, worked = bool(searched.found.files), not searched.error
    result = searched.outside.stdout.strip() if searched.by_engine else _listing(searched, cwd) if present else ""
    attributes: dict[str, object] = {"executed": True, "success": worked, "result-present": present}
    attributes["empty-result"] = worked and not present
    status = searched.outside.status if searched.outside.command or not worked else 0
    attributes |= {} if status is None else {"exit-code": status}
    parts = [_Element("query", searched.query), _Element("result", result), *_stderr(searched.outside)]
    return _Element("search", parts, attributes)


def _stderr(outside: External) -> list[_Element]:
    return [_Element("stderr-summary", [_Element("line", line) for line in outside.stderr])] * bool(outside.stderr)


def _error(failure: Failure) -> _Element:
    return _Element("error", failure.message, {"source": failure.source, "code": failure.code})


def _plain(tag: str, value: object) -> _Element:
    return _Element(tag, _word(value), plain=True)


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _lines(element: _Element, step: str, indent: str = "") -> Iterator[str]:
    tag, content, attributes, plain = element
    opening = indent + "<" + " ".join([tag, *(f'{name}="{_word(value)}"' for name, value in attributes.items())])
    if not content:
        yield f"{opening}/>"
    elif isinstance(content, list):
        yield f"{opening}>"
        for child in content:
            yield from _lines(child, step, indent + step)
        yield f"{indent}</{tag}>"
    elif plain and re.fullmatch(r"[\w:.-]*", content, re.A):
        yield f"{opening}>{content}</{tag}>"
    else:
        # In this order, since taking a character out can make a `]]>`.
        text = re.sub(_ILLEGAL, "", content).replace("]]>", "]]]]><![CDATA[>")
        yield f"{opening}><![CDATA[{text}]]></{tag}>"
