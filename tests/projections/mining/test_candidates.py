from itertools import permutations

import pytest

from forge.projections.calls.shell import clauses_of
from forge.projections.mining.needs import need_of
from tests.support.forge import event, prompt, ran

# Each list is one purpose, written differently each time.
REWRITTEN = {
    "Filter and count the rows of .csv files": [
        "python3 - <<'PY'\nimport csv\nprint(sum(1 for r in csv.reader(open('out/runs.csv'))))\nPY",
        "uv run python -c \"import pandas as pd; print(pd.read_csv('data/march.csv').describe())\"",
        'bash -lc "duckdb -c \'select count(*) from \\"x.csv\\"\'"',
    ],
    "Report on package.json": [
        "node -e \"console.log(require('./package.json').scripts)\"",
        "cat web/package.json | jq .dependencies",
        "jq -r .version packages/ui/package.json",
    ],
    "Run a throwaway .rs program": [
        "cat > /tmp/a.rs <<'EOF'\nfn main() {}\nEOF\nrustc /tmp/a.rs -o /tmp/a && /tmp/a",
        "cat <<EOF > examples/probe.rs\nfn main() { dbg!(1); }\nEOF\ncargo run --example probe",
        "cd /tmp && cat > size.rs <<'X'\nfn main() { println!(); }\nX\nrustc size.rs && ./size",
    ],
    "Search a dependency's source in ~/.cargo/registry": [
        "grep -rn 'fn spawn' ~/.cargo/registry/src/*/tokio-1.38.0/src",
        "sed -n 1,80p $HOME/.cargo/registry/src/index/serde-1.0.1/src/de.rs",
        "ls /home/dev/.cargo/registry/src | head",
    ],
    "Fetch one job at localhost": [
        "curl -s http://localhost:8080/v1/jobs/41 | jq .state",
        'curl -H "Accept: application/json" "http://localhost:9000/v1/jobs/$ID?verbose=1"',
        "wget -qO- http://localhost:8080/v1/jobs/7f3a9c21",
    ],
    "Fetch v1/workers at localhost": [f"curl -s localhost http://localhost:8080/v1/workers?page={n}" for n in range(3)],
    "Summarise the output of `kubectl get pods`": [
        "kubectl -n prod get pods -o json | jq -r '.items[].metadata.name'",
        "kubectl get pods -A | jq -r '.items[].spec.nodeName'",
        "kubectl --context dev get pods -o jsonpath='{.items[*].status.phase}'",
    ],
    "Run `terraform plan` and `terraform show` in one go": [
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
    "proxy git add src/app/main.py src/app/util.py && proxy git status && proxy git diff --stat",
    "sed -n '1,240p' /home/dev/.agents/skills/merge/SKILL.md",
    "curl -sf http://localhost:5173 > /dev/null && echo up || echo down",
    "tmux list-windows -a -F '#{session_name}:#{window_name}' | rg review",
    "python3 -c \"t = open('a.py').read(); open('a.py', 'w').write(t.replace('old name', 'new name'))\"",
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
    row = rows["Fetch v1/workers at localhost"]
    typed = sum(map(len, REWRITTEN[row["title"]]))
    counts = [row[key] for key in ("sessions", "calls", "typedChars", "outputChars", "failures", "dictated")]
    assert counts == [3, 3, typed, 15, 0, False]
    assert [(each["after"], sorted(each["values"])) for each in row["varies"]] == [("page", ["0", "1", "2"])]


@pytest.mark.parametrize(
    "commands",
    [
        [
            f"gh pr view 7 --json number,title,state,mergeable,headRefName,baseRefName,{each}"
            for each in ("url", "body", "files")
        ],
        [f"{look} packages/web/node_modules/vite/dist/node" for look in ("ls -la", "grep -rn serve", "find")],
        [
            f"cargo {one} --workspace && cargo {other} --workspace"
            for one, other in permutations(("fmt", "clippy", "test"), 2)
        ],
    ],
)
def test_what_a_plain_command_does_is_no_candidate(forge, commands):
    for number in range(21):
        session(forge, f"s{number}", [commands[number % len(commands)].replace("vite", "vite" + "s" * number)])
    assert candidates(forge) == {}


def test_what_few_sessions_need_is_a_candidate_only_if_it_costs_something(forge):
    for number in range(30):
        session(forge, f"quiet{number}", [])
    for name in "abc":
        session(forge, name, ["curl -s http://localhost:8080/v1/jobs/41 | jq .state"])
        forge.append(name, *ran("long", "curl -s http://localhost:8080/v1/builds/41 | jq .log", "compiling\n" * 400))
    assert list(candidates(forge)) == ["Fetch one build at localhost"]


def test_one_session_with_its_subagents_is_no_repetition(forge):
    commands = REWRITTEN["Report on package.json"]
    session(forge, "s", commands)
    session(forge, "helper", commands, parent="s")
    assert candidates(forge) == {}


def test_a_script_that_a_prompt_dictated_says_so(forge):
    command = REWRITTEN["Summarise the output of `kubectl get pods`"][0]
    for name in "abc":
        session(forge, name, [command], told=f"First run `{command}`, then report.")
    assert [row["dictated"] for row in candidates(forge).values()] == [True]


def test_one_script_on_several_files_is_one_row_with_the_file_as_its_parameter(forge):
    for name in ("coverage", "report", "totals"):
        code = f"import json; d = json.load(open('out/{name}.json')); print(sum(each['n'] for each in d['items']))"
        session(forge, name, [f'cd /work/app && python3 -c "{code}"'])
    ((title, row),) = candidates(forge).items()
    assert (title, row["calls"], [each["name"] for each in row["varies"]]) == (
        "Process .json files with `python`",
        3,
        ["file"],
    )


@pytest.mark.parametrize(
    ("path", "text", "command", "existing"),
    [
        (
            "Makefile",
            "lint:\r\n\truff .\r\ncheck: lint test # all\r\n",
            "make lint 2>&1 && make test 2>&1 | tail -n 20",
            "`make check`",
        ),
        (
            "package.json",
            '\ufeff{"scripts": {"ci": "npm run lint && npm test"}}',
            "pnpm run lint 2>&1 && pnpm test 2>&1 | tail",
            "the package script `ci`",
        ),
        (
            "package.json",
            '{"scripts": {"lint": "npm run lint:js"}}',
            "pnpm run lint 2>&1 && pnpm test 2>&1 | tail",
            None,
        ),
        ("package.json", "[", "pnpm run lint 2>&1 && pnpm test 2>&1 | tail", None),
        (
            ".agents/skills/jobs/SKILL.md",
            "```sh\ncurl http://localhost/v1/jobs/$ID | jq .state\n```",
            "curl http://localhost/v1/jobs/7 | jq .state",
            "the skill `jobs`",
        ),
    ],
)
def test_a_row_says_what_in_the_project_already_does_it(forge, path, text, command, existing):
    forge.write(f"app/{path}", text.encode())
    for name in "abc":
        forge.append(
            name, event("session/start", cwd=str(forge.home / "app")), prompt(), *ran("c", command, "1 passed")
        )
    assert [row["existing"] for row in candidates(forge).values()] == [existing]


@pytest.mark.parametrize(
    ("command", "key"),
    [
        ("find node_modules/vite -name '*.d.ts'", "outside:node_modules"),
        ("grep -rn x . --exclude-dir=node_modules", None),
        ("find . -not -path '*/node_modules/*'", None),
        ("cat .venv/lib/python3.12/site-packages/httpx/_client.py", "outside:site-packages"),
        ("grep -rn Open $(go env GOMODCACHE)/github.com/a/b@v1", "outside:~/go/pkg"),
        ("python -c 'import boto3; print(boto3.client(\"s3\").list_buckets())'", "library:boto3"),
        ('curl -s "$API/v1/orders/1" | jq .', "endpoint:$API v1/orders/*"),
        ("gh api repos/a/b/pulls/1", "endpoint:gh api pulls/*"),
        ("AWS_PROFILE=dev aws s3 ls", "setting:AWS_PROFILE"),
        ("cargo fmt && cargo clippy && cargo test", "checks:cargo"),
        ("git stash && cargo test; git stash pop", "around:git stash"),
        ("psql shop -c 'drop table t' && make migrate", "steps:psql shop … make migrate"),
        ("grep ERROR logs/web.log | cut -d' ' -f4 | sort | uniq -c", "rows:.log"),
        ("kubectl logs deploy/web --since 1h | tail -50", "program:kubectl logs"),
        ("bash .claude/skills/jobs/scripts/state.sh 7 | jq .", "use:jobs"),
        ("cd ~/.agents/skills/jobs && ./scripts/state.sh 7", "use:jobs"),
        ("cat .claude/skills/jobs/scripts/state.sh", None),
        ("if [ ; then $(( 'unclosed", None),
        ("$(" * 5000, None),
    ],
)
def test_a_command_is_judged_by_what_it_touches(command, key):
    assert getattr(need_of(command, clauses_of(command), "/work/app"), "key", None) == key


def test_stray_looks_at_one_kind_of_file_or_at_a_branch_are_no_candidate(forge):
    for number in range(4):
        session(forge, f"quiet{number}", [])
    for number, look in enumerate(REWRITTEN["Filter and count the rows of .csv files"]):
        session(forge, f"s{number}", [look, f"git ls-tree -r --name-only origin/main | grep part{number}"])
    assert candidates(forge) == {}
