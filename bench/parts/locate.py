"""`locate`: how often it is right, what history knows, and how long it takes in a large tree."""

import json
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tomllib
from collections import defaultdict
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from bench.programs import Programs, row, seconds
from forge.config.paths import Home
from forge.events.client import Client
from forge.events.log.database import open_for_reading
from forge.projections import scope
from forge.projections.locate.paths import Places
from forge.projections.locate.words import words
from forge.projections.query import ProjectParams

_QUESTIONS = Path(__file__).parents[1] / "questions"
_TREES = Path(sys.prefix) / "trees"  # `make bench` fetches them.
_TIMED = ("getaddrinfo", "where is the socket timeout handled", "return self value")  # from rare to very common
_ROUNDS = 11


def run(programs: Programs) -> None:
    programs.forge("import")
    accuracy(programs)
    history(programs)
    speed(programs)


def accuracy(programs: Programs) -> None:
    right = defaultdict(list)
    for file in sorted(_QUESTIONS.glob("*.toml")):
        given = tomllib.loads(file.read_text())
        tree = programs.home / given["requirement"].replace("==", "-")
        shutil.unpack_archive(_TREES / f"{tree.name}.tar.gz", programs.home, filter="data")
        for question, answers in given["questions"].items():
            ours = [file["path"] for file in programs.forge("locate", question, "--cwd", tree)["files"]]
            rankings = (ours, _by_match_count(question, tree))
            right[given["held_out"]].append([not set(answers).isdisjoint(ranked[:5]) for ranked in rankings])
    for held_out, results in right.items():
        ours, theirs = map(statistics.mean, zip(*results, strict=True))
        name = f"locate, top five of {len(results)}{' held out' * held_out} (rg -c)"
        row(name, f"{ours:.0%}", f"{theirs:.0%}", ours / theirs if theirs else None, "80%")


def _by_match_count(question: str, tree: Path) -> list[str]:
    """For the same words, without the filler."""
    command = ["rg", "--no-config", "-iF", "--count-matches", *(f"-e{word}" for word in words(question)), "."]
    lines = subprocess.run(command, cwd=tree, capture_output=True, text=True).stdout.splitlines()
    counts = {path[2:]: int(count) for path, _, count in (line.rpartition(":") for line in lines)}
    return sorted(counts, key=lambda path: (-counts[path], path))


def history(programs: Programs) -> None:
    """Each turn that edited files asks with its prompt, and sees only the sessions that ended before its own began."""
    home, scores = Home(programs.forge_home), defaultdict(list)
    with closing(open_for_reading(home.database, home.index)) as db, Client(home.root, start=False) as client:
        turns = db.execute(
            """SELECT cwd, (SELECT min(start_at) FROM view_turns WHERE session = touches.session),
                      (SELECT CAST(text AS TEXT) FROM documents JOIN prompts ON prompts.rowid = position
                       WHERE (session, turn, kind) = (touches.session, touches.turn, 'prompt')) AS prompt,
                      json_group_array(path)
               FROM touches JOIN view_sessions USING (session)
               WHERE edited AND parent IS NULL AND cwd IS NOT NULL GROUP BY session, turn HAVING prompt IS NOT NULL"""
        ).fetchall()
        for cwd, began, prompt, paths in turns:
            places = Places(cwd)
            edited = {places.relative(path, cwd) for path in json.loads(paths)} - {None}
            covered, values = scope.sessions_of(ProjectParams(cwd=cwd))
            earlier = db.execute(
                f"""SELECT path, cwd, edited FROM touches JOIN view_sessions AS whole USING (session)
                    JOIN view_turns AS turns USING (session, turn) WHERE session IN {covered} AND whole.last_at < :began
                    ORDER BY turns.last_at DESC, edited DESC""",
                values | {"began": began},
            ).fetchall()
            if edited and earlier:
                ours = client.call("locate/history", cwd=cwd, query=prompt, before=began)["files"]
                scores["ours"].append(_scores([file["path"] for file in ours], edited))
                for least in (0, 1):  # Recency is of any touch, or of edits; the better one is reported.
                    latest = dict.fromkeys(places.relative(path, at) for path, at, edit in earlier if edit >= least)
                    scores[least].append(_scores(list(filter(None, latest))[:100], edited))
    if not scores:
        return row("locate, history: no turn edited a file", "")
    means = {name: list(map(statistics.mean, zip(*each, strict=True))) for name, each in scores.items()}
    for index, measure in enumerate(("MRR", "recall at 10")):
        ours, theirs = means["ours"][index], max(means[0][index], means[1][index])
        name = f"history, {measure}, {len(scores['ours'])} turns (recency)"
        row(name, f"{ours:.3f}", f"{theirs:.3f}", ours / theirs if theirs else None, "higher")
    return None


def _scores(ranked: list[str], edited: set[str | None]) -> tuple[float, float]:
    first = next((1 / rank for rank, path in enumerate(ranked, 1) if path in edited), 0)
    return first, len(edited.intersection(ranked[:10])) / len(edited)


def speed(programs: Programs) -> None:
    tree = programs.home / "large"
    library = Path(sysconfig.get_path("stdlib"))
    sources = sorted(file for file in library.rglob("*.py") if "site-packages" not in file.parts)
    for number, file in enumerate(islice(cycle(sources), 10_000)):
        copy = tree / str(number // len(sources)) / file.relative_to(library)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    (empty := programs.home / "empty").mkdir()
    for query in _TIMED:
        commands = (
            (programs.forge_cli, "locate", query, "--cwd", tree, "--json"),
            (programs.forge_cli, "locate", query, "--cwd", empty, "--json"),  # the start-up
            ("rg", "-ic", *(f"-e{word}" for word in words(query)), tree),
        )
        rounds = [[seconds(partial(programs.run, *command)) for command in commands] for _ in range(_ROUNDS)]
        ours, start_up, ripgrep = (statistics.median(each) * 1000 for each in zip(*rounds, strict=True))
        name = f"10,000 files, {query[-14:].strip()!r} (rg -c)"
        row(name, f"{start_up:.0f}+{ours - start_up:.0f} ms", f"{ripgrep:.0f} ms", (ours - start_up) / ripgrep, "3x")
    shutil.rmtree(tree)
