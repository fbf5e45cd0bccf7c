"""`python -m tests.stored.make` makes the current schema version's fixture. An earlier one is never made again."""

import json
import tempfile
from pathlib import Path

from forge.events import zstd
from forge.events.log.database import SCHEMA_VERSION
from tests.support.forge import Forge, event, fixed, prompt, step
from tests.support.transcripts import Claude


def fill(forge):
    original = Claude("original").turn("Fix the upload").fix().compact().turn("上传重试")
    for log in (original, original.fork("fork").turn("Another way"), Claude("gone").turn("Something private")):
        log.write(forge)
    forge.call("import")
    forge.call("import", again=True)
    todos = event("todo/write", todos=[{"content": "Ship it", "status": "pending"}])
    start = event("session/start", cwd="/work/app")
    forge.append("sent", start, prompt(), *fixed(), step(id="a"), step(5, 5, supersedes="a"), todos, event("my/own"))
    forge.json("forget", "--session", "gone", "--yes")
    described = ("--description", "When uploads fail", "--body-file", forge.write("body.md", b"Retry twice."))
    forge.json("commit", "retry", *described, "--turns", 1, "--session", "original")
    forge.json("commit", "probe", *described, "--kind", "tool", "--tool-name", "probe", "--tool-plugin", "local")
    forge.json("tools", "probe", "--status", "forged", "--note", "Built")
    forge.json("dismiss", forge.json("lessons", "--all")["lessons"][0]["id"])
    forge.json("plan", "create", "upload", "--task", "Retry", "--task", "Document")
    forge.json("plan", "update", "1.1", "completed")
    flow = b"stage: [{name: a, desc: A, task: [Do], output_files: [body.md]}, {name: b, desc: B, task: [Do]}]"
    forge.json("workflow", "start", forge.write("flow.yaml", flow))
    forge.json("workflow", "journal", "A note")
    forge.json("workflow", "complete")
    forge.json("consult", "send", "Why?", env={"FORGE_CONSULT_COMMAND": "/bin/cat"})


def answers(forge, folder):
    """What users were told, as (method, parameters, answer). Later versions may add to an answer."""
    asked = [(name, {"all": True}) for name in ("sessions", "skills", "tools", "lessons")]
    asked += [(name, {"session": session}) for name in ("signals", "marks", "tasks") for session in forge.sessions()]
    asked += [("search", {"query": "上传", "all": True})]
    asked += [("plan/show", {}), ("workflow/run", {"cwd": str(folder)}), ("consult/calls", {"all": True})]
    found = [(method, params, forge.call(method, **params)) for method, params in asked]
    for _, _, answer in found:
        answer.pop("receipts", None)  # They are kept beside the log, so that no copy of it grants anything.
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        forge = Forge(Path(home))
        try:
            fill(forge)
            expected = {"events": forge.events(), "answers": answers(forge, forge.home)}
            content = Path(forge.json("backup", forge.home / "copy.db")["path"]).read_bytes()
        finally:
            forge.stop()
    here = Path(__file__).parent
    (here / f"schema-{SCHEMA_VERSION}.db.zst").write_bytes(zstd.compress(content))
    (here / f"schema-{SCHEMA_VERSION}.json").write_text(json.dumps(expected) + "\n")
