"""Runs each tool call in a thread, and tells it when its client has given up or the server is ending."""

import math
import signal
from collections.abc import Callable
from threading import Event

import anyio
from anyio.abc import TaskStatus

from forge.events.client.shapes import Json

_ENDING_SECONDS = 10


class Calls:
    def __init__(self) -> None:
        self._running: set[Event] = set()
        # The transport reads in the default pool, so calls that filled it could never be cancelled.
        self._threads = anyio.CapacityLimiter(math.inf)

    async def run(self, work: Callable[[Event], Json]) -> Json:
        """When cancelled, this sets the event and waits for the work to stop its programs and log how it ended."""
        cancelled = Event()

        async def relay() -> None:
            try:
                await anyio.sleep_forever()
            finally:
                cancelled.set()

        self._running.add(cancelled)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(relay)
                result = await anyio.to_thread.run_sync(work, cancelled, limiter=self._threads)
                tasks.cancel_scope.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            self._running.remove(cancelled)
        return result

    async def end_on_signal(self, task_status: TaskStatus[None]) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            task_status.started()
            number = await anext(signals)
            with anyio.move_on_after(_ENDING_SECONDS):
                while self._running:
                    for cancelled in self._running:
                        cancelled.set()
                    await anyio.sleep(0.01)
        # The thread that reads stdin cannot be interrupted, so a plain exit would wait for the client.
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
