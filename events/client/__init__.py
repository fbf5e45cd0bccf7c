"""Clients for the daemon's socket. `Client` is here; `AsyncClient` is in `forge.events.client.aio`.

Every command loads this package, so it imports only what a request needs.
"""

from forge.config.errors import ForgeError
from forge.events.client.sync import Client

__all__ = ["Client", "ForgeError"]
