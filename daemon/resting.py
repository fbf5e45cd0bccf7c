"""Gives memory back once the daemon has nothing to do."""

import ctypes
import gc

import anyio

from forge.daemon.store.store import Store

_QUIET_SECONDS = 2


async def run(store: Store) -> None:
    rested_at = None
    while True:
        seen = store.uses
        await anyio.sleep(_QUIET_SECONDS)
        if store.uses == seen != rested_at:
            await store.drop_caches()
            gc.collect()
            # glibc keeps freed memory unless it is asked. Other C libraries lack the function, and the habit.
            getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
            rested_at = store.uses
