import json
import os
import plistlib
import random
import shutil
import subprocess
import tomllib
from functools import partial
from pathlib import Path

import pytest
import skills_ref
import yaml

from forge.actions.setup import apply, edits, launchers, plan, service
from forge.actions.setup.jsonc import Document
from forge.config.hosts import HOSTS
from forge.config.hosts.facts import PLAIN_SERVER, Host, OwnFile, Server

edit_hooks = partial(edits.hooks, "claude", HOSTS["claude"].setup[0])
edit_json = partial(edits.json_server, HOSTS["claude"].setup[1])
edit_toml = partial(edits.toml_server, HOSTS["codex"].setup[1])


def edit_rows(text, wanted):
    return plan.host_links("dsh")[0].edit(text, wanted)


THEIRS = {
    ".claude/settings.json": b'{\n    "model": "\xe6\x85\xa2",\n'
    b'    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say"}]}]}\n}',
    ".claude.json": b'{"numStartups":3,"mcpServers":{"notes":{"command":"notes"}}}',
    ".codex/config.toml": b'# mine\nmodel = "x"  # why\n\n[mcp_servers.notes]\ncommand = "notes"\n\n[other]\na = 1\n',
    ".gemini/settings.json": b'\xef\xbb\xbf{\r\n\t// a comment\r\n\t"url": "http://x/*y*/" // last\r\n}\r\n',
    ".dsh/cordis.patch.yml": b"# mine\n- id: one\n  config: !!js process.env.X  # why\n",
}


def files(forge):
    found = (path for path in forge.home.rglob("*") if path.is_file() and forge.folder not in path.parents)
    return {str(path.relative_to(forge.home)): path.read_bytes() for path in found if "forge-backup" not in path.name}


@pytest.fixture
def theirs(forge):
    for name, content in THEIRS.items():
        forge.write(name, content).chmod(0o600)


def test_setup_keeps_what_is_there_is_idempotent_and_can_be_undone(forge, theirs):
    assert forge.json("setup", "--dry-run")["changes"]
    assert files(forge) == THEIRS

    result = forge.json("setup")
    assert result["hosts"] == ["claude", "codex", "gemini", "dsh"]
    assert any("/hooks" in note for note in result["notes"])
    backups = {change["path"]: change["backup"] for change in result["changes"] if change["backup"]}
    for name, content in THEIRS.items():
        assert (forge.home / backups[str(forge.home / name)]).read_bytes() == content
        assert (forge.home / name).stat().st_mode & 0o777 == 0o600
    now = files(forge)
    hooks = json.loads(now[".claude/settings.json"])["hooks"]
    assert hooks["Stop"][0]["hooks"][0]["command"] == "say"
    assert "PreToolUse" not in hooks
    assert tomllib.loads(now[".codex/config.toml"].decode())["mcp_servers"].keys() == {"notes", "forge"}
    assert b"trust" not in now[".codex/config.toml"]
    assert b"\n" not in now[".gemini/settings.json"].replace(b"\r\n", b"")
    assert skills_ref.validate(forge.home / ".claude/skills/forge-sessions") == []

    assert forge.json("setup")["changes"] == []
    forge.json("setup", "codex", "--remove")
    assert ".agents/skills/forge-sessions/SKILL.md" in files(forge)
    forge.json("setup", "--remove")
    assert files(forge) == THEIRS


def test_on_a_bare_home_remove_leaves_nothing(forge):
    assert forge.error("setup")["code"] == "no_hosts"
    forge.json("setup", "claude", "codex", "Gemini", "dsh")
    forge.json("setup", "--remove")
    assert list(forge.home.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".claude/settings.json", b'{"a": 1,}'),
        (".claude/settings.json", b'{"hooks": []}'),
        (".claude/settings.json", b'{"hooks": {"Stop": 5}}'),
        (".claude.json", b'{"mcpServers": {"forge": {"command": "another-product"}}}'),
        (".claude.json", b'{"mcpServers": {"forge": {"command": "x", "args": null}}}'),
        (".claude.json", b'{"mcpServers": {"forge": {"args": ["forge.cli"], "env": 5}}}'),
        (".gemini/settings.json", "{}".encode("utf-16")),
        (".codex/config.toml", b"model = "),
        (".dsh/cordis.patch.yml", b"not: a list"),
        (".dsh/cordis.patch.yml", b"- [unclosed"),
        (".agents/skills/forge-sessions/SKILL.md", b"Somebody's own."),
    ],
)
def test_a_file_that_cannot_be_changed_safely_stops_only_the_hosts_that_read_it(forge, theirs, name, content):
    forge.write(name, content)
    assert name in forge.error("setup")["message"]
    stopped = (".codex", ".gemini", ".dsh") if name.startswith(".agents") else name.split("/")[0].removesuffix(".json")
    now = files(forge)
    for each, before in (THEIRS | {name: content}).items():
        assert (now[each] == before) == (each == name or each.startswith(stopped)), each


