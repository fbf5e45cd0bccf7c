import json
import random
import sys

import pytest
import skills_ref
import yaml

from forge.actions.skills import document, mirror, rules
from forge.actions.skills.rules import Draft
from forge.config.errors import ForgeError
from tests.support.forge import event, prompt, ran
from tests.support.transcripts import Claude

DESCRIPTIONS = [
    "Use when: the build fails", "Fix issue #12 first", 'Say "no" or \'yes\'', "two\nlines\r\nhere",
    "场景：构建失败 🙂", "[draft] notes", "`make` first", "2024", "1e3", "no", "null", "- item", "a --- b -----",
    " padded ", "back\\slash: x",
    "@here", "{a}", "*star", "tab\there", "ends with:", "2024-01-01", "a\u2028b\x85c\x07", "~", "!tag", "%", "? x", "=",
]  # fmt: skip
WORKFLOW = "1. Build it.\n2) Run `make check`."


def commit(forge, name="retry", *options, body="Retry once.", description="When uploads fail", run="json", **more):
    words = ("commit", name, "--description", description, "--body-file", "-", *options)
    return getattr(forge, run)(*words, stdin=body.encode(), **more)


def test_an_ordinary_skill_has_the_plain_form_and_reaches_each_installed_host(forge):
    assert len(commit(forge)["paths"]) == 1
    (forge.home / ".claude").mkdir()
    (forge.home / ".codex").mkdir()
    result = commit(forge, body="\ufeffRetry\r\nonce.", env={"DSH_AGENTS_HOME": str(forge.home / "agents")})
    folders = ("agents", ".claude", ".agents")
    assert result["paths"] == [f"{forge.home}/{folder}/skills/retry/SKILL.md" for folder in folders]
    for folder in folders:
        (written,) = (forge.home / folder / "skills/retry").iterdir()
        assert written.read_bytes() == b"---\nname: retry\ndescription: When uploads fail\n---\n\nRetry\nonce.\n"


def test_any_description_passes_the_reference_validator_and_reads_back_the_same(tmp_path):
    chance = random.Random(3)
    mixed = ["x" * chance.randrange(2) + "".join(chance.sample(DESCRIPTIONS, 2)) for _ in range(150)]
    (tmp_path / "123").mkdir()
    for number, description in enumerate(DESCRIPTIONS + mixed):
        text = document.render(Draft("123", description, WORKFLOW, ("guidance", "workflow")[number % 2]))
        (tmp_path / "123/SKILL.md").write_text(text)
        assert skills_ref.validate(tmp_path / "123") == [], text
        expected = description.replace("\r\n", " ").replace("\n", " ")
        assert skills_ref.read_properties(tmp_path / "123").description == expected.strip()
        front = {"name": "123", "description": expected} | ({"metadata": {"kind": "workflow"}} if number % 2 else {})
        assert yaml.safe_load(text.split("---\n")[1]) == front


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        *(({"name": name}, "name") for name in ("double--dash", "trailing-", "Upper", "../up", "x" * 65, "line\n")),
        ({"name": "forge-sessions"}, "reserved"),
        ({"kind": "other"}, "kind"),
        ({"kind": "workflow", "body": "1. `one`"}, "two numbered steps"),
        ({"kind": "workflow", "body": "1. one\n## 步骤 2\n```\nunclosed"}, "backticks"),
        ({"kind": "tool", "tool_name": "Bad", "tool_plugin": "p"}, "tool name"),
        ({"kind": "tool", "tool_name": "good"}, "plugin"),
        ({"description": " "}, "description is empty"),
        ({"description": "x" * 1025}, "1024"),
        ({"body": ""}, "body is empty"),
        ({"body": "x" * 5001}, "5,000"),
        ({"body": "fine\nexport TOKEN=ghp_" + "a1" * 18}, "line 2 of the body holds a secret"),
    ],
)
def test_a_draft_that_breaks_a_rule_is_refused_with_the_rule(changes, named):
    with pytest.raises(ForgeError, match=named):
        rules.check(Draft(**{"name": "ok", "description": "d", "body": "b"} | changes), 5000)


def test_only_what_is_called_a_tool_and_was_never_seen_is_warned_of(forge):
    forge.append("s", event("session/start", tools=["mcp__notes__lookup"]), prompt(), *ran("c"))
    body = "Call `parse(x)`. The `Bash` tool, tool: lookup, 工具：`ghost_one`, the `ghost_two()` tool, mcp__no__such."
    assert [warning.split()[-1] for warning in commit(forge, body=body)["warnings"]] == [
        "ghost_one",
        "ghost_two",
        "mcp__no__such",
    ]


