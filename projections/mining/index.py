"""The mined tables, and what fills them."""

import re
import sqlite3
from collections.abc import Iterator
from functools import partial

import msgspec

from forge.events.hosts.calls import call_of, injected_skill
from forge.events.hosts.tools import Call, Read, Shell, SkillLoad
from forge.events.model import Event
from forge.events.types import failed
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import clauses_of
from forge.projections.index import Index, TableRow, clear_rows, store_rows
from forge.projections.mining.attempts import Attempt, Follower
from forge.projections.mining.corrections import corrects, is_bare, objection_in, terms_against, terms_of, words_of
from forge.projections.mining.rules import Rule
from forge.projections.mining.signatures import lesson_id
from forge.projections.view import TurnEvent

_SCHEMA = """
CREATE TABLE attempts (
    session INTEGER, position INTEGER, turn INTEGER, at INTEGER, typed INTEGER, returned INTEGER,
    works INTEGER, failed INTEGER, lesson TEXT, fixed INTEGER, PRIMARY KEY (session, position)
) WITHOUT ROWID;
CREATE INDEX attempts_by_lesson ON attempts (lesson) WHERE lesson IS NOT NULL;
-- Only of the attempts that have a need or a lesson.
CREATE TABLE attempt_texts (
    position INTEGER PRIMARY KEY, session INTEGER, command TEXT, line TEXT, signature TEXT, worked TEXT
);
CREATE INDEX attempt_texts_by_session ON attempt_texts (session);
-- What each safe remedy changed, also if the user then objected to it.
CREATE TABLE changes (
    position INTEGER, kind TEXT, old TEXT, new TEXT, objected INTEGER, session INTEGER, lesson TEXT,
    at INTEGER, terms TEXT,
    PRIMARY KEY (position, kind, old, new, objected)
) WITHOUT ROWID;
CREATE INDEX changes_by_session ON changes (session);
CREATE INDEX changes_by_lesson ON changes (lesson, kind, new);
-- Each word of a person's objection, and for the whole '', or '*' if it is bare.
-- `since` is when they last spoke before it.
CREATE TABLE objections (
    session INTEGER, at INTEGER, term TEXT, since INTEGER, PRIMARY KEY (session, at, term)
) WITHOUT ROWID;
-- Of each attempt that has a lesson: what its error blames, and the rule that would have prevented it.
CREATE TABLE symptoms (
    position INTEGER PRIMARY KEY, session INTEGER, blame TEXT, program TEXT, rule TEXT, named INTEGER, against TEXT,
    fallback TEXT
);
CREATE INDEX symptoms_by_session ON symptoms (session);
-- When each form of call last worked in a session.
CREATE TABLE forms (session INTEGER, form TEXT, at INTEGER, PRIMARY KEY (session, form)) WITHOUT ROWID;
-- With all that ranks and counts candidates, so that their query joins nothing.
CREATE TABLE needs (
    position INTEGER PRIMARY KEY, session INTEGER, need TEXT, telling INTEGER, shape INTEGER, turn INTEGER, at INTEGER,
    typed INTEGER, returned INTEGER, failed INTEGER, dictated INTEGER, ok INTEGER, printed TEXT
);
CREATE INDEX needs_by_session ON needs (session);
CREATE TABLE corrections (session INTEGER, turn INTEGER, PRIMARY KEY (session, turn)) WITHOUT ROWID;
CREATE TABLE loads (
    session INTEGER, skill TEXT, at INTEGER, turn INTEGER, failed INTEGER, PRIMARY KEY (session, skill, turn)
) WITHOUT ROWID;
"""
_TABLES = ("attempts", "attempt_texts", "changes", "symptoms", "forms", "objections", "needs", "corrections", "loads")
_UNTELLING = ("step/end", "assistant/message")  # half of all events
_CODE = re.compile("[`|]")
_SKILL_FILE = re.compile(r"skills/([\w-]+)/SKILL\.md")


class State(msgspec.Struct):
    follower: Follower = msgspec.field(default_factory=Follower)
    told: list[str] = []  # the code in the latest prompts and injected texts
    spoke_at: int = 0
    loading: dict[str, str] = {}  # the skills that open calls ask for


