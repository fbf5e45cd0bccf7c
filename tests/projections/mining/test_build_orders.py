"""From a candidate to a tool that is used, and what drafts leave out."""

import random
import subprocess
import time

import pytest

from forge.projections.findings import portable
from forge.projections.findings.candidates.purposes import purpose
from forge.projections.findings.candidates.scripts import template_of
from forge.projections.mining.shapes import pieces_of
from tests.support.forge import event, prompt, ran

TALLY = """python3 - <<'PY'
import csv
rows = list(csv.DictReader(open('{}')))
print(len(rows), sum(int(row['n']) for row in rows), '$HOME `id` \\\\')
PY"""


def bash(*words, cwd):
    done = subprocess.run(["bash", *words], cwd=cwd, capture_output=True, text=True)
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    ("form", "values", "name"),
    [
        (TALLY, ("a.csv", "b c.csv"), "file"),
        ("""python3 -c "print(open('{}').read().count('1'))" 2>&1 | head -5""", ("a.csv", "b c.csv"), "file"),
        ("awk -F, '$1 > {} {{ print $1 }}' a.csv", ("1", "20"), "number"),
        ("grep -c {} a.csv 'b c.csv'", ("1", '"it\'s \\$5"', "'n'"), "pattern"),
        ('for f in *.csv; do echo "$f: {}"; done', ("one", "two"), "value"),
        ("echo http://localhost/jobs/{0}/log?id={0}", ("1", "2"), "job"),
    ],
)
def test_a_script_does_what_each_of_its_calls_did(tmp_path, form, values, name):
    (tmp_path / "a.csv").write_text("n\n1\n12\n30\n")
    (tmp_path / "b c.csv").write_text("n\n5\n")
    commands = [form.format(value) for value in values]
    template = template_of(commands)
    assert [each.name for each in template.parameters] == [name]
    (tmp_path / "t.sh").write_text(template.script("t.sh", "Title"))
    for command in commands:
        assert bash("t.sh", *template.arguments(command), cwd=tmp_path) == bash("-c", command, cwd=tmp_path)
    assert bash("t.sh", cwd=tmp_path) == (2, "")
    bash("t.sh", "'); open('made', 'w'); ('$(touch made)", cwd=tmp_path)
    assert not (tmp_path / "made").exists()


def test_any_text_is_taken_apart_without_loss():
    chance = random.Random(1)
    parts = [*"'\"\\$`(){}|;&<>=/# \n", "<<'E'\n", "\nE\n", "jq ", "curl ", " -c ", "a", "12", " | head", "2>&1"]
    for _ in range(3000):
        command = "".join(chance.choices(parts, k=chance.randint(1, 12)))
        assert "".join(piece.text for piece in pieces_of(command)) == command.strip()
        template_of([command, command.replace("12", "34")])


@pytest.mark.parametrize(
    ("recorded", "shown"),
    [
        ("cd /home/ann/app && cat /home/ann/app/a /home/ann/app2/b", "cat a ~/app2/b"),
        ("cd /home/ann/app/web && cat /home/ann/app/a", "top=$PWD; cd web && cat $top/a"),
        ('git -C /home/ann/app log > "/Users/bo/x"', 'git -C . log > "$HOME/x"'),
        ("ls /var/folders/gz/h7s/T/x https://a.test/home/ann/app", "ls /tmp/x https://a.test/home/ann/app"),
        ('curl -H "Key: [REDACTED]"', 'curl -H "Key: $SECRET"'),
    ],
)
def test_a_command_loses_what_held_on_one_machine(recorded, shown):
    assert portable.command(recorded, ["/home/ann/app"]) == shown


