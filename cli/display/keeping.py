from __future__ import annotations

from forge.cli.display.layout import say, table, verbatim

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.actions.keep import Kept
    from forge.events.client.shapes import Json

_FORMS = {"line": "the line", "skill": "the skill", "tool": "the ledger entry"}
_STANDINGS = {"said": "in the instructions", "ineffective": "did not help", "stale": "long gone", "off": "switched off"}


def keep(result: Kept, undo: bool = False, dry_run: bool = False) -> None:
    what = f"{_FORMS[result['form']]}{':' * (result['form'] == 'line')} {result['text']}"
    if not result["diff"]:
        say("Nothing to change." if result["text"] else "It is not kept here.")
    elif dry_run:
        verbatim(result["diff"].removesuffix("\n"))
    else:
        say(f"{'Took out' if undo else 'Kept as'} {what}")
        verbatim("\n".join(f"  {path}" for path in result["paths"]))
        if not undo:
            say(f"`forge-cli keep {result['id']} --undo` takes it out again.")
    for warning in result["warnings"]:
        say(f"Warning: {warning}")


def told(result: Json) -> None:
    verbatim(result["text"] or "A new session here is told no advice.")
    if result["lines"]:
        say("")
        table(("id", "standing", "before", "since", "prevented", "advice"), list(map(_row, result["lines"])))
        for line in (each for each in result["lines"] if each["answer"]):
            say(f"{line['id']}: {line['answer']}")
        say("Before and since count the sessions that had the error. `forge-cli keep ID` puts a line in AGENTS.md.")


def _row(line: Json) -> tuple[object, ...]:
    before, after = (f"{line[side]['affected']} of {line[side]['sessions']}" for side in ("before", "after"))
    since = (after, line["prevented"]) if line["since"] else ("", "")
    return line["id"], _STANDINGS.get(line["standing"], line["standing"]), before, *since, line["text"]
