import re
import shlex

from forge.events.model import DECISIONS
from tests.support.forge import event, prompt, ran

ASKED, RAN = "Move the hush ledger to the new host", "scp hush.db new-host:/srv/data"


def commit(forge, name, body, *words, **more):
    words = ("commit", name, "--description", "When it applies", "--body-file", "-", *words)
    return forge.json(*words, stdin=body.encode(), **more)


def test_forget_names_what_quotes_the_session_and_each_command_that_it_gives_leaves_no_trace(new_forge):
    forge, restored = new_forge(), new_forge()
    (project := forge.home / "my app").mkdir()
    forge.append("s", event("session/start", cwd=str(project)), prompt(ASKED), *ran("a", RAN), *ran("b", "make test"))
    forge.json("draft", "--turns", 1, "--session", "s", "--commit", "--name", "drafted", cwd=project)
    forge.json("skills", "retire", "drafted", cwd=project)
    forge.write(".agents/skills/copied/SKILL.md", b"caf\xe9 hush")
    commit(forge, "copied", f"Run `{RAN}` first.", "--force")
    commit(forge, "copied", "Nothing of it is left in this version.")
    commit(forge, "mover", f"Asked: {ASKED}", "--kind", "tool", "--tool-name", "mover", "--tool-plugin", "p")
    commit(forge, "other", "Run `make test`, then `make release VERSION=next`.")
    forge.append("s", *ran("c", "make release VERSION=next"))
    forge.append(DECISIONS, event("stage/journal", run="ab", stage="cd", session="s", text="done"))
    older = forge.write("older.jsonl", forge.run("export").stdout.encode())

    stays = [(each["kind"], each["name"]) for each in forge.call("forget", session="s")["stays"]]
    assert stays == [("run", "ab"), ("skill", "copied"), ("skill", "drafted"), ("tool", "mover")]
    commands = re.findall("`forge-cli (.*)`", forge.error("forget", "--session", "s")["message"])
    assert re.findall("`forge-cli (.*)`", forge.run("forget", "--session", "s", "--yes").stdout) == commands
    for words in map(shlex.split, commands):
        assert forge.error(*words)["code"] == "confirmation_required"
        assert b"hush" in forge.stored_bytes()
        forge.json(*words, "--yes")
        assert forge.error(*words, "--yes")["code"] in ("skill_not_found", "tool_not_found", "run_not_found")
    assert [path.parent.name for path in forge.home.rglob("SKILL.md")] == ["other"]

    restored.json("import", restored.write("log.jsonl", forge.run("export").stdout.encode()))
    for each in (forge, restored):
        each.json("import", older)
        each.call("rebuild")
        assert b"hush" not in each.stored_bytes()
        assert [skill["name"] for skill in each.call("skills", all=True)["skills"]] == ["other"]
        assert "make test" in each.json("skills", "show", "other")["content"]
    assert commit(forge, "copied", "Anew.")["version"] == 1


def test_only_the_named_skill_goes_and_a_file_that_was_edited_stays(forge):
    (forge.home / ".claude").mkdir()
    (project := forge.home / "app").mkdir()
    ours = commit(forge, "retry", "Mine.")["paths"]
    first, second = commit(forge, "retry", "The project's.", "--scope", "project", cwd=project)["paths"]
    forge.write(second, b"Edited.")
    assert forge.error("forget", "--skill", "retry", "--yes", cwd=project)["code"] == "ambiguous_skill"
    done = forge.json("forget", "--skill", "retry", "--scope", "project", "--yes", cwd=project)
    assert (done["paths"], done["warnings"]) == ([first], [f"{second} is not forge's text, and stays"])
    assert sorted(map(str, forge.home.rglob("SKILL.md"))) == sorted([*ours, second])
    assert [skill["scope"] for skill in forge.json("skills", cwd=project)["skills"]] == ["user"]
    for words in (["--skill", "a", "--tool", "b"], ["--skill", "a", "--session", "s"], ["--tool", ""]):
        assert forge.error("forget", *words, status=2)["code"] == "usage"