def test_a_build_order_leads_to_a_tool_whose_uses_and_rewrites_are_counted(forge):
    app = forge.home / "app"
    forge.write("app/new.csv", b"n\n2\n3\n")
    (app / ".git").mkdir()

    def session(name, *calls):
        events = [event("session/start", cwd=str(app)), prompt(), *calls]
        forge.append(name, *({**each, "time": round(time.time() * 1000)} for each in events))

    def told(name):
        return [each for each in forge.call("notices", session=name)["notices"] if "has a tool" in each["text"]]

    for name in "abc":
        session(name, *ran("c", TALLY.format(app / f"{name}.csv"), "3 43"))
    session("d", *ran("c", "python -c \"import pandas; pandas.read_csv('a.csv')\"", "No module named 'pandas'", 1))
    (row,) = forge.json("candidates", cwd=app)["candidates"]
    order = forge.json("draft", row["id"], "--script", "tally.sh", cwd=app)["body"]
    assert all(part in order for part in ("FILE: ", ".sh c.csv", "3 43", "No module named 'pandas'"))
    assert str(app) not in order
    assert subprocess.check_output([app / "tally.sh", "new.csv"], cwd=app).startswith(b"2 5 $HOME `id` \\")
    assert forge.error("draft", row["id"], "--script", "new.csv", cwd=app)["code"] == "file_exists"

    words = ("tally", "--description", "d", "--body-file", "-", "--script", "tally.sh", "--scope", "project")
    forge.json("commit", *words, "--candidate", row["id"], cwd=app, stdin=b"Run it.")
    use = ".agents/skills/tally/scripts/tally.sh new.csv"
    session("used", *ran("c", use))
    session("again", *ran("c", TALLY.format("new.csv")))
    assert told("a") == told("used") == []
    (notice,) = told("again")
    assert f'{app}/.agents/skills/tally/scripts/tally.sh with the arguments "FILE"' in notice["text"]
    forge.call("notices/ack", session="again", ids=[notice["id"]])
    forge.append("again", *ran("d", TALLY.format("other.csv")))
    assert told("again") == []
    (tool,) = forge.json("tools", cwd=app)["tools"]
    saved = round((len(TALLY.format(app / "a.csv")) - len(use)) / 4)
    assert (tool["uses"], tool["rewrites"], tool["tokensSaved"]) == (1, 2, saved)

    forge.json("skills", "retire", "tally", cwd=app)
    session("later", *ran("c", TALLY.format("new.csv")))
    assert told("later") == []


def test_a_draft_from_turns_has_only_the_steps_that_led_to_the_result(forge):
    commands = [
        "ls /work/app/web",
        "npm view left-pad version --help",
        "node -e 'console.log(process.version)'",
        "npm install moment",
        "npm uninstall moment",
        "cd /work/app/web && npm install dayjs",
        "npm test -- dates",
        "npm run codegen",
        "npm test",
        "git status",
    ]
    calls = [each for number, command in enumerate(commands) for each in ran(f"c{number}", command, "ok")]
    asked = prompt("Could you move the web client to a smaller date library? It is in /work/app/web.")
    forge.append("s", event("session/start", cwd="/work/app"), asked, *ran("x", "npm run gen", "no", 1), *calls)
    drafted = forge.json("draft", "--turns", 1, "--session", "s")
    steps = [part.partition("\n")[0] for part in drafted["body"].split("```sh\n")[1:]]
    assert steps == [f"cd web && npm {each}" for each in ("install dayjs", "run codegen", "test")]
    assert drafted["description"].endswith(": move the web client to a smaller date library?")
    assert "/work" not in drafted["text"]


def test_a_draft_from_turns_says_when_they_show_no_procedure(forge):
    turns = [["npm install", "npm run lint", "npm test"], ["npm version minor", "npm test", "npm publish"]]
    for number, commands in enumerate(turns):
        calls = [each for at, command in enumerate(commands) for each in ran(f"c{number}{at}", command, "ok")]
        forge.append("s", prompt("Get the package ready"), *calls)
    assert "no procedure" in forge.run("draft", "--turns", 1).stderr
    assert "no procedure" in forge.json("draft", "--turns", 1, "--commit", "--scope", "user")["warnings"][0]
    assert forge.json("draft", "--turns", 2)["warnings"] == []


def test_a_lessons_draft_says_when_to_use_it_or_that_it_has_no_remedy(forge):
    for name in "ab":
        known = ran("a", "sed -n 1p a.py | cat -A", "cat: illegal option -- A", 1)
        unknown = ran("b", "fetcher get", "fetcher: error: unknown option --all", 2)
        forge.append(name, prompt(), *known, *unknown)
    known, unknown = (forge.json("draft", each["id"]) for each in forge.json("lessons")["lessons"])
    assert (known["name"], known["warnings"]) == ("bsd-cat-has-no-a", [])
    assert known["description"].startswith("Use when a shell command fails because BSD cat has no -A. ")
    assert "no safe remedy" in unknown["warnings"][0]


def test_a_build_order_knows_that_a_log_of_failures_was_fetched(forge):
    log = "lint\tRun\tchecking a file\n" * 400 + "lint\tRun\terror: could not compile `shop`\n"
    for number in range(1000, 1003):
        read = ran("a", f"gh run view 2291603{number} --log-failed 2>&1 | head -500", log)
        forge.append(f"s{number}", prompt(), *read)
    order = forge.json("draft", forge.json("candidates")["candidates"][0]["id"])["body"]
    assert "not seen to work" not in order and "checking a file" in order
    assert "Print the lines that report an error" in order and "## The script" not in order


def test_a_tool_that_sends_a_text_is_to_read_it_from_a_file():
    assert "from a file or standard input" in purpose("endpoint:gh api pulls/*", ['gh api pulls/1 -f body="a"']).task
    assert "standard input" not in purpose("endpoint:gh api pulls/*", ["gh api pulls/1 --jq .body"]).task
