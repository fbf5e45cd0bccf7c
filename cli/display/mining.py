import sys

from forge.cli.display import skills
from forge.cli.display.escape import inert
from forge.cli.display.layout import counted, local_time, say, table
from forge.events.client.shapes import Json

_WIDER = "--all covers every project."


def search(result: Json) -> None:
    for hit in result["hits"]:
        say(f"{hit['session']} turn {hit['turn']}, {hit['kind']}, {local_time(hit['at'])}\n  {hit['snippet']}")
    if not result["hits"]:
        say(f"No matches. {_WIDER}")


def candidates(result: Json) -> None:
    rows = result["candidates"]
    if not rows:
        _none_listed("script", result["counts"])
        return
    counts = ("id", "sessions", "calls", "failures", "typedChars", "outputChars")
    table(
        ("id", "sessions", "calls", "failed", "typed", "returned", "need"),
        [(*map(row.get, counts), _need(row)) for row in rows],
    )
    if _asked_by_id(result):
        for each in rows[0]["varies"]:
            say(f"Varies after {each['after']}: {', '.join(each['values'])}")
        for example in rows[0]["examples"]:
            say(f"\n{example['session']} turn {example['turn']}:\n{_indented(example['command'])}")
    say("`forge-cli candidates ID` shows one; `forge-cli draft ID --commit` puts it in the ledger.")


def _need(row: Json) -> str:
    notes = " (dictated by a prompt)" * row["dictated"] + (f" (in the ledger as {row['tool']})" if row["tool"] else "")
    return f"{row['title']}{notes}"


def lessons(result: Json) -> None:
    for row in result["lessons"]:
        say(f"{row['id']}  {row['signature']}  ({row['count']} times in {counted(row['sessions'], 'session')})")
        if _asked_by_id(result):
            for example in row["examples"]:
                say(f"  {example['session']} turn {example['turn']}:")
                say(f"{_indented(example['command'])}\n{_indented(example['output'])}")
        for fix in row["fixes"][: None if _asked_by_id(result) else 1]:
            say(f"  failed: {_one_line(fix['failed'])}\n  worked: {_one_line(fix['worked'])}")
    if result["lessons"]:
        say("`forge-cli lessons ID` shows one; `forge-cli draft ID` drafts a skill from it.")
    else:
        _none_listed("error", result["counts"])


def _asked_by_id(result: Json) -> bool:
    """Only a listing has counts."""
    return "counts" not in result


def _none_listed(what: str, counts: Json) -> None:
    places = {"dismissed": "dismissed (see `forge-cli dismiss`)", "kept": "settled (see `forge-cli tools`)"}
    hidden = " or ".join(place for state, place in places.items() if counts[state])
    say(f"Every {what} that recurs is {hidden}. {_WIDER}" if hidden else f"No {what} recurs yet. {_WIDER}")


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())


def _one_line(text: str) -> str:
    line = " ".join(text.replace("\n", " ; ").split())
    return line if len(line) <= 200 else line[:199] + "…"


def draft(result: Json) -> None:
    if "text" not in result:
        if result["elsewhere"]:
            say(f"It comes from {result['project']}, so it is kept there.")
        skills.commit(result)
        return
    say(result["text"].removesuffix("\n"))
    there = f" in {result['project']}" if result["elsewhere"] else ""
    edited = ""
    if result["kind"] != "tool":
        options = f"--kind {result['kind']} --scope {result['scope']}"
        options += f" --lesson {result['lesson']}" if result["lesson"] else ""
        command = f"forge-cli commit {result['name']} --body-file FILE {options}"
        edited = f", or edit it and run `{command}`{there and ' there'}"
    print(inert(f"Add --commit to keep this as it is{there}{edited}."), file=sys.stderr)
