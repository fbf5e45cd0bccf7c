import json
import shutil
import subprocess

import pytest

from forge.actions.setup import launchers
from forge.config.paths import Home
from forge.config.settings import SettingsFile
from tests.support.forge import event, eventually, prompt, ran
from tests.support.transcripts import Claude, Codex, dsh_log, dsh_turn


def git(folder, *words):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *map(str, words)], cwd=folder, check=True)


def repository(folder, *worktrees):
    git(folder, "init", "-q")
    git(folder, "remote", "add", "origin", f"git@example.com:us/{folder.name}.git")
    git(folder, "commit", "-qm", "first", "--allow-empty")
    for worktree in worktrees:
        git(folder, "worktree", "add", "-q", "--detach", worktree)


def excludes(tmp_path, entry, folder):
    (tmp_path / "config.toml").write_text(f"exclude = ['''{entry}''']")
    return SettingsFile(str(tmp_path / "config.toml")).current().excludes(str(tmp_path / folder))


@pytest.mark.parametrize(
    "entry",
    [
        "~/my café ",
        " ~/my café/",
        "~/my café\xa0",
        '"~/my café"',
        "$HOME/my\\ café",
        "/x, ~/my café",
        "~/My CAFE\u0301",
    ],
)
def test_an_untidy_entry_means_its_folder(tmp_path, monkeypatch, entry):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "my café").mkdir()
    assert [excludes(tmp_path, entry, folder) for folder in ("my café/a", "my cafés")] == [True, False]


def test_folders_that_really_have_such_names_are_told_apart(tmp_path):
    for name in ("work", "work ", "Work"):
        (tmp_path / name).mkdir(exist_ok=True)
    assert [excludes(tmp_path, tmp_path / "work ", folder) for folder in ("work ", "work")] == [True, False]
    assert excludes(tmp_path, tmp_path / "work", "Work") == (tmp_path / "work").samefile(tmp_path / "Work")


def test_worktrees_are_excluded_with_their_repository_even_once_removed(forge):
    home = forge.home
    repository(home / "clients/acme", home / "there", home / "removed")
    repository(home / "open", home / "branch")
    shutil.rmtree(home / "removed")
    forge.configure('exclude = ["~/clients", "~/open/private"]')
    for number, folder in enumerate(("there/src", "removed/src", "branch/private")):
        Claude(f"s{number}", home / folder).turn("hush").write(forge)
    pruned = Codex("pruned", cwd=str(home / "pruned"), git={"repository_url": "https://example.com/us/acme"})
    forge.write(pruned.path, pruned.records)
    Claude("kept", home / "branch").turn("kept").write(forge)
    forge.call("import")
    assert forge.sessions().keys() == {"kept"}
    assert b"hush" not in forge.stored_bytes()


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_session_is_stored_only_until_a_call_enters_an_excluded_folder(forge, in_pieces):
    forge.configure('exclude = ["~/acme"]')
    calls = {
        "cd": {"command": "ls && cd ../acme/src && cat hush"},
        "workdir": {"command": "cat hush", "workdir": str(forge.home / "acme")},
        "read": {"file_path": "~/acme/hush"},
    }
    for name, arguments in calls.items():
        log = Claude(name, forge.home / "open").turn("before").tool(output="hush", **arguments).turn("hush")
        for piece in [[record] for record in log.records] if in_pieces else [log.records]:
            forge.write(log.path, piece, "ab")
            forge.call("import")
        assert forge.turns(name, "prompt", "toolCalls") == [("before", 1)]
        assert forge.append(name, prompt("hush"))["excluded"]
    forge.configure('exclude = ["~/acme", "/more"]')
    forge.call("import", again=in_pieces)
    assert b"hush" not in forge.stored_bytes()
    forge.configure("")
    eventually(lambda: len(forge.turns("cd")) == 2)


def test_the_report_of_a_subagent_that_was_sent_there_stays_out(forge):
    forge.configure('exclude = ["~/acme"]')
    log = Claude("s", forge.home / "open").user("before")
    log.tool("Agent", "hush", prompt="Sum up the hush notes in ~/acme/docs.").tool("Agent", "kept", prompt="Read src.")
    log.write(forge)
    forge.call("import")
    assert [each["data"]["output"] for each in forge.events(types=["tool/result"])] == ["", "kept"]
    assert b"hush" not in forge.stored_bytes()


