import fcntl
import json
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from forge.actions.consult import operations, queue, replies
from forge.actions.consult.calls import living_calls, logged
from forge.actions.runner import Ran
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from tests.support.expert import CONVERSATION, PARTNER, PRIVATE, USUAL, StandIn, running
from tests.support.forge import event, eventually, prompt

TOKEN = "ghp_" + "Zq7x9Kp2Lm4Nv8Rt1Wy3Bc5Df6Gh0JsQ4u8E"
OTHER = PARTNER.replace("1", "9")


@pytest.fixture
def expert(forge):
    return StandIn(forge)


@pytest.fixture
def here(forge):
    workspace = Workspace(str(forge.home))
    with workspace.client:
        yield workspace


def refusal(action, *arguments, **options):
    with pytest.raises(ForgeError) as raised:
        action(*arguments, **options)
    assert PRIVATE not in json.dumps(raised.value.to_json())
    return raised.value.code


def calls(workspace, **params):
    return logged(workspace, **params)


def failing(message, **error):
    return f"noise {PRIVATE}\n" + json.dumps({"error": {"message": f"{message} {PRIVATE}", **error}}) + "\n"


def test_each_operation_gives_exactly_its_arguments_and_returns_only_the_listed_fields(
    forge, expert, here, monkeypatch
):
    monkeypatch.setenv("OLDPWD", "/my/repository")
    monkeypatch.setenv("EXPERT_LOGIN", "kept")
    message = "--help $(id) 你好\r\n"
    status, found, few, made, answer, _ = results = [
        operations.status(here),
        operations.partners(here, "a b; $HOME"),
        operations.partners(here, "定价", "T", 12),
        operations.new(here, PARTNER, 'a "title"'),
        operations.send(here, message, CONVERSATION),
        operations.send(here, "again", CONVERSATION, knowledge_base=True, use_memory=True),
    ]
    assert [(call["argv"], call["stdin"]) for call in expert.calls] == [
        (["--version"], ""),
        (["--json", "status"], ""),
        (["--json", "billing", "access"], ""),
        (["--json", "billing", "summary"], ""),
        (["--json", "partners", "search", "a b; $HOME", "--scope", "official"], ""),
        (["--json", "partners", "search", "定价", "--scope", "official", "--type", "T"], ""),
        (["--json", "conversations", "create", "--data", "-"], f'{{"partner_id":"{PARTNER}","title":"a \\"title\\""}}'),
        (["--json", "chat", "-", "--conversation", CONVERSATION, "--no-memory"], message),
        (["--json", "chat", "-", "--conversation", CONVERSATION, "--knowledge-base"], "again"),
    ]
    for call in expert.calls:
        assert (call["files"], call["cwd"].startswith(here.cwd)) == ([], False)
        assert ("/my/repository" in call["env"].values(), call["env"]["EXPERT_LOGIN"]) == (False, "kept")

    assert (status["cliVersion"], status["environment"], status["access"]["availablePercent"]) == ("0.5.7", None, 62.5)
    assert [(len(each["partners"]), each["truncated"]) for each in (found, few)] == [(10, True), (12, False)]
    assert (answer["status"], answer["content"], answer["warnings"]) == ("completed", "Charge more.", [])
    assert PRIVATE not in json.dumps(results)
    assert PRIVATE.encode() not in forge.stored_bytes()

    listed = calls(here)
    assert [each["id"] for each in listed] == [result["call"] for result in reversed(results)]
    assert {each["state"] for each in listed} == {"completed"}
    assert listed[2]["conversationId"] == made["conversationId"] == CONVERSATION
    (whole,) = calls(here, id=answer["call"])
    assert (whole["text"], whole["answer"]) == (message, "Charge more.")
    forge.call("rebuild")
    assert calls(here) == listed


