from __future__ import annotations

from forge.cli.display.layout import aside, counted, indented, local_time, say, table, verbatim, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from forge.actions.draft import Drafted
    from forge.actions.draft import Kept as KeptDraft
    from forge.actions.findings import Dismissal, Dismissed
    from forge.actions.keep import Kept
    from forge.events.client.shapes import Json
    from forge.projections.queries.habits import Habits
    from forge.projections.search.query import Hits

FORMS = {"line": "the line", "skill": "the skill", "tool": "the ledger entry"}
_STANDINGS = {"said": "in the instructions", "ineffective": "did not help", "stale": "long gone", "off": "switched off"}


def search(result: Hits, all: bool = False) -> None:
    if result["hits"] and result["hits"][0]["match"] == "typo":
        aside(f"Nothing has these words. Showing near ones: {', '.join(result['hits'][0]['matched'])}.")
    for hit in result["hits"]:
        say(f"{hit['session']} turn {hit['turn']}, {hit['kind']}, {local_time(hit['at'])}")
        say(f"  In: {hit['title'] or 'an untitled session'}\n  {hit['snippet']}")
    if result["next"]:
        aside(f"There are more: add --offset {result['next']}.")
    if not result["hits"]:
        say(f"No matches.{_wider(all)}")


def _wider(all: bool) -> str:
    return "" if all else " --all covers every project."


def candidates(result: Json, id: str | None = None, all: bool = False) -> None:
    rows = result["candidates"]
    if not rows:
        _none_listed("script", result["counts"], all)
        return
    counts = ("id", "sessions", "calls", "failures", "tokens")
    table(
        ("id", "sessions", "calls", "failed", "tokens", "tool to build"),
        [(*map(row.get, counts), _need(row)) for row in rows],
    )
    if id:
        for each in rows[0]["varies"]:
            say(f"Parameter {each['name']}: {' | '.join(each['values'])}")
        for example in rows[0]["examples"]:
            verbatim(f"\n{example['session']} turn {example['turn']}:\n{indented(example['command'], 4)}")
        say(f"\n`forge-cli draft {rows[0]['id']}` gives its build order, and --commit puts that in the ledger.")
    else:
        say("`forge-cli candidates ID` shows one; `forge-cli draft ID` gives its build order.")


def _need(row: Json) -> str:
    notes = " (dictated by a prompt)" * row["dictated"] + (f" (in the ledger as {row['tool']})" if row["tool"] else "")
    notes += f" (done by {row['existing']})" if row["existing"] else ""
    return f"{row['title']}{notes}"


def lessons(result: Json, id: str | None = None, all: bool = False) -> None:
    for row in result["lessons"]:
        often = f"{counted(row['count'], 'failed call')} in {counted(row['sessions'], 'session')}"
        say(f"{row['id']}  {row['signature']}  ({often}, about {row['tokens']:,} tokens)", hang=len(row["id"]) + 2)
        if row["advice"]:
            say(f"  {row['advice']}", hang=2)
        if id:
            for example in row["examples"]:
                say(f"  {example['session']} turn {example['turn']}:")
                verbatim(f"{indented(example['command'], 4)}\n{indented(example['output'], 4)}")
        for fix in row["fixes"][: None if id else 0 if row["advice"] else 1]:
            verbatim(f"  failed: {_one_line(fix['failed'])}\n  worked: {_one_line(fix['worked'])}")
    if id:
        say(f"`forge-cli draft {result['lessons'][0]['id']}` drafts a skill from it.")
    elif result["lessons"]:
        say("`forge-cli lessons ID` shows one; `forge-cli draft ID` drafts a skill from it.")
    else:
        _none_listed("error", result["counts"], all)


def habits(result: Habits, id: str | None = None, all: bool = False) -> None:
    for row in result["habits"]:
        about = f"{row['kind']}, {counted(row['sessions'], 'session')}" + ", kept" * (row["state"] == "kept")
        say(f"{row['id']}  {_one_line(row['text'])}  ({about})", hang=len(row["id"]) + 2)
        if row["ignored"]:
            say(f"  {row['alreadyIn']} says this already, and it is being ignored.")
        elif row["alreadyIn"] and row["state"] != "kept":
            say(f"  {row['alreadyIn']} says this already. If it did at the time, it was ignored.")
        for example in row["examples"] if id else ():
            verbatim(f"  {example['session']} turn {example['turn']}:\n{indented(example['text'], 4)}")
    if not result["habits"]:
        _none_listed("request", result["counts"], all)
    elif id:
        becomes = "a skill" if result["habits"][0]["kind"] == "routine" else "a line of the instruction file"
        say(f"`forge-cli keep {result['habits'][0]['id']}` makes it {becomes}.")
    else:
        say("`forge-cli habits ID` shows one; `forge-cli keep ID` makes a rule an instruction, and a routine a skill.")


