"""What counts as an error's fix. A wrong one would be quoted to agents."""

import pytest

from forge.projections.mining.signatures import signature
from tests.support.attempts import first_attempt

NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
FORBIDDEN = 'Error from server (Forbidden): cannot list resource "pods" in the namespace "prod"'
REJECTED = " ! [rejected] main -> main (fetch first)"


@pytest.mark.parametrize(
    ("command", "output", "between", "credited"),
    [
        ("npm run build", "sh: 1: vite: not found", ["npm run lint", "npm ci"], [1]),
        ("git push origin main", REJECTED, ["git fetch origin main", "git rebase origin/main"], [0, 1]),
        ("terraform apply", "Error: init required", ["terraform apply -help", "terraform init"], [1]),
        ("python x.py", NO_YAML, ["pip install pyyaml", "pip list | grep -i yaml"], [0]),
        ("./deploy.sh", "bash: ./deploy.sh: Permission denied", ["ls -l", "chmod +x deploy.sh"], [1]),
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


def test_what_is_missing_is_told_apart_by_its_name_and_not_by_its_folder():
    names = ("@aws-sdk/client-s3", "@nestjs/core", "vite", "./dist/a.js", "/app/b.js", "/home/dev/dist/a.js")
    signatures = [signature(f"Error: Cannot find module '{name}'") for name in names]
    assert (len(set(signatures)), signatures[3]) == (5, signatures[5])


@pytest.mark.parametrize(
    ("command", "error", "then"),
    [
        ("kubectl get pods -n prod", FORBIDDEN, "kubectl get pods -n staging"),
        ("kubectl get pods -n prod", FORBIDDEN, "kubectl get pods -n preprod"),
        ("kubectl get pods --namespace=prod", FORBIDDEN, "kubectl get pods --namespace=staging"),
        ("kubectl get pods -n prod", FORBIDDEN, "kubectl get pods"),
        ("kubectl get pods -n prod", FORBIDDEN, "kubectl get services -n prod"),
        ("kubectl apply -f prod/app.yaml", FORBIDDEN, "kubectl apply -f staging/app.yaml"),
        ("kubectl logs web-a", 'Error from server (NotFound): pods "web-a" not found', "kubectl logs web-b"),
        ("ssh host1", "ssh: Could not resolve hostname host1: Name or service not known", "ssh host2"),
        ("ssh -p 22 10.0.0.1 uptime", "ssh: connect to host 10.0.0.1: timed out", "ssh -p 22 10.0.0.2 uptime"),
        ("pytest tests/a.py", NO_YAML, "pytest tests/b.py"),
        ("pytest tests/test_user.py", NO_YAML, "pytest tests/test_users.py"),
        ("pytest", NO_YAML, "pytest -q tests/b.py"),
        ("pytest tests", NO_YAML, "pytest tests/b.py"),
        ("pytest tests", NO_YAML, "pytest tests -k 'not config'"),
        ("pytest tests", NO_YAML, "pytest tests --ignore=tests/a.py"),
        ("pytest tests/a.py", NO_YAML, "mypy tests/a.py"),
        ("python load.py", NO_YAML, "git add load.py"),
        ("python load.py", NO_YAML, "python -m py_compile load.py"),
        ("python -c 'import yaml; print(1)'", NO_YAML, "python -c 'import json; print(1)'"),
        ("pytest", "bash: pytest: command not found", "pip install pytest"),
        ("jq .a x.json", "bash: jq: command not found", "cat x.json"),
        ("protoc", "bash: protoc: command not found", "command -v protoc"),
        ("npm test", "sh: 1: jest: not found", "cargo test"),
        ("npm run build && npm test", "sh: 1: vite: not found", "npm test"),
        ("cd apps/web && npm test", "sh: 1: jest: not found", "cd apps/api && npm test"),
        ("AWS_PROFILE=prod aws s3 ls", "An error occurred (ExpiredToken)", "AWS_PROFILE=dev aws s3 ls"),
        ("aws s3 ls --region us-east-1", "Error: invalid region us-east-1", "aws s3 ls --region us-west-1"),
        ("gh api repos/a/b/pulls/12", "gh: Not Found (HTTP 404)", "gh api repos/a/b/pulls/13"),
        ("psql -c 'select * from users'", 'ERROR: relation "users" does not exist', "psql -c 'select * from orders'"),
        ("psql -c 'selec name from users'", 'ERROR: syntax error at or near "selec"', "psql -c 'select now()'"),
        ("cargo build --all-features", "error: linker `cc` not found", "cargo build"),
        ("make", "make: protoc: No such file or directory", "make clean"),
        ("git push origin topic", REJECTED, "git push origin main"),
        ("go vet ./... && make docs", "zsh: command not found: go", "make docs"),
        ("git push origin topic/main", REJECTED, "git push origin main"),
        ("pytest services/a/tests", NO_YAML, "pytest tests"),
        ("pytest", "Error: DATABASE_URL is required", "pytest tests/unit"),
        ("cargo build", "error: linker `cc` not found", "cargo build -p core"),
        ("./web/run.sh", "Error: no settings", "./api/run.sh"),
        ("docker compose up", "Error: port is already allocated", "docker compose up -d db"),
        ("make deploy", "Error: no settings", "make -n deploy"),
        ("python load.py", NO_YAML, "isort load.py"),
        ("python load.py", NO_YAML, "python load.py -h"),
        ("python load.py", NO_YAML, "nohup python load.py > log 2>&1 &"),
        ("python load.py", NO_YAML, "python load.py > log 2>&1; echo done"),
        ("python load.py", NO_YAML, "python load.py || echo failed"),
        ("psql -h db1 -c 'select a frm t'", "ERROR: syntax error", "psql -h db2 -c 'select a from t'"),
        ("kubectl delete pod web-1", "Error: unsupported version", "kubectl delete pod web-2"),
        ("helm list", "Error: cluster unreachable", "helm list 2>/dev/null | head"),
        ("helm list", "Error: cluster unreachable", "helm list 2>&1 | grep web"),
    ],
)
def test_doing_something_else_is_no_fix(command, error, then):
    attempt = first_attempt((command, error, 1), then)
    assert (bool(attempt.signature), attempt.worked) == (True, None)


@pytest.mark.parametrize(
    ("command", "error", "then"),
    [
        ("kubectl get pods -n tset", 'Error: namespaces "tset" not found', "kubectl get pods -n test"),
        ("npm run e2e-test", 'npm error Missing script: "e2e-test"', "npm run e2e:test"),
        ("npm run test", 'npm error Missing script: "test"', "npm run test:unit"),
        ("npm gen", 'Unknown command: "gen"', "npm run gen"),
        ("pip install yaml", "ERROR: No matching distribution found for yaml", "pip install pyyaml"),
        ("pip install numpy==9.1", "ERROR: Could not find a version for numpy==9.1", "pip install numpy==2.1.3"),
        ("helm lint -f a/values.yaml", "Error: a/values.yaml not found", "helm lint -f charts/web/values.yaml"),
        ("pytest api/tests/a.py", NO_YAML, "cd api && pytest tests/a.py"),
        ("pytest tests/a.py", NO_YAML, "python -m pytest tests/a.py -q"),
        ("pytest", NO_YAML, "docker compose exec web pytest"),
        ("PYTHONPATH=. pytest", NO_YAML, "PYTHONPATH=src pytest"),
        ("python load.py", NO_YAML, ".venv/bin/python load.py"),
        ("python load.py", NO_YAML, "uv run --with pyyaml python load.py"),
        ("pip install rich", "error: externally-managed-environment", "uv pip install rich"),
        ("npm install", 'npm error Unsupported URL Type "workspace:"', "pnpm install"),
        ("node a.ts", "Error: Unknown file extension", "npx tsx a.ts"),
        ("mvn package", "bash: mvn: command not found", "./mvnw package"),
        ("docker-compose up -d", "bash: docker-compose: command not found", "docker compose up -d"),
        ("rg foo src", "bash: rg: command not found", "grep -rn foo src"),
        ("cmake -B b -DDOCS=ON", "Could NOT find Doxygen", "cmake -B b -DDOCS=OFF"),
        ("gcc a.c -o a", "a.c:(.text+0x1): undefined reference to `f'", "gcc a.c b.c -o a"),
        ("docker ps", "bash: docker: command not found", "podman ps"),
        ("docker run -it app", "Error: the input device is not a TTY", "docker run app"),
        ("vite --port 3000", "Error: listen EADDRINUSE :::3000", "vite --port 3001"),
        ("timeout 5 make test", "zsh: command not found: timeout", "make test"),
        ("psql -c 'selec name from users'", "ERROR: syntax error", "psql -c 'select name from users'"),
        ("grep -r x --include=*.py .", "zsh: no matches found: --include=*.py", "grep -r x --include='*.py' ."),
        ("make a; pip install b[c]", "zsh: no matches found: b[c]", "pip install 'b[c]'"),
    ],
)
def test_doing_the_same_in_another_way_is_a_fix(command, error, then):
    assert first_attempt((command, error, 1), then).worked == then


def test_what_was_done_before_a_changed_command_is_part_of_the_fix():
    calls = ["pip install pyyaml", "python load.py --limit 5"]
    assert first_attempt(("python load.py", NO_YAML, 1), *calls).worked.split("\n") == calls


@pytest.mark.parametrize(
    ("command", "error", "between"),
    [
        ("ssh host1", "ssh: connect to host host1 port 22: Connection refused", "ssh host2"),
        ("kubectl apply -f a.yaml -n prod", FORBIDDEN, "kubectl apply -f a.yaml -n staging"),
        ("pytest tests/a.py", "OSError: [Errno 98] Address already in use", "pytest tests/b.py"),
        ("npm ci", "npm error Error: connect ECONNREFUSED", "ping -c1 mirror"),
        ("python load.py", NO_YAML, "cat > load.py <<EOF\nprint(1)\nEOF"),
    ],
)
def test_a_rerun_does_not_credit_other_work(command, error, between):
    attempt = first_attempt((command, error, 1), between, command)
    assert (bool(attempt.signature), attempt.worked) == (True, None)


@pytest.mark.parametrize(("folder", "fixed"), [("/work/web/client", True), ("/work/api", False)])
def test_a_call_in_a_folder_beside_the_failed_one_is_other_work(folder, fixed):
    failure = ({"command": "npm test", "workdir": "/work/web"}, "sh: 1: jest: not found", 127)
    assert bool(first_attempt(failure, ({"command": "npm test", "workdir": folder}, "", 0)).worked) == fixed


def test_a_refused_connection_is_known_by_its_port():
    database = [
        'psql: error: connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused',
        "12:30:45 db.go:17: dial tcp [::1]:5432: connect: connection refused",
        "Error: connect ECONNREFUSED 127.0.0.1:5432",
    ]
    assert len(set(map(signature, database))) == 1
    assert signature("Error: connect ECONNREFUSED 127.0.0.1:6379") != signature(database[2])
    assert signature("dial tcp 127.0.0.1:41007: connection refused") == signature(
        "dial tcp 127.0.0.1:50312: connection refused"
    )
