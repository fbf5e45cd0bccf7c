"""Real nats-server processes on loopback, and a look into their streams."""

import asyncio
import json
import random
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import nats
from nats.js.errors import NotFoundError

from forge.daemon.team import parcels
from forge.events import zstd
from tests.support.forge import eventually


def free_ports(count):
    """Below the range that the system hands out, so that no connection takes one while its server is down."""
    found = []
    for port in random.SystemRandom().sample(range(10_000, 32_000), count + 20):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            found.append(port)
    return found[:count]


class Server:
    def __init__(self, folder, config="", port=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port, self.process = folder, port or free_ports(1)[0], None
        self.name, self.url, self.store = folder.name, f"nats://127.0.0.1:{self.port}", folder / "store"
        (folder / "nats.conf").write_text(config or "debug: false")

    def start(self):
        log = self.folder / "log"
        log.write_text("")
        words = ["-c", "nats.conf", "-a", "127.0.0.1", "-p", str(self.port), "-n", self.name, "-l", log]
        program = Path(sys.executable).with_name("nats-server")
        self.process = subprocess.Popen([program, *words, "-js", "-sd", self.store], cwd=self.folder)
        eventually(lambda: "Server is ready" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def ask(self, work, **options):
        """Run `work(js)` on a connection of its own."""

        async def ask():
            client = await nats.connect(self.url, allow_reconnect=False, **options)
            try:
                return await work(client.jetstream())
            finally:
                await client.close()

        return asyncio.run(ask())

    def messages(self, key):
        async def messages(js):
            found = []
            with suppress(NotFoundError):
                while True:
                    found.append(await js.get_msg(f"forge-{key}", found[-1].seq + 1 if found else 1, ">", next=True))
            return found

        return self.ask(messages)

    def text(self, key):
        """What the stream holds, decompressed."""
        assembler = parcels.Assembler(0, 0)
        bodies = (
            assembler.take(parcels.Message(m.seq, 0, m.subject, m.headers or {}, m.data)) for m in self.messages(key)
        )
        return b"".join(zstd.decompress(body) for body in bodies if body)

    def stored_bytes(self, files="**/*"):
        """Every byte of the store, and every zstd frame in it decompressed, whether or not a message still owns it."""
        raw = b"".join(path.read_bytes() for path in self.store.glob(files) if path.is_file())
        found, start = [raw], -1
        while (start := raw.find(b"\x28\xb5\x2f\xfd", start + 1)) >= 0:
            with suppress(zstd.ZstdError):
                found.append(zstd.ZstdDecompressor().decompress(raw[start:]))
        return b"".join(found)

    def send(self, key, origin, session, *events, kind=parcels.EVENTS):
        """Publish events as a teammate might who does not use forge to do it."""
        envelope = {"position": 1, "origin": origin, "session": session, "time": 1}
        lines = [json.dumps(envelope | {"seq": n, "id": f"e{n}"} | each).encode() for n, each in enumerate(events)]
        self.ask(lambda js: js.publish(parcels.subject(key, origin, session, kind), parcels.pack(lines)))
