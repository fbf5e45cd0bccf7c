"""Tells what a person typed from what Claude Code wrote in the user's name."""

import re
from enum import Enum, auto

from forge.events.hosts.claude.records import Block

_WRAPPER = re.compile(
    r"\s*<(ide_opened_file|ide_selection|ide_diagnostics|system-reminder|system[_-]instruction)>.*?</\1>\s*", re.S
)
_INJECTED = (
    "<task-notification", "<agent-notification", "<bash-notification", "<bash-stdout", "<bash-stderr",
    "<persisted-output", "<system-reminder", "<tick>",
)  # fmt: skip
_FROM_AGENT = re.compile(r"\s*(?:Another Claude session .{0,60}\s+)?<(?:teammate|cross-session|agent)-message[ >]")
_BUILT_IN = frozenset({"/clear", "/compact", "/config", "/context", "/cost", "/exit", "/help", "/model", "/resume"})


class Kind(Enum):
    TYPED = auto()
    COMMAND = auto()  # a skill or a built-in command; only what follows tells which
    LOCAL_OUTPUT = auto()
    INTERRUPT = auto()
    INJECTED = auto()
    FROM_AGENT = auto()


def classify(content: str | list[Block]) -> tuple[Kind, str]:
    """The kind of a user record's content, and its text as it was typed."""
    texts = [content] if isinstance(content, str) else [block.text for block in content if block.type == "text"]
    text = "\n".join(filter(None, map(_unwrapped, texts)))
    opening = text[:40].lstrip()
    # An app that drives Claude Code adds instructions to what a person sends, which may be only an attachment.
    if texts and not text and not texts[0].lstrip().startswith("<system_instruction>"):
        return Kind.INJECTED, "\n".join(texts)
    if opening.startswith("<local-command-"):
        return Kind.LOCAL_OUTPUT, text
    if opening.startswith("[Request interrupted"):
        return Kind.INTERRUPT, text
    if opening.startswith(_INJECTED) or text == "Tool loaded.":
        return Kind.INJECTED, text
    if _FROM_AGENT.match(text):
        return Kind.FROM_AGENT, text
    if opening.startswith("<bash-input>"):
        return Kind.TYPED, "!" + inside("bash-input", text)
    if opening.startswith(("<command-name", "<command-message")):
        name = "/" + (inside("command-name", text) or inside("command-message", text)).lstrip("/")
        typed = f"{name} {inside('command-args', text)}".rstrip()
        if name in _BUILT_IN:
            return Kind.LOCAL_OUTPUT, typed
        return Kind.TYPED if opening.startswith("<command-message") else Kind.COMMAND, typed
    return Kind.TYPED, text


def _unwrapped(text: str) -> str:
    start = 0
    while wrapper := _WRAPPER.match(text, start):
        start = wrapper.end()
    return text[start:]


def inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