def test_what_is_not_reported_is_unknown_and_zero_is_zero(forge, expert, here, monkeypatch):
    known = {"expert": "whyai", "eligible": True, "availablePercent": 62.5, "validUntil": "2027-03-01T00:00:00Z"}
    dates = {"subscriptionExpiresAt": "2027-06-01T00:00:00Z", "nextResetAt": None, "billingStatus": "ok"}
    assert operations.quota(here) == known | dates
    expert.will("billing summary", out=USUAL["billing summary"] | {"plan_source": "trial"})
    assert operations.quota(here) == known | dates | {"subscriptionExpiresAt": None}
    expert.will("billing summary", out="", err=failing("no"), status=1)
    assert operations.quota(here) == known | dict.fromkeys(dates) | {"billingStatus": "unavailable"}

    for percent, shown in ((None, "unknown"), (0, "0%")):
        expert.will("billing access", out={"eligible": False, "available_percent": percent})
        assert ["quota", "left", shown] in map(str.split, forge.run("consult", "status").stdout.splitlines())
    expert.will("billing access", out={"eligible": True, "available_percent": 101})
    assert refusal(operations.quota, here) == "WHYAI_MALFORMED_OUTPUT"

    expert.will("status", out={"logged_in": False, "gateway": "g"}, status=1)
    assert operations.status(here).keys() == {"call", "expert", "cliVersion", "loggedIn", "warnings", "unfinished"}
    assert expert.calls[-1]["argv"] == ["--json", "status"]

    expert.hold("billing access")
    monkeypatch.setattr(operations, "_QUOTA_SECONDS", 0.3)
    assert refusal(operations.quota, here) == "WHYAI_TIMEOUT"
    forge.configure("")
    assert operations.quota(here) is None
    assert refusal(operations.status, here) == "no_expert"


def test_a_reply_with_a_flaw_is_kept_with_a_warning_or_named_by_a_stable_code(forge, expert, here):
    expert.configure(stdout_max_bytes=2000, stderr_max_bytes=2000)
    usual = USUAL["chat"]
    for reply, status in (
        ({"err": PRIVATE}, "completed"),
        ({"err": failing("x", code="PERSIST"), "status": 1}, "partial"),
    ):
        expert.will("chat", **reply)
        answer = operations.send(here, "hi", CONVERSATION)
        assert (answer["status"], len(answer["warnings"]), calls(here)[0]["state"]) == (status, 1, status)
        assert PRIVATE not in json.dumps(answer)
    expert.will("chat", out=usual | {"content": "cut \ud83d"})
    assert operations.send(here, "hi", CONVERSATION)["content"] == "cut ?"

    for reply, code in (
        ({"out": PRIVATE}, "MALFORMED_OUTPUT"),
        ({"out": ""}, "MALFORMED_OUTPUT"),
        ({"out": "[" * 1900}, "MALFORMED_OUTPUT"),
        ({"out": {"conversation_id": CONVERSATION}}, "MALFORMED_OUTPUT"),
        ({"out": usual | {"model_id": ""}}, "MALFORMED_OUTPUT"),
        ({"out": usual | {"conversation_id": PRIVATE}}, "MALFORMED_OUTPUT"),
        ({"out": usual | {"conversation_id": OTHER}}, "RESPONSE_MISMATCH"),
        ({"out": usual | {"content": "x" * 2000}}, "OUTPUT_OVERFLOW"),
        ({"err": "x" * 2001}, "OUTPUT_OVERFLOW"),
        ({"err": PRIVATE, "status": 1}, "MALFORMED_OUTPUT"),
        ({"err": {"detail": PRIVATE}, "status": 1}, "PROCESS_FAILED"),
        ({"status": 3}, "PROCESS_FAILED"),
        ({"stray": True}, "PROCESS_FAILED"),
        ({"out": "", "err": failing("Not logged in"), "status": 1}, "NOT_LOGGED_IN"),
    ):
        before = len(expert.calls)
        expert.will("chat", **reply)
        assert refusal(operations.send, here, "hi", CONVERSATION) == calls(here)[0]["code"] == f"WHYAI_{code}"
        assert len(expert.calls) == before + 1

    assert refusal(operations.new, here, OTHER) == "WHYAI_RESPONSE_MISMATCH"
    expert.will("partners", out=[USUAL["partners"][0], {"id": PARTNER}])
    assert refusal(operations.partners, here, "q", limit=1) == "WHYAI_MALFORMED_OUTPUT"
    expert.will("--version", out=f"whyai 1.0 {PRIVATE}")
    assert refusal(operations.status, here) == "WHYAI_MALFORMED_OUTPUT"
    expert.hold()
    expert.configure(timeout_ms=300)
    assert refusal(operations.send, here, "hi", CONVERSATION) == "WHYAI_TIMEOUT"
    assert not running(expert.calls[-1]["pid"])
    assert PRIVATE.encode() not in forge.stored_bytes()


