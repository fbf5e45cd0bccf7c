"""Which of the commands that worked may be held up for repeating, as the brief and a draft of some turns do."""

from collections.abc import Iterable

from forge.events.model import Event
from forge.events.types import failed
from forge.projections.calls import harm, vocabulary
from forge.projections.calls.shell import steps_of
from forge.projections.mining import corrections
from forge.projections.mining.attempts import call_of
from forge.projections.mining.guards import is_refusal
from forge.projections.mining.remedies import Call, Failure, remedy

_JUST_BEFORE = 3  # commands, which an objection that names nothing is taken to be about


def repeatable(commands: Iterable[str], events: Iterable[Event]) -> list[str]:
    """Those that do no harm, got round no guard in these events, and met no objection."""
    calls: dict[str, Call] = {}
    worked: dict[str, Call] = {}
    refusals: list[Failure] = []
    withheld: set[str] = set()
    for event in events:
        data = event.data
        if event.type == "tool/call" and (call := call_of(data)):
            calls[data["call"]] = call
        elif event.type == "tool/result" and (call := calls.get(data["call"])):
            if not failed(data):
                worked.pop(call.command, None)
                worked[call.command] = call
                withheld.update(call.command for refusal in refusals if _gets_round(refusal, call))
            elif is_refusal(line := data["output"].strip()[-300:].rpartition("\n")[2], data["output"]):
                refusals = [*refusals[-7:], Failure(call, line, True)]
        if said := corrections.objection_in(event):
            withheld.update(list(worked)[-_JUST_BEFORE:] if corrections.is_bare(said) else ())
            withheld.update(command for command in worked if corrections.names(said, command))
    kept = (worked.get(command) or Call(command) for command in commands if command not in withheld)
    return [call.command for call in kept if not harm.is_harmful(call.command, call.parameters)]


def _gets_round(refusal: Failure, call: Call) -> bool:
    refused = {vocabulary.name(step) for step in steps_of(refusal.call.command) if not vocabulary.is_glue(step)}
    words = harm.words_in(call.command[:1000])
    redone = any(harm.words_in(name) <= words for name in refused)
    return redone and call.command != refusal.call.command and not remedy(refusal, [], call)
