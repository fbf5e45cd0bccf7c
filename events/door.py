"""The one way in: every batch passes through here before the log sees it."""

from forge.events.log.blocks import pack
from forge.events.model import Batch
from forge.events.projects import project_of
from forge.events.scrub.values import safe_name, scrub_events


def prepare(batch: Batch, max_text_chars: int) -> None:
    """Resolve the project, redact, and compress. Needs no database, so it can run in any thread or process."""
    for event in batch.events:
        if event.type == "session/start" and event.data.get("cwd") and not batch.origin:
            event.data["project"] = project_of(event.data["cwd"], event.data.get("remote"))
    batch.session = safe_name(batch.session)
    scrub_events(batch.events, max_text_chars)
    batch.packed = pack(batch.events)
