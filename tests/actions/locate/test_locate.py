import random
import shutil
import sys
from xml.etree import ElementTree

import pytest

from forge.actions.locate import yce
from forge.actions.locate.locating import locate
from forge.actions.locate.outcome import Request
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client import Client
from tests.support.forge import event, prompt, ran
from tests.support.mcp_client import served


@pytest.fixture
def located(forge, shop):
    forge.start()
    with Client() as client:
        yield lambda query, cwd=shop, **more: locate(
            Request(query, str(cwd), **more), Workspace(str(cwd), None, client).ask
        )


def paths(outcome):
    return [file["path"] for file in outcome.to_json()["files"]]


def xml(outcome):
    return ElementTree.fromstring(yce.document(outcome, False)[1])


def edit(path):
    return event("tool/call", call="e", name="Edit", input={"path": str(path)})


def stand_in(forge, setting, code):
    script = forge.write(f"{setting} script.py", f"import sys, time\n{code}".encode())
    forge.configure(f"{setting} = '{sys.executable} \"{script}\"'")


def test_history_finds_a_file_that_has_none_of_the_words_until_it_is_forgotten(forge, shop, plant, located):
    query = "where are customers throttled"
    assert paths(located(query)) == []
    worktree = plant({".git": f"gitdir: {shop}/.git"}, "second")
    work = [prompt("throttle each customer"), edit(worktree / "src/core/gate.py"), edit("gone.py"), edit(".env")]
    later = [prompt("rename the login button"), *ran("c", "sed -n 1,9p src/auth/oauth.ts")]
    forge.append("old", event("session/start", cwd=str(worktree)), *work, *later)
    other = plant({".git/HEAD": ""}, "other")
    forge.append("other", event("session/start", cwd=str(other)), prompt(query), edit("src/checkout.py"))
    assert paths(located(query)) == ["src/core/gate.py"]
    assert paths(located(query, shop / "src")) == ["core/gate.py"]
    assert paths(located("zebra")) == []
    assert forge.call("locate/history", cwd=str(shop), query=query, before=1)["files"] == []
    forge.json("forget", "--session", "old", "--yes")
    assert paths(located(query)) == []
    assert b"gate.py" not in forge.stored_bytes()


def test_a_vague_question_is_explained_by_the_session(forge, shop, plant, located):
    question = "where is that provider thing handled?"
    assert located(question).to_json()["enhanced"] == question
    plant({"model-providers/SKILL.md": "---\nname: x\ndescription: Add one\n---\n"}, ".agents/skills")
    plant({".agents/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Ship a release\n---\n"}, "shop")
    reply = event("assistant/message", text="I changed resolveModel.")
    turns = [prompt("add a fallback model"), edit("src/llm/registry.ts"), reply, prompt(question)]
    forge.append("s", event("session/start", cwd=str(shop)), *turns)
    result = located(question).to_json()
    assert (result["action"], result["skills"]) == ("enhance_then_search", ["model-providers"])
    assert all(text in result["enhanced"] for text in ("add a fallback model", "resolveModel", "src/llm/registry.ts"))
    assert [file["path"] for file in result["files"]] == ["src/llm/registry.ts", "src/auth/oauth.ts"]
    assert paths(located("那块在哪"))[0] == "src/llm/registry.ts"
    assert paths(located(question, history="User: fix login\nAI: It is in OAuthProvider"))[0] == "src/auth/oauth.ts"
    assert located("ship the release", mode="enhance").to_json()["skills"] == ["deploy"]
    assert located("fix this", plant({"a": ""}, "elsewhere")).to_json()["enhanced"] == "fix this"
    assert paths(located(question, session="unrecorded", session_is_hint=True))
    for mode in ("enhance", "search"):
        with pytest.raises(ForgeError, match="no session matches"):
            located(question, session="unrecorded", mode=mode)


def test_a_file_is_found_however_its_path_is_written(shop, located):
    (shop / "chatter.py").write_text("# this\n")
    assert paths(located("this", history="AI: see gate.py")) == ["src/core/gate.py"]
    assert paths(located("this", mode="search")) == ["chatter.py"]
    for written in ("gate.py", "core/gate.py", "./src/core/gate.py", f"{shop}/src/core/gate.py"):
        history = f"User: why?\nAI: I changed {written}."
        assert paths(located("where is this", history=history)) == ["src/core/gate.py"]
        assert paths(located("那块在哪", shop / "src", history=history)) == ["core/gate.py"]
    assert paths(located("/srv/deployed/src/core/gate.py"))[0] == "src/core/gate.py"


