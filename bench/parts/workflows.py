"""Each workflow action as a whole command, on a small and on a long workflow."""

import json
import statistics
from functools import partial
from pathlib import Path

from bench.programs import Programs, row, seconds

_ROUNDS = 9
_SIZES = (3, 200)
_CHECKER = "class Fine:\n    def do_check(self, **_):\n        return True, {}\n"


def _write(folder: Path, size: int) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "notes.md").write_text("# Done\nSome words.\n")
    (folder / "own.py").write_text(_CHECKER)
    checker = {"clss": "MarkdownFileChecker", "args": {"file_path": "notes.md", "required_sections": ["Done"]}}
    common = {"desc": "Work on {DUT}", "task": ["Do this part of the work, and write it down."] * 4}
    stages = [{"name": f"s{n}", **common, "output_files": ["notes.md"], "checker": [checker]} for n in range(size)]
    stages[1]["need_human_check"] = True
    stages[2]["checker"] = [{"clss": "own.Fine"}]
    (file := folder / "flow.yaml").write_text(json.dumps({"stage": stages}, indent=1))  # JSON is YAML.
    return file


def run(programs: Programs) -> None:
    programs.forge("daemon", "start")
    times: dict[tuple[str, int], list[float]] = {}
    files = {size: _write(programs.home / f"workflow-{size}", size) for size in _SIZES}
    for _ in range(_ROUNDS):
        for size, file in files.items():
            named = (file, "-app", file.parent)
            for name, words in (
                ("validate", ("validate", *named)),
                ("trust", ("trust", *named)),
                ("start", ("start", *named, "--restart")),
                ("status", ("status",)),
                ("check", ("check",)),
                ("journal", ("journal", "A note")),
                ("complete", ("complete",)),
                ("reject", ("reject", "Not yet")),
                ("approve", ("approve",)),
                ("complete, approved", ("complete",)),
                ("check, custom checker", ("check",)),
                ("goto", ("goto", 0)),
            ):
                command = partial(programs.forge, "workflow", *words, "--workspace", file.parent)
                times.setdefault((name, size), []).append(seconds(command))
    medians = {key: statistics.median(each) * 1000 for key, each in times.items()}
    few, many = _SIZES
    for name in dict.fromkeys(name for name, _ in medians):
        long, short = medians[name, many], medians[name, few]
        row(f"workflow {name}", f"{long:.0f} ms", f"{short:.0f} ms", long / short, f"({many} stages against {few})")
