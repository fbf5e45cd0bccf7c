"""Publishes the outbox, and withdraws what was forgotten."""

import os
import sqlite3
from collections.abc import Awaitable, Callable
from functools import partial

import anyio

from forge.daemon.store.recorder import Recorder, now
from forge.daemon.store.store import Store
from forge.daemon.team import outgoing, parcels
from forge.daemon.team.outgoing import Outbox, Round
from forge.daemon.team.stream import Stream
from forge.events.log import team
from forge.events.log.read import head
from forge.events.log.team import Share, Withdrawal

_QUIET_SECONDS, _MOST_DELAY_SECONDS = 0.015, 1
_SESSIONS_AT_ONCE = 8


class Sending:
    def __init__(self, store: Store, share: Share, settled: Callable[[], Awaitable[None]]) -> None:
        """`settled` returns when no import is under way, since one may bring a fork before its original."""
        self._store, self._settled = store, settled
        self._remote, self._active, self._key = share.remote, share.active, share.key
        self._sent_through = (-1, 0)  # a generation of the stream, and a position in the log
        self._run, self._rounds = os.urandom(8).hex(), 0
        self._last_tombstone: tuple[int, int] | None = None

    def has_sent(self, db: sqlite3.Connection, position: int) -> bool:
        """Whether the server has all that was to be sent up to a position, and nothing that was to be withdrawn."""
        sent = not self._active or self._sent_through >= (team.share(db, self._remote).generation, position)
        return sent and not team.withdrawals(db, self._remote)

    async def run(self, stream: Stream, works: Callable[[], None]) -> None:
        """Returns to have the stream, and what may travel, checked again."""
        generation = (await self._store.read(partial(team.share, remote=self._remote))).generation
        after, left, exclude = 0, list[int](), self._store.settings.current().exclude
        while True:
            await self._settled()
            committed = self._store.writer.committed  # Taken before the read, so that no commit is missed.
            found, withdrawals = await self._store.read_views(partial(self._next, after, left), scans=True)
            if found.share.generation != generation or self._store.settings.current().exclude != exclude:
                return
            if withdrawals:
                for withdrawal in withdrawals:
                    await self._withdraw(stream, found.share, withdrawal)
                after = 0
                continue
            after, left = found.head, found.left
            if found.positions or found.revoked:
                await self._publish(stream, found)
            works()
            if not (left or found.revoked):
                self._sent_through = (generation, found.head)
                await committed.wait()
                # Appends that follow each other closely share a message, and need not share the writer with its cursor.
                await self._store.writer.lull(_QUIET_SECONDS, _MOST_DELAY_SECONDS)

    def _next(self, after: int, left: list[int], db: sqlite3.Connection) -> tuple[Round, list[Withdrawal]]:
        share, withdrawals = team.share(db, self._remote), team.withdrawals(db, self._remote)
        if withdrawals or not share.active:
            return Round(share, head(db)), withdrawals
        return Outbox(db, share, self._store.settings.current()).next_round(after, left), []

    async def _begin_round(self, sessions: list[int], revoked: list[int]) -> str:
        def begin(recorder: Recorder) -> None:
            team.note_round(recorder.db, self._run, self._rounds)
            team.note_sending(recorder.db, self._remote, sessions)
            for session in revoked:
                team.mark(recorder.db, self._remote, session, "stale")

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
        try:
            if withdrawal.for_good and self._last_tombstone != (share.generation, withdrawal.session):
                tombstone = outgoing.tombstone(self._store.origin, withdrawal, now())
                await stream.publish(subject(parcels.FORGOTTEN), tombstone, await self._begin_round([], []))
                self._last_tombstone = (share.generation, withdrawal.session)
        finally:
            await stream.erase(subject(parcels.EVENTS))  # A full stream has room for the tombstone only after this.
        await self._store.writer.write(lambda recorder: team.note_withdrawn(recorder.db, share, withdrawal))
