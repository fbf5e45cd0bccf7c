import pytest

from forge.projections.calls.shell import clauses_of
from forge.projections.mining.needs import needs_of, title
from tests.support.forge import event, prompt, ran

# Each list is one purpose, written differently each time.
REWRITTEN = {
    "Query .csv files": [
        "python3 - <<'PY'\nimport csv\nprint(sum(1 for r in csv.reader(open('out/runs.csv'))))\nPY",
        "uv run python -c \"import pandas as pd; print(pd.read_csv('data/march.csv').describe())\"",
        'bash -lc "duckdb -c \'select count(*) from \\"x.csv\\"\'"',
    ],
    "Query package.json": [
        "node -e \"console.log(require('./package.json').scripts)\"",
        "cat web/package.json | jq .dependencies",
        "jq -r .version packages/ui/package.json",
    ],
    "Write and run a throwaway .rs program": [
        "cat > /tmp/a.rs <<'EOF'\nfn main() {}\nEOF\nrustc /tmp/a.rs -o /tmp/a && /tmp/a",
        "cat <<EOF > examples/probe.rs\nfn main() { dbg!(1); }\nEOF\ncargo run --example probe",
        "cd /tmp && cat > size.rs <<'X'\nfn main() { println!(); }\nX\nrustc size.rs && ./size",
    ],
    "Look through ~/.cargo/registry": [
        "grep -rn 'fn spawn' ~/.cargo/registry/src/*/tokio-1.38.0/src",
        "sed -n 1,80p $HOME/.cargo/registry/src/index/serde-1.0.1/src/de.rs",
        "ls /home/dev/.cargo/registry/src | head",
    ],
    "Call localhost v1/jobs/*": [
        "curl -s http://localhost:8080/v1/jobs/41 | jq .state",
        'curl -H "Accept: application/json" "http://localhost:9000/v1/jobs/$ID?verbose=1"',
        "wget -qO- http://localhost:8080/v1/jobs/7f3a9c21",
    ],
    "Call localhost v1/workers": [f"curl -s localhost http://localhost:8080/v1/workers?page={n}" for n in range(3)],
    "Run kubectl get pods": [
        "kubectl -n prod get pods -o json | jq -r '.items[].metadata.name'",
        "kubectl get pods -A | grep -v Running",
        "kubectl --context dev get pods -o jsonpath='{.items[*].status.phase}'",
    ],
    "Run terraform plan … terraform show": [
        f"cd envs/{name} && terraform plan -out=plan.bin && terraform show -no-color plan.bin" for name in "abc"
    ],
}
ORDINARY = [
    "git status && git diff --stat",
    "git add -A && git commit -m \"$(cat <<'EOF'\nRead runs.csv with python -c 'import csv'\nEOF\n)\"",
    "gh pr create --title Fix --body 'See https://example.test/v1/jobs/1'",
    "rg -n TODO src | head -20",
    "sed -n '1,200p' /work/app/src/main.rs",
    "pytest -q 2>&1 | tail -5",
    "npm test",
    "cargo build --release",
    "python -m venv .venv && source .venv/bin/activate && pip install -e .",
    "pip install -r requirements.txt 2>&1 | tail -3",
    "./gradlew assembleRelease --offline 2>&1 | tail -20",
    "node --version && npm --version && python3 --version",
    "git stash && git pull --rebase && git stash pop",
    "docker ps | grep web",
    "CI=true npm test",
    "cat /etc/os-release",
]


def session(forge, name, commands, told="go", **more):
    events = [each for n, command in enumerate(commands) for each in ran(f"c{n}", command, "12345")]
    forge.append(name, event("session/start", cwd="/work/app", **more), prompt(told), *events)


def candidates(forge):
    return {row["title"]: row for row in forge.json("candidates", "--all", "--limit", 50)["candidates"]}


def test_the_variants_of_a_need_are_one_row_and_ordinary_work_is_none(forge):
    for number in range(3):
        session(forge, f"s{number}", [variants[number] for variants in REWRITTEN.values()] + ORDINARY * 3)
    rows = candidates(forge)
    assert {name: sorted(each["command"] for each in row["examples"]) for name, row in rows.items()} == {
        name: sorted(variants) for name, variants in REWRITTEN.items()
    }
    row = rows["Call localhost v1/workers"]
    typed = sum(map(len, REWRITTEN[row["title"]]))
    counts = [row[key] for key in ("sessions", "calls", "typedChars", "outputChars", "failures", "dictated")]
    assert counts == [3, 3, typed, 15, 0, False]
    assert [(each["after"], sorted(each["values"])) for each in row["varies"]] == [("page", ["0", "1", "2"])]


def test_one_session_with_its_subagents_is_no_repetition(forge):
    commands = REWRITTEN["Query package.json"]
    session(forge, "s", commands)
    session(forge, "helper", commands, parent="s")
    assert candidates(forge) == {}


def test_a_script_that_a_prompt_dictated_says_so(forge):
    command = REWRITTEN["Run kubectl get pods"][0]
    for name in "abc":
        session(forge, name, [command], told=f"First run `{command}`, then report.")
    assert [row["dictated"] for row in candidates(forge).values()] == [True]


@pytest.mark.parametrize(
    ("command", "titles"),
    [
        ("find node_modules/vite -name '*.d.ts'", ["Look through node_modules"]),
        ("grep -rn x . --exclude-dir=node_modules", []),
        ("cat .venv/lib/python3.12/site-packages/httpx/_client.py", ["Look through site-packages"]),
        ("python -c 'import boto3; print(boto3.client(\"s3\").list_buckets())'", ["Script with boto3"]),
        ('curl -s "$API/v1/orders/1" | jq .', ["Call $API v1/orders/*"]),
        ("curl localhost:8000/users/1", ["Call localhost users/*"]),
        ("AWS_PROFILE=dev aws s3 ls", ["Set AWS_PROFILE for a command"]),
        ("cargo fmt && cargo clippy && cargo test", ["Run several checks with cargo"]),
        ("psql shop -c 'drop table t' && make migrate", ["Run psql shop … make migrate", "Run psql shop"]),
        ("grep ERROR logs/web.log | cut -d' ' -f4 | sort | uniq -c", ["Query .log files"]),
        ("kubectl logs deploy/web --since 1h | tail -50", ["Run kubectl logs"]),
        ("if [ ; then $(( 'unclosed", []),
        ("$(" * 5000, []),
    ],
)
def test_a_command_is_judged_by_what_it_touches(command, titles):
    assert list(map(title, needs_of(clauses_of(command), "/work/app"))) == titles
