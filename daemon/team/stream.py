"""A project's stream in JetStream."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any

import anyio
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from forge.config.errors import ForgeError
from forge.daemon.team import parcels
from forge.daemon.team.parcels import Message

_PULL_SECONDS, _IDLE_CONSUMER_SECONDS = 4, 120
PULL_MESSAGES, _PULL_BYTES = 256, 1024 * 1024
_PART_BYTES, _HEADER_BYTES = 256 * 1024, 256
_NOT_CLUSTERED = 10074


class Stream:
    def __init__(self, client: Client, project: str, seconds: float) -> None:
        self._client, self._project, self._seconds = client, project, seconds
        self._name, self._js = f"forge-{project}", client.jetstream(timeout=seconds)
        self.info: api.StreamInfo

    @property
    def created(self) -> str:
        return str(self.info.created)

    async def find(self) -> bool:
        try:
            self.info = await self._js.stream_info(self._name)
        except NotFoundError:
            return False
        return True

    async def create(self, replicas: int | None) -> None:
        """Of several machines that do this at once, all succeed, since the configuration is the same."""
        config = api.StreamConfig(
            name=self._name,
            subjects=[self._subjects()],
            storage=api.StorageType.FILE,
            discard=api.DiscardPolicy.NEW,
            deny_purge=True,
        )
        try:
            self.info = await self._js.add_stream(config, num_replicas=replicas or 3)
        except APIError as error:
            if replicas or error.err_code != _NOT_CLUSTERED:
                raise
            self.info = await self._js.add_stream(config, num_replicas=1)

    def risks(self) -> list[str]:
        """What someone who made the stream by hand may have set that would lose events."""
        config = self.info.config
        limited = (config.max_bytes or 0) > 0 or (config.max_msgs or 0) > 0
        risks = {
            "is kept in memory": config.storage != api.StorageType.FILE,
            "drops what was read": config.retention != api.RetentionPolicy.LIMITS,
            "drops old messages": config.max_age
            or config.max_msgs_per_subject > 0
            or (limited and config.discard == api.DiscardPolicy.OLD),
            "denies the deletion that `forget` needs": config.deny_delete,
        }
        return [f"the stream {self._name} {risk}" for risk, applies in risks.items() if applies]

    async def publish(self, subject: str, parcel: bytes, round_name: str) -> int:
        """Returns the sequence number of the last part, once the server has them all."""
        limits = (self._client.max_payload, self.info.config.max_msg_size or 0)
        size = min(_PART_BYTES, *(max(limit - _HEADER_BYTES, 1) for limit in limits if limit > 0))
        for headers, body in parcels.parts(parcel, size):
            sequence = (await self._js.publish(subject, body, headers=headers | {parcels.ROUND_HEADER: round_name})).seq
        return sequence

    async def erase(self, subject: str) -> None:
        """Deleting overwrites a message in the server's file; purging would only mark it."""
        sequence = 0
        while True:
            try:
                found = await self._js.get_msg(self._name, sequence + 1, subject, next=True)
            except NotFoundError:
                return
            sequence = found.seq or 0
            await self._js.delete_msg(self._name, sequence)

    async def fetch(self, start: int, only_tombstones: bool) -> list[Message]:
        """What one pull would bring. Each message is asked for by itself and comes inside JSON, whatever it holds."""
        messages: list[Message] = []
        with suppress(NotFoundError):
            while len(messages) < PULL_MESSAGES and sum(len(each.body) for each in messages) < _PULL_BYTES:
                found = await self._js.get_msg(self._name, max(start, 1), self._subjects(only_tombstones), next=True)
                assert found.seq and found.time and found.subject
                headers = {name: str(value) for name, value in (found.headers or {}).items()}
                messages.append(Message(found.seq, _millis(found.time), found.subject, headers, found.data or b""))
                start = found.seq + 1
        return messages

    def _subjects(self, only_tombstones: bool = False) -> str:
        return f"forge.{self._project}.*.*.{parcels.FORGOTTEN}" if only_tombstones else f"forge.{self._project}.>"

    @asynccontextmanager
    async def reading(self, start: int, only_tombstones: bool) -> AsyncIterator["Reader"]:
        """The cursor is in the log, so the server's consumer needs neither acknowledgements nor replicas."""
        name = os.urandom(8).hex()
        config = api.ConsumerConfig(
            name=name,
            deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=max(start, 1),
            ack_policy=api.AckPolicy.NONE,
            filter_subject=self._subjects(only_tombstones) if only_tombstones else None,
            inactive_threshold=_IDLE_CONSUMER_SECONDS,
            num_replicas=1,
            mem_storage=True,
        )
        await self._js.add_consumer(self._name, config)
        inbox = await self._client.subscribe(self._client.new_inbox())
        try:
            yield Reader(self._client, f"{self._name}.{name}", inbox, self._seconds)
        finally:
            with anyio.move_on_after(1, shield=True), suppress(Exception):
                await inbox.unsubscribe()
                await self._client.publish(
                    f"{api.DEFAULT_PREFIX}.CONSUMER.DELETE.{self._name}.{name}", reply=inbox.subject
                )


class Reader:
    """Pulls messages in order. nats-py's `fetch` waits for a batch to fill, and this returns what has come."""

    def __init__(self, client: Client, consumer: str, inbox: Subscription, seconds: float) -> None:
        self._client, self._consumer, self._inbox, self._seconds = client, consumer, inbox, seconds
        self._awaited = 0
        self.delivered = 0

    async def take(self) -> list[Message]:
        """Empty when nothing came for a while. Raises if a message went missing on the way."""
        if not self._awaited:
            self._awaited = PULL_MESSAGES
            most = max(_PULL_BYTES, self._client.max_payload) + 64 * 1024
            pull = {"batch": PULL_MESSAGES, "max_bytes": most, "expires": _PULL_SECONDS * 10**9}
            subject = f"{api.DEFAULT_PREFIX}.CONSUMER.MSG.NEXT.{self._consumer}"
            await self._client.publish(subject, json.dumps(pull).encode(), self._inbox.subject)
        try:
            received = [await self._inbox.next_msg(_PULL_SECONDS + self._seconds / 2)]
        except TimeoutError:
            # A client that has stopped reading still calls itself connected.
            with anyio.move_on_after(1):
                await self._client.close()
            raise
        while self._inbox.pending_msgs:
            received.append(await self._inbox.next_msg())
        return [message for each in received if (message := self._message(each))]

    def _message(self, received: Msg) -> Message | None:
        headers = received.headers or {}
        if not received.reply:
            status, reason = headers.get(api.Header.STATUS), headers.get(api.Header.DESCRIPTION, "")
            if "Batch Completed" in reason:
                return None
            if status != "408" and "MaxBytes" not in reason:
                raise ForgeError("team_unreachable", f"the server stopped delivering ({status} {reason})")
            self._awaited = 0
            return None
        metadata = received.metadata
        self._awaited, self.delivered = max(self._awaited - 1, 0), self.delivered + 1
        if metadata.sequence.consumer != self.delivered:
            raise ForgeError("team_unreachable", "a message went missing on its way here")
        return Message(metadata.sequence.stream, _millis(metadata.timestamp), received.subject, headers, received.data)

    async def outstanding(self) -> int:
        """What `delivered` will be once all that is now in the stream has come."""
        stream, name = self._consumer.split(".")
        info: Any = await self._client.jsm(timeout=self._seconds).consumer_info(stream, name)
        return int(info.delivered.consumer_seq + info.num_pending)


def _millis(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
