"""Every folder that a session was started in. There are several if its id was used again somewhere else."""

import msgspec

from forge.events.model import digest
from forge.events.projects import normalise_remote
from forge.projections.view import NoState, Rows, TurnEvent, View


class Start(msgspec.Struct):
    key: str
    cwd: str
    project_digest: str
    remote_digest: str | None


def fold(_: NoState, rows: Rows[Start], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "session/start" and (cwd := event.data.get("cwd")):
            remote = event.data.get("remote")
            place = (cwd, digest(event.data.get("project") or cwd), remote and digest(normalise_remote(remote)))
            rows.add(Start(digest(repr(place)), *place))


VIEW = View("starts", Start, NoState, fold, inherits=True)