def derive(session: int, state: State, events: list[TurnEvent]) -> Iterator[TableRow]:
    """An attempt that changes is yielded again, and replaces its row."""
    for turn, event in events:
        if event.type in _UNTELLING:
            continue
        call = call_of(event.data) if event.type == "tool/call" else None
        for attempt in state.follower.take(turn, event, call):
            yield from _rows(session, attempt, state.told)
        if event.type in ("user/message", "context/message") and _CODE.search(event.data["text"]):
            state.told = [*state.told[-3:], _words(event.data["text"][:8000])]
        if not call and (said := words_of(event)):
            objection = objection_in(event)  # Every correction is one.
            if objection and (turn > 1 or event.type == "tool/result" or event.data.get("joins")) and corrects(said):
                yield "corrections", (session, turn)
            if state.spoke_at and objection:
                for term in ("*" if is_bare(objection) else "", *terms_against(objection)):
                    yield "objections", (session, event.time, term, state.spoke_at)
            state.spoke_at = event.time or 1
        for skill in _skills_loaded(event, call) if call or event.type == "context/message" else ():
            state.loading |= {event.data["call"]: skill} if call and not isinstance(call, Shell) else {}
            yield "loads", (session, skill, event.time, turn, False)
        if (
            event.type == "tool/result"
            and (asked := state.loading.pop(event.data["call"], None))
            and failed(event.data)
        ):
            yield "loads", (session, asked, event.time, turn, True)


def _rows(session: int, attempt: Attempt, told: list[str]) -> Iterator[TableRow]:
    lesson = lesson_id(attempt.signature) if attempt.signature and not attempt.transient else None
    if attempt.shows:
        yield "forms", (session, attempt.shows, attempt.at)
    counts = (len(attempt.call.command), attempt.output_chars)
    ending = (bool(attempt.programs), attempt.failed, lesson, attempt.worked is not None)
    yield "attempts", (session, attempt.position, attempt.turn, attempt.at, *counts, *ending)
    if attempt.need or lesson:
        texts = (attempt.call.command, attempt.line, attempt.signature, attempt.worked)
        yield "attempt_texts", (attempt.position, session, *texts)
    if lesson:
        rule = attempt.rule or Rule("", against=attempt.fallback.against if attempt.fallback else "")
        advice = (rule.text, rule.named, rule.against, attempt.fallback and attempt.fallback.text)
        program = " ".join(next(iter(attempt.programs), "").split()[: 1 + (attempt.blame == "usage")])
        yield "symptoms", (attempt.position, session, attempt.blame, program, *advice)
    for change in attempt.changes:
        key = (attempt.position, change.kind, change.old, change.new, attempt.objected)
        yield "changes", (*key, session, lesson, attempt.at, f" {' '.join(sorted(terms_of(change.new)))} ")
    if attempt.need:
        example = (_was_dictated(attempt.call.command, told), attempt.printed is not None, attempt.printed or "")
        yield (
            "needs",
            (attempt.position, session, *attempt.need, attempt.turn, attempt.at, *counts, attempt.failed, *example),
        )


def store(db: sqlite3.Connection, rows: list[TableRow]) -> None:
    shown = (row for table, row in rows if table == "forms")  # Most forms repeat, and only the last time counts.
    latest = {(key, form): at for key, some, at in shown for form in some}
    others = [row for row in rows if row[0] != "forms"]
    store_rows(_TABLES, db, others + [("forms", (*key, at)) for key, at in latest.items()])


def _words(text: str) -> str:
    return " ".join(text.split())


def _was_dictated(command: str, told: list[str]) -> bool:
    """Whether half of the command's runs of words stood in a recent prompt."""
    words = command[:1000].split() if told else []
    runs = [" ".join(words[start : start + 4]) for start in range(0, len(words) - 3, max(len(words) // 6, 2))]
    return bool(runs) and 2 * sum(any(run in text for text in told) for run in runs) >= len(runs)


def _skills_loaded(event: Event, call: Call | None) -> list[str]:
    if not call and (skill := injected_skill(event.data["text"])):
        return [skill]
    if isinstance(call, SkillLoad):
        return [call.skill]
    if isinstance(call, Shell) and "SKILL.md" in call.command:
        readers = [clause for clause in clauses_of(call.command) if clause.program in vocabulary.READERS]
        paths = [word for clause in readers if not vocabulary.edits_files(clause) for word in clause.arguments]
        return _SKILL_FILE.findall(" ".join(paths))
    return _SKILL_FILE.findall(" ".join(call.paths)) if isinstance(call, Read) else []


INDEX = Index("mining", _SCHEMA, State, derive, store, partial(clear_rows, _TABLES))
