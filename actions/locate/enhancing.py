"""Enhances a query without a model: from the turns before it, and with the installed skills that may help."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from forge.actions import hosts
from forge.actions.locate.tree import is_env_file
from forge.projections.locate.paths import meant, split_paths
from forge.projections.locate.words import names, stems
from forge.projections.text import preview, quoted

_MOST_NAMES, _MOST_PATHS = 6, 5
_SPEAKER = r"(?im)(?:^|\\n)[ \t]*(user|human|用户|ai|assistant|助手)[ \t]*[:：]"
_MOST_SKILLS = 3


class Turn(NamedTuple):
    prompt: str
    reply: str
    files: list[str]


class Referents(NamedTuple):
    """What the query most likely speaks of."""

    topic: str
    identifiers: list[str]
    paths: list[str]


def turns_of(history: str) -> list[Turn]:
    """From lines that start with `User:` and `AI:`, newest first. Other text counts as the user's."""
    first, *rest = re.split(_SPEAKER, history)
    turns = [Turn(first.strip(), "", [])]
    for speaker, text in zip(rest[::2], rest[1::2], strict=True):
        if speaker.lower() in ("user", "human", "用户"):
            turns.append(Turn(text.strip(), "", []))
        else:
            turns[-1] = turns[-1]._replace(reply=f"{turns[-1].reply}\n{text}")
    return [Turn(turn.prompt[-2000:], turn.reply[-2000:], []) for turn in turns[:-6:-1] if turn.prompt or turn.reply]


def referents(query: str, turns: list[Turn]) -> Referents:
    """Newer turns count for more, and so does whatever shares a word with the query."""
    asked = stems(query)
    scores: defaultdict[str, float] = defaultdict(float)
    topics: dict[str, float] = {}
    touched = {path for turn in turns for path in turn.files}
    paths, weight = set(touched), 1.0
    for turn in turns:
        # An agent often passes on the very prompt that it was given.
        prompt = turn.prompt.replace(query, "") if len(query) > len(turn.prompt) / 2 else turn.prompt
        mentioned: dict[str, float] = {}
        for text, share in ((turn.reply, 1.0), (prompt, 1.5)):
            written, prose = split_paths(text)
            written = [file for path in written for file in sorted(meant(path, touched)) or [path]]
            mentioned |= dict.fromkeys([*names(prose), *written], share)
            paths.update(written)
        mentioned |= {path: 2 * 0.9**index for index, path in enumerate(turn.files)}
        on_topic = weight * (8 if asked & stems(" ".join([prompt, turn.reply, *turn.files])) else 1)
        for name, share in mentioned.items():
            scores[name] += on_topic * share * (3 if asked & stems(name) else 1)
        if is_telling := len(stems(prompt)) > 1:
            topics[prompt] = max(on_topic, topics.get(prompt, 0))
        weight *= 0.3 if is_telling or turn.files else 1
    least = max([*scores.values(), *topics.values(), 0]) / 6
    ranked = [name for name in sorted(scores, key=lambda name: -scores[name]) if scores[name] >= least]
    ranked = [name for name in ranked if name not in query]
    return Referents(
        preview(max(topics, key=topics.__getitem__, default=""), 200),
        [name for name in ranked if name not in paths and "/" not in name][:_MOST_NAMES],
        [name for name in ranked if name in paths and not is_env_file(name)][:_MOST_PATHS],
    )


def enhanced_prompt(query: str, found: Referents) -> str:
    lines = {
        "This follows the request": found.topic and quoted(found.topic, 400),
        "Identifiers in play": ", ".join(found.identifiers),
        "Files in play": ", ".join(preview(path, 200) for path in found.paths),
    }
    return "\n".join([query, "", *(f"{label}: {text}" for label, text in lines.items() if text)]).strip()


def skills_for(query: str, context: str, cwd: str) -> list[str]:
    """By the words that they share with the request.

    A word of the query counts twice as much as one of its context, and one in a name twice as much again.
    """
    asked = dict.fromkeys(stems(context), 1) | dict.fromkeys(stems(query), 2)
    scores = {}
    for file, text in hosts.installed_skills(cwd).items():
        named, described = stems(file.parent.name), _described(text, asked)
        scores[file.parent.name] = sum(
            weight * (2 if word in named else word in described) for word, weight in asked.items()
        )
    return sorted((name for name in scores if scores[name] >= 4), key=lambda name: (-scores[name], name))[:_MOST_SKILLS]


def _described(text: str, asked: Iterable[str]) -> set[str]:
    if not any(word[:4] in text[:2000].lower() for word in asked):
        return set()
    from forge.actions.skills import document  # It loads YAML, which takes as long as a search.

    return stems(document.parts(text)[0])
