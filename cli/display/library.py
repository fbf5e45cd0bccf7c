from __future__ import annotations

from forge.cli.display.layout import WHOLE_NAME, counted, local_time, say, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.actions.skills.library import Library, OfferedSkill


def skills_stats(result: Library, name: str | None = None) -> None:
    if not (skills := result["skills"]):
        say(f"Your hosts offer no skill{f' named {name}' if name else ''} here; see `forge-cli commit --help`.")
        return
    table(("skill", "scope", "loads", "last load", "tokens", "verdict"), list(map(_row, skills)), WHOLE_NAME)
    if not name:
        say(f"Names and descriptions cost a session here up to about {result['tokens']:,} tokens.")
        if unused := [each["tokens"] for each in skills if not each["loads"] and each["tokens"]]:
            say(f"Never loaded in a recorded session: {counted(len(unused), 'skill')}, with {sum(unused):,} tokens.")
    for each in skills:
        notes = [each["answer"] if each["errors"] else None, each["problem"]]
        notes += [one["text"] for one in each["outOfDate"]]
        if each["duplicates"]:
            notes.append(f"It says nearly the same as {', '.join(each['duplicates'])}.")
        if said := " ".join(filter(None, notes)):
            say(f"{each['name']}: {said}", hang=2)


def _row(skill: OfferedSkill) -> tuple[object, ...]:
    words = [skill["verdict"]] if skill["errors"] else []
    words += [word for flag, word in (("outOfDate", "out of date"), ("stale", "stale")) if flag in skill["flags"]]
    last = local_time(skill["lastLoadAt"]) or "never loaded"
    return skill["name"], skill["scope"], skill["loads"], last, skill["tokens"], ", ".join(words)
