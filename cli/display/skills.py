from __future__ import annotations

import sys

from forge.cli.display.layout import WHOLE_NAME, counted, inert, local_time, say, table, verbatim, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from forge.actions.distill import Distilled
    from forge.actions.skills.commit import Committed
    from forge.actions.skills.history import Restored, Retired, Shown
    from forge.actions.skills.library import Library, OfferedSkill
    from forge.actions.skills.publish import Published
    from forge.projections.views.ledger import Ledger, ShownEntry
    from forge.projections.views.skills import ShownVersion, Skill, Skills


def commit(result: Committed) -> None:
    if result["kind"] == "tool":
        say(f"Put {result['tool']} in the ledger; see `forge-cli tools`.")
    else:
        _written(result, f"Committed {result['name']}, version {result['version']}")
        if "tool" in result:
            say(f"{result['tool']} is forged; `forge-cli tools {result['tool']}` shows its use.")
    if result["turns"]:
        distill({"session": result["session"], "turns": result["turns"], "wasted": True})
    warn(result["warnings"])


def skills_edit(result: Committed) -> None:
    if result["paths"]:
        _written(result, f"Saved {result['name']}, version {result['version']}")
    else:
        say("Nothing was changed.")
    warn(result["warnings"])


def listing(scripts: dict[str, str]) -> str:
    """Each line has a margin, so that a script cannot pass a part of itself off as forge's words."""
    texts = {name: text.removesuffix("\n").replace("\n", "\n| ") for name, text in scripts.items()}
    return "\n\n".join(f"scripts/{name}\n| {text}" for name, text in texts.items())


def _written(result: Committed | Published, what: str) -> None:
    say("\n  ".join([f"{what}:", *result["paths"]]))


def distill(result: Distilled) -> None:
    state = "Marked as distilled" if result["wasted"] else "Offered again"
    say(
        f"{state}: turn{'s' * (len(result['turns']) > 1)} {', '.join(map(str, result['turns']))} of {result['session']}"
    )


def tools(result: Ledger, tool: str | None = None) -> None:
    entries = result["tools"]
    if not entries:
        say("No entries. `forge-cli commit --kind tool` proposes a tool.")
    elif tool:
        (entry,) = entries
        say(f"{entry['tool']} ({entry['status']}, for {entry['plugin']}): {entry['description']}\n")
        verbatim(entry["why"])
        if entry["script"]:
            say(f"Script: {entry['script']}")
        elif entry["uses"] is not None:
            say(f"Its script is not installed; see `forge-cli skills history {entry['skill']}`.")
        if entry["uses"] is not None:
            say("Uses: {}. Rewrites since: {}. Tokens saved: {}.".format(*(count or 0 for count in _use(entry))))
        again: Any = entry["rewriting"]  # as JSON
        if again:
            say(again["answer"])
        for turn in entry["evidence"]:
            say(f"  from {turn['session']} turn {turn['turn']}: {turn['prompt']}", hang=2)
    else:
        table(
            ("tool", "status", "plugin", "uses", "rewrites", "tokens saved", "for"),
            [(e["tool"], e["status"], e["plugin"], *_use(e), (e["description"] or e["why"])[:200]) for e in entries],
            WHOLE_NAME,
        )
        say(", ".join(f"{count} {status}" for status, count in result["counts"].items()) + ".")
        say("`forge-cli tools TOOL` shows one.")


def _use(entry: ShownEntry) -> list[int | str]:
    return ["" if count is None else count for count in (entry["uses"], entry["rewrites"], entry["tokensSaved"])]


def skills_restore(result: Restored) -> None:
    _written(result, f"Restored version {result['restored']} of {result['name']}")
    warn(result["warnings"])


def skills_retire(result: Retired) -> None:
    say("\n  ".join([f"Retired {result['name']}.", *(f"removed {path}" for path in result["paths"])]))
    warn(result["warnings"])
    say(f"`forge-cli skills restore {result['name']}` brings it back.")


def skills_show(result: Shown) -> None:
    verbatim(result["content"].removesuffix("\n"))
    if result["scripts"]:  # The output may be on its way to a file, to be edited and committed.
        print(inert(f"\n{listing(result['scriptTexts'])}"), file=sys.stderr)


def skills_history(result: Skill) -> None:
    rows = [(each["version"], local_time(each["at"]), each["cause"], _sources(each)) for each in result["versions"]]
    table(("version", "when", "cause", "from"), rows)
    warn(filter(None, [result["problem"]]))


def skills_list(result: Skills) -> None:
    if result["skills"]:
        rows = [
            (each["name"], "retired" if each["retired"] else each["scope"], len(each["versions"]), each["description"])
            for each in result["skills"]
        ]
        table(("skill", "scope", "versions", "description"), rows, WHOLE_NAME)
        for each in result["skills"]:
            warn(filter(None, [each["problem"]]), each["name"])
    else:
        say("No skill is committed yet; see `forge-cli commit --help`.")


def _sources(version: ShownVersion) -> str:
    return ", ".join(f"{turn['session']} turn {turn['turn']}" for turn in version["turns"])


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
