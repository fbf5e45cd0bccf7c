"""A seeded spread of exact searches, on the transcripts and on ten copies of them, beside an earlier forge if given."""

import random
import re
import statistics
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path

from bench import corpus
from bench.programs import Programs, row, seconds
from forge.config.paths import Home
from forge.events.client import Client
from forge.events.log.database import open_for_reading
from forge.events.log.read import stored
from forge.projections.search.text import searchable

_QUERIES, _SAMPLED_TEXTS, _ROUNDS, _CALLS = 12, 4000, 3, 3


def run(programs: Programs) -> None:
    programs.forge("import")
    queries = spread(programs.forge_home, random.Random(1))
    _compare("the corpus", programs, queries)
    corpus.multiply(programs.home, tenfold := programs.home.with_name("tenfold for search"), 10)
    with Programs(programs.forge_cli, tenfold, programs.earlier_cli) as larger:
        _compare("ten times", larger, queries)


def spread(forge_home: Path, chance: random.Random) -> dict[str, list[str]]:
    with closing(open_for_reading(Home(forge_home).database)) as db:
        texts = sorted({found[1] for event in stored(db, "1") if (found := searchable(event))})
    texts = chance.choices(texts, k=_SAMPLED_TEXTS)
    words = [re.findall(r"[^\W_]+", text.lower()) for text in texts]
    counts = Counter(chain.from_iterable(map(set, words)))
    common = [word for word, _ in counts.most_common(100) if word.isalpha()]
    long_enough, everything = [each for each in words if len(each) > 10], "\n".join(texts)

    def some(among: list[str]) -> list[str]:
        return chance.sample(sorted(set(among)), _QUERIES)

    def phrase() -> str:
        its = chance.choice(long_enough)
        start = chance.randrange(len(its) - 4)
        return " ".join(its[start : start + chance.randint(2, 4)])

    return {
        "rare word": some([word for word, count in counts.items() if count < 3 and word.isalpha() and len(word) > 4]),
        "identifier": some(re.findall(r"\b[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+\b", everything)),
        "path": some(re.findall(r"\b\w+/\w+/\w+\.[a-z]+\b", everything) or re.findall(r"\b\w+\.py\b", everything)),
        "two or three words": [
            " ".join(chance.sample(chance.choice(long_enough), chance.randint(2, 3))) for _ in range(_QUERIES)
        ],
        "phrase that occurs": [f'"{phrase()}"' for _ in range(_QUERIES)],
        "phrase of random common words": [f'"{" ".join(chance.sample(common[:30], 4))}"' for _ in range(_QUERIES)],
        "common word": common[:2] + some(common)[2:],
    }


def _compare(size: str, ours: Programs, queries: dict[str, list[str]]) -> None:
    with ExitStack() as stack:
        sides = [ours]
        if ours.earlier_cli:
            sides.append(stack.enter_context(Programs(ours.earlier_cli, ours.home, folder="earlier")))
        for side in sides:
            side.forge("import")
            side.forge("search", "ready", "--all")
        time.sleep(10)  # as a daemon that has been idle since its import, and has merged its segments
        for shape, its in queries.items():
            for name, measure in (("command", _command_millis), ("daemon's CPU", _cpu_millis)):
                # The sides take turns, and a query's time is the median of its rounds.
                rounds = [[[measure(side, query) for side in sides] for _ in range(_ROUNDS)] for query in its]
                times = list(zip(*(map(statistics.median, zip(*each, strict=True)) for each in rounds), strict=True))
                shown = [f"{statistics.median(each):.1f}, {max(each):.0f}" for each in times]
                ratio = statistics.median(times[1]) / statistics.median(times[0]) if ours.earlier_cli else None
                row(f"{shape}: {name}"[:43], *shown, ratio=ratio, goal=f"median, slowest in ms on {size}; 1x, 100 ms")


def _command_millis(programs: Programs, query: str) -> float:
    return 1000 * seconds(partial(programs.run, programs.forge_cli, "search", query, "--all", "--json"))


def _cpu_millis(programs: Programs, query: str) -> float:
    with Client(programs.forge_home, start=False) as client:
        clock = ~client.call("hello")["pid"] << 3 | 2  # Linux's id for a process's CPU clock, in nanoseconds
        start = time.clock_gettime(clock)
        for _ in range(_CALLS):
            client.call("search", query=query, all=True)
        return 1000 * (time.clock_gettime(clock) - start) / _CALLS
