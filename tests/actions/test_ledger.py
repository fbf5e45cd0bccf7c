import json

from tests.support.forge import RECORDINGS, event, prompt


def propose(forge, tool, why, *options, **more):
    words = (
        "--kind",
        "tool",
        "--tool-name",
        tool,
        "--tool-plugin",
        "reviews",
        "--description",
        "d",
        "--body-file",
        "-",
    )
    return forge.json("commit", "needs", *words, *options, stdin=why.encode(), **more)


def test_an_entry_keeps_its_status_notes_and_evidence_across_sessions(forge):
    forge.append("one", prompt("first"))
    forge.append("two", prompt("skip"), prompt("second"))
    propose(forge, "list_comments", "Rewritten often.\n", "--session", "one", "--turns", 1)
    forge.json("tools", "list_comments", "--status", "abandoned", "--note", "Not worth it.")
    propose(forge, "list_comments", "Again.", "--session", "two", "--turns", 2)
    propose(forge, "other", "Why.")
    forge.call("rebuild")

    (entry,) = forge.json("tools", "list_comments")["tools"]
    assert (entry["status"], entry["why"], entry["turns"]) == ("abandoned", "Again.\n\nNot worth it.", [1, 2])
    assert [(turn["session"], turn["prompt"]) for turn in entry["evidence"]] == [("one", "first"), ("two", "second")]
    assert forge.turns("two", "wasted") == [(False,), (True,)]
    assert [entry["tool"] for entry in forge.json("tools", "--status", "candidate")["tools"]] == ["other"]
    assert "1 candidate, 0 forged, 1 abandoned" in forge.run("tools").stdout
    assert not (forge.home / ".agents").exists()


def test_each_project_has_its_own_ledger(forge):
    (forge.home / "app").mkdir()
    propose(forge, "mine", "Why.", cwd=forge.home / "app")
    assert (len(forge.json("tools")["tools"]), len(forge.json("tools", "--all")["tools"])) == (0, 1)
    assert forge.error("tools", "mine", "--status", "forged")["code"] == "tool_not_found"


def test_a_ledger_follows_its_project_when_that_is_moved(forge):
    old = forge.write("old/.git/config", b'[remote "origin"]\nurl = https://example.com/a/b\n').parent.parent
    forge.append("before", event("session/start", cwd=str(old)), prompt())
    propose(forge, "mine", "Why.", cwd=old)
    new = old.rename(forge.home / "new")
    forge.append("after", event("session/start", cwd=str(new)), prompt())
    (entry,) = forge.json("tools", "mine", "--note", "Still.", cwd=new)["tools"]
    assert (entry["project"], entry["why"]) == (str(new), "Why.\n\nStill.")
    forge.json("forget", "--tool", "mine", "--yes", cwd=new)
    assert forge.json("tools", "--all")["tools"] == []


def test_the_original_plugins_ledger_and_distilled_turns_are_imported_once(forge):
    entry = {"plugin": "p", "skill": "s", "why": "Old.", "status": "forged", "turns": [3, None]}
    entry |= {"createdAt": "2026-09-01T00:00:00.000Z", "updatedAt": "2026-09-02T00:00:00.000Z"}
    fork = "77387600-202a-49a0-b273-907537d900ed"
    files = {
        "tools": {"candidates": {"old_tool": entry}},
        "index-session-main": {"sessionId": "session-main", "turns": [{"turn": None}, {"turn": 2, "wasted": True}]},
        "index-fork": {"sessionId": fork, "turns": [{"turn": 5, "wasted": True}]},
        "index-gone": {"sessionId": "gone", "turns": [{"turn": 1, "wasted": True}]},
        "marks-session-main": {"sessionId": "session-main", "candidates": [{"turn": 1, "wasted": False}]},
    }
    for name, content in files.items():
        forge.write(f"app/.dsh/skill-forge-{name}.json", b"\xef\xbb\xbf" + json.dumps(content, indent=2).encode())
    app = forge.home / "app"

    imported = forge.json("import", RECORDINGS / "dsh-v4", app)["plugin"]
    assert (imported["tools"], imported["distilled"], len(imported["warnings"])) == (1, 2, 1)
    assert [turn for turn, wasted in forge.turns("session-main", "turn", "wasted") if wasted] == [2]
    assert forge.turns(fork, "wasted") == [(True,)]
    (shown,) = forge.json("tools", cwd=app)["tools"]
    assert {key: shown[key] for key in entry} == entry | {"turns": [3]}

    forge.json("tools", "old_tool", "--status", "abandoned", cwd=app)
    assert forge.json("import", cwd=app)["plugin"]["tools"] == 0
    assert forge.json("tools", cwd=app)["tools"][0]["status"] == "abandoned"
    assert forge.error("import", forge.write("skill-forge-tools.json", b"{broken"))["code"] == "unknown_format"