def test_so_does_that_of_one_which_went_there_by_itself_in_whatever_order_they_are_read(forge):
    forge.configure('exclude = ["~/acme"]')
    there, here = forge.home / "acme", forge.home / "open"

    def subagent(parent, cwd, **arguments):
        log = Claude(parent, cwd).user("Look around.").tool("Read", **arguments).reply("done")
        return [record | {"isSidechain": True, "agentId": f"of-{parent}"} for record in log.records]

    ways = {"began": (there, "a"), "read": (here, "~/acme/a"), "relayed": (here, "~/acme/a"), "live": (here, "~/acme")}
    for name, (cwd, path) in (ways | {"innocent": (here, "a")}).items():
        report, records = "kept" if name == "innocent" else "hush", subagent(name, cwd, file_path=path)
        log = Claude(name, here).user("before")
        if name == "relayed":
            log.records += records
        else:
            forge.write(f".claude/projects/-work-app/{name}/subagents/agent-of-{name}.jsonl", records)
        if name == "live":
            forge.call("import")
        log.tool("Agent", report, prompt="Look around.").tool("TaskOutput", report, task_id="1")
        log.user(f"<task-notification><result>{report}</result></task-notification>").turn("after").write(forge)
    mail = {"type": "input_text", "text": "hush"}
    Codex("a-parent", cwd=str(here)).prompt("before").item("agent_message", recipient="/", content=[mail]).write(forge)
    Codex("b-child", cwd=str(there), parent_thread_id="a-parent").prompt("hush").write(forge)
    Codex("c-child", cwd=str(here), parent_thread_id="d-parent").prompt("hush").write(forge)
    Codex("d-parent", cwd=str(there)).prompt("hush").write(forge)
    forge.call("import")
    for name in (*ways, "innocent"):
        outputs = [each["data"]["output"] for each in forge.events(session=name, types=["tool/result"])]
        assert outputs == ["kept" * (name == "innocent")] * 2 + ["output of after"]
    assert "a-parent" in forge.sessions()
    assert b"hush" not in forge.stored_bytes()


def test_a_report_stays_out_of_forks_and_of_every_call_that_fetches_it(forge):
    forge.configure('exclude = ["~/acme"]')
    here, saved = forge.home / "open", "/tmp/claude-501/-work-app/tasks/a1f.output"
    agent = Claude("m", here).user("Look around.").tool("Read", "hush", file_path="~/acme/a").reply("hush")
    records = [record | {"isSidechain": True, "agentId": "a1f"} for record in agent.records]
    own = forge.write(".claude/projects/-work-app/m/subagents/agent-a1f.jsonl", records)
    log = Claude("m", here).user("before").tool("Agent", "hush", prompt="Look around.")
    log.tool("Read", "hush", file_path=saved).tool(command=f"tail -5 {own}", output="hush")
    log.tool("Skill", "completed (forked execution): hush", skill="survey")
    log.user("<task-notification><result>hush</result></task-notification>").write(forge)
    log.fork("a").turn("after").write(forge)
    log.fork("z").turn("after").write(forge)
    log.fork("named", requestSessionId="m").turn("after").write(forge)
    forge.call("import")
    log.fork("late").turn("after").write(forge)
    forge.call("import")
    for name in ("m", "a", "z", "named", "late"):
        outputs = [each["data"]["output"] for each in forge.events(session=name, types=["tool/result"])]
        assert outputs == [""] * 4 + ["output of after"] * (name != "m"), name
    assert b"hush" not in forge.stored_bytes()


