"""Keeps one project and its stream in step, in both directions, for as long as the daemon runs."""

import random
from collections.abc import Awaitable, Callable
from functools import partial

import anyio

from forge.config.errors import ForgeError
from forge.daemon.logs import log
from forge.daemon.store.store import Store
from forge.daemon.team import incoming
from forge.daemon.team.connection import Connection
from forge.daemon.team.membership import Membership
from forge.daemon.team.receiving import Receiving
from forge.daemon.team.sending import Sending
from forge.daemon.team.stream import Stream
from forge.events.log import team
from forge.events.log.team import Share

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.2, 15
_REPLY_SECONDS, _LONGEST_REPLY_SECONDS = 4, 60


class Link:
    def __init__(self, store: Store, joined: Membership, share: Share, settled: Callable[[], Awaitable[None]]) -> None:
        self._store, self._joined = store, joined
        self.sending, self.receiving = Sending(store, share, settled), Receiving(store, share)
        self.remote, self.active, self._key = share.remote, share.active, share.key
        self.connection = Connection(joined, store.origin)
        self.failures: dict[str, str] = {}  # by direction
        self.risks: list[str] = []
        self.replicas: int | None = None
        self._hurry, self._checking = anyio.Event(), anyio.Lock()

    async def run(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_trying, "send", self.sending.run)
                tasks.start_soon(self._keep_trying, "receive", self.receiving.run)
        finally:
            await self.connection.close()

    def hurry(self) -> None:
        """Cut short the wait before the next try."""
        self._hurry.set()
        self._hurry = anyio.Event()

    async def _keep_trying(self, direction: str, work: Callable[[Stream, Callable[[], None]], Awaitable[None]]) -> None:
        tries = 0
        while True:
            try:
                # A slow line gets longer to answer with each failure.
                seconds = min(_REPLY_SECONDS * 2 ** (tries // 3), _LONGEST_REPLY_SECONDS)
                await work(await self._open(seconds), partial(self._works, direction))
            except Exception as error:
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                reason = self.connection.explain(error)
                tries = min(tries + 1, 20) if direction in self.failures else 0
                if self.failures.get(direction) != reason:
                    log.warning(f"cannot {direction}", project=self.remote, reason=reason)
                self.failures[direction] = reason
                await self.connection.close_if_dead()
                with anyio.move_on_after(
                    min(_FIRST_RETRY_SECONDS * 2**tries, _LAST_RETRY_SECONDS) * random.uniform(0.5, 1)
                ):
                    await self._hurry.wait()

    def _works(self, direction: str) -> None:
        if self.failures.pop(direction, None):
            log.info(f"can {direction} again", project=self.remote)

    async def _open(self, seconds: float) -> Stream:
        stream = Stream(await self.connection.open(), self._key, seconds)
        async with self._checking:
            share = await self._store.read(partial(team.share, remote=self.remote))
            if not await stream.find():
                if not self.active and not await self._store.read(lambda db: bool(team.withdrawals(db, self.remote))):
                    raise ForgeError("team_unreachable", "the project has no stream")
                await stream.create(self._joined.replicas)
            self.risks, self.replicas = stream.risks(), stream.info.config.num_replicas
            rewound = stream.info.state.last_seq < max(share.received, share.acknowledged)
            if rewound or stream.created != share.stream:
                await self._store.writer.write(partial(incoming.start_over, self.remote, stream.created))
        return stream
