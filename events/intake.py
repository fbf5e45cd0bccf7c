"""The one way in: every batch passes through here before the log sees it."""

from forge.events.log.blocks import pack
from forge.events.log.cursors import Project
from forge.events.model import DECISIONS, Batch
from forge.events.projects import is_remote_of_home, project_of, remote_of
from forge.events.scrub.values import safe_name, scrub_events
from forge.events.types import TRAVELLING


def prepare(batch: Batch, max_text_chars: int, known: dict[str, Project] | None = None) -> None:
    """Resolve the project, redact, and compress. Needs no database, so it can run in any thread or process."""
    for event in batch.events:
        if event.type == "session/start" and event.data.get("cwd") and not batch.origin:
            if known and event.data["cwd"] in known:  # The folder may be gone by now.
                event.data.pop("remote", None)
                event.data["project"], remote = known[event.data["cwd"]]
                event.data |= {"remote": remote} if remote else {}
                continue
            if (noted := event.data.get("remote")) and is_remote_of_home(event.data["cwd"], noted):
                del event.data["remote"]
            event.data["project"] = project_of(event.data["cwd"], event.data.get("remote"))
            # The folder may later hold another repository, so what is shared goes by the remote that it had.
            if remote := event.data.get("remote") or remote_of(event.data["cwd"]):
                event.data["remote"] = remote
    if batch.session == DECISIONS and not batch.origin:
        for event in batch.events:
            if event.type in TRAVELLING and event.data["project"]:
                event.data["remote"] = remote_of(event.data["project"])
    batch.session = safe_name(batch.session)
    scrub_events(batch.events, max_text_chars)
    batch.packed = pack(batch.events)