def test_a_call_that_names_a_path_there_is_blanked_and_the_session_goes_on(forge):
    forge.write("my acme/notes", b"")
    forge.write("open/kept", b"")
    (forge.home / "open/link").symlink_to(forge.home / "my acme")
    forge.configure('exclude = ["~/my acme", "~/open/private"]')
    naming = [
        "cat ~/my\\ acme/notes",
        'wc < "$HOME/my acme/gone"',
        "cat ${HOME}/open/private/a",
        "cd .. && grep -r x 'my acme'",
        "git -C private log",
        "tool --file=./private/a",
        "cat ~/my*/notes",
        "cat link/notes",
        f"""python -c "print(open('{forge.home}/my acme/notes').read())" """,
    ]
    for name, size in (("s", 3), ("whole", 100)):
        log = Claude(name, forge.home / "open").user("before").tool("mcp__fs__fetch", "hush", source="~/my acme/notes")
        for command in naming:
            log.tool(command=f"{command} # hush", output="hush")
        log.tool(command="grep -rn x . ~/open/privateer", output="./private/a:1:hush\n./private/a-2-hush\n./kept:1:x")
        log.tool(command="cd .. && grep -r x .", output="./my acme/notes:hush\n./open/kept:x")
        log.user("<bash-input>cat private/a</bash-input>").user("<bash-stdout>hush</bash-stdout>")
        log.turn("after").user("<bash-stdout>a later one</bash-stdout>")
        for start in range(0, len(log.records), size):
            forge.write(log.path, log.records[start : start + size], "ab")
            forge.call("import")
        results = forge.events(session=name, types=["tool/result"])
        assert [each["data"]["output"] for each in results] == [""] * 10 + [
            "./kept:1:x",
            "./open/kept:x",
            "output of after",
        ]
    assert forge.turns("s", "prompt", "toolCalls") == [("before", 12), ("!cat private/a", 0), ("after", 1)]

    for each in (*ran("c", "cat ~/open/private/a", "hush"), *ran("c", "ls", "the id is used again")):
        forge.append("socket", each)
    forge.append("socket", event("context/message", text="$ cat ~/open/private/a\nhush"))
    call, _ = ran("d", "tail -f ~/open/private/a")
    assert forge.append("socket", call, event("tool/result", call="d", output="hush", running=True))["excluded"]
    assert b"hush" not in (stored := forge.stored_bytes()) and b"used again" in stored and b"a later one" in stored


def test_an_agent_on_the_socket_can_say_that_it_moved(forge):
    forge.configure('exclude = ["/clients/acme"]')
    forge.append("s", event("session/start", cwd="/work"), prompt("about /clients/acme"), *ran("c", "cd /clients"))
    assert forge.append("s", event("session/start", movedTo="/clients/acme/app"), prompt("hush"))["excluded"]
    forge.configure('exclude = ["/clients"]')
    assert forge.append("s", prompt("hush"))["excluded"]
    assert len(forge.turns("s")) == 1


@pytest.mark.parametrize("running", [False, True])
def test_the_variable_holds_whoever_starts_the_daemon_until_it_is_lifted(forge, running):
    forge.configure('exclude = ["/listed"]')
    if running:
        forge.start()
    variable = {"FORGE_EXCLUDE": "/work "}
    forge.json("sessions", env=variable)
    Claude("s").turn("hush").write(forge)
    Claude("t", "/listed").turn("hush").write(forge)
    assert forge.call("import")["sessions"] == 0
    if running:
        forge.stop()
    assert forge.json("import")["sessions"] == 0
    assert forge.json("status")["excluded"] == ["/listed", "/work"]
    assert "/work: kept until" in forge.run("exclude").stdout

    assert forge.error("exclude", "--undo", "/work", env={"CODEX_THREAD_ID": "s"})["code"] == "needs_a_person"
    assert "FORGE_EXCLUDE" in forge.error("exclude", "--undo", "/work", env=variable)["message"]
    assert "config.toml" in forge.error("exclude", "--undo", "/listed")["message"]
    forge.json("exclude", "--undo", "/work")
    eventually(lambda: forge.sessions().keys() == {"s"})


