"""Keeps one project and its stream in step, in both directions, for as long as the daemon runs."""

import os
import random
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio
import structlog

from forge.config.errors import ForgeError
from forge.daemon.store.recorder import Recorder, now
from forge.daemon.store.store import Store
from forge.daemon.team import incoming, outgoing, parcels
from forge.daemon.team.admission import Delivery, admit
from forge.daemon.team.membership import Membership
from forge.daemon.team.outgoing import Outbox, Round
from forge.daemon.team.parcels import Assembler, Message, RefusedError
from forge.daemon.team.stream import Connection, Reader, Stream
from forge.events.log import team
from forge.events.log.read import head
from forge.events.log.team import Share, Withdrawal

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.2, 15
_REPLY_SECONDS, _LONGEST_REPLY_SECONDS = 4, 60
_GATHER_SECONDS = 0.05  # Appends that follow each other closely share a message.
_SESSIONS_AT_ONCE = 8
log = structlog.get_logger()


class Link:
    def __init__(self, store: Store, joined: Membership, share: Share, settled: Callable[[], Awaitable[None]]) -> None:
        """`settled` returns when no import is under way, since one may bring a fork before its original."""
        self._store, self._joined, self._settled = store, joined, settled
        self.remote, self.active, self._key = share.remote, share.active, share.key
        self.connection = Connection(joined, store.origin)
        self.failures: dict[str, str] = {}  # by direction
        self.risks: list[str] = []
        self.replicas: int | None = None
        self._sent_through = (-1, 0)  # a generation of the stream, and a position in the log
        self._run, self._rounds = os.urandom(8).hex(), 0
        self._reader: Reader | None = None
        self._stored = 0  # of the reader's messages
        self._hurry, self._checking = anyio.Event(), anyio.Lock()

    async def run(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_trying, "send", self._send)
                tasks.start_soon(self._keep_trying, "receive", self._receive)
        finally:
            await self.connection.close()

    def hurry(self) -> None:
        """Cut short the wait before the next try."""
        self._hurry.set()
        self._hurry = anyio.Event()

    def has_sent(self, db: sqlite3.Connection, position: int) -> bool:
        """Whether the server has all that was to be sent up to a position, and nothing that was to be withdrawn."""
        sent = not self.active or self._sent_through >= (team.share(db, self.remote).generation, position)
        return sent and not team.withdrawals(db, self.remote)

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

    async def _keep_trying(self, direction: str, work: Callable[[Stream], Awaitable[None]]) -> None:
        tries = 0
        while True:
            try:
                # A slow line gets longer to answer with each failure.
                seconds = min(_REPLY_SECONDS * 2 ** (tries // 3), _LONGEST_REPLY_SECONDS)
                await work(await self._open(seconds))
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
            share = await self._share()
            if not await stream.find():
                if not self.active and not await self._store.read(lambda db: bool(team.withdrawals(db, self.remote))):
                    raise ForgeError("team_unreachable", "the project has no stream")
                await stream.create(self._joined.replicas)
            self.risks, self.replicas = stream.risks(), stream.info.config.num_replicas
            rewound = stream.info.state.last_seq < max(share.received, share.acknowledged)
            if rewound or str(stream.info.created) != share.stream:
                await self._start_over(stream)
        return stream

    async def _share(self) -> Share:
        return await self._store.read(partial(team.share, remote=self.remote))

    async def _start_over(self, stream: Stream) -> None:
        def start_over(recorder: Recorder) -> None:
            if team.share(recorder.db, self.remote).stream:
                detail = "the stream is a new one, or has lost messages; this machine sends its events again"
                team.note_incident(recorder.db, self.remote, "restarted", now(), detail, None)
            team.start_over(recorder.db, self.remote, str(stream.info.created))

        await self._store.writer.write(start_over)

    async def _send(self, stream: Stream) -> None:
        """Returns to have the stream checked again."""
        generation = (await self._share()).generation
        after, left = 0, list[int]()
        while True:
            await self._settled()
            committed = self._store.writer.committed  # Taken before the read, so that no commit is missed.
            found, withdrawals = await self._store.read_views(partial(self._next, after, left), scans=True)
            if found.share.generation != generation:
                return
            if withdrawals:
                for withdrawal in withdrawals:
                    await self._withdraw(stream, found.share, withdrawal)
                after = 0
                continue
            after, left = found.head, found.left
            if found.positions or found.revoked:
                await self._publish(stream, found)
            self._works("send")
            if not (left or found.revoked):
                self._sent_through = (generation, found.head)
                await anyio.sleep(_GATHER_SECONDS)
                await committed.wait()

    def _next(self, after: int, left: list[int], db: sqlite3.Connection) -> tuple[Round, list[Withdrawal]]:
        share, withdrawals = team.share(db, self.remote), team.withdrawals(db, self.remote)
        if withdrawals or not share.active:
            return Round(share, head(db)), withdrawals
        return Outbox(db, share, self._store.settings.current()).next_round(after, left), []

    async def _begin_round(self, sessions: list[int], revoked: list[int]) -> str:
        def begin(recorder: Recorder) -> None:
            team.note_round(recorder.db, self._run, self._rounds)
            team.note_sending(recorder.db, self.remote, sessions)
            for session in revoked:
                team.mark(recorder.db, self.remote, session, "stale")

        self._rounds += 1
        await self._store.writer.write(begin)
        return f"{self._run} {self._rounds}"

    async def _publish(self, stream: Stream, found: Round) -> None:
        name = await self._begin_round(list(found.positions), found.revoked)
        queue, sequences = iter(found.parcels.items()), [0]

        async def work() -> None:
            # A session's next message waits for the acknowledgement of the last, so no failure can reorder them.
            for subject, in_order in queue:
                for parcel in in_order:
                    sequences.append(await stream.publish(subject, parcel, name))

        async with anyio.create_task_group() as tasks:
            for _ in range(min(len(found.parcels), _SESSIONS_AT_ONCE)):
                tasks.start_soon(work)
        await self._store.writer.write(
            lambda each: team.note_sent(each.db, found.share, found.positions, max(sequences))
        )

    async def _withdraw(self, stream: Stream, share: Share, withdrawal: Withdrawal) -> None:
        subject = partial(parcels.subject, self._key, self._store.origin, withdrawal.id)
        if withdrawal.for_good:
            tombstone = outgoing.tombstone(self._store.origin, withdrawal, now())
            await stream.publish(subject(parcels.FORGOTTEN), tombstone, await self._begin_round([], []))
        await stream.erase(subject(parcels.EVENTS))
        await self._store.writer.write(lambda recorder: team.note_withdrawn(recorder.db, share, withdrawal))

    async def _receive(self, stream: Stream) -> None:
        """A project that is no longer shared still takes tombstones, for the sessions that it had received."""
        share = await self._share()
        assembler = Assembler(share.received, share.received_at)
        # The last message is read again: if it is another one now, the server was restored from a backup.
        async with stream.reading(share.received, only_tombstones=not self.active) as reader:
            try:
                self._reader, self._stored = reader, 0
                if not await reader.outstanding():
                    self._works("receive")
                while (await self._share()).generation == share.generation:
                    messages = await reader.take()
                    if (
                        messages
                        and messages[0].sequence == share.received
                        and messages.pop(0).time != share.received_at
                    ):
                        await self._start_over(stream)
                        return
                    if messages:
                        deliveries = await self._admit(assembler, messages)
                        await self._keep(share, deliveries, assembler.cursor if self.active else None)
                    self._stored = reader.delivered
                    self._works("receive")
            finally:
                self._reader = None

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
                        deliveries.append(admit(message, body, self.remote, origin, max_chars))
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
