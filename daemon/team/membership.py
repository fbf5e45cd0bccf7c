"""The team that this machine has joined. It holds credentials, so it is a file of its own and in no backup."""

import ipaddress
import os
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from forge.config.errors import ForgeError
from forge.config.paths import Home

_PORT = 4222


class Server(msgspec.Struct, frozen=True):
    host: str
    port: int
    tls: bool
    certified_as: str | None = None  # for an address that another server gave, the name in that one's certificate

    @property
    def url(self) -> str:
        return f"{'tls' if self.tls else 'nats'}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @property
    def is_safe(self) -> bool:
        """No name is looked up: one that leads to loopback today may lead elsewhere tomorrow."""
        try:
            return self.tls or self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return False


class Membership(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    servers: list[Server]
    user: str | None = None
    secret: str | None = None  # the user's password, or without a user a token
    ca: str | None = None
    cert: str | None = None
    key: str | None = None
    replicas: int | None = None


class Address(NamedTuple):
    server: Server
    user: str | None
    secret: str | None


def address(url: str) -> Address:
    """A URL may hold a password, so no error quotes it."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"nats://{url.strip()}")
        if parts.scheme not in ("nats", "tls") or not parts.hostname or parts.path.strip("/") or parts.query:
            raise ValueError
        if parts.fragment or not parts.hostname.isprintable() or " " in parts.hostname:
            raise ValueError
        server = Server(parts.hostname, parts.port or _PORT, parts.scheme == "tls")
    except ValueError:
        next_action = "Write tls://HOST:PORT, or nats://127.0.0.1:PORT; give a password with --password-file."
        raise ForgeError("invalid_url", "that is not the URL of a NATS server", next_action) from None
    require_safe(server)
    user, secret = (part and unquote(part) for part in (parts.username, parts.password))
    return Address(server, user, secret) if secret else Address(server, None, user)


def require_safe(server: Server) -> None:
    if not server.is_safe:
        message = f"a plain-text connection to {server.host} is refused, since that is not this machine"
        raise ForgeError("insecure_url", message, "Use a tls:// URL.")


def require_client() -> None:
    if not find_spec("nats"):
        next_action = "In forge's clone run pip install '.[team]', or pipx install --force '.[team]'."
        raise ForgeError("missing_extra", "a team needs nats-py, which is not installed", next_action)


def load(home: Home) -> Membership | None:
    if not os.path.exists(home.team):
        return None
    try:
        with open(home.team, "rb") as file:
            return msgspec.json.decode(file.read(), type=Membership)
    except (OSError, msgspec.DecodeError):
        raise ForgeError("unreadable", f"cannot read {home.team}", "Run `forge-cli team join` again.") from None
