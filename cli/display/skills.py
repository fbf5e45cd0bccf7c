from forge.cli.display.layout import WHOLE_NAME, counted, local_time, say, table, verbatim
from forge.events.client.shapes import Json


def commit(result: Json) -> None:
    if result["kind"] == "tool":
        say(f"Put {result['tool']} in the ledger; see `forge-cli tools`.")
    else:
        _written(result, f"Committed {result['name']}, version {result['version']}")
    if result["turns"]:
        distill(result | {"wasted": True})
    _warnings(result)


def _written(result: Json, what: str) -> None:
    say("\n  ".join([f"{what}:", *result["paths"]]))


def _warnings(result: Json) -> None:
    for warning in result["warnings"]:
        say(f"Warning: {warning}")


def distill(result: Json) -> None:
    state = "Marked as distilled" if result["wasted"] else "Offered again"
    say(
        f"{state}: turn{'s' * (len(result['turns']) > 1)} {', '.join(map(str, result['turns']))} of {result['session']}"
    )


def tools(result: Json) -> None:
    entries = result["tools"]
    if not entries:
        say("No entries. `forge-cli commit --kind tool` proposes a tool.")
    elif result["asked"].tool:
        (entry,) = entries
        say(f"{entry['tool']} ({entry['status']}, for {entry['plugin']}): {entry['description']}\n")
        verbatim(entry["why"])
        if again := entry["rewriting"]:
            say(f"Rewriting: {again['verdict']} (before: {_rate(again['before'])}; after: {_rate(again['after'])})")
        for turn in entry["evidence"]:
            say(f"  from {turn['session']} turn {turn['turn']}: {turn['prompt']}", hang=2)
    else:
        table(
            ("tool", "status", "plugin", "why"),
            [(e["tool"], e["status"], e["plugin"], e["why"][:200]) for e in entries],
            WHOLE_NAME,
        )
        say(", ".join(f"{count} {status}" for status, count in result["counts"].items()) + ".")
        say("`forge-cli tools TOOL` shows one.")


def skills(result: Json) -> None:
    if "restored" in result:
        _written(result, f"Restored version {result['restored']} of {result['name']}")
        _warnings(result)
    elif "path" in result:
        say("\n  ".join([f"Retired {result['name']}.", *(f"removed {path}" for path in result["paths"])]))
        _warnings(result)
        say(f"`forge-cli skills restore {result['name']}` brings it back.")
    elif any("verdict" in each for each in result.get("skills", ())):
        _stats(result["skills"])
    elif "content" in result:
        verbatim(result["content"].removesuffix("\n"))
    elif "versions" in result:
        rows = [(each["version"], local_time(each["at"]), each["cause"], _sources(each)) for each in result["versions"]]
        table(("version", "when", "cause", "from"), rows)
    elif result["skills"]:
        rows = [
            (each["name"], "retired" if each["retired"] else each["scope"], len(each["versions"]), each["description"])
            for each in result["skills"]
        ]
        table(("skill", "scope", "versions", "description"), rows, WHOLE_NAME)
    else:
        say("No skill is committed yet; see `forge-cli commit --help`.")


def _stats(skills: list[Json]) -> None:
    words = {"neverLoaded": "never loaded", "stale": "stale"}
    for each in skills:
        verdict = ", ".join([each["verdict"], *(words[flag] for flag in each["flags"] if flag in words)])
        say(f"{each['name']}: {verdict}")
        if each["loads"]:
            say(f"  {counted(each['loads'], 'load')}, the last on {local_time(each['lastLoads'][0]['at'])}")
        if each["errors"]:
            say(f"  its error before: {_rate(each['before'])}; after: {_rate(each['after'])}")


def _rate(side: Json) -> str:
    return f"{side['count']} in {counted(side['sessions'], 'session')}"


def _sources(version: Json) -> str:
    return ", ".join(f"{turn['session']} turn {turn['turn']}" for turn in version["turns"])