def test_project_scope_writes_at_the_repositorys_root_and_stays_in_its_project(forge):
    for folder in ("app/.git", "app/src", ".claude"):
        (forge.home / folder).mkdir(parents=True)
    paths = commit(forge, "retry", "--scope", "project", cwd=forge.home / "app/src")["paths"]
    assert paths == [f"{forge.home}/app/{folder}/skills/retry/SKILL.md" for folder in (".agents", ".claude")]
    assert forge.json("skills")["skills"] == []
    commit(forge)
    assert forge.error("skills", "show", "retry", cwd=forge.home / "app")["code"] == "ambiguous_skill"


def test_distilled_turns_drop_out_outlive_a_new_reading_and_can_come_back(forge):
    log = Claude("s").turn("one").fix().turn("two").fix().compact()
    log.write(forge)
    result = commit(forge, "retry", "--turns", "2, 9")
    assert (result["turns"], result["warnings"]) == ([2], ["session s has no turn 9, so it was not marked"])
    assert [turn["turn"] for turn in forge.marks("s")[0]["candidates"]] == [1]

    forge.write(log.path, Claude("earlier").user("zero", sessionId="s").records + log.records)
    forge.call("import", again=True)
    forge.call("rebuild")
    assert forge.turns("s", "wasted", "candidate") == [(False, False), (False, True), (True, False)]
    forge.json("distill", 3, "--undo")
    assert len(forge.marks("s")[0]["candidates"]) == 2
    assert forge.sessions().keys() == {"s"}


def test_a_file_that_is_not_forges_needs_force_and_can_be_restored(forge):
    path = forge.write(".agents/skills/retry/SKILL.md", b"Somebody's own.")
    assert "not written by forge" in commit(forge, run="error")["message"]
    forced = commit(forge, "retry", "--force")
    assert (forced["version"], forced["warnings"]) == (2, [])
    commit(forge, body="Retry twice.")
    path.write_text("Edited.")
    assert "edited by hand" in commit(forge, run="error")["message"]
    assert path.read_text() == "Edited."

    forge.json("skills", "restore", "retry", "--version", 1, "--force")
    assert path.read_text() == "Somebody's own."
    history = forge.json("skills", "history", "retry")["versions"]
    assert [each["cause"] for each in history] == ["displaced", "commit", "commit", "displaced", "restore"]
    assert forge.run("skills", "show", "retry", "--version", 4).stdout == "Edited.\n"


def test_nothing_is_written_when_the_log_cannot_take_it(forge):
    forge.json("pause")
    assert commit(forge, run="error")["code"] == "paused"
    assert not (forge.home / ".agents/skills/retry").exists()


def test_commits_at_once_leave_the_logs_latest_on_disk(forge):
    forge.start()
    words = ("commit", "retry", "--description", "d", "--json", "--body-file")
    running = [forge.popen(*words, forge.write(f"body{number}", b"%d" % number)) for number in range(5)]
    assert sorted(json.loads(each.communicate()[0])["version"] for each in running) == [1, 2, 3, 4, 5]
    assert (forge.home / ".agents/skills/retry/SKILL.md").read_text() == forge.json("skills", "show", "retry")[
        "content"
    ]


def test_skills_survive_forget_and_an_export_without_the_quoted_evidence(new_forge):
    first, second = new_forge(), new_forge()
    first.append("s", prompt("hush"))
    commit(first, "retry", "--turns", 1)
    assert first.json("skills", "show", "retry")["turns"] == [{"session": "s", "turn": 1, "prompt": "hush"}]
    first.json("forget", "--before", "2999-01-01", "--yes")
    second.json("import", second.write("log.jsonl", first.run("export").stdout.encode()))
    assert second.json("skills", "show", "retry")["turns"] == []
    assert b"hush" not in second.stored_bytes()
    assert commit(second, body="Better.")["version"] == 2