def _none_listed(what: str, counts: dict[str, int], all: bool) -> None:
    places = {"dismissed": "dismissed (see `forge-cli dismiss`)", "kept": "settled (see `forge-cli tools`)"}
    hidden = " or ".join(place for state, place in places.items() if counts[state])
    say((f"Every {what} that recurs is {hidden}." if hidden else f"No {what} recurs yet.") + _wider(all))


def _one_line(text: str) -> str:
    line = " ".join(text.replace("\n", " ; ").split())
    return line if len(line) <= 200 else line[:199] + "…"


def _kept(result: KeptDraft) -> None:
    from forge.cli.display.skills import commit

    if result["elsewhere"]:
        say(f"It comes from {result['project']}, so it is kept there.")
    commit(result)


def draft(result: Any, keeping: bool = False, script: str = "") -> None:
    (_kept if keeping else _drafted)(result)
    if script:
        aside(f"Saved the script as {script}.")


def _drafted(result: Drafted) -> None:
    verbatim(result["text"].removesuffix("\n"))
    for warning in result["warnings"]:
        aside(warning)
    if not result["scope"]:
        aside("Its project is not a folder on this machine. To keep it elsewhere, add --commit and --scope.")
        return
    there = f" in {result['project']}" if result["elsewhere"] else ""
    edited = ""
    if result["kind"] != "tool":
        options = f"--kind {result['kind']} --scope {result['scope']}"
        options += f" --lesson {result['lesson']}" if result["lesson"] else ""
        command = f"forge-cli commit {result['name']} --body-file FILE {options}"
        if result.get("edits"):
            aside(f"The error keeps following the load of {result['name']}, so this is that skill's next version.")
            options = f"--scope {result['scope']} --lesson {result['lesson']}"
            command = f"forge-cli skills edit {result['name']} --body-file FILE {options}"
        edited = f", or edit it and run `{command}`{there and ' there'}"
    aside(f"Add --commit to keep this as it is{there}{edited}.")


def dismiss(result: Dismissal) -> None:
    what = f"the {result['kind']} {result['id']}: {result['title']}"
    undo = f"`forge-cli dismiss {result['id']} --undo` brings it back."
    say(f"Dismissed {what}\n{undo}" if result["dismissed"] else f"Brought back {what}")


def dismiss_dismissed(result: Dismissed) -> None:
    if result["findings"]:
        table(("id", "kind", "dismissed"), [(row["id"], row["kind"], row["title"]) for row in result["findings"]])
        say("`forge-cli dismiss ID --undo` brings one back.")
    else:
        say("Nothing is dismissed. `forge-cli dismiss ID` takes a lesson or a candidate out of the listings.")


def keep(result: Kept, undo: bool = False, dry_run: bool = False) -> None:
    what = f"{FORMS[result['form']]}{':' * (result['form'] == 'line')} {result['text']}"
    if not result["diff"]:
        say("Nothing to change." if result["text"] else "It is not kept here.")
    elif dry_run:
        verbatim(result["diff"].removesuffix("\n"))
    else:
        say(f"{'Took out' if undo else 'Kept as'} {what}")
        verbatim("\n".join(f"  {path}" for path in result["paths"]))
        if not undo:
            say(f"`forge-cli keep {result['id']} --undo` takes it out again.")
    warn(result["warnings"])


def told(result: Json) -> None:
    verbatim(result["text"] or "A new session here is told no advice.")
    if result["lines"]:
        say("")
        table(("id", "standing", "before", "since", "prevented", "advice"), list(map(_told, result["lines"])))
        for line in (each for each in result["lines"] if each["answer"]):
            say(f"{line['id']}: {line['answer']}")
        say("Before and since count the sessions that had the error. `forge-cli keep ID` puts a line in AGENTS.md.")


def _told(line: Json) -> tuple[object, ...]:
    before, after = (f"{line[side]['affected']} of {line[side]['sessions']}" for side in ("before", "after"))
    since = (after, line["prevented"]) if line["since"] else ("", "")
    return line["id"], _STANDINGS.get(line["standing"], line["standing"]), before, *since, line["text"]
