"""Reads a project's stream into the log."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import anyio

from forge.config.errors import ForgeError
from forge.daemon.store.store import Store
from forge.daemon.team import incoming, parcels
from forge.daemon.team.admission import Delivery, admit
from forge.daemon.team.parcels import Assembler, Message, RefusedError
from forge.daemon.team.stream import PULL_MESSAGES, Reader, Stream
from forge.events.log import team
from forge.events.log.team import Share


class Receiving:
    def __init__(self, store: Store, share: Share) -> None:
        self._store, self._remote, self._active = store, share.remote, share.active
        self._reader: Reader | None = None
        self._stored = 0  # of the reader's messages
        self._fetch_until = 0  # a sequence number

    async def has_received_all(self) -> bool:
        """Waits for what is in the stream now. False if that could not be seen through."""
        with suppress(Exception):
            if reader := self._reader:
                goal = await reader.outstanding()
                while reader is self._reader and self._stored < goal:
                    await anyio.sleep(0.02)
                    goal = min(goal, await reader.outstanding())  # Some may be deleted meanwhile.
                return reader is self._reader
        return False

    async def run(self, stream: Stream, works: Callable[[], None]) -> None:
        """A project that is no longer shared still takes tombstones, for the sessions that it had received."""
        share = await self._store.read(partial(team.share, remote=self._remote))
        assembler = Assembler(share.received, share.received_at)
        start, only_tombstones = share.received, not self._active
        while start < self._fetch_until and (messages := await stream.fetch(start, only_tombstones)):
            start = messages[-1].sequence + 1
            if not (await self._is_current(share) and await self._take(share, stream, assembler, messages)):
                return
        self._fetch_until = 0
        async with stream.reading(start, only_tombstones) as reader:
            try:
                self._reader, self._stored = reader, 0
                if not await reader.outstanding():
                    works()
                while await self._is_current(share):
                    messages = await self._pull(reader, start)
                    start = messages[-1].sequence + 1 if messages else start
                    if not await self._take(share, stream, assembler, messages):
                        return
                    self._stored = reader.delivered
                    works()
            finally:
                self._reader = None

    async def _is_current(self, share: Share) -> bool:
        return (await self._store.read(partial(team.share, remote=self._remote))).generation == share.generation

    async def _pull(self, reader: Reader, start: int) -> list[Message]:
        """The server stores subjects and headers at which nats-py stops reading, so a failed pull is then fetched."""
        try:
            return await reader.take()
        except Exception:
            self._fetch_until = start + PULL_MESSAGES
            raise

    async def _take(self, share: Share, stream: Stream, assembler: Assembler, messages: list[Message]) -> bool:
        """The last message is read again. If it is another one now, the server was restored, and this returns False."""
        is_again = messages and messages[0].sequence == share.received
        if is_again and abs(messages.pop(0).time - share.received_at) > 1:  # A fetch and a pull round differently.
            await self._store.writer.write(partial(incoming.start_over, self._remote, stream.created))
            return False
        if messages:
            await self._keep(share, await self._admit(assembler, messages), assembler.cursor if self._active else None)
        return True

    async def _admit(self, assembler: Assembler, messages: list[Message]) -> list[Delivery]:
        origin, max_chars = self._store.origin, self._store.settings.current().max_text_chars
        echoes = await self._store.read(lambda db: {each.sequence for each in messages if _is_echo(db, origin, each)})

        def admit_all() -> list[Delivery]:
            deliveries = []
            for message in messages:
                try:
                    if message.sequence in echoes:
                        assembler.take(message._replace(headers={}))
                    elif (body := assembler.take(message)) is not None:
                        deliveries.append(admit(message, body, self._remote, origin, max_chars))
                except Exception as error:
                    reason = str(error) if isinstance(error, RefusedError) else type(error).__name__
                    deliveries.append(Delivery(message.sequence, refusal=reason))
            return deliveries

        return await anyio.to_thread.run_sync(admit_all)

    async def _keep(self, share: Share, deliveries: list[Delivery], cursor: tuple[int, int] | None) -> None:
        """What the log itself cannot take is found and refused. A full disk is waited out."""
        try:
            # Once text is erased, its traces must go too, even if the link is being stopped.
            with anyio.CancelScope(shield=True):
                if await self._store.writer.write(partial(incoming.store, share, deliveries, cursor)):
                    await self._store.remove_traces()
        except ForgeError as error:
            if error.code != "internal_error" or not any(each.session for each in deliveries):
                raise
            if len(deliveries) == 1:
                refused = Delivery(deliveries[0].sequence, deliveries[0].origin, refusal="the log cannot hold it")
                await self._keep(share, [refused], cursor)
            else:
                await self._keep(share, deliveries[: len(deliveries) // 2], None)
                await self._keep(share, deliveries[len(deliveries) // 2 :], cursor)


def _is_echo(db: sqlite3.Connection, origin: str, message: Message) -> bool:
    run, _, number = message.headers.get(parcels.ROUND_HEADER, "").partition(" ")
    if f".{origin}." not in message.subject or not (run.isascii() and number.isdecimal() and len(number) < 20):
        return False
    return 0 < int(number) <= team.rounds_of(db, run)
