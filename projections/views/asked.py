"""What the person wants of a session now: the goal, what they said after it, and the rules that they have set."""

import re

import msgspec

from forge.events.hosts.calls import said_in
from forge.projections.brief import requests
from forge.projections.query import Context, Session
from forge.projections.view import Rows, TurnEvent, View

_KEPT_CHARS, _QUESTION_CHARS, _MOST_LATER, _MOST_RULES = 1000, 200, 3, 40
_LAST_QUESTION = re.compile(r"(?:^|(?<=[.!?:] )|(?<=\n))[^\n]{10,}?[?？]\**\Z")


class Remark(msgspec.Struct):
    text: str
    answers: str = ""  # the agent's question


class Wishes(msgspec.Struct):
    goal: str = ""
    before: str = ""  # the goal that this one replaced
    later: list[Remark] = []
    rules: list[str] = []


class Row(msgspec.Struct):
    only: int = 0
    wishes: bytes = b"\x80"  # an empty map


class State(msgspec.Struct):
    reply_end: str = ""  # if the latest reply ended in a question


_WISHES = msgspec.msgpack.Decoder(Wishes)


def fold(state: State, rows: Rows[Row], events: list[TurnEvent]) -> None:
    for _, event in events:
        kind, data = event.type, event.data
        if event.rewound:
            continue
        if kind == "assistant/message":
            end = data["text"][-_QUESTION_CHARS:].rstrip()
            state.reply_end = end if end.endswith(("?", "？", "?**")) else ""
        elif said := data["text"] if kind == "user/message" else kind == "tool/result" and said_in(data):
            row = rows.get(0) or rows.add(Row())
            wishes = _WISHES.decode(row.wishes)
            _hear(wishes, said.strip(), kind == "tool/result" or bool(data.get("joins")), state.reply_end)
            row.wishes, state.reply_end = msgspec.msgpack.encode(wishes), ""


def _hear(wishes: Wishes, said: str, interrupts: bool, reply_end: str) -> None:
    if not said or said.startswith("!"):  # a command that the person ran
        return
    reading, kept = requests.read(said, interrupts), said[:_KEPT_CHARS]
    ends_passing = reading.rest and not interrupts
    standing = (rule for rule in wishes.rules if not (ends_passing and requests.is_passing(rule)))
    rules = [*(rule for rule in standing if not requests.lifts(reading, rule)), *reading.rules]
    # A pasted plan can bring many rules, which must not push out one that was meant to last.
    wishes.rules = sorted(dict.fromkeys(rules), key=requests.is_standing)[-_MOST_RULES:]
    if reading.sets_goal:
        wishes.before = wishes.before if kept == wishes.goal else wishes.goal
        wishes.goal, wishes.later = kept, []
    elif reading.rest or not reading.rules:
        # Of the sentences that could be the question, the shortest is the last.
        starts = (_LAST_QUESTION.match(reply_end, at) for at in range(len(reply_end), 0, -1))
        question = next((found[0] for found in starts if found), "") if len(said) < 40 else ""
        others = [each for each in wishes.later if each.text != kept]
        wishes.later = [*others, Remark(kept, question)][-_MOST_LATER:]


def wishes_of(context: Context, session: Session) -> Wishes:
    return _WISHES.decode(next(iter(context.rows(VIEW, session)), Row()).wishes)


VIEW = View("asked", Row, State, fold, inherits=True)