def test_remove_clears_every_file_that_it_can_and_names_the_one_that_it_cannot(forge, theirs):
    forge.json("setup")
    forge.start()
    name = ".gemini/settings.json"
    broken = forge.write(name, files(forge)[name].replace(b'"mcpServers": {', b'"a": [1,], "mcpServers": {'))
    done = forge.run("setup", "--remove")
    assert (done.returncode, name in done.stderr, "codex: removed" in done.stdout) == (1, True, True)
    assert files(forge) == THEIRS | {name: broken.read_bytes()}
    assert not forge.json("status")["running"]

    forge.write(name, b'{"a": 1,}')
    assert forge.json("setup", "--remove")["changes"] == []


@pytest.mark.parametrize(
    "command",
    [
        "python3 /opt/mytool/config/install/hook.py",
        "python3 -I -S /opt/mytool/config/install/hook.py claude",
        "echo 'forge/config/install/hook.py",
        "notify && {ours}",
        "{ours}; notify",
    ],
)
def test_a_hook_that_only_resembles_ours_is_left_alone(command):
    theirs = {"type": "command", "command": command.format(ours=launchers.hook_line("claude"))}
    text = json.dumps({"hooks": {"Stop": [{"hooks": [theirs]}]}})
    edited = edit_hooks(text, True)
    assert json.loads(edited)["hooks"]["Stop"][0] == {"hooks": [theirs]}
    assert edit_hooks(edited, False) == text


def test_a_file_keeps_its_first_and_latest_backup_and_none_once_it_is_as_it_was(forge, theirs):
    def backups():
        return sorted(path.name.partition(".forge-backup")[0] for path in forge.home.rglob("*.forge-backup-2*"))

    own = forge.write(".claude.json.forge-backup-mine", b"{}")
    for _ in range(2):
        forge.json("setup", "claude")
        assert backups() == [".claude.json", "settings.json"]
        forge.json("setup", "--remove")
        assert backups() == []
    for number in range(3):
        forge.json("setup", "claude", env={"FORGE_HOME": str(forge.home / str(number))})
    assert (backups(), own.exists()) == ([".claude.json"] * 2 + ["settings.json"] * 2, True)
    assert min(forge.home.glob(".claude.json.forge-backup-2*")).read_bytes() == THEIRS[".claude.json"]


@pytest.mark.parametrize("set_up_again", [True, False])
def test_what_an_earlier_release_wrote_leaves_no_backup_but_a_hand_edit_does(forge, set_up_again):
    released = (Path(__file__).parents[2] / "stored/0.1.0/SKILL.md").read_bytes()
    forge.json("setup", "claude", "copilot", env={"FORGE_HOME": str(forge.home / "old")})
    for skill in forge.home.rglob("SKILL.md"):
        skill.write_bytes(released + b"Mine.\n" * (".claude" in skill.parts))
    if set_up_again:
        forge.json("setup", "claude", "copilot")
    forge.json("setup", "--remove")
    assert [path.read_bytes() for path in forge.home.rglob("*forge-backup*")] == [released + b"Mine.\n"]


def test_a_linked_settings_file_stays_a_link_and_an_old_installation_is_replaced(forge):
    old = {"type": "command", "command": "/old/python -I -S /old/forge/config/install/hook.py claude"}
    real = forge.write("dotfiles/claude.json", [{"hooks": {"Stop": [{"hooks": [old]}], "Gone": [{"hooks": [old]}]}}])
    (forge.home / ".claude").mkdir()
    (forge.home / ".claude/settings.json").symlink_to(real)
    assert "outdated: hooks" in forge.run("doctor").stdout
    forge.json("setup", "claude")
    assert (forge.home / ".claude/settings.json").is_symlink()
    hooks = json.loads(real.read_text())["hooks"]
    assert (len(hooks["Stop"]), "Gone" in hooks, "/old/" in real.read_text()) == (1, False, False)