@pytest.mark.parametrize(
    ("script", "state", "said"),
    [
        ("exit 0", "clean", ""),
        ("echo '有漂移（3 项）'; exit 1", "drift", "3"),
        ("exit 1", "drift", "count unknown"),
        (f"{sys.executable} -c 'import no_such_module'", "unavailable", "crashed"),
        (f"{sys.executable} -c 'drift = 0 +'", "unavailable", "crashed"),
        ("no-such-program || exit 1", "unavailable", "crashed"),
        ("echo 'error.md: not found in the mirror' >&2; exit 1", "drift", "count unknown"),
        ("exit 2", "unavailable", "path is missing"),
        ("exit 9", "unavailable", "exited with 9"),
        ("kill $$", "unavailable", "signal"),
        ("sleep 60", "unavailable", "did not end"),
        (None, "unavailable", "could not be started"),
    ],
)
def test_a_broken_mirror_check_is_never_clean(tmp_path, script, state, said):
    if script:
        (tmp_path / "check").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "check").chmod(0o700)
    found, warning = mirror.check(str(tmp_path / "check"), seconds=0.2 if script == "sleep 60" else 30)
    assert (found, said in (warning or "")) == (state, True)


def test_a_commit_reports_the_mirror(forge):
    assert commit(forge)["mirror"] == "off"
    forge.configure("mirror_check_script = '/no/such/script'")
    assert "unverified" in commit(forge, run="run").stdout


def test_an_agent_started_by_another_must_say_which_session_it_means(forge):
    for name in ("outer", "inner"):
        forge.append(name, prompt())
    nested = {"CLAUDE_CODE_SESSION_ID": "outer", "CODEX_THREAD_ID": "inner"}
    for words in (("distill", 1), ("mark",), ("signals",)):
        assert forge.error(*words, env=nested)["code"] == "ambiguous_session"
    assert forge.json("distill", 1, "--session", "inner", env=nested)["session"] == "inner"
    assert forge.turns("outer", "wasted") == [(False,)]
    assert commit(forge, env=nested)["version"] == 1


def test_placeholders_paths_and_references_are_committed_and_restored_exactly(forge):
    lines = [
        "export API_KEY=your-api-key-here",
        'curl -H "Authorization: Bearer YOUR_TOKEN" -u user:password localhost',
        "OPENAI_API_KEY=sk-...",
        "GITHUB_TOKEN=ghp_" + "x" * 36,
        "postgres://user:password@localhost/db",
        "connect(password=password)",
        "login(user=user, password=db_password)",
        "credentials: 'same-origin'",
        "GOOGLE_APPLICATION_CREDENTIALS=/path/to/key.json",
        "deploy --private-key ~/.ssh/id_ed25519",
        "GITHUB_TOKEN: required for releases",
        "API_KEY=$myKey",
    ]
    path = forge.home / commit(forge, body="\n".join(lines))["path"]
    path.unlink()
    assert forge.json("skills", "restore", "retry")["warnings"] == []
    assert path.read_text().splitlines()[5:] == lines


@pytest.mark.parametrize(
    "theirs", [b"password=hunter2", b"long " * 30_000, b"caf\xe9"], ids=["secret", "long", "latin"]
)
def test_a_displaced_file_that_the_log_would_change_is_kept_privately(forge, theirs):
    forge.write(".agents/skills/retry/SKILL.md", theirs)
    (warning,) = commit(forge, "retry", "--force")["warnings"]
    (backup,) = forge.folder.glob("displaced-*")
    assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (theirs, 0o600)
    assert str(backup) in warning
    assert str(backup) in forge.json("skills", "restore", "retry", "--version", 1)["warnings"][0]
    assert (forge.home / ".agents/skills/retry/SKILL.md").read_bytes() == theirs


@pytest.mark.parametrize("opening", ["---\nname: a\n", "\ufeff---\r\nname: a\r\n", "\n\n--- \nname: a\n", "---\n"])
def test_front_matter_is_read_however_the_file_was_saved(forge, opening):
    text = f'{opening}description: "Use when: x"\n--- \n\nBody.\n'
    path = forge.json("commit", "a", "--body-file", "-", stdin=text.encode())["path"]
    assert (forge.home / path).read_text() == '---\nname: a\ndescription: "Use when: x"\n---\n\nBody.\n'


def test_front_matter_that_cannot_be_read_is_named_as_the_cause(forge):
    for line in ("description: Use when: it fails", "description:\xa0Use it"):
        text = f"---\nname: a\n{line}\n---\nRetry.\n"
        error = forge.error("commit", "a", "--body-file", "-", stdin=text.encode(), status=2)
        assert "not valid YAML" in error["message"]
