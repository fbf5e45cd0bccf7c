"""Hooks: read the transcript now, add what it lacks, and carry reminders back."""

import sqlite3
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypedDict

import anyio
import msgspec

from forge.config.errors import ForgeError
from forge.daemon import appending
from forge.daemon.openings import RECEIPT, Openings
from forge.daemon.sources.watcher import Watcher
from forge.daemon.store.recorder import now
from forge.daemon.store.store import Store
from forge.events.hosts import DIALECTS
from forge.events.hosts.hooks import PROBE, Meaning, Payload
from forge.events.log import pauses
from forge.events.log.database import set_meta
from forge.events.model import Data, Event, iso
from forge.events.operation import operation
from forge.events.protocol import Params
from forge.events.recent import remember
from forge.projections import scope
from forge.projections.brief.query import brief_text
from forge.projections.brief.recall import Recall, recall
from forge.projections.mining import hints
from forge.projections.queries.notices import Reminders
from forge.projections.queries.opening import Notice
from forge.projections.query import Context, Session, SessionParams
from forge.projections.views import open_calls

_READ_SECONDS, _INDEX_SECONDS = 0.4, 0.2  # The hook gives up at 0.8.
_CLAIM_SECONDS = 1
_SEEN_MILLIS = 10_000


class HookParams(Params):
    host: str
    payload: Data

    def __post_init__(self) -> None:
        if self.host not in DIALECTS:
            raise ValueError(f"`host` is none of {', '.join(DIALECTS)}")


class AckParams(SessionParams, kw_only=True):
    ids: list[str]


class Receipt(TypedDict):
    session: str
    ids: list[str]


class HookReply(TypedDict, total=False):
    receipt: Receipt | None  # for `notices/ack`
    output: object  # for the host, in its own format


class Acknowledged(TypedDict):
    session: str
    given: list[str]


class _Outcome(NamedTuple):
    session: Session
    facts: list[Event]
    notices: list[Notice]
    judged: bool = False
    sought_a_fix: bool = False
    opens_mark: bool = False
    compacted_in: str | None = None  # its folder, if its context has just been replaced


