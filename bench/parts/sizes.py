"""Every command, MCP tool and page on a small store, on the corpus, and on ten times the corpus."""

import shutil
from functools import partial
from pathlib import Path

from bench import corpus
from bench.interfaces import commands, mcp_tools, pages
from bench.programs import Programs, peak_memory, row, seconds


def run(programs: Programs) -> None:
    columns = []
    for lay_out in (_small, partial(corpus.multiply, times=1), partial(corpus.multiply, times=10)):
        home = programs.home.with_name("sized")
        lay_out(programs.home, home)
        with Programs(programs.forge_cli, home) as sized:
            columns.append(_measured(sized))
        shutil.rmtree(home)
    print(f"\n{'Milliseconds, unless it says MB':44}{'small':>12}{'corpus':>12}{'ten times':>12}{'growth':>8}")
    for name, usual in columns[1].items():
        cells = "".join(f"{column[name]:12,.0f}" if name in column else " " * 12 for column in columns)
        print(f"{name:44}{cells}{columns[2][name] / usual:7.1f}x", flush=True)
    across = {name: taken for name, taken in columns[2].items() if " --all" in name}
    slowest = max(across, key=across.get)
    row(f"Slowest of ten times: {slowest}", f"{across[slowest]:.0f} ms", goal="100 ms")
    print()


def _small(source: Path, home: Path) -> None:
    by_size = sorted(source.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_size)
    for path in by_size[len(by_size) // 2 :][:3]:
        (copy := home / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def _measured(programs: Programs) -> dict[str, float]:
    programs.env["FORGE_CONSULT_COMMAND"] = "cat"
    memory = peak_memory(programs, partial(programs.forge, "import"))
    programs.reset()
    times = {"cold import": seconds(partial(programs.forge, "import"))}
    session = programs.largest_session()
    for interface in (commands, mcp_tools, pages):
        times |= interface.timed(programs, session)
    return {"import memory, MB": memory} | {name: taken * 1000 for name, taken in times.items()}