def test_a_sessions_files_keep_their_place_outside_its_project(forge, plant, shop, located):
    plain = plant({"src/checkout.py": "x = 1\n"}, "plain")
    forge.append("s", event("session/start", cwd=str(plain)), prompt("go"), edit(plain / "src/checkout.py"))
    assert paths(located("fix this", plain / "src", session="s")) == ["checkout.py"]
    assert located("fix this", shop, session="s").enhanced.prompt == "fix this"


def test_external_commands_get_yces_arguments_and_their_answers_are_used(forge, shop, located):
    stand_in(forge, "locate_enhancer", "print(f'<enhanced>compute_total {sys.argv[1:]}</enhanced>')")
    outcome = located("fix this", history="User: hi", no_search=True)
    arguments = ["enhance", "fix this", "--auto-confirm", "--auto-skills", "--history", "User: hi", "--no-search"]
    assert (outcome.enhanced.prompt, paths(outcome)[0]) == (f"compute_total {arguments}", "src/billing/invoice.py")

    assert "['enhance', ' --json', " in located("--json", mode="enhance").enhanced.prompt

    listing = (
        "Found 2 relevant files.\\n\\n  [1/2] {0}/a b.py (L1-4, L9-9)\\n  [2/2] {0}/.env\\n\\ngrep keywords: {1}, y"
    )
    stand_in(forge, "locate_engine", f"print('{listing}'.format(sys.argv[2], sys.argv[4]))")
    result = located("x; $HOME").to_json()
    assert (result["files"], result["keywords"]) == (
        [{"path": "a b.py", "ranges": [[1, 4], [9, 9]]}],
        ["x; $HOME", "y"],
    )
    stand_in(forge, "locate_engine", "print('Found 0 relevant files')")
    assert paths(outcome := located("compute_total")) and not outcome.failures


@pytest.mark.parametrize(
    ("setting", "stage", "failures"),
    [
        ("locate_enhancer", "enhance", {"print('no block')": "PARSE_ERROR", "sys.exit('余额不足')": "QUOTA_EXCEEDED"}),
        (
            "locate_engine",
            "search",
            {"print('Error: HTTP 401')": "AUTH_ERROR", "sys.exit('trace ID')": "UPSTREAM_ERROR"},
        ),
    ],
)
def test_a_failed_command_gives_the_local_result_marked_as_degraded(forge, located, setting, stage, failures):
    always = {"sys.exit(3)": "EXEC_ERROR", "time.sleep(60)": "TIMEOUT", None: "DEPENDENCY_NOT_FOUND"}
    for code, expected in (failures | always).items():
        stand_in(forge, setting, code) if code else forge.configure(f"{setting} = '/no/such/program'")
        millis = 100 if expected == "TIMEOUT" else None
        outcome = located("where is that compute_total", enhancer_timeout_ms=millis, engine_timeout_ms=millis and 2000)
        assert paths(outcome)[0] == "src/billing/invoice.py" and outcome.to_json()["degraded"]
        document = xml(outcome)
        assert (document.findtext("success"), document.find("degraded").get("active")) == ("true", "true")
        assert document.findtext("degraded/failed-stage") == stage
        assert [error.get("code") for error in document.iter("error")] == [expected] * 2


def test_the_xml_is_well_formed_whatever_the_text_holds(located):
    chance = random.Random(1)
    bits = ["]]>", "]]", "\x01", ">", "<a>", "&", "\ud800", "\uffff", "\x1b[1m", "那块", "😀", '"', " "]
    outcome = located("where is that compute_total")
    for _ in range(200):
        text = "a" + "".join(chance.choices(bits, k=6))
        changed = outcome._replace(request=outcome.request._replace(query=text, mode=text, cwd=text))
        document = ElementTree.fromstring(yce.document(changed, chance.random() < 0.5)[1].encode())
        legal = "".join(each for each in text if each not in "\x01\x1b\ud800\uffff")
        assert document.findtext("original-query") == document.findtext("mode") == legal


