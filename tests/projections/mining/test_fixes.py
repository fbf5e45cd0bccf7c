"""What counts as an error's fix. A wrong one would be quoted to agents."""

import pytest

from forge.events.model import Event
from forge.projections.mining.attempts import Follower
from forge.projections.mining.failures import signature

NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
REJECTED = " ! [rejected] main -> main (fetch first)"


def first_attempt(*calls):
    """Each call is a command that works, or (command, output, exit status)."""
    follower, attempts = Follower(), []
    for number, call in enumerate(calls):
        command, output, code = (call, "", 0) if isinstance(call, str) else call
        for kind, data in (
            ("tool/call", {"name": "bash", "input": {"command": command}}),
            ("tool/result", {"output": output, "exitCode": code}),
        ):
            event = Event(id="e", type=kind, time=0, data={"call": str(number)} | data)
            event.position = number
            attempts += follower.take(1, event)
    return attempts[0]


@pytest.mark.parametrize(
    ("command", "output", "between", "credited"),
    [
        ("npm run build", "sh: 1: vite: not found", ["npm run lint", "npm ci"], [1]),
        ("git push origin main", REJECTED, ["git fetch origin main", "git rebase origin/main"], [0, 1]),
        ("terraform apply", "Error: state lock", ["terraform force-unlock 12", "terraform state list"], [0]),
        ("terraform apply", "Error: init required", ["terraform apply -help", "terraform init"], [1]),
        ("python x.py", NO_YAML, ["pip install pyyaml", "pip list | grep -i yaml"], [0]),
        ("./deploy.sh", "bash: ./deploy.sh: Permission denied", ["ls -l", "chmod +x deploy.sh"], [1]),
        ("npm run dev", "Error: listen EADDRINUSE :::3000", ["lsof -i :3000", "kill 4242"], [1]),
        ("pytest -q", "bash: pytest: command not found", ["source .venv/bin/activate"], [0]),
        ("cargo sqlx prepare", "error: DATABASE_URL must be set", ["export DATABASE_URL=sqlite:x"], [0]),
    ],
)
def test_a_rerun_credits_the_commands_that_changed_something(command, output, between, credited):
    rerun = f"{command} 2>&1 | tail -20"
    attempt = first_attempt((command, output, 1), *between, rerun)
    assert attempt.worked.split("\n") == [*(between[index] for index in credited), rerun]


@pytest.mark.parametrize(
    ("command", "output", "added", "then"),
    [
        ("cargo build", "error: linker `cc` not found", "-v 2>&1 | tail -1", "error: could not compile `app`"),
        ("docker compose logs", "no configuration file: not found", "a | tail", "no configuration file: not found"),
        ("alembic upgrade head", "ERROR multiple heads", "2>/dev/null || true", ""),
        ("python x.py", NO_YAML, "-v 2>&1 | head -1", "Traceback (most recent call last):"),
    ],
)
def test_a_command_that_only_hides_its_failure_is_no_fix(command, output, added, then):
    attempt = first_attempt((command, output, 1), (f"{command} {added}", then, 0))
    assert (bool(attempt.signature), attempt.worked, attempt.transient) == (True, None, False)


@pytest.mark.parametrize(
    ("command", "output", "code", "teaches"),
    [
        ("npm test", "  1 failing\n  Error: expected 3 to equal 4", 1, False),
        ("pytest", "E   AssertionError: assert 'Permission denied' == 'ok'", 1, False),
        ("cargo check", "error: expected `;`, found `let`\n --> src/main.rs:3:5", 101, False),
        ("npm test 2>&1 | tail", "Error: connect ECONNREFUSED\nTests: 12 passed", 0, False),
        ("pytest -q", f"tests/test_a.py:1: in <module>\nE   {NO_YAML}", 2, True),
        ("psql -f up.sql", 'ERROR: extension "citext" does not exist', 3, True),
        ("git show main:a.py", "fatal: path 'a.py' does not exist in 'main'", 128, False),
        ("docker ps 2>&1 | head", "Cannot connect to the Docker daemon. Is it running?", 0, True),
        ("aws s3 ls 2>&1 | tail", "An error occurred (ExpiredToken) when calling ListBuckets", 0, True),
        ("kubectl get pods 2>&1 | head", "The connection to the server localhost:8080 was refused", 0, True),
    ],
)
def test_an_error_of_the_environment_teaches_and_one_of_the_code_does_not(command, output, code, teaches):
    assert bool(first_attempt((command, output, code)).signature) == teaches


def test_missing_packages_are_told_apart_and_missing_files_are_not():
    names = ("@aws-sdk/client-s3", "@nestjs/core", "vite", "./dist/a.js", "/app/b.js")
    assert len({signature(f"Error: Cannot find module '{name}'") for name in names}) == 4
