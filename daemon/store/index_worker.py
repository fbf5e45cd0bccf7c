"""A process that indexes a large backlog. It answers each line of session keys with an empty line."""

import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from forge.events.log.database import open_for_reading, open_index
from forge.projections.engine import indexer
from forge.projections.indexes import INDEXES


def _listen(lines: SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        lines.put(line)
    os._exit(0)  # At once: the next daemon may already be making the file anew.


def _serve(index: str, log: str, lines: SimpleQueue[bytes]) -> None:
    """Deriving is Python's work and storing is SQLite's, so the two overlap."""
    storing = ThreadPoolExecutor(1)
    writing = storing.submit(open_index, index, log).result()
    reading = open_for_reading(log, index)
    while True:
        stored = None
        for portion in indexer.portions(reading, INDEXES, list(map(int, lines.get().split()))):
            if stored:
                stored.result()
            stored = storing.submit(portion.store, writing)
        if stored:
            stored.result()
        print(flush=True)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    sys.setswitchinterval(0.0005)  # The storing thread needs the interpreter back after each statement.
    asked: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(asked,)).start()
    try:
        _serve(sys.argv[1], sys.argv[2], asked)
    finally:
        os._exit(1)