def test_the_command_tells_a_result_from_an_empty_search_and_from_a_failure(forge, shop):
    def run(*words):
        done = forge.run("locate", "--xml", "--cwd", shop, *words)
        document = ElementTree.fromstring(done.stdout)
        codes = [error.get("code") for error in document.iter("error")]
        return done.returncode, codes, list(document.find("search").attrib.values())[1:4], document

    *facts, document = run(
        "compute_total", "--json-pretty", "--no-search", "--raw-events", "--timeout-search-ms", 60000
    )
    assert facts == [0, [], ["true", "true", "false"]]
    tags = "success mode resolved-action original-query cwd degraded enhanced search errors meta"
    assert " ".join(each.tag for each in document) == tags
    assert f"  [1/3] {shop}/src/billing/invoice.py (L2-7)\n" in document.findtext("search/result")
    assert run("zebra")[:3] == (1, ["EMPTY_RESULT"], ["true", "false", "true"])
    for wrong in ([], ["x", "--mode", "no"], ["x", "--cwd", "missing"], ["x", "--timeout-search-ms", "soon"]):
        assert run(*wrong)[:3] == (1, ["INVALID_ARGS"], [])
    assert forge.run("locate", "compute_total", cwd=shop).stdout.startswith("src/billing/invoice.py  L2-7\n")
    assert forge.json("locate", "zebra", cwd=shop)["files"] == []
    assert forge.error("locate", "x", "--mode", "no", status=2)["code"] == "usage"

    shutil.rmtree(forge.home / "bin")
    assert run("compute_total")[:3] == (1, ["DEPENDENCY_NOT_FOUND"], ["false", "false", "false"])
    assert " ripgrep`" in forge.error("locate", "x", cwd=shop)["nextAction"]


def test_with_xml_the_help_and_usage_errors_are_yces_document(forge, shop):
    for words, status, said, indented in (
        (["--help", "--xml"], 0, "--timeout-search-ms", True),
        (["x", "--xml", "--nope]]>"], 1, "--nope]]>", False),
        (["x", "--json-pretty", "--cwd"], 1, "--cwd", True),
    ):
        done = forge.run("locate", *words)
        document = ElementTree.fromstring(done.stdout)
        assert (done.returncode, done.stderr, "\n  <mode/>" in done.stdout) == (status, "", indented)
        assert [document.findtext(tag) for tag in ("success", "mode", "resolved-action")] == ["false", "", ""]
        (error,) = document.iter("error")
        assert error.attrib == {"source": "cli", "code": "INVALID_ARGS"} and said in error.text
    for more, mode in ((["--limit", 0], "auto"), (["--mode", "search", "--limit", "x"], "search")):
        document = ElementTree.fromstring(forge.run("locate", "a", "b", "--xml-pretty", "--cwd", shop, *more).stdout)
        assert [document.findtext(tag) for tag in ("mode", "original-query", "cwd")] == [mode, "a b", str(shop)]
    assert forge.run("locate", "--help").stdout.startswith("usage:")
    assert forge.run("locate", "--nope", "--", "--xml").returncode == 2


def test_yces_variables_stand_in_for_options(forge, shop):
    env = {"YCE_DEFAULT_MODE": "enhance", "YCE_ENGINE_MAX_RESULTS": "1", "YCE_TIMEOUT_SEARCH_MS": ""}
    assert forge.json("locate", "compute_total", cwd=shop, env=env)["action"] == "enhance"
    assert len(forge.json("locate", "compute_total", "--mode", "auto", cwd=shop, env=env)["files"]) == 1
    for variable in ("YCE_DEFAULT_MODE", "YCE_TIMEOUT_SEARCH_MS"):
        assert forge.error("locate", "x", status=2, env={variable: "soon"})["message"].startswith(variable)
    for setting, variable in (
        ("locate_enhancer", "YCE_TIMEOUT_ENHANCE_MS"),
        ("locate_engine", "YCE_TIMEOUT_SEARCH_MS"),
    ):
        stand_in(forge, setting, "time.sleep(60)")
        (error,) = forge.json("locate", "fix this", cwd=shop, env={variable: "50"})["errors"]
        assert error["code"] == "TIMEOUT"


@pytest.mark.anyio
async def test_it_answers_where_no_daemon_can_start(forge, shop):
    blocked = forge.write("a-file", b"") / "forge"
    result = forge.json("locate", "where is that compute_total", cwd=shop, env={"FORGE_HOME": str(blocked)})
    assert result["files"][0]["path"] == "src/billing/invoice.py"
    assert result["warnings"][0].startswith("no history was used")
    async with served(forge, FORGE_HOME=str(blocked)) as call:
        assert await call("locate", query="where is that compute_total", cwd=str(shop)) == result


@pytest.mark.anyio
async def test_the_tool_searches_the_folder_of_the_calling_session(forge, shop):
    forge.append("s", event("session/start", cwd=str(shop)), prompt("fix the invoice sum"), edit("src/checkout.py"))
    async with served(forge, CODEX_THREAD_ID="s") as call:
        assert await call("locate", query="where is this") == forge.json("locate", "where is this", cwd=shop)
        assert (await call("locate", query="admit", cwd="src/core"))["files"][0]["path"] == "gate.py"
        assert (await call("locate", query=" "))["error"]["code"] == "invalid_params"
