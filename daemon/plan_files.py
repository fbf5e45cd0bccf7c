"""Notices when a person edits a plan's files, and records it."""

from forge.daemon.store.store import Store


async def run(store: Store) -> None:
    pass