class Hooks:
    def __init__(self, store: Store, watcher: Watcher) -> None:
        self._store, self._watcher = store, watcher
        self._openings = Openings(store, watcher)
        self._seen: dict[str, int] = {}
        self._born: dict[str, bool] = {}  # sessions that started before their transcript existed
        self._compacting: dict[str, bool] = {}  # whether the latest compaction was surely the session's own
        self._offered: dict[tuple[int, str], tuple[float, Event]] = {}
        self._prepared: dict[int, Recall] = {}  # for the brief of each session that is being compacted

    @operation("hook", writes=True)
    async def answer(self, params: HookParams) -> HookReply:
        """`receipt` comes first and `output` last, so that the hook can cut them apart without a JSON parser."""
        if params.payload.get("hook_event_name") == PROBE:
            return {"receipt": None, "output": {PROBE: "ok"}}
        dialect = DIALECTS[params.host]
        try:
            payload = dialect.payload(params.payload)
        except msgspec.ValidationError as error:
            raise ForgeError("invalid_params", f"`payload`: {error}", "Send what the host sent.") from None
        if payload is None:
            return {}
        await self._note_seen(params.host)
        name, meaning = payload.session_id, dialect.meaning(payload)
        if not name:
            return {}
        if meaning.starts_session:
            remember(self._born, name, True, most=256)
        self._openings.note(params.host, name, payload, meaning)
        if payload.transcript_path:
            read = partial(self._watcher.read_file, payload.transcript_path, params.host)
        else:
            read = partial(self._watcher.read_now, name, params.host)
        # What most hooks would say can wait for a later one, so they do not queue behind long work.
        can_pass = not (meaning.opens_mark or meaning.follows_compaction or meaning.todos or meaning.window)
        with anyio.move_on_after(_READ_SECONDS):
            # A session that is only starting has no transcript to find, and looking for one takes long.
            reading = (
                None if meaning.starts_session and not payload.transcript_path else self._watcher.read_meanwhile(read)
            )
            if can_pass and self._store.is_at_long_work:
                return {}
            if reading:
                await reading.wait()

        opening = await self._openings.offer(params.host, name, payload, meaning)
        # Before its first request, a session has done nothing to be reminded of.
        is_first = meaning.starts_subagent or (opening and meaning.starts_session)
        notices = [] if is_first else await self._remind(params.host, name, payload, meaning)
        if not (texts := [opening] * bool(opening) + [each.text for each in notices]):
            return {}
        ids = [RECEIPT] * bool(opening and not meaning.starts_subagent) + [each.given.id for each in notices]
        receipt: Receipt | None = {"session": name, "ids": ids} if ids else None
        return {"receipt": receipt, "output": dialect.reply(payload, "\n\n".join(texts))}

    async def _remind(self, host: str, name: str, payload: Payload, meaning: Meaning) -> list[Notice]:
        consider = partial(self._consider, host, name, payload, meaning)
        outcome = await self._store.read_views(consider)
        # Most hooks have nothing to say and need not wait for the indexes.
        if outcome and self._needs_indexing(outcome) and not self._store.is_at_long_work:
            with anyio.move_on_after(_INDEX_SECONDS):
                await self._watcher.read_meanwhile(self._store.indexing.catch_up).wait()
            outcome = await self._store.read_views(consider)
        if outcome is None:
            return []
        if facts := outcome.facts + self._openings.unlogged(name):
            await self._store.writer.write(partial(appending.add_to, outcome.session, facts))
        if meaning.opens_mark or meaning.follows_compaction:
            remember(self._compacting, name, outcome.opens_mark, most=256)
        if outcome.opens_mark:
            marking = appending.MarkParams(session=name, trigger=(payload.trigger or "auto")[:80])
            await self._store.writer.write(partial(appending.mark, marking))
            self._watcher.read_meanwhile(partial(self._prepare_brief, outcome.session, host))
        notices = [notice for notice in outcome.notices if self._claim(outcome.session, notice.given)]
        if notices and outcome.compacted_in:
            again = await self._openings.advice(outcome.compacted_in, host, f"advice:{now()}")
            notices += [notice for notice in again if self._claim(outcome.session, notice.given)]
        return notices

    def _needs_indexing(self, outcome: _Outcome) -> bool:
        indexing = self._store.indexing
        lacks_a_fix = outcome.sought_a_fix and indexing.may_lack_a_fix(outcome.session.key)
        return lacks_a_fix or (outcome.judged and indexing.is_behind)

    def _consider(
        self, host: str, name: str, payload: Payload, meaning: Meaning, db: sqlite3.Connection
    ) -> _Outcome | None:
        context = Context(db, self._store.settings.current())
        session = None
        with suppress(ForgeError):
            session = scope.own_named(db, name)
        if session is None or session.id != name or pauses.paused_since(db) is not None:
            return None
        reminders = Reminders(context, session, all_live=name in self._born)
        if reminders.totals.host != host and reminders.totals.host in DIALECTS:
            return None  # Some hosts also run the hooks that were installed for another.
        facts = [reminders.baseline] if reminders.baseline else []
        if meaning.window and meaning.window != reminders.totals.context_window:
            reminders.totals.context_window = meaning.window
            facts.append(Event(f"window:{now()}", "session/start", now(), {"contextWindow": meaning.window}))
        if meaning.todos:
            facts.append(Event(f"plan:{payload.tool_use_id or now()}", "todo/write", now(), meaning.todos))

        announced = meaning.follows_compaction and self._compacting.get(name)
        if meaning.unsigned_compaction and not announced and open_calls.has_subagent_at_work(context, session):
            # If it is the session's own, its transcript will show that, and the next hook brings the brief.
            return _Outcome(session, facts, [])
        delegating = meaning.may_be_subagent and open_calls.is_delegating(context, session)
        if not meaning.carries_context or delegating or reminders.totals.parent is not None:
            return _Outcome(session, facts, [], opens_mark=meaning.opens_mark)
        # Not every compaction is followed by a hook that says so; then the next hook of any kind brings the brief.
        compacted = meaning.follows_compaction or reminders.so_far.unbriefed_at is not None
        if compacted and context.settings.brief_enabled:
            text = brief_text(context, session, prepared=self._prepared.pop(session.key, None))
            return _Outcome(session, facts, [Notice(text, reminders.briefed())], compacted_in=reminders.totals.cwd)
        due = reminders.due(meaning.call and hints.Outcome(*meaning.call))
        return _Outcome(session, facts, due, reminders.judged, reminders.sought_a_fix)

    async def _prepare_brief(self, session: Session, host: str) -> None:
        """The host now waits seconds for its summary, and then for the hook that carries the brief."""
        settings = self._store.settings.current()
        prepared = await self._store.read_views(lambda db: recall(Context(db, settings), session), scans=True)
        remember(self._prepared, session.key, prepared, most=8)
        await self._openings.advice(prepared.cwd, host)  # That hook repeats the advice, which is now kept ready.

    def _claim(self, session: Session, given: Event) -> bool:
        """Parallel calls run their hooks at once. One gets the notice; if it does not confirm, a later one does."""
        offered_at, _ = self._offered.get((session.key, given.id), (None, None))
        if offered_at is not None and anyio.current_time() - offered_at < _CLAIM_SECONDS:
            return False
        remember(self._offered, (session.key, given.id), (anyio.current_time(), given), most=256)
        return True

    @operation("notices/ack", writes=True)
    async def acknowledge(self, params: AckParams) -> Acknowledged:
        if RECEIPT in params.ids and params.session:
            self._openings.confirm(params.session)
            if params.ids == [RECEIPT]:
                return {"session": params.session, "given": params.ids}
        session, baseline, given = await self._store.read_views(partial(self._given, params))
        if given:
            await self._store.writer.write(partial(appending.add_to, session, baseline + given))
        return {"session": session.id, "given": [event.id for event in given]}

    def _given(self, params: AckParams, db: sqlite3.Connection) -> tuple[Session, list[Event], list[Event]]:
        session = scope.resolve_to_write(db, params)
        reminders = Reminders(Context(db, self._store.settings.for_caller(params.variables)), session)
        known = {notice.given.id: notice.given for notice in reminders.at_start() + reminders.due()}
        known |= {
            name: self._offered[session.key, name][1] for name in params.ids if (session.key, name) in self._offered
        }
        return session, list(filter(None, [reminders.baseline])), [known[name] for name in params.ids if name in known]

    async def _note_seen(self, host: str) -> None:
        if now() - self._seen.get(host, 0) > _SEEN_MILLIS:
            at = self._seen[host] = now()
            await self._store.writer.submit(lambda recorder: set_meta(recorder.db, f"last hook of {host}", iso(at)))
