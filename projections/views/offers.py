"""Teammates' skills: the latest version from each machine. The text stays in the log."""

import hashlib
from typing import Annotated, NotRequired, TypedDict

import msgspec

from forge.events.log.read import events_from
from forge.events.model import Data, digest, iso
from forge.events.operation import Cli, operation
from forge.events.projects import project_of, remote_of
from forge.projections.query import Context, ProjectParams
from forge.projections.view import NoState, Rows, TurnEvent, View
from forge.projections.views import skills


class Offer(msgspec.Struct):
    key: str
    id: str  # a digest of all that would be installed, so that accepting it cannot bring a later version
    event: str
    at: int
    sha256: str
    remote: str
    origin: str
    name: str
    kind: str
    description: str
    retired: bool
    scripts: str  # their names


def fold(_: NoState, rows: Rows[Offer], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "skill/offer":
            data = event.data
            key = digest(repr([data[field] for field in ("remote", "origin", "name")]))
            scripts = _scripts(data)
            texts = [*(data[field] for field in ("name", "kind", "description", "content")), *sorted(scripts.items())]
            sha256 = hashlib.sha256(data["content"].encode()).hexdigest()
            fields = {field: data[field] for field in ("remote", "origin", "name", "kind", "description", "retired")}
            rows.add(Offer(key, digest(repr(texts)), event.id, event.time, sha256, scripts=" ".join(scripts), **fields))


def _scripts(data: Data) -> dict[str, str]:
    return {each["name"]: each["content"] for each in data.get("scripts", ())}


class OffersParams(ProjectParams, kw_only=True):
    name: Annotated[str | None, Cli("a name or an id, to see its text", word=True)] = None


class ShownOffer(TypedDict):
    id: str
    name: str
    origin: str
    remote: str
    kind: str
    description: str
    at: str
    installed: bool
    scripts: list[str]
    content: NotRequired[str]
    scriptTexts: NotRequired[dict[str, str]]


class Offers(TypedDict):
    offers: list[ShownOffer]


@operation("team/offers", command="team offers")
def offers(context: Context, params: OffersParams) -> Offers:
    decisions = context.decisions()
    remote = None if params.all or not params.cwd else remote_of(params.cwd) or ""
    clause = """AND NOT retired AND (?2 IS NULL OR remote = ?2) AND (?3 IS NULL OR ?3 IN (name, id))
                ORDER BY name, at DESC, origin"""
    project = params.cwd and project_of(params.cwd)
    latest = {
        each.name: each for each in context.rows(skills.VIEW, decisions, "AND project = ? ORDER BY number", project)
    }
    shown: list[ShownOffer] = []
    for offer in context.rows(VIEW, decisions, clause, remote, params.name):
        ours = latest.get(offer.name)
        is_same = ours and (ours.offer == offer.id or (ours.sha256 == offer.sha256 and not offer.scripts))
        installed = bool(ours and ours.cause != "retire" and is_same)
        fields = {field: getattr(offer, field) for field in ("id", "name", "origin", "remote", "kind", "description")}
        fields |= {"at": iso(offer.at), "installed": installed, "scripts": offer.scripts.split()}
        shown.append(msgspec.convert(fields, ShownOffer))
        if params.name:
            data = events_from(context.db, decisions.key, offer.event)[0].data
            shown[-1] |= {"content": data["content"], "scriptTexts": _scripts(data)}
    return {"offers": shown}


VIEW = View("offers", Offer, NoState, fold, over="decisions")
