from __future__ import annotations

from forge.cli.display.layout import local_time, say, table, verbatim, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.actions.consult.results import Answer, Conversation, Partners, Status
    from forge.projections.views.consults import Calls, ShownCall


def consult_calls(result: Calls) -> None:
    _calls(result["calls"])


def consult_send(result: Answer) -> None:
    source = f"{result['expert']} {result['status']}"
    if "conversationId" in result:
        source = f"YAI {result['status']}; conversation_id={result['conversationId']}"
    verbatim(f"{result['content']}\n\n[{source}]")
    warn(result["warnings"])


def consult_new(result: Conversation) -> None:
    verbatim(f"Started. Ask with:\n  forge-cli consult send --conversation {result['conversationId']} TEXT")
    warn(result["warnings"])


def consult_status(result: Status) -> None:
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
    warn(result["warnings"])


def consult_partners(result: Partners) -> None:
    if rows := [(each["id"], each["name"], each["tcprType"], each["description"]) for each in result["partners"]]:
        table(("id", "name", "type", "description"), rows)
    else:
        say("No partner matches.")
    if result["truncated"]:
        say("There are more; raise --limit or narrow the query.")
    warn(result["warnings"])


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