def test_doctor_proves_each_link_whatever_the_homes_name(new_forge, tmp_path):
    forge = new_forge(tmp_path / 'it\'s a "home" $x')
    forge.write(".codex/hooks.json", [{"hooks": {"Other": None}}])
    forge.write(".codex/config.toml", b"hooks = true\n")
    forge.json("setup", "codex", "dsh")
    checks = [(check["name"], check["level"], check["detail"]) for check in forge.json("doctor")["checks"]]
    for host in ("codex", "dsh"):
        assert (host, "ok", "set up, and the hook reaches the daemon; last hook: none yet") in checks
    assert any(name == "codex" and "not yet trusted" in detail for name, _, detail in checks)
    assert any(name == "mcp" and "skill_commit" in detail for name, _, detail in checks)


def test_a_hook_whose_forge_is_gone_blocks_nothing():
    assert (
        subprocess.run(
            launchers.hook_line("claude").replace("hook.py", "gone.py"), shell=True, capture_output=True
        ).returncode
        == 0
    )


@pytest.mark.parametrize("text", ["", "# only a comment", "[]", '[{"id": "a"}]\n', "---\n  - id: a\r\n", "- a"])
def test_dsh_rows_join_a_list_in_any_style(text):
    edited = edit_rows(text, True)
    ours, *others = yaml.safe_load(edited)
    assert ([row["id"] for row in ours["insert"]], others) == (["forge", "forge-mcp"], yaml.safe_load(text) or [])
    assert edit_rows(edited, True) == edited
    assert yaml.safe_load(edit_rows(edited, False)) == yaml.safe_load(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a = 1",
        'mcp_servers = {x = {command = "x"}}\n',
        'mcp_servers.x.command = "x"\n[b]\r\n',
        'mcp_servers.x.command = "x"\nmodel = "o3"\n[tui]\nx = 1\n',
        '[mcp_servers]\nx.command = "x"\n# none else\n\n',
        '[mcp_servers.x]\nargs = [\n  ["#"], # ]\n]\n\n# trusted\n[projects."/a"]\n[mcp_servers.y]\n[[z]]\n',
        'a = """\n[mcp_servers.forge]\n\\""" " """"\n' + "b = '''\n[\\'''\n",
    ],
)
def test_codexs_server_joins_toml_in_any_style(text):
    edited = edit_toml(text, True)
    parsed, before = tomllib.loads(edited), tomllib.loads(text)
    assert parsed["mcp_servers"].pop("forge") == launchers.filled(PLAIN_SERVER)
    assert parsed == {"mcp_servers": {}} | before
    assert edit_toml(edited, True) == edited
    if "mcp_servers = {" in text:
        assert tomllib.loads(edit_toml(edited, False)) == before
    else:
        assert edited.startswith(text)
        assert edit_toml(edited, False) == text


def test_what_was_written_around_codexs_server_outlives_an_update_and_a_removal(forge):
    path = forge.write(".codex/config.toml", b'model = "a"\n')
    forge.json("setup", "codex")
    later = '\n# my profiles\n[profiles.fast]\nmodel = "b"\n'
    path.write_text(path.read_text().replace("\nargs", "\nstartup_timeout_sec = 9  # slow disk\nargs") + later)
    assert forge.json("setup", "codex", env={"DSH_HOME": str(forge.home / "moved")})["changes"]
    assert path.read_text().endswith(later)
    assert tomllib.loads(path.read_text())["mcp_servers"]["forge"]["startup_timeout_sec"] == 9
    assert "# slow disk" in path.read_text()
    forge.json("setup", "codex", "--remove")
    assert path.read_text() == 'model = "a"\n' + later