def test_a_bare_environment_still_follows_the_settings_file_that_it_cannot_see(tmp_path, monkeypatch):
    monkeypatch.delenv("FORGE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "moved"))
    (file := tmp_path / "moved/forge/config.toml").parent.mkdir(parents=True)
    file.write_text('exclude = ["/work"]')
    SettingsFile(Home().settings).keep_own()
    monkeypatch.delenv("XDG_CONFIG_HOME")
    assert (bare := SettingsFile(Home().settings)).current().exclude == ("/work",)
    file.write_text("")
    assert bare.current().exclude == ()


def test_plain_folders_below_a_home_that_is_a_repository_are_projects_of_their_own(forge, new_forge):
    repository(forge.home)
    for name in ("taxes", "novel", "empty"):
        (forge.home / name).mkdir()
    Claude("taxes", forge.home / "taxes").turn("one").write(forge)
    # Under another HOME, the folder is given the project that version 0.1 gave it.
    earlier = new_forge()
    earlier.json("import", forge.home / ".claude")
    assert earlier.sessions()["taxes"]["project"] == str(forge.home)
    forge.folder.mkdir()
    earlier.json("backup", forge.folder / "forge.db")
    novel = Codex(
        "novel", cwd=str(forge.home / "novel"), git={"repository_url": f"git@example.com:us/{forge.home.name}"}
    )
    forge.write(novel.path, novel.records)
    for command in ("import", "rebuild"):
        forge.json(command)
        assert {name: each["project"] for name, each in forge.sessions().items()} == {
            name: str(forge.home / name) for name in ("taxes", "novel")
        }
    assert forge.json("sessions")["sessions"] == []
    assert forge.json("brief", cwd=forge.home / "taxes")["session"] == "taxes"
    for command, folder in (
        ("brief", ""),
        ("mark", "empty"),
        ("brief", "empty"),
        ("tasks", "empty"),
        ("signals", "empty"),
    ):
        assert forge.error(command, cwd=forge.home / folder)["code"] == "session_not_found"


def test_a_hook_passes_its_variable_to_a_running_daemon(forge):
    forge.start()
    payload = {"hook_event_name": "PostToolUse", "session_id": "s"}
    variables = forge.env | {"FORGE_EXCLUDE": '/a "b\\é:/work'}
    line = launchers.hook_line("claude")
    subprocess.run(line, shell=True, input=json.dumps(payload).encode(), env=variables, check=True)
    eventually(lambda: forge.json("status")["excluded"] == ['/a "b\\é', "/work"])


def test_each_hosts_change_of_folder_ends_the_recording(forge):
    forge.configure('exclude = ["/acme"]')
    claude = Claude("claude").turn("before")
    claude.cwd = "/acme/app"
    claude.turn("hush").cwd = "/work/app"
    claude.turn("hush again").write(forge)
    relocated = Claude("relocated").turn("before")
    relocated.records.append({"type": "relocated", "sessionId": "relocated", "relocatedCwd": "/acme"})
    relocated.turn("hush").write(forge)
    Codex("codex").prompt("before").done().add("turn_context", cwd="/acme").prompt("hush").write(forge)
    moved = [*dsh_turn(1, "before"), ("working-directory/change", {"cwd": "/acme"}), *dsh_turn(2, "hush")]
    forge.write(".dsh/sessions/--work--/dsh/session.jsonl.zstd", dsh_log(moved, session="dsh"))
    typed = [{"id": text, "type": "user", "content": [{"text": text}]} for text in ("before", "hush")]
    header = {"sessionId": "gemini", "projectHash": "0", "directories": ["/work/app"]}
    added = {"$set": {"directories": ["/work/app", "/acme"]}}
    forge.write(".gemini/tmp/app/chats/session-1.jsonl", [header, typed[0], added, typed[1]])
    forge.call("import")
    for name in ("claude", "relocated", "codex", "dsh", "gemini"):
        assert forge.turns(name, "prompt") == [("before",)]
    assert b"hush" not in forge.stored_bytes()
    assert b"acme" not in forge.stored_bytes()


def test_a_session_stops_growing_when_the_folder_that_it_has_moved_to_is_listed(forge):
    log = Claude("s").turn("before")
    log.cwd = "/acme"
    log.turn("not listed yet").write(forge)
    forge.call("import")
    forge.json("exclude", "/acme")
    log.turn("hush").write(forge)
    forge.call("import")
    assert len(forge.turns("s")) == 2


def test_a_folder_that_is_listed_while_a_call_runs_keeps_its_result_out(forge):
    (private := forge.home / "clients").mkdir()
    given = {"1": {"command": f"cat {private}/notes"}, "2": {"command": "ls"}}
    calls = [event("tool/call", call=call, name="bash", input=each) for call, each in given.items()]
    calls.append(event("tool/call", call="3", name="Read", input={"path": f"{private}/notes"}))
    forge.append("s", event("session/start", cwd=str(forge.home)), prompt(), *calls)
    forge.json("exclude", private)
    for call in "123":
        forge.append("s", event("tool/result", call=call, output=f"text {call}"))
    assert [each["data"]["output"] for each in forge.events() if each["type"] == "tool/result"] == ["", "text 2", ""]
