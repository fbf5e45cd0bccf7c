"""The demo's made-up sessions: a few days of work on a web shop. docs/walkthrough.md shows what forge makes of them."""

import json
import time
from collections.abc import Iterator

from forge.config.hosts import NAMES
from forge.events.client.shapes import Json

_DAY, _PAUSE = 86_400_000, 20_000
_MODELS = ("claude-sonnet-4-5", "gpt-5")  # of the first two hosts
_NO_MODULE = "ImportError while loading conftest 'tests/conftest.py'.\nE   ModuleNotFoundError: No module named 'shop'"
_NO_UPSTREAM = "fatal: The current branch {} has no upstream branch."
_COMMENTS = "gh api repos/acme/shop/pulls/{}/comments --jq '.[] | {{path, line, body}}'"
_RULE = "Always update the changelog."
# A session's id, its request, and the module that it is about.
_WORK = (
    ("a1f3c2d0", "Round taxes per line, not per order.", "taxes"),
    ("b7e94a15", "Fix the flaky cart test.", "cart"),
    ("c25d80be", "Retry failed payment webhooks.", "webhooks"),
    ("d90b6f47", "Add gift cards to the checkout. Never touch the migrations folder.", "checkout"),
)


def event_lines(project: str) -> Iterator[tuple[str, bytes]]:
    """Each session's id and events, a day apart, and the last one an hour ago."""
    now = round(time.time() * 1000)
    for index, (session, request, module) in enumerate(_WORK):
        start = now - (len(_WORK) - 1 - index) * _DAY - _DAY // 24
        events = [_event("session/start", host=NAMES[index % 2], cwd=project), *_session(index, request, module)]
        lines = (json.dumps(event | {"time": start + at * _PAUSE}) + "\n" for at, event in enumerate(events))
        yield session, "".join(lines).encode()


def _event(kind: str, **data: object) -> Json:
    return {"type": kind, "data": data}


def _session(index: int, request: str, module: str) -> list[Json]:
    events: list[Json] = []

    def call(name: str, given: Json, output: str, status: int = 0) -> None:
        key, tokens = f"c{len(events)}", 18_000 + 900 * len(events)
        used = {"inputTokens": tokens, "cacheReadTokens": tokens - 3000, "outputTokens": 350}
        events.append(_event("tool/call", call=key, name=name, input=given))
        events.append(_event("step/end", model=_MODELS[index % 2], **used))
        events.append(_event("tool/result", call=key, output=output, exitCode=status))

    def shell(command: str, output: str, status: int = 0) -> None:
        call("Bash", {"command": command}, output, status)

    def turn(reply: str, prompt: str) -> None:
        events.extend(
            [_event("assistant/message", text=reply), _event("turn/end"), _event("user/message", text=prompt)]
        )

    events.append(_event("user/message", text=request))
    call("Edit", {"path": f"src/shop/{module}.py"}, "Edited.")
    shell(f"pytest tests/test_{module}.py", _NO_MODULE, 4)
    shell(f"uv run pytest tests/test_{module}.py", "12 passed in 0.41s")
    if index < len(_WORK) - 1:
        turn("Done, and the tests pass.", f"{_RULE} Then push it.")
        call("Edit", {"path": "CHANGELOG.md"}, "Edited.")
        if index:
            shell("git push", _NO_UPSTREAM.format(module), 128)
        shell(f"git push -u origin {module}", f" * [new branch] {module} -> {module}")
        turn("Pushed.", ("What did the review say?", "Any comments yet?", "Deal with the feedback.")[index])
        shell(_COMMENTS.format(41 + index), '{"path": "CHANGELOG.md", "line": 3, "body": "Looks good."}')
        return [*events, _event("assistant/message", text="The review asks for no changes."), _event("turn/end")]
    tasks = {"Apply a balance at checkout": "completed", "Refund to the card": "in_progress", "Document it": "pending"}
    return [*events, _event("todo/write", todos=[{"content": text, "status": is_} for text, is_ in tasks.items()])]
