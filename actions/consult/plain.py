"""The profile for any other program: a question on stdin, and the answer on stdout."""

from forge.actions.consult.expert import Expert, Line, warnings
from forge.events.client.shapes import Json

_UNKNOWN = ("eligible", "availablePercent", "planCode", "validUntil", "reason", "subscriptionExpiresAt", "nextResetAt")


def access() -> Json:
    return dict.fromkeys(_UNKNOWN) | {"billingStatus": "unavailable"}


def status(expert: Expert) -> Json:
    """The program is only looked for, since any run of it may count as a question."""
    expert.program()
    return {"expert": expert.name, "cliVersion": None, "loggedIn": None, "access": access(), "warnings": []}


def send(line: Line, message: str) -> Json:
    expert, ran = line.expert, line.run([], message.encode())
    if ran.status:
        problem = f"{expert.name} exited with status {ran.status}"
        raise expert.error("COMMAND_FAILED", problem, "Run it yourself to see why.")
    if not (content := ran.stdout.decode(errors="replace").rstrip()):
        raise expert.error("MALFORMED_OUTPUT", f"{expert.name} printed no answer", "Check `consult_command`.")
    return {"status": "completed", "content": content, "warnings": warnings(ran)}
