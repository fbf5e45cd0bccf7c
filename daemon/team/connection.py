"""Connecting to NATS, and saying why that failed."""

import random
import re
import ssl
from contextlib import suppress

import anyio
import nats.errors
from nats.aio.client import Client
from nats.js.errors import APIError

from forge.config.errors import ForgeError
from forge.daemon.team.membership import Membership, Server, require_safe
from forge.events.scrub.secrets import redact

_CONNECT_SECONDS, _PING_SECONDS = 5, 30


class Connection:
    """Never reconnects by itself, so that each server is checked first and nothing waits in a buffer."""

    def __init__(self, membership: Membership, origin: str) -> None:
        self._membership, self._origin = membership, origin
        self.servers = list(membership.servers)
        self.client = Client()
        self._complaint: Exception | None = None
        self._opening = anyio.Lock()

    async def open(self) -> Client:
        async with self._opening:
            if self.client.is_connected:
                return self.client
            failures = []
            for server in random.sample(self.servers, len(self.servers)):
                require_safe(server)
                try:
                    await self._connect(server)
                    return self.client
                except Exception as error:
                    failures.append(f"{server.url}: {self.explain(self._complaint or error)}")
                    await self.close()
            next_action = "Check the URL, the credentials and the certificates, and that the server runs."
            raise ForgeError("team_unreachable", f"cannot connect to {'; '.join(sorted(failures))}", next_action)

    async def _connect(self, server: Server) -> None:
        joined, self.client, self._complaint = self._membership, Client(), None
        inbox = re.sub(r"[^\w-]", "_", joined.user or self._origin)  # so that permissions can keep others out of it
        with anyio.fail_after(3 * _CONNECT_SECONDS):
            await self.client.connect(
                server.url,
                name=f"forge {self._origin}",
                inbox_prefix=f"_INBOX.{inbox}",
                user=joined.user,
                password=joined.secret if joined.user else None,
                token=None if joined.user else joined.secret,
                tls=self._tls() if server.tls or joined.ca or joined.cert else None,
                tls_hostname=server.certified_as,
                error_cb=self._note,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=_CONNECT_SECONDS,
                ping_interval=_PING_SECONDS,
            )
            # Over TLS, the cluster's other members are told after the greeting.
            await self.client.flush(_CONNECT_SECONDS)
        known = {(each.host, each.port) for each in self.servers}
        for url in self.client.discovered_servers:
            other = Server(url.hostname or "", url.port or 0, server.tls, server.certified_as or server.host)
            if other.is_safe and (other.host, other.port) not in known:
                self.servers.append(other)

    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self._membership.ca)
        if self._membership.cert:
            context.load_cert_chain(self._membership.cert, self._membership.key, password="")
        return context

    async def _note(self, error: Exception) -> None:
        self._complaint = error

    def explain(self, error: BaseException) -> str:
        """A request that is not permitted gets no reply; the server complains apart."""
        if isinstance(error, ForgeError):
            return error.message
        if isinstance(error, TimeoutError) and "permissions" in str(self._complaint):
            error = self._complaint or error
        text = (error.description if isinstance(error, APIError) else str(error).removeprefix("nats: ")) or ""
        if isinstance(error, TimeoutError):
            text = "the server did not answer in time"
        elif isinstance(error, APIError) and not text:
            text = "JetStream is not enabled, or has no leader"
        secret = self._membership.secret
        return redact(text.replace(secret, "[REDACTED]") if secret else text)[:300] or type(error).__name__

    async def close_if_dead(self) -> None:
        async with self._opening:
            try:
                await self.client.flush(_CONNECT_SECONDS)
            except Exception:
                await self.close()

    async def close(self) -> None:
        with anyio.move_on_after(1, shield=True), suppress(Exception):
            await self.client.close()


async def probe(membership: Membership, origin: str) -> list[Server]:
    """Raise unless JetStream can be used. Returns the servers of the cluster."""
    connection = Connection(membership, origin)
    try:
        await (await connection.open()).jsm().account_info()
    except nats.errors.Error as error:
        next_action = f"Start the server with -js, and give this machine (origin {origin}) its permissions."
        raise ForgeError(
            "team_unreachable", f"cannot use JetStream: {connection.explain(error)}", next_action
        ) from None
    finally:
        await connection.close()
    return connection.servers
