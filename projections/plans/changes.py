"""Works out the event that brings the log up to a package's files."""

import msgspec

from forge.events.model import Data
from forge.events.scrub.values import scrub
from forge.projections.plans import versions
from forge.projections.plans.versions import DETAILS, ENTRIES, Entry
from forge.projections.query import Context


def change(context: Context, found: Data, cause: str | None = None) -> Data | None:
    """Without a cause, the files were found this way, and there is no event if the log knows that already."""
    # The log's texts are redacted and cut, so these must be too before they can be compared.
    scrub(found, context.settings.max_text_chars)
    known = next(iter(versions.latest(context, "AND key = ?", found["plan"])), None)
    tasks, before = msgspec.convert(found["tasks"], list[Entry]), ENTRIES.decode(known.tasks) if known else []
    if cause is None and known and known.is_there:
        if DETAILS.decode(known.details).files != found["files"] or tasks != before:
            cause = "edit"
        elif known.project == found["project"]:
            return None
    pieces = msgspec.to_builtins(versions.in_pieces(tasks, before))
    return {"type": f"plan/{cause or 'seen'}", "data": found | {"tasks": pieces}}


def departure(version: versions.Version, archived_to: str | None) -> Data:
    """The event for a package that has left its place."""
    data = versions.unchanged(version) | ({"archivePath": archived_to} if archived_to else {})
    return {"type": "plan/archive" if archived_to else "plan/remove", "data": data}
