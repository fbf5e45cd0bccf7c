from forge.events.hosts.calls import call_of
from forge.events.model import Event
from forge.projections.mining.attempts import Follower


def first_attempt(*calls):
    """Each call is a command that works, or (command or whole input, output, exit status)."""
    follower, attempts = Follower(), []
    for number, call in enumerate(calls):
        command, output, code = (call, "", 0) if isinstance(call, str) else call
        for kind, data in (
            ("tool/call", {"name": "bash", "input": {"command": command} if isinstance(command, str) else command}),
            ("tool/result", {"output": output, "exitCode": code}),
        ):
            event = Event(id="e", type=kind, time=0, data={"call": str(number)} | data)
            event.position = number
            attempts += follower.take(1, event, call_of(event.data) if kind == "tool/call" else None)
    return attempts[0]
