"""Builds transcripts in the hosts' older formats."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

from forge.events import zstd
from tests.support.forge import lines


class Claude:
    """Records of Claude Code before `turnOrigin` and `requestSessionId`."""

    def __init__(self, session, cwd="/work/app", start=datetime(2026, 3, 1, tzinfo=UTC)):
        self.session, self.cwd, self.moment, self.records = session, str(cwd), start, []
        self.path = f".claude/projects/-work-app/{session}.jsonl"
        self._ids = count()

    def add(self, kind, **fields):
        self.moment += timedelta(seconds=1)
        own = {"uuid": f"{self.session}-{next(self._ids)}", "timestamp": self.moment.isoformat()}
        self.records.append({"type": kind, "sessionId": self.session, "cwd": self.cwd} | own | fields)
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, *blocks, id=None, inputs=100, outputs=10):
        usage = {"input_tokens": 1, "cache_read_input_tokens": inputs - 1, "output_tokens": outputs}
        content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        message = {"id": id or f"msg-{self.session}-{next(self._ids)}", "content": content, "usage": usage}
        return self.add("assistant", message=message)

    def tool(self, name="Bash", output="ok", error=False, outcome=None, **arguments):
        call = f"toolu-{self.session}-{next(self._ids)}"
        self.reply({"type": "tool_use", "id": call, "name": name, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": error}
        return self.user([result], toolUseResult=outcome)

    def turn(self, text, calls=1):
        self.user(text)
        for _ in range(calls):
            self.tool(command=f"echo {text}", output=f"output of {text}")
        return self.reply("done")

    def fix(self):
        self.tool(command="python app.py", output="Exit code 127\nbash: python: command not found", error=True)
        return self.tool(command="python3 app.py")

    def compact(self):
        self.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
        return self.user("A summary.", isCompactSummary=True)

    def fork(self, session, start=0, **fields):
        fork = Claude(session, self.cwd, self.moment + timedelta(days=1))
        fork.records = [record | {"sessionId": session} | fields for record in self.records[start:]]
        return fork

    def write(self, forge):
        return forge.write(self.path, self.records)


class Codex:
    """Records of Codex before paginated history."""

    def __init__(self, session, **meta):
        self.session, self.records, self._total, self._ids = session, [], 0, count()
        self.path = f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{session}.jsonl"
        self.add("session_meta", **{"id": session, "cwd": "/work/app"} | meta)

    def add(self, kind, **payload):
        moment = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=len(self.records))
        self.records.append({"timestamp": moment.isoformat(), "type": kind, "payload": payload})
        return self

    def event(self, kind, **payload):
        return self.add("event_msg", type=kind, **payload)

    def item(self, kind, **payload):
        return self.add("response_item", type=kind, **payload)

    def prompt(self, text):
        self.task = f"{self.session}-task{next(self._ids)}"
        self.event("task_started", turn_id=self.task, model_context_window=258_400)
        self.item("message", role="user", content=[{"type": "input_text", "text": f"<environment_context/>{text}"}])
        return self.event("user_message", message=text)

    def call(self, call, name, output, **arguments):
        self.item("function_call", call_id=call, name=name, arguments=json.dumps(arguments))
        return self.item("function_call_output", call_id=call, output=output)

    def say(self, text):
        self.event("agent_message", message=text)
        return self.item("message", role="assistant", content=[{"type": "output_text", "text": text}])

    def count(self, inputs=100, outputs=10, repeat=False):
        self._total += 0 if repeat else inputs
        last = {"input_tokens": inputs, "output_tokens": outputs}
        info = {"total_token_usage": {"input_tokens": self._total, "output_tokens": 1}, "last_token_usage": last}
        return self.event("token_count", info=info)

    def done(self):
        return self.event("task_complete", turn_id=self.task)

    def write(self, forge):
        return forge.write(self.path, self.records)


def dsh_log(events, version=0, session="main", cwd="/work/app", first_seq=0):
    """A frame for the header, and one for each (type, data)."""
    header = {"type": "session", "version": version, "id": session, "createdAt": 1000, "cwd": cwd}
    records = [
        {"type": kind, "seq": first_seq + index, "time": 2000 + index, "data": data}
        for index, (kind, data) in enumerate(events)
    ]
    return b"".join(zstd.compress(lines([record])) for record in [header, *records])


def dsh_turn(number, text):
    message = {"id": f"user{number}", "content": [{"type": "text", "text": text}], "source": {"kind": "user"}}
    return [("turn/start", {"turn": number}), ("user/message", message)]
