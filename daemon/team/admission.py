"""Turns a teammate's parcel into batches for the log. Of what it says, only its subject is believed."""

import re
from dataclasses import dataclass, field

import msgspec

from forge.daemon.team import parcels
from forge.daemon.team.parcels import Message, RefusedError, Sender
from forge.events import intake, types
from forge.events.model import (
    DECISIONS,
    ERASED,
    TEAM_PROJECT,
    TOMBSTONE,
    Batch,
    Data,
    Logged,
    add_to_runs,
    digest,
    qualified,
)
from forge.events.protocol import MAX_EVENTS
from forge.events.scrub.values import safe_name
from forge.events.types import TRAVELLING

_DECODER = msgspec.json.Decoder(Logged)
_MAX_ID_CHARS = 1024
_WORD = re.compile(r"[\w.-]{1,128}")


@dataclass
class Delivery:
    sequence: int
    origin: str = ""
    label: str = ""  # the origin as it is logged here
    session: str = ""  # as it is called at its origin
    batches: list[Batch] = field(default_factory=list)
    forgets: bool = False
    refusal: str | None = None  # of the parcel, or of the first event that was left out


def admit(message: Message, body: bytes, remote: str, own_origin: str, max_text_chars: int) -> Delivery:
    sender = parcels.sender(message)
    # What a copy of this database sent is a teammate's like any other, and must not pass for this machine's.
    label = f"{sender.origin}-copy" if sender.origin == own_origin else sender.origin
    delivery = Delivery(message.sequence, sender.origin, label)
    if len(events := parcels.unpack(body)) > MAX_EVENTS:
        raise RefusedError(f"it holds over {MAX_EVENTS:,} events")
    for raw in events:
        try:
            logged = _checked(raw, sender)
            logged.origin, delivery.session = label, logged.session
            if logged.type == TOMBSTONE:
                delivery.forgets = True
            elif logged.session == DECISIONS:
                add_to_runs(delivery.batches, _decision(logged, sender.origin, remote, message.time))
            else:
                add_to_runs(delivery.batches, _activity(logged, remote))
        except (RefusedError, ValueError, msgspec.DecodeError, RecursionError) as error:
            delivery.refusal = delivery.refusal or str(error)
    for batch in delivery.batches:
        intake.prepare(batch, max_text_chars)
    return delivery


def _checked(raw: msgspec.Raw, sender: Sender) -> Logged:
    logged = _DECODER.decode(raw)
    if logged.origin != sender.origin or digest(logged.session) != sender.session:
        raise RefusedError("an event names another origin or session than its subject does")
    for name in (logged.session, logged.reading.part if logged.reading else ""):
        if len(name) > _MAX_ID_CHARS or safe_name(name) != name:
            raise RefusedError("a session's name holds a control character or a secret")
    if not 0 < len(logged.id) <= _MAX_ID_CHARS or len(logged.supersedes or "") > _MAX_ID_CHARS:
        raise RefusedError("an event's id is empty or too long")
    if (logged.type == TOMBSTONE) != (sender.kind == parcels.FORGOTTEN):
        raise RefusedError("a tombstone has a subject of its own")
    if logged.type not in (*TRAVELLING, ERASED) if logged.session == DECISIONS else logged.type in types.OWN_TYPES:
        raise RefusedError(f"{logged.type[:80]} is not taken from a teammate")
    types.validate(logged.type, logged.data)
    return logged


def _activity(logged: Logged, remote: str) -> Logged:
    logged.team, data = remote, logged.data
    if logged.type == "session/start":
        # A folder on another machine must not be taken for the one here that has the same path.
        folder = data.pop("cwd", None)
        data |= {"cwdAtOrigin": folder} if folder else {}
        for key in ("project", "remote"):
            data.pop(key, None)
        for key in ("parent", "forkOf"):
            if data.get(key):
                data[key] = qualified(data[key], logged.origin)
        types.validate(logged.type, data)
    return logged


def _decision(logged: Logged, origin: str, remote: str, server_time: int) -> Logged:
    data: Data = msgspec.convert(logged.data, types.KNOWN[logged.type])
    if logged.type == "skill/version":
        offer = {key: data[key] for key in ("name", "kind", "description", "content")}
        if scripts := data.get("scripts"):
            offer |= {"scripts": scripts, "content": data["content"].removesuffix(parcels.WITHOUT_SCRIPTS)}
        logged.type, data = "skill/offer", offer | {"retired": data["cause"] == "retire"}
        if not all(_WORD.fullmatch(each["name"]) for each in (data, *data.get("scripts", ()))):
            raise RefusedError("a skill's or a script's name is not valid")
    elif data.get("clock", 0) > server_time:
        # No true count comes near the time. A bound that keeps growing leaves room for a change after any other.
        raise RefusedError("a ledger change's clock is too far ahead")
    elif logged.type != ERASED:
        data["project"] = TEAM_PROJECT + remote
    logged.id = qualified(logged.id, origin)  # So a blank reaches only its own origin's decisions.
    logged.data = {} if logged.type == ERASED else data | {"remote": remote, "origin": origin}
    logged.supersedes = logged.reading = logged.team = None
    return logged
