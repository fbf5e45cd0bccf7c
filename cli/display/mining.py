import sys

from forge.cli.display import skills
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
        say(f"No script recurs yet. {_WIDER}")
        return
    counts = ("id", "sessions", "calls", "failures", "typedChars", "outputChars")
    table(
        ("id", "sessions", "calls", "failed", "typed", "returned", "need"),
        [(*map(row.get, counts), _need(row)) for row in rows],
    )
    if len(rows) == 1:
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
        if len(result["lessons"]) == 1:
            for example in row["examples"]:
                say(f"  {example['session']} turn {example['turn']}:")
                say(f"{_indented(example['command'])}\n{_indented(example['output'])}")
        for fix in row["fixes"][: None if len(result["lessons"]) == 1 else 1]:
            say(f"  failed: {_one_line(fix['failed'])}\n  worked: {_one_line(fix['worked'])}")
    if result["lessons"]:
        say("`forge-cli lessons ID` shows one; `forge-cli draft ID` drafts a skill from it.")
    else:
        say(f"No error recurs yet. {_WIDER}")


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())


def _one_line(text: str) -> str:
    line = " ".join(text.replace("\n", " ; ").split())
    return line if len(line) <= 200 else line[:199] + "…"


def draft(result: Json) -> None:
    if "text" not in result:
        skills.commit(result)
        return
    say(result["text"].removesuffix("\n"))
    edited = ""
    if result["kind"] != "tool":
        options = f"--kind {result['kind']} --scope {result['scope']}"
        options += f" --lesson {result['lesson']}" if result["lesson"] else ""
        edited = f", or edit it and run `forge-cli commit {result['name']} --body-file FILE {options}`"
    print(f"Add --commit to keep this as it is{edited}.", file=sys.stderr)