def test_codexs_server_comes_out_of_any_order_of_tables_without_a_trace():
    ours = '[mcp_servers.forge]\ncommand = "old"\nargs = ["forge.cli"]\n\n[mcp_servers.forge.env]\nHOME = "/x"\n'
    tables = ["# y\n[mcp_servers.y]\n", '[mcp_servers.x.env]\nHOME = "/x"\n', '[tui]\nx = """\n# no\n"""\n']
    tables += ["# c\n[[hooks.Stop]]\na = 1\n", "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\n", "[hooks.state.k]\n"]
    chance = random.Random(3)
    for _ in range(200):
        parts, newline = ["a = nan\n", *chance.sample(tables, chance.randrange(7))], chance.choice(["\n", "\r\n"])
        without = "\n".join(parts).replace("\n", newline)
        parts.insert(chance.randint(1, len(parts)), ours)
        text = "\n".join(parts).replace("\n", newline)
        assert edit_toml(text, False) == edit_toml(edit_toml(text, True), False) == without


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.forge.args = ["forge.cli"]\nmodel = "a"\n',
        'model = "a"\n[mcp_servers]\nforge = {args = ["forge.cli"]}\n',
        'mcp_servers = {forge = {args = ["forge.cli"]}}\nmodel = "a"\n',
    ],
)
def test_codexs_server_is_found_however_it_was_rewritten(text):
    updated = tomllib.loads(edit_toml(text, True))
    assert updated == {"model": "a", "mcp_servers": {"forge": launchers.filled(PLAIN_SERVER)}}
    assert {"mcp_servers": {}} | tomllib.loads(edit_toml(text, False)) == {"model": "a", "mcp_servers": {}}


def test_json_edits_keep_every_comment_and_give_the_right_value():
    chance = random.Random(7)

    def gap():
        return chance.choice(["", " ", "\n", "\r\n", " /* c,} */ ", ' // c"\n', " // c\r\n"])

    for _ in range(300):
        members = {
            f"k{number}": chance.choice([1, 1e21, "é}e+", [1, 2], {"x": None}]) for number in range(chance.randrange(4))
        }
        written = ",".join(f'{gap()}"{key}"{gap()}:{json.dumps(value)}{gap()}' for key, value in members.items())
        text = f"{gap()}{{{written}{gap()}}}{gap()}"
        document = Document(text)
        document.set(("new", "list", 0), {"a": 1})
        document.set(("new", "list", 1), 2)
        assert document.value() == members | {"new": {"list": [{"a": 1}, 2]}}
        document.delete(("new", "list", 0))
        document.delete(("new", "list", 0))
        assert document.value() == members
        assert document.text.count(" c") == text.count(" c")


def test_a_number_with_a_signed_exponent_is_json_too():
    text = '{"a":1e+21,"e+":[1E+5]}'
    edited = edit_json(text, True)
    assert json.loads(edited) == json.loads(text) | {"mcpServers": {"forge": launchers.filled(PLAIN_SERVER)}}
    assert edit_json(edited, False) == text


