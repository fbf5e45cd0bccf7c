import os
import subprocess

import pytest
import skills_ref

from forge.actions.skills import rules, scripts
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.model import DECISIONS
from tests.support.forge import event, prompt, ran

pytestmark = pytest.mark.usefixtures("started")


def commit(forge, *words, body="Run `scripts/state.sh ID`.", run="json"):
    words = ("commit", "job-state", "--description", "Use to see a job's state", "--body-file", "-", *words)
    return getattr(forge, run)(*words, stdin=body.encode())


def script(forge, says, name="state.sh"):
    return forge.write(f"work/{name}", f"\ufeff#!/bin/sh\r\necho {says}\r\n".encode())


def output(path):
    return subprocess.check_output([path], text=True).strip()


def test_scripts_are_installed_versioned_retired_restored_and_forgotten_with_their_skill(forge):
    (forge.home / ".claude").mkdir()
    folders = [forge.home / each / "skills/job-state" for each in (".agents", ".claude")]
    commit(forge, "--script", script(forge, "hush-one"), "--script", script(forge, "other", "other.sh"))
    assert [(skills_ref.validate(each), output(each / "scripts/state.sh")) for each in folders] == [
        ([], "hush-one")
    ] * 2
    assert "`scripts/other.sh`" in (folders[0] / "SKILL.md").read_text()

    assert "other.sh" in commit(forge, "--script", script(forge, "two"))["warnings"][0]
    commit(forge, body="Better: `scripts/state.sh ID`.")
    assert [output(each) for each in (folders[1] / "scripts").iterdir()] == ["two"]
    forge.json("skills", "retire", "job-state")
    assert not any(each.exists() for each in folders)
    forge.json("skills", "restore", "job-state", "--version", 1)
    assert sorted(map(output, (folders[1] / "scripts").iterdir())) == ["hush-one", "other"]
    assert "hush-one" in forge.json("skills", "show", "job-state")["scriptTexts"]["state.sh"]

    forge.json("forget", "--skill", "job-state", "--yes")
    assert not any(each.exists() for each in folders)
    assert b"hush-one" not in forge.stored_bytes()


@pytest.mark.parametrize(
    ("given", "named"),
    [
        *(({name: "x"}, "script's name") for name in ("../up", "a/b", "..", ".env", "", "a\n", "-rf", "SKILL.md")),
        ({"a.sh": "x", "A.sh": "y"}, "case"),
        ({"a.sh": " "}, "empty"),
        ({"a.sh": "x" * 5001}, "5,000"),
        ({"a.sh": "#!/bin/sh\nTOKEN=ghp_" + "a1" * 18}, "line 2 of the script a.sh holds a secret"),
    ],
)
def test_a_script_that_breaks_a_rule_is_refused(given, named):
    with pytest.raises(ForgeError, match=named):
        rules.check(rules.Draft("ok", "d", "b", scripts=given), 5000)


def test_neither_a_name_in_the_log_nor_a_link_leads_outside_the_skills_folder(forge):
    about = {"name": "job-state", "project": None, "cause": "commit", "kind": "guidance", "description": "d"}
    file = {"content": "x", "sha256": "0"}
    forge.append(DECISIONS, event("skill/version", turns=[], scripts=[{"name": "../../up", **file}], **file, **about))
    assert forge.error("skills", "restore", "job-state")["code"] == "invalid_skill"
    assert not (forge.home / ".agents").exists()

    outside = forge.write("bin/state.sh", b"mine")
    (folder := forge.home / ".agents/skills/job-state").mkdir(parents=True)
    (folder / "scripts").symlink_to(outside.parent)
    assert "outside" in commit(forge, "--script", script(forge, "one"), "--force", run="error")["message"]
    forge.json("skills", "retire", "job-state", "--force")
    assert outside.read_text() == "mine"


def test_an_agent_can_give_only_a_script_that_is_in_its_project(forge, monkeypatch):
    monkeypatch.setenv("HOME", str(forge.home))
    inside, outside = script(forge, "one"), forge.write("private/notes", b"mine")
    (forge.home / "work/link").symlink_to(outside)
    workspace = Workspace(str(inside.parent)).changed(through_mcp=True)
    assert scripts.read(workspace, ["state.sh"]) == {"state.sh": "#!/bin/sh\necho one\n"}
    for path in (str(outside), "../private/notes", "link"):
        with pytest.raises(ForgeError, match="outside the project"):
            scripts.read(workspace, [path])


def test_a_candidate_becomes_forged_and_another_under_its_name_does_not(forge):
    commands = ("curl -s http://localhost/v1/jobs/{} | jq .state", "psql app -c 'select * from users where id = {}'")
    for number in range(6):
        calls = [each for call, text in enumerate(commands) for each in ran(f"c{call}", text.format(number))]
        forge.append(f"s{number}", event("session/start", cwd=str(forge.home)), prompt(), *calls)
    first, second = (each["id"] for each in forge.json("candidates")["candidates"])
    assert commit(forge, "--script", script(forge, "one"), "--candidate", first)["tool"] == "job_state"
    (entry,) = forge.json("tools")["tools"]
    assert (entry["status"], entry["candidate"], output(entry["script"])) == ("forged", first, "one")
    forge.json("skills", "retire", "job-state")
    assert forge.json("tools")["tools"][0]["script"] is None
    assert "is not installed" in forge.run("tools", "job_state").stdout

    forge.json("draft", second, "--commit", "--tool-name", "job_state")
    (entry,) = forge.json("tools")["tools"]
    assert (entry["status"], entry["candidate"], entry["rewriting"]) == ("candidate", second, None)
    move = forge.call("tools/history", project=os.fspath(forge.home), tool="job_state")["changes"][-1]
    assert (move["from"], move["status"], first in move["note"]) == ("forged", "candidate", True)
