"""What the person wants of a session now: the goal, what they said after it, and the rules that they have set."""

import msgspec

from forge.events.hosts.calls import said_in
from forge.projections.brief import proposals, requests
from forge.projections.query import Context, Session
from forge.projections.view import Rows, TurnEvent, View

_KEPT_CHARS, _REPLY_CHARS, _MOST_LATER, _MOST_RULES = 1000, 4000, 3, 40
_ASSENT_CHARS, _CORRECTION_CHARS = 20, 160


class Request(msgspec.Struct):
    text: str
    answers: str = ""  # the agent's words that it needs


class Wishes(msgspec.Struct):
    goal: list[Request] = []  # the latest that stands on its own, and the decisions after it, such as "yes" or "2"
    before: str = ""  # the request that this one replaced
    task: str = ""  # the last that asked for work, and was no mere question or remark
    later: list[str] = []
    rules: list[str] = []
    of_plan: list[str] = []  # those of the rules that came in a pasted plan, and are over with it


class Row(msgspec.Struct):
    only: int = 0
    wishes: bytes = b"\x80"  # an empty map


class State(msgspec.Struct):
    reply: str = ""  # its end, if the agent has called nothing since
    was_stopped: bool = False


_WISHES = msgspec.msgpack.Decoder(Wishes)


def fold(state: State, rows: Rows[Row], events: list[TurnEvent]) -> None:
    for _, event in events:
        kind, data = event.type, event.data
        if event.rewound:
            continue
        if kind == "assistant/message":
            state.reply = data["text"][-_REPLY_CHARS:]
        elif kind == "tool/call":
            state.reply = ""
        elif kind == "turn/end":
            state.was_stopped = data.get("reason") == "interrupted"
        elif said := data["text"] if kind == "user/message" else kind == "tool/result" and said_in(data):
            if not (said := said.strip()) or said.startswith("!"):  # a command that the person ran
                continue
            row = rows.get(0) or rows.add(Row())
            wishes = _WISHES.decode(row.wishes)
            _hear(wishes, said, kind == "tool/result" or bool(data.get("joins")), state)
            row.wishes, state.reply, state.was_stopped = msgspec.msgpack.encode(wishes), "", False


def _hear(wishes: Wishes, said: str, interrupts: bool, state: State) -> None:
    reading, kept = requests.read(said, interrupts), said[:_KEPT_CHARS]
    ends_passing = reading.rest and not interrupts
    standing = (rule for rule in wishes.rules if not (ends_passing and requests.is_passing(rule)))
    over = wishes.of_plan if reading.sets_goal else []
    rules = requests.unlifted([rule for rule in standing if rule not in over], reading) + reading.rules
    if reading.sets_goal:
        wishes.of_plan = [rule for rule in reading.rules if reading.is_pasted and not requests.is_standing(rule)][
            -_MOST_RULES:
        ]
    # A pasted plan can bring many rules, which must not push out one that was meant to last.
    wishes.rules = sorted(dict.fromkeys(rules), key=requests.is_standing)[-_MOST_RULES:]
    # What is typed while the agent works was not typed in reply to its last words.
    request = Request(kept, "" if interrupts or state.was_stopped else proposals.answered(said, state.reply.strip()))
    if wishes.goal and not interrupts and _steers(said, reading, state):
        first, *since = wishes.goal
        since = [each for each in since if not request.answers or len(each.text) > _ASSENT_CHARS][-1:]
        leading = [Request(each.text) if request.answers else each for each in (first, *since) if each.text != kept]
        # A remark may have amended the request, and so must stay as long as that is quoted.
        told = (each for each in wishes.later if not requests.QUESTION.search(each))
        wishes.later = [each for each in told if requests.read(each, False).sets_goal]
        wishes.goal = [*leading, request]
    elif reading.sets_goal or (reading.rest and not wishes.goal):
        wishes.before = next((each.text for each in wishes.goal[:1] if each.text != kept), wishes.before)
        wishes.goal, wishes.later = [request], []
        wishes.task = kept if reading.asks else wishes.task
    elif reading.rest or not reading.rules:
        wishes.later = [*(each for each in wishes.later if each != kept), kept][-_MOST_LATER:]


def _steers(said: str, reading: requests.Reading, state: State) -> bool:
    """Whether it says what to do now, and yet the request before it is needed too."""
    if not reading.rest or reading.is_idle:
        return False
    if state.was_stopped:  # The agent often makes the correction and then goes on.
        return len(said) <= _CORRECTION_CHARS and not said.startswith("/")
    return not reading.sets_goal and bool(state.reply)


def wishes_of(context: Context, session: Session) -> Wishes:
    return _WISHES.decode(next(iter(context.rows(VIEW, session)), Row()).wishes)


VIEW = View("asked", Row, State, fold, inherits=True)
