"""`pause` and `resume`. Transcripts go on meanwhile, and their dates say which records fell in the pause."""

import time
from functools import partial
from typing import Annotated, TypedDict

from forge.daemon.sources.watcher import Watcher
from forge.daemon.store.recorder import Recorder, now
from forge.daemon.store.store import Store
from forge.events.log import pauses
from forge.events.model import Stretch
from forge.events.operation import Cli, Command, Group, operation
from forge.events.protocol import Params

_JITTER_MILLIS = 50


class ResumeParams(Params):
    catch_up: Annotated[bool, Cli("also read what the hosts wrote during the pause")] = False


class Paused(TypedDict):
    paused: bool


_RESUME = Command("resume", "record again; what happened during the pause stays out", Group.UPKEEP)


class Pausing:
    def __init__(self, store: Store, watcher: Watcher) -> None:
        self._writer, self._watcher = store.writer, watcher
        self._clock_at_pause = _clock_setting()

    @operation("pause", command=Command("pause", "stop recording until `resume`", Group.UPKEEP), writes=True)
    async def pause(self) -> Paused:
        if await self._writer.write(lambda recorder: pauses.pause(recorder.db, now())):
            self._clock_at_pause = _clock_setting()
        return {"paused": True}

    @operation("resume", command=_RESUME, writes=True)
    async def resume(self, params: ResumeParams) -> Paused:
        widened = await self._writer.write(partial(self._end, params.catch_up))
        await self._watcher.read_now()
        if widened:
            # The clock is about to pass these times again. What was just blanked stays so by its id.
            await self._writer.write(lambda recorder: pauses.remove(recorder.db, widened))
        return {"paused": False}

    def _end(self, catch_up: bool, recorder: Recorder) -> Stretch | None:
        """If the clock was set back during the pause, returns a stretch that covers its dates before and after."""
        since, until = pauses.paused_since(recorder.db), now()
        set_back = self._clock_at_pause - _clock_setting()
        pauses.resume(recorder.db, until, catch_up)
        if since is None or catch_up or set_back < _JITTER_MILLIS:
            return None
        margin = set_back + _JITTER_MILLIS
        pauses.add(recorder.db, widened := (since - margin, until + margin))
        return widened


def _clock_setting() -> int:
    """Falls by as much as the clock is set back."""
    return now() - time.monotonic_ns() // 1_000_000
