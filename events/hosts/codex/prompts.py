"""Finds what a person typed in the messages that Codex builds around it."""

import html
import re

# The editor extension and the app put headed or tagged context first. A selection may itself hold the last heading.
_CONTEXT = re.compile(r"\s*(?=[#<])(?:.*\n)?## My request(?: for Codex)?:[ \t\r]*(?:\n|\Z|(?<= ))", re.S)
_GOAL = re.compile(
    r'\s*<(?:codex_internal_context source="goal"|goal_context)>.*?<((?:untrusted_)?objective)>(.*?)</\1>', re.S
)


def request(message: str) -> str:
    context = _CONTEXT.match(message)
    return message[context.end() :].strip() if context else message


def objective(message: str) -> str | None:
    """The objective in the context that continues a goal."""
    found = _GOAL.match(message)
    return html.unescape(found[2]).strip() if found else None