@pytest.mark.parametrize(
    ("message", "more", "code"),
    [
        ("NOT LOGGED IN, quota exhausted", {"status": 404}, "NOT_LOGGED_IN"),
        ("Quota is exhausted", {}, "QUOTA_EXHAUSTED"),
        ("x", {"code": "daily_quota"}, "QUOTA_EXHAUSTED"),
        ("account was disabled", {}, "ACCOUNT_DISABLED"),
        ("needs an active paid plan", {"status": 402}, "PAID_PLAN_REQUIRED"),
        ("Partner not found", {"status": 404}, "PARTNER_NOT_FOUND"),
        ("x", {"status": 404}, "NOT_FOUND"),
        ("x", {"code": "not_found"}, "NOT_FOUND"),
        ("x", {"code": "MESSAGE_PERSIST_ERROR"}, "PERSIST_FAILED"),
        ("exhausted quota", {"code": 7, "status": PRIVATE}, "COMMAND_FAILED"),
    ],
)
def test_an_error_is_classified_by_the_first_rule_that_fits(message, more, code):
    assert refusal(replies.read, Ran(1, b"", failing(message, **more).encode()), replies.Login) == f"WHYAI_{code}"


def test_no_reply_however_shaped_gets_a_private_word_through():
    chance = random.Random(6)
    odd = [None, True, 7, float("nan"), "", [PRIVATE], {PRIVATE: PRIVATE}, {"message": PRIVATE, "status": [PRIVATE]}]
    for _ in range(1000):
        out = USUAL["chat"] | {chance.choice([*USUAL["chat"], "model_id", PRIVATE]): chance.choice(odd)}
        err = chance.choice([{"error": chance.choice(odd)}, *odd])
        try:
            shown = replies.read(
                Ran(chance.randint(0, 1), json.dumps(out).encode(), json.dumps(err).encode()), replies.Message
            )
        except ForgeError as error:
            shown = error.to_json()
        assert PRIVATE not in repr(shown)


def test_bad_input_is_refused_before_anything_is_run_or_logged(forge, expert, here):
    expert.configure(prompt_max_bytes=60)
    for action, *arguments in (
        *((operations.partners, query) for query in ("--scope=all", "-h", " \n", "a\0b", "字" * 171)),
        (operations.partners, "q", "X"),
        (operations.partners, "q", None, 51),
        *((operations.new, bad) for bad in ("--data", PARTNER + "\n", PARTNER.replace("-4", "-7"))),
        (operations.new, PARTNER, "x" * 1025),
        *((operations.send, message, CONVERSATION) for message in ("", "字" * 21, "\udcff")),
        (operations.send, "hi"),
        (operations.send, "hi", "--upload"),
    ):
        assert refusal(action, here, *arguments) == "INVALID_ARGS", arguments
    assert refusal(operations.new, here, PARTNER, "a long title") == "WHYAI_INPUT_OVERFLOW"
    assert refusal(operations.send, here, f"why?\n{TOKEN}", CONVERSATION) == "secret_refused"
    assert (
        refusal(operations.partners, here, TOKEN) == refusal(operations.new, here, PARTNER, TOKEN) == "secret_refused"
    )
    for command, code in (
        ("./expert", "bad_settings"),
        ("'open", "bad_settings"),
        ("/no/such", "WHYAI_EXECUTABLE_NOT_FOUND"),
    ):
        expert.configure(command=command)
        assert refusal(operations.status, here) == code
    assert forge.events() == []

    expert.configure()
    forge.call("pause")
    assert refusal(operations.send, here, "hi", CONVERSATION) == "paused"
    assert expert.calls == []


def test_the_default_name_is_also_looked_for_where_its_installer_puts_it(forge, expert):
    forge.configure('consult_expert = "WhyAI"')
    assert forge.error("consult", "status")["code"] == "WHYAI_EXECUTABLE_NOT_FOUND"
    (forge.home / ".local/bin").mkdir(parents=True)
    expert.program.rename(forge.home / ".local/bin/whyai")
    assert forge.json("consult", "status")["loggedIn"]


def test_any_program_that_reads_a_question_can_be_the_expert(forge, expert, here):
    expert.configure("", command=f"{expert.program} --model 'a b'")
    done = forge.run("consult", "send", stdin="\ufeff- 为什么?\n".encode())
    assert done.stdout == "Plain advice.\n\n[stand-in completed]\n"
    assert [(call["argv"], call["stdin"]) for call in expert.calls] == [(["--model", "a b"], "- 为什么?\n")]
    assert operations.status(here)["access"]["availablePercent"] is operations.quota(here)["eligible"] is None
    assert (
        refusal(operations.partners, here, "q") == refusal(operations.send, here, "q", CONVERSATION) == "INVALID_ARGS"
    )
    assert len(expert.calls) == 1
    for reply, code in (({"err": PRIVATE, "status": 2}, "COMMAND_FAILED"), ({"out": "\n"}, "MALFORMED_OUTPUT")):
        expert.will("", **reply)
        assert refusal(operations.send, here, "q") == f"EXPERT_{code}"


