"""Drafts a skill or a tool outline from what was mined. The words are a start for someone to edit."""

import re

from forge.actions.skills.rules import Draft
from forge.events.client.shapes import Json
from forge.events.scrub.secrets import REDACTED

_MOST_STEPS, _BLOCK_CHARS = 12, 1500
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FILLER = frozenset(
    {"a", "an", "the", "to", "for", "of", "and", "with", "please", "can", "you", "n", "path", "text", "name"}
)


def from_lesson(lesson: Json) -> Draft:
    example = lesson["examples"][0]
    parts = [
        f"This error occurred {lesson['count']} times in {lesson['sessions']} sessions:",
        _block(example["output"]),
    ]
    if lesson["fixes"]:
        parts += ["## What worked", *map(_fix, lesson["fixes"])]
    else:
        parts += [
            "It came from:",
            _block(example["command"], "sh"),
            "## What to do",
            "No changed command was seen to fix it.",
        ]
    description = _plain(f"Use when a command fails with: {lesson['signature']}")
    return Draft(_name(f"fix {lesson['signature']}", lesson["id"]), description, "\n\n".join(parts), scope="project")


def from_candidate(candidate: Json) -> Draft:
    cost = f"{candidate['typedChars']:,} characters typed and {candidate['outputChars']:,} returned"
    parts = [f"{candidate['title']}: {candidate['calls']} calls in {candidate['sessions']} sessions, {cost}."]
    if candidate["dictated"]:
        parts.append("A prompt dictates this script, so that prompt should ship it.")
    if candidate["varies"]:
        listed = [f"- After `{each['after']}`: {', '.join(each['values'])}" for each in candidate["varies"]]
        parts += ["## Parameters", "\n".join(listed)]
    parts += ["## Examples", *(_block(example["command"], "sh") for example in candidate["examples"][:3])]
    name = _name(candidate["title"], candidate["id"])
    tool = re.sub(r"^(?=\d)", "tool_", name.replace("-", "_"))
    return Draft(name, _plain(candidate["title"]), _plain("\n\n".join(parts)), "tool", "project", tool, "local-tools")


def from_turns(work: Json) -> Draft:
    task, commands = max(work["prompts"], key=len) or "repeat this work", work["commands"][-_MOST_STEPS:]
    parts = [_plain(f"The task was: {task}")]
    if commands:
        parts += ["## Steps", *(f"{number}. Run:\n\n{_block(each, 'sh')}" for number, each in enumerate(commands, 1))]
    if work["fixes"]:
        parts += ["## Pitfalls", *(f"{_block(fix['output'])}\n\n{_fix(fix)}" for fix in work["fixes"][:5])]
    kind = "workflow" if len(commands) > 1 else "guidance"
    return Draft(
        _name(task, work["session"]), _plain(f"Use for a task like: {task}"), "\n\n".join(parts), kind, "project"
    )


def _fix(fix: Json) -> str:
    return f"Instead of\n\n{_block(fix['failed'], 'sh')}\n\nuse\n\n{_block(fix['worked'], 'sh')}"


def _block(text: str, language: str = "") -> str:
    """The fence is longer than any inside, so that recorded text stays inside it."""
    text = _plain(text if len(text) <= _BLOCK_CHARS else f"{text[:_BLOCK_CHARS]}\n# …")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _plain(text: str) -> str:
    return _CONTROL.sub("", text.replace(REDACTED, "<secret>"))


def _name(text: str, otherwise: str) -> str:
    words = [word[:20] for word in re.findall(r"[a-z0-9]+", text.lower()) if word not in _FILLER]
    name = "-".join(words[:6])[:56].strip("-")
    return name if len(words) > 1 else "-".join(["skill", *re.findall(r"[a-z0-9]+", otherwise.lower())])[:20].strip("-")
