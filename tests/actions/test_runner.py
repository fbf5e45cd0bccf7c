import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from forge.actions.runner import Bounds, run
from tests.support.forge import eventually

QUICK = Bounds(30, grace_seconds=0.2)


def gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_input_larger_than_a_pipe_comes_back_whole():
    text = bytes(range(256)) * 4000
    ran = run(["sh", "-c", "cat; echo warned >&2; exit 3"], QUICK, text)
    assert (ran.status, ran.stdout, ran.stderr, ran.fault, ran.strays) == (3, text, b"warned\n", None, False)


def test_a_program_need_not_read_its_input():
    assert run(["true"], QUICK, b"x" * 1_000_000).status == 0


@pytest.mark.parametrize(
    ("command", "fault"),
    [(["no-such-program"], "not_found"), (["/"], "not_started"), (["a\0"], "not_started"), (["yes"], "overflow"),
     ([], "not_started"), (["sh", "-c", "yes >&2"], "overflow"), (["sh", "-c", "kill -9 $$"], "signal")],
)  # fmt: skip
def test_a_fault_is_named_and_has_no_status(command, fault):
    ran = run(command, QUICK._replace(stdout_bytes=1000, stderr_bytes=1000))
    assert (ran.status, ran.fault) == (None, fault)
    assert len(ran.output) <= 1000


def test_a_timeout_stops_children_that_ignore_term():
    ran = run(["sh", "-c", "trap '' TERM; sleep 60 & echo $!; wait"], QUICK._replace(seconds=1))
    assert ran.fault == "timeout"
    assert gone(ran.stdout)


def test_children_left_behind_are_stopped_and_reported():
    ran = run(["sh", "-c", "sleep 60 & echo $!"], QUICK)
    assert (ran.status, ran.strays) == (0, True)
    assert gone(ran.stdout)


def test_cancelling_stops_it():
    cancelled = threading.Event()
    threading.Timer(0.1, cancelled.set).start()
    assert run(["sleep", "60"], QUICK, cancelled=cancelled).fault == "cancelled"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_ending_the_caller_ends_the_program(tmp_path, number):
    code = "from forge.actions.runner import *; run(['sh', '-c', 'echo $$ > new; mv new pid; sleep 60'], Bounds(60))"
    caller = subprocess.Popen([sys.executable, "-c", code], preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    eventually((tmp_path / "pid").exists)
    caller.send_signal(number)
    caller.wait()
    assert gone((tmp_path / "pid").read_text())


@pytest.mark.parametrize(("number", "raised"), [(signal.SIGTERM, SystemExit), (signal.SIGINT, KeyboardInterrupt)])
def test_a_signal_while_the_program_is_being_started_ends_it_too(monkeypatch, number, raised):
    started = []

    class Interrupted(subprocess.Popen):
        def __init__(self, command, *others, **options):
            super().__init__(command, *others, **options)
            if command[0] == "sleep":
                started.append(self.pid)
                signal.raise_signal(number)

    monkeypatch.setattr(subprocess, "Popen", Interrupted)
    with pytest.raises(raised):
        run(["sleep", "60"], QUICK)
    assert gone(started[0])


def test_a_caller_that_is_killed_outright_leaves_nothing_running(tmp_path):
    script = "trap '' TERM; cat; sleep 60 & echo $! > new; mv new pid; wait"
    code = f"from forge.actions.runner import *; run(['sh', '-c', {script!r}], Bounds(60, grace_seconds=0.1))"
    caller = subprocess.Popen([sys.executable, "-c", code])
    eventually((tmp_path / "pid").exists)
    caller.kill()
    caller.wait()
    eventually(lambda: gone((tmp_path / "pid").read_text()))


def test_what_is_cancelled_already_is_not_started():
    cancelled = threading.Event()
    cancelled.set()
    assert run(["no-such-program"], QUICK, cancelled=cancelled).fault == "cancelled"


def test_a_missing_folder_is_not_taken_for_a_missing_program():
    ran = run(["true"], QUICK, cwd="/no/such/folder")
    assert (ran.fault, "/no/such/folder" in ran.reason) == ("not_started", True)


def test_a_program_gets_a_hosts_settings_but_nothing_of_its_session(monkeypatch):
    private = """CLAUDE_CODE_SESSION_ID CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN CLAUDE_PROJECT_DIR
        CLAUDE_CODE_CHILD_NOTES_DIR CLAUDE_PID CODEX_THREAD_ID CODEX_SESSION_ID CODEX_TOOL_CALL_ID GEMINI_SESSION_ID
        GEMINI_CWD GEMINI_PLANS_DIR DSH_SESSION_ID DSH_SESSION_JSONL"""
    settings = "CLAUDE_CONFIG_DIR CLAUDE_CODE_USE_BEDROCK CODEX_HOME GEMINI_API_KEY DSH_HOME AWS_SESSION_TOKEN"
    for name in (private + " " + settings).split():
        monkeypatch.setenv(name, "x")
    for env in (None, dict(os.environ)):
        lines = run(["env"], QUICK, env=env).output.splitlines()
        assert {line.removesuffix("=x") for line in lines if line.endswith("=x")} == set(settings.split())


def test_a_program_started_for_an_agent_does_not_pass_for_a_person(monkeypatch):
    asks = [sys.executable, "-c", "from forge.config.paths import is_agents_shell; print(is_agents_shell())"]
    assert run(asks, QUICK).output == "False\n"
    monkeypatch.setenv("CODEX_THREAD_ID", "s")
    assert run(asks, QUICK).output == "True\n"
