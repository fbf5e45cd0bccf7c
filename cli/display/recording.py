from __future__ import annotations

import sys
import time
from contextlib import contextmanager

from forge.cli.display.layout import counted, say, warn
from forge.cli.display.queries import marks
from forge.cli.display.service import troubles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from forge.cli.commands.exclusion import Exclusions
    from forge.cli.commands.recording import Imported
    from forge.events.client.shapes import Appended, Json

mark = marks
_PLAIN_SECONDS = 1


def import_(result: Imported, paths: Sequence[str] = ()) -> None:
    if not (result["files"] or result["plugin"]):
        where = " there." if paths else ". `forge-cli doctor` shows where forge looks."
        say(f"Found no transcripts{where}")
    held = f"{counted(result['sessions'], 'session')} and {counted(result['turns'], 'turn')}"
    if result["files"] or result["sessions"]:
        say(f"Read {counted(result['files'], 'file')}. The log holds {held}.")
    if result["skipped"]:
        say(f"Skipped {counted(len(result['skipped']), 'file')} that forge cannot read, such as {result['skipped'][0]}")
    if result.get("paused"):
        say("Recording is paused, as it was when the export was made; `forge-cli resume` goes on.")
    if result.get("trustLeftOut"):
        say("The export also holds trust and approvals. If it is your own, run this again with --restore.")
    troubles(result["sources"])
    if plugin := result["plugin"]:
        news = f"{plugin['tools']} new ledger entries and {plugin['distilled']} distilled turns"
        say(f"From {counted(plugin['files'], 'file')} of the skill-forge plugin: {news}.")
        warn(plugin["warnings"])


def emit(result: Appended) -> None:
    if result.get("excluded"):
        say("Nothing was stored: the session has worked in an excluded folder.")
    else:
        repeats = f", skipped {counted(result['duplicates'], 'duplicate')}" if result["duplicates"] else ""
        say(f"Appended {counted(result['appended'], 'event')}{repeats}. The log is at position {result['position']:,}.")


def pause(_: object) -> None:
    say("Paused. Nothing that happens before `forge-cli resume` will be recorded.")


def resume(_: object) -> None:
    say("Recording.")


def exclude(result: Exclusions, folders: Sequence[str] = (), undo: bool = False) -> None:
    for each in result["excluded"]:
        held = f"listed in {each['file']}" if each["file"] else "kept until `forge-cli exclude --undo DIR`"
        say(f"{each['folder']}: {held}{'' if each['exists'] else '; there is no such folder'}")
    if not result["excluded"]:
        say("No folder is excluded.")
    elif folders and not undo:
        say("What is already stored stays until `forge-cli forget --project DIR`.")


@contextmanager
def import_progress() -> Iterator[Callable[[Json], None]]:
    """On stderr: one line that updates in a terminal, and a line a second elsewhere."""
    terminal, shown_at = sys.stderr.isatty(), 0.0

    def show(progress: Json) -> None:
        nonlocal shown_at
        if not progress["files"] or not (terminal or time.monotonic() - shown_at > _PLAIN_SECONDS):
            return
        shown_at = time.monotonic()
        share = min(progress["bytesDone"] / max(progress["bytes"], 1), 1)
        files = f"{progress['filesDone']} of {progress['files']} files"
        line = f"Reading {progress['bytes'] / 1e6:,.0f} MB: {share:.0%}, {files}"
        print(f"\r{line}\x1b[K" if terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    try:
        yield show
    except KeyboardInterrupt:
        print("\nInterrupted. What was read is kept, and `forge-cli import` goes on from there.", file=sys.stderr)
        raise
    finally:
        if terminal:
            print("\r\x1b[K", end="", file=sys.stderr)