def test_calls_wait_in_order_and_one_can_give_up_meanwhile(forge, expert, here, monkeypatch):
    expert.hold()
    callers = [Workspace(here.cwd) for _ in range(5)]
    with ThreadPoolExecutor(5) as pool:
        sent = []
        for number, caller in enumerate(callers):
            sent.append(pool.submit(operations.send, caller, str(number), CONVERSATION))
            eventually(lambda: len(living_calls(here.client.home)) == len(sent) and expert.calls)
        assert [(call["state"], call["text"]) for call in calls(here)] == [("running", "0")]
        monkeypatch.setattr(operations, "_QUOTA_SECONDS", 0.1)
        assert refusal(operations.quota, here) == "WHYAI_TIMEOUT"
        callers[2].cancelled.set()
        assert refusal(sent.pop(2).result) == "WHYAI_CANCELLED"
        expert.release()
        assert {each.result()["status"] for each in sent} == {"completed"}
    assert [(call["stdin"], call["overlaps"]) for call in expert.calls] == [(text, False) for text in "0134"]


@pytest.mark.parametrize(
    ("ending", "state"),
    [(signal.SIGKILL, "outcome unknown"), (signal.SIGTERM, "cancelled"), (signal.SIGINT, "cancelled")],
)
def test_a_call_whose_caller_is_ended_is_on_record_never_overlapped_and_never_repeated(
    forge, expert, here, ending, state
):
    expert.hold()
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A test run in the background ignores it.
    caller = forge.popen("consult", "send", "first", "--conversation", CONVERSATION, preexec_fn=heeding)
    eventually(lambda: expert.calls)
    expert.will("chat")
    caller.send_signal(ending)
    caller.communicate()
    assert calls(here)[0]["state"] == state
    operations.send(here, "second", CONVERSATION)
    assert [(call["stdin"], call["overlaps"]) for call in expert.calls] == [("first", False), ("second", False)]
    if ending == signal.SIGKILL:
        assert "outcome unknown  first" in forge.run("consult", "status").stdout


def test_a_process_that_outlived_its_call_blocks_the_next_until_it_ends(forge, expert, here, monkeypatch):
    operations.send(here, "first", CONVERSATION)
    monkeypatch.setattr(queue, "_LEFTOVER_SECONDS", 0)
    with (forge.folder / "consult/expert.lock").open() as leftover:
        fcntl.flock(leftover, fcntl.LOCK_EX)
        assert refusal(operations.send, here, "second", CONVERSATION) == "WHYAI_BUSY"
    operations.send(here, "third", CONVERSATION)
    assert [call["stdin"] for call in expert.calls] == ["first", "third"]


def test_an_answer_reaches_the_caller_even_if_it_cannot_be_logged(forge, expert, here):
    expert.hold()
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(operations.send, here, "hi", CONVERSATION)
        eventually(lambda: expert.calls)
        forge.call("pause")
        expert.release()
    assert (sent.result()["content"], "could not be logged" in sent.result()["warnings"][0]) == ("Charge more.", True)


def test_the_text_goes_with_the_session_that_asked_and_the_record_stays(forge, expert, here):
    forge.append("asker", event("session/start", cwd=here.cwd), prompt())
    operations.send(here, "from a terminal", CONVERSATION)
    here.session = "ask"
    operations.send(here, "zebra question", CONVERSATION)
    assert forge.call("session", cwd=here.cwd)["id"] == "asker"
    assert len(forge.call("search", query="zebra", all=True)["hits"]) == 1

    forge.call("forget", session="asker", yes=True)
    assert [call["text"] for call in calls(here)] == [None, "from a terminal"]
    here.session = "asker"
    operations.send(here, "zebra again", CONVERSATION)
    forge.call("forget", project=here.cwd, yes=True)
    expert.configure(more=f"exclude = [{here.cwd!r}]")
    here.session = None
    operations.send(here, "zebra excluded", CONVERSATION)
    assert [(call["state"], call["text"]) for call in calls(here)] == [("completed", None)] * 4
    assert [text for text in (b"zebra", b"Charge more", b"a terminal") if text in forge.stored_bytes()] == []
