"""`python -m tests.stored.make` pins the checked-out version, when it is released. A pinned one is never made again."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from forge.config.version import VERSION
from forge.events import zstd
from tests.support.forge import Forge, event, fixed, prompt, step
from tests.support.transcripts import Claude

RECORDED = ("claude-headless", "codex-headless", "gemini-headless", "dsh-v4")


def record(forge):
    original = Claude("original").turn("Fix the upload").fix().compact().turn("上传重试")
    logs = [original, original.fork("fork").turn("Another way"), Claude("gone").turn("Something private")]
    for name in ("first", "second", "third"):
        log = Claude(name, start=datetime(2026, 4, len(logs), tzinfo=UTC)).user("Count the late orders")
        log.tool(command="pytest -q", output="Exit code 127\nbash: pytest: command not found", error=True)
        log.tool(command="uv run pytest -q", output="3 passed")
        script = f"import sqlite3\ndb = sqlite3.connect('orders.db')\nfor row in db.execute('SELECT * FROM {name}'):"
        logs.append(log.tool(command=f"python3 - <<'EOF'\n{script}\n    print(row[0], row[1])\nEOF").reply("done"))
    for log in logs:
        log.write(forge)
    forge.call("import")
    forge.call("import", again=True)
    for recording in RECORDED:
        forge.lay_out(recording)
    forge.call("import")
    todos = event("todo/write", todos=[{"content": "Ship it", "status": "pending"}])
    start = event("session/start", cwd="/work/app")
    forge.append("sent", start, prompt(), *fixed(), step(id="a"), step(5, 5, supersedes="a"), todos, event("my/own"))
    forge.json("forget", "--session", "gone", "--yes")

    paused = Claude("paused", start=datetime.now(UTC) - timedelta(minutes=1)).turn("Before the pause")
    paused.write(forge)
    forge.json("import")
    forge.json("pause")
    paused.moment = datetime.now(UTC) - timedelta(seconds=1)
    paused.user("Said during the pause").write(forge)
    forge.json("resume")
    forge.json("import")


def decide(forge):
    described = ("--description", "When uploads fail", "--body-file", forge.write("body.md", b"Retry twice."))
    forge.json("commit", "retry", *described, "--turns", 1, "--session", "original")
    forge.json("commit", "probe", *described, "--kind", "tool", "--tool-name", "probe", "--tool-plugin", "local")
    forge.json("tools", "probe", "--status", "forged", "--note", "Built")
    lessons = {row["signature"]: row["id"] for row in forge.json("lessons", "--all")["lessons"]}
    forge.json("dismiss", next(found for text, found in lessons.items() if "python" in text))
    forge.json(
        "draft",
        next(found for text, found in lessons.items() if "pytest" in text),
        "--all",
        "--commit",
        "--scope",
        "user",
    )
    candidates = forge.json("candidates", "--all")["candidates"]
    forge.json("dismiss", next(row["id"] for row in candidates if "orders.db" in json.dumps(row)))
    forge.json("plan", "create", "upload", "--task", "Retry", "--task", "Document")
    forge.json("plan", "update", "1.1", "completed")
    flow = b"stage: [{name: a, desc: A, task: [Do], output_files: [body.md]}, {name: b, desc: B, task: [Do]}]"
    forge.json("workflow", "start", forge.write("flow.yaml", flow))
    forge.json("workflow", "journal", "A note")
    forge.json("workflow", "complete")
    forge.json("consult", "send", "Why?", env={"FORGE_CONSULT_COMMAND": "/bin/cat"})


def fill(forge):
    record(forge)
    decide(forge)


def answers(forge, folder):
    """What users were told, as (method, parameters, answer). Later versions may add to an answer."""
    asked = [(name, {"all": True}) for name in ("sessions", "skills", "tools", "lessons", "candidates")]
    asked += [(name, {"session": session}) for name in ("signals", "marks", "tasks") for session in forge.sessions()]
    asked += [("extract", {"session": "original", "start": 1, "end": 2}), ("search", {"query": "上传", "all": True})]
    asked += [("plan/show", {}), ("workflow/run", {"cwd": str(folder)}), ("consult/calls", {"all": True})]
    found = [(method, params, forge.call(method, **params)) for method, params in asked]
    for _, _, answer in found:
        answer.pop("receipts", None)  # They are kept beside the log, so that no copy of it grants anything.
        for skill in answer.get("skills", ()):
            del skill["problem"]  # It is about the installed files.
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        forge = Forge(Path(home))
        try:
            fill(forge)
            expected = {"events": forge.events(), "answers": answers(forge, forge.home)}
            files = {
                "answers.json": json.dumps(expected).encode(),
                "export.jsonl": forge.run("export").stdout.encode(),
                "forge.db": Path(forge.json("backup", forge.home / "copy.db")["path"]).read_bytes(),
            }
        finally:
            forge.stop()
    (folder := Path(__file__).parent / VERSION).mkdir()
    for name, content in files.items():
        (folder / f"{name}.zst").write_bytes(zstd.compress(content))
