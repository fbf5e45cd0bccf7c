"""Searches for known turns, by three words of their prompts, of which one is inflected, cut short or mistyped."""

import random
import re
import statistics
import string
import time
from collections import Counter

from bench.programs import Programs, row
from forge.events.client import Client

_SEARCHES, _WORDS, _TOP = 100, 3, 5


def inflected(word: str, chance: random.Random) -> str:
    for ending in ("ing", "ed", "s"):
        if word.endswith(ending) and not word.endswith("ss"):
            return word.removesuffix(ending) + chance.choice([each for each in ("ing", "ed") if each != ending])
    return chance.choice([word + "s", word.removesuffix("e") + "ed", word.removesuffix("e") + "ing"])


def cut_short(word: str, chance: random.Random) -> str:
    return word[: chance.randint(max(4, len(word) - 4), len(word) - 1)]


def mistyped(word: str, chance: random.Random) -> str:
    at, letter = chance.randrange(len(word) - 1), chance.choice(string.ascii_lowercase)
    start, rest = word[:at], word[at:]
    slips = [rest[1:], letter + rest[1:], letter + rest, rest[1] + rest[0] + rest[2:]]
    return start + chance.choice([slip for slip in slips if slip != rest])


def run(programs: Programs) -> None:
    programs.forge("import")
    with Client(programs.forge_home, start=False) as client:
        prompts = _prompts(client)
        for seed in range(1, 5):
            _measure(client, prompts, seed)


def _measure(client: Client, prompts: dict[str, set[tuple[str, int]]], seed: int) -> None:
    """A person recalls the telling words, so they are among a prompt's rarest. A prompt that recurs counts anywhere."""
    words = {text: set(re.findall(r"\b[a-z]{5,20}\b", text[:1000].lower())) for text in prompts}
    counts = Counter(word for each in words.values() for word in each)
    chance, found, tried, millis = random.Random(seed), Counter(), Counter(), []
    usable = sorted(text for text in prompts if len(words[text]) >= _WORDS)
    for number, text in enumerate(chance.choices(usable, k=_SEARCHES)):
        first, *rest = chance.sample(sorted(words[text], key=lambda word: (counts[word], word))[: 2 * _WORDS], _WORDS)
        change = (inflected, cut_short, mistyped)[number % 3]
        query = " ".join([change(first, chance), *rest])
        start = time.perf_counter()
        hits = client.call("search", query=query, all=True, limit=_TOP)["hits"]
        millis.append((time.perf_counter() - start) * 1000)
        tried[change] += 1
        found[change] += any((hit["session"], hit["turn"]) in prompts[text] for hit in hits)
    row(f"known turns in the top {_TOP}, seed {seed}", f"{found.total()} of {_SEARCHES}", goal="90")
    for change in tried:
        row(f"  {change.__name__.replace('_', ' ')}", f"{found[change]} of {tried[change]}")
    row("  median and slowest, on the socket", f"{statistics.median(millis):.0f}, {max(millis):.0f} ms")


def _prompts(client: Client) -> dict[str, set[tuple[str, int]]]:
    """The turns that each prompt opens, in the sessions of people."""
    prompts: dict[str, set[tuple[str, int]]] = {}
    for session in client.call("sessions", all=True)["sessions"]:
        for turn in range(1, 0 if session["parent"] else session["turns"] + 1):
            for entry in client.call("trajectory", session=session["id"], turn=turn, page=1)["entries"][:1]:
                if entry["kind"] == "prompt":
                    prompts.setdefault(entry["text"], set()).add((session["id"], turn))
    return prompts
