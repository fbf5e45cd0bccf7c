"""Which of the commands that worked may be held up for repeating, as the brief and a draft of some turns do."""

from collections.abc import Collection, Iterable

from forge.events.hosts.tools import Shell
from forge.events.model import Event
from forge.projections.calls import harm, vocabulary
from forge.projections.calls.outcomes import Ended
from forge.projections.calls.shell import clauses_of
from forge.projections.mining import corrections
from forge.projections.mining.guards import is_refusal
from forge.projections.mining.remedies import Failure, remedy

_JUST_BEFORE = 3  # commands, which an objection that names nothing is taken to be about


def repeatable(given: Collection[str], events: Iterable[tuple[Event, Ended | None]]) -> list[str]:
    """Those that worked when last run in these events, do no harm, got round no guard, and met no objection."""
    commands = set(given)
    worked: dict[str, Shell] = {}
    refusals: list[Failure] = []
    withheld: set[str] = set()
    for event, ended in events:
        if ended and isinstance(call := ended.call, Shell):
            worked.pop(call.command, None)
            output = event.data["output"]
            if ended.outcome.status == "ok":
                worked[call.command] = call
                withheld.update(call.command for refusal in refusals if _gets_round(refusal, call))
            elif ended.outcome.flagged and is_refusal(line := output.strip()[-300:].rpartition("\n")[2], output):
                refusals = [*refusals[-7:], Failure(call, line, True)]
        if said := corrections.objection_in(event):
            withheld.update(list(worked)[-_JUST_BEFORE:] if corrections.is_bare(said) else ())
            against = corrections.terms_against(said)
            withheld.update(
                each for each in (commands & worked.keys()) - withheld if against & corrections.terms_of(each)
            )
    return [each for each in given if each in worked and each not in withheld and not harm.is_harmful(worked[each])]


def _gets_round(refusal: Failure, call: Shell) -> bool:
    refused = map(vocabulary.name, vocabulary.without_glue(clauses_of(refusal.call.command)))
    words = harm.words_in(call.command[:1000])
    redone = any(harm.words_in(name) <= words for name in refused)
    return redone and call.command != refusal.call.command and not remedy(refusal, [], call)
