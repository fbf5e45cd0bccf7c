from __future__ import annotations

from forge.cli.display.layout import local_time, say, table, verbatim

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.events.client.shapes import Json
    from forge.projections.views.consults import Calls, ShownCall


def consult_calls(result: Calls) -> None:
    _calls(result["calls"])


def consult(result: Json) -> None:
    if "loggedIn" in result:
        _status(result)
    elif "partners" in result:
        _partners(result)
    elif "content" in result:
        verbatim(f"{result['content']}\n\n[{_source(result)}]")
    else:
        verbatim(f"Started. Ask with:\n  forge-cli consult send --conversation {result['conversationId']} TEXT")
    for warning in result.get("warnings", ()):
        say(f"Warning: {warning}")


def _source(result: Json) -> str:
    if "conversationId" in result:
        return f"YAI {result['status']}; conversation_id={result['conversationId']}"
    return f"{result['expert']} {result['status']}"


def _status(result: Json) -> None:
    login = {True: "logged in", False: "not logged in; run `whyai login`", None: "installed"}[result["loggedIn"]]
    say(f"{' '.join(filter(None, (result['expert'], result['cliVersion'])))}: {login}")
    if result["loggedIn"] is not None and (access := result.get("access")):
        percent = access["availablePercent"]
        facts = {
            "access": {True: "yes", False: "no", None: None}[access["eligible"]],
            **({"reason": access["reason"]} if access["reason"] else {}),
            "plan": access["planCode"],
            "quota left": None if percent is None else f"{percent:g}%",
            "valid until": access["validUntil"],
            "subscription ends": access["subscriptionExpiresAt"],
            "next reset": access["nextResetAt"],
        }
        for name, value in facts.items():
            say(f"  {name:19}{value or 'unknown'}")
    if result["unfinished"]:
        print()
        _calls(result["unfinished"])


def _partners(result: Json) -> None:
    if not result["partners"]:
        say("No partner matches.")
        return
    rows = [(each["id"], each["name"], each["tcprType"], each["description"]) for each in result["partners"]]
    table(("id", "name", "type", "description"), rows)
    if result["truncated"]:
        say("There are more; raise --limit or narrow the query.")


def _calls(calls: list[ShownCall]) -> None:
    if not calls:
        say("No calls yet.")
        return
    whole = "answer" in calls[0]
    rows = [
        (
            each["id"],
            local_time(each["at"]),
            f"{each['expert']} {each['operation']}",
            each["code"] or each["state"],
            each["conversationId"] if whole else each["text"],
        )
        for each in calls
    ]
    table(("call", "when", "what", "outcome", "conversation" if whole else "text"), rows)
    if whole and calls[0]["bytes"]:
        verbatim(f"\nSent:\n{calls[0]['text'] or '(not kept: forgotten or excluded)'}")
    if whole and calls[0]["answer"]:
        verbatim(f"\nAnswer:\n{calls[0]['answer']}")
    if any(each["state"] == "outcome unknown" for each in calls):
        say("A call with its outcome unknown may have been sent and billed. forge does not send it again.")