def test_the_service_is_a_user_unit_that_runs_the_daemon(forge):
    calls = forge.home / "calls"
    forge.write("bin/systemctl", f'#!/bin/sh\necho "$@" >> {calls}'.encode()).chmod(0o700)
    forge.write("bin/launchctl", f'#!/bin/sh\necho "$@" >> {calls}'.encode()).chmod(0o700)
    assert forge.json("setup", "--service")["notes"] == []
    path, content = service.unit()
    assert (path.read_text(), os.environ["FORGE_HOME"] in content) == (content, True)
    forge.json("setup", "--remove")
    assert not path.exists()
    assert calls.read_text().count("forge-sessions") == 2

    assert plistlib.loads(service.unit("darwin")[1].encode())["ProgramArguments"][-2:] == ["daemon", "run"]
    forge.env["PATH"] = "/nowhere"
    assert "was not started" in forge.json("setup", "--service")["notes"][0]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit_whatever_the_folders_are_called(tmp_path, monkeypatch):
    odd = tmp_path / 'it\'s "100%" $x \\y'
    monkeypatch.setenv("FORGE_HOME", str(odd))
    monkeypatch.setattr(launchers, "CLI", [str(odd / "python"), *launchers.CLI[1:]])
    unit = tmp_path / "forge-sessions.service"
    unit.write_text(service.unit("linux")[1])
    env = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    done = subprocess.run(["systemd-analyze", "--user", "verify", unit], env=env, capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stderr, done


def test_the_service_ends_without_a_failure_once_forge_is_uninstalled(tmp_path, monkeypatch):
    monkeypatch.setattr(launchers, "INSTALLED", tmp_path)
    monkeypatch.setattr(launchers, "CLI", ["false"])
    command = plistlib.loads(service.unit("darwin")[1].encode())["ProgramArguments"]
    assert subprocess.run(command).returncode == 0
    (tmp_path / "hook.py").touch()
    assert subprocess.run(command).returncode == 1


def test_shells_that_mean_the_same_folders_agree_on_the_setup(forge):
    del forge.env["FORGE_HOME"]
    spelled_out = {"XDG_CONFIG_HOME": f"{forge.home}/.config/", "CODEX_HOME": f"{forge.home}/.codex"}
    hosts = ("claude", "codex", "gemini", "dsh")
    forge.json("setup", *hosts, env={"XDG_CONFIG_HOME": f"{forge.home}/moved"})
    assert forge.json("setup", *hosts)["changes"]
    assert b"moved" not in b"".join(content for name, content in files(forge).items() if "SKILL" not in name)
    assert forge.json("setup", *hosts, env=spelled_out)["changes"] == []


def test_doctor_names_the_setting_that_switches_a_link_off(forge):
    forge.write(".claude/settings.json", [{"disableAllHooks": True}])
    forge.write(".gemini/settings.json", [{"mcp": {"excluded": ["forge"]}}])
    forge.json("setup", "claude", "codex", "gemini")
    config = forge.home / ".codex/config.toml"
    config.write_text(config.read_text().replace("\nargs", "\nenabled = false\nargs"))
    checks = json.loads(forge.run("doctor", "--json").stdout)["checks"]
    failed = {check["name"]: check["detail"].split("`")[1] for check in checks if check["level"] == "fail"}
    assert failed == {"claude": "disableAllHooks", "codex": "mcp_servers.forge.enabled", "gemini": "mcp.excluded"}


def test_a_file_that_its_host_rewrites_meanwhile_is_not_overwritten(forge, theirs, monkeypatch):
    def plan_then_rewrite(links, wanted, changes=plan.changes):
        planned = changes(links, wanted)
        forge.write(".claude.json", b'{"numStartups":4}')
        return planned

    monkeypatch.setattr(plan, "changes", plan_then_rewrite)
    assert "meanwhile" in apply.setup(["claude"], with_service=False, dry_run=False, remove=False)["error"]["message"]
    assert files(forge) == THEIRS | {".claude.json": b'{"numStartups":4}'}
    assert not list(forge.home.rglob("*forge-backup*"))


def test_a_host_is_set_up_from_its_facts_alone(tmp_path, monkeypatch):
    home = "${OTHER_HOME:-${XDG_CONFIG_HOME:-~/.config}/other}"
    entry = {"type": "local", "command": "<command>", "environment": "<variables>"}

    class Other(Host):
        folder, skills = home, f"{home}/skills"
        setup = (
            Server((f"{home}/other.json", f"{home}/other.jsonc"), "mcp", entry),
            OwnFile("hooks", f"{home}/hooks/forge.json", {"hooks": {"stop": [{"bash": "<hook_line>"}]}}),
        )

    monkeypatch.setitem(HOSTS, "other", Other())
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / 'a "b"'))
    settings = tmp_path / 'a "b"/other/other.jsonc'
    settings.parent.mkdir(parents=True)
    settings.write_text(theirs := '{\n  // mine\n  "model": "x"\n}\n')
    apply.setup(["other"], with_service=False, dry_run=False, remove=False)
    server = Document(settings.read_text()).value()["mcp"]["forge"]
    assert server["command"] == [*launchers.CLI, "mcp"] and "FORGE_HOME" in server["environment"]
    hooks = json.loads((settings.parent / "hooks/forge.json").read_text())
    assert hooks == {"hooks": {"stop": [{"bash": launchers.hook_line("other")}]}}
    assert plan.is_linked("other") and not plan.changes(plan.host_links("other"), wanted=True)
    apply.setup(["other"], with_service=False, dry_run=False, remove=True)
    assert list(settings.parent.iterdir()) == [settings] and settings.read_text() == theirs
