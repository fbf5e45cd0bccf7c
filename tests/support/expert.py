"""A stand-in for whyai. Run as a program, it answers from `replies.json` and notes each call in `calls.jsonl`."""

import json
import os
import shlex
import signal
import sys
import time

PARTNER, CONVERSATION = "11111111-2222-4333-8444-555555555555", "aaaaaaaa-bbbb-4ccc-9ddd-eeeeeeeeeeee"
PRIVATE = "private-words"  # in every field and stream that must not get through
USUAL = {
    "--version": "0.5.7\n",
    "status": {"logged_in": True, "gateway": "https://gateway.example", "account": {"email": PRIVATE}},
    "billing access": {
        "eligible": True,
        "available_percent": 62.5,
        "valid_until": "2027-03-01T00:00:00Z",
        "user": PRIVATE,
    },
    "billing summary": {"plan_source": "subscription", "plan_expires_at": "2027-06-01T00:00:00Z", "card": PRIVATE},
    "partners": [{"id": PARTNER, "name": f"顾问 {n}", "tcpr_type": "T", "system_prompt": PRIVATE} for n in range(12)],
    "conversations": {"id": CONVERSATION, "partner_id": PARTNER, "model_id": None, "owner": PRIVATE},
    "chat": {
        "conversation_id": CONVERSATION,
        "content": "Charge more.",
        "reasoning_content": PRIVATE,
        "tool_executions": [PRIVATE],
    },
    "": "Plain advice.\n",
}


class StandIn:
    def __init__(self, forge):
        self.forge, self.folder = forge, forge.home / "expert"
        self.folder.mkdir()
        self.program = self.folder / "stand-in"
        self.program.write_text(
            f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", __file__, str(self.folder)])} "$@"\n'
        )
        self.program.chmod(0o755)
        self.replies = {}
        self.will("chat")
        self.configure()

    def configure(self, expert="whyai", more="", **settings):
        settings = {"expert": expert, "command": shlex.quote(str(self.program)), "grace_ms": 300} | settings
        self.forge.configure(
            "".join(f"consult_{key} = {json.dumps(value)}\n" for key, value in settings.items()) + more
        )

    def will(self, command, **reply):
        """`out` and `err` are text or JSON. It waits while the file `hold` exists, if told to."""
        self.replies[command] = reply
        (self.folder / "new.json").write_text(json.dumps(self.replies))
        (self.folder / "new.json").rename(self.folder / "replies.json")

    def hold(self, command="chat"):
        (self.folder / "hold").touch()
        self.will(command, hold=True)

    def release(self):
        (self.folder / "hold").unlink()

    @property
    def calls(self):
        log = self.folder / "calls.jsonl"
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        try:
            return os.kill(pid, 0) is None
        except ProcessLookupError:
            return False


def main(folder, *argv):
    words = " ".join(word for word in argv if word != "--json")
    command = next(name for name in USUAL if words.startswith(name))
    with open(f"{folder}/replies.json") as file:
        reply = {"out": USUAL[command], "err": "", "status": 0} | json.load(file).get(command, {})
    if reply.get("hold"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.closerange(3, 256)
    seen = {"argv": argv, "stdin": sys.stdin.buffer.read().decode(), "pid": os.getpid(), "cwd": os.getcwd()}
    with open(f"{folder}/calls.jsonl", "a+") as log:
        log.seek(0)
        overlaps = any(running(json.loads(line)["pid"]) for line in log)
        log.write(json.dumps(seen | {"files": os.listdir(), "env": dict(os.environ), "overlaps": overlaps}) + "\n")
    deadline = time.monotonic() + 60
    while reply.get("hold") and os.path.exists(f"{folder}/hold") and time.monotonic() < deadline:
        time.sleep(0.01)
    if reply.get("stray") and os.fork() == 0:
        time.sleep(60)
    for stream, content in ((sys.stdout, reply["out"]), (sys.stderr, reply["err"])):
        stream.buffer.write((content if isinstance(content, str) else json.dumps(content)).encode())
    return reply["status"]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
