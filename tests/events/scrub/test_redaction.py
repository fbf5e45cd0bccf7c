import json
import random
import re

import pytest

from forge.events.scrub.secrets import redact
from forge.events.scrub.values import scrub
from tests.support.forge import event, prompt, ran
from tests.support.transcripts import Claude

BODY = "Zq7x9Kp2Lm4Nv8Rt1Wy3Bc5Df6Gh0JsQ4u8E"
# Put together here, so that no scanner takes this file for a leak.
FORMS = [
    *(prefix + "{}" for prefix in ("ghp_", "github_pat_", "glpat-", "xoxb-", "sk-", "sk-ant-api03-", "sk_live_")),
    *(prefix + "{}" for prefix in ("AIza", "npm_", "hf_", "eyJhbGciOiJIUzI1.eyJzdWIiOiIx.")),
    "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIE\n{}\n-----END RSA PRIVATE KEY-----",
    "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n{}",
    "postgres://admin:{}@db.internal/app",
    "redis://:p@{}@cache",
    "Authorization: Bearer {}",
    "authorization: basic {}",
    "curl -u me:{} https://example.org",
    "mysql -u root -p{}",
    "export AWS_SECRET_ACCESS_KEY={}",
    "DB_PASSWORD='{} and more'",
    'api_key = "{}"',
    '{{"client_secret": "{}"}}',
    '{{\\"token\\": \\"{}\\"}}',
    "password: {}",
    "x-api-key: {}",
    "tool --api-key {}",
    "https://example.org/?access_token={}&x=1",
    "Cookie: session={}",
    '"Cookie": "a=1; sid={}"',
    'os.environ["API_KEY"] = "{}"',
    'password: str = "{}"',
    "const apiKey: string = '{}'",
    "STRIPE_KEY={}",
    "API_KEY_PROD={}",
    "SECRET_KEY_2={}",
    "DB_PASSWORD=Summer.{}",
    "DB_PASSWORD=short&{}",
    "curl https://example.org \\\n  -u admin:{}",
    '["--password", "{}"]',
    "- name: DB_PASSWORD\n  value: {}",
    # A look-alike hides nothing that stands before or after it.
    "mysql -p3306:3306 -p33060:33060 -p{}",
    "mysql -p{} -print -pother",
    "mysql -p3306:3306{}",
    "mysql -p{}-print ",
    "curl http://api-users:3000/v1 -u me:{}",
    "curl -su me:{} https://example.org",
    "curl --user=me:{} https://example.org",
    "curl x | docker run -u 1000:1000 image curl -u me:{}",
    "docker://me:{}@registry/app@sha256:abc",
    "CACHE_KEY=a REDIS_CACHE_KEY={}",
    "API_KEY=process.env.{}",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("before", ["", "line\n", "quoted\\n", "\x1b[31m", "中文"])
def test_a_secret_is_found_wherever_it_stands(form, before):
    if form.startswith("mysql") and before in ("quoted\\n", "\x1b[31m"):
        before += " "
    value = [before + form.format(BODY)]
    scrub(value, 1000)
    assert BODY not in value[0]
    assert redact(value[0]) == value[0]


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens: 100000",
        "TOKEN_LIMIT=200000 PASSWORD_FILE=/run/secrets/db CACHE_KEY=build-linux",
        "API_KEY = settings.api_key",
        "token = lexer.next_token()",
        "password: string;",
        "password = getpass()",
        "API_KEY=$API_KEY",
        'token: "${{ secrets.TOKEN }}"',
        "secret = settings.secret_v2",
        "the task-force-of-twenty-or-more-letters and disk-usage-report-for-the-whole-year",
        "git@github.com:owner/repo.git https://example.org:8080/a@b",
        "commit 3f1c4aa9c5b128d55cc151b378d1853534b5f3d5",
        "mkdir -p build && docker run -u 1000:1000 -p8080:80 image",
        "Enter the password: whatever you like",
        "mysql -p3306:3306",
        "docker run -p3306:3306 mysql",
        "`docker run --name mysql -p3306:3306 -p127.0.0.1:33060:33060/tcp -p'8000-8010:8000-8010' mysql:8`",
        "find /var/lib/mysql -name '*.ibd' -print0",
        "mysql is slow when built with gcc -pthread, why?",
        "mysqldump db | ssh -p2222 host",
        "sshpass -e ssh -p2222 host",
        "curl -s http://api-users:3000/v1 http://my-upstream:8080",
        "curl -s https://example.org | docker run -i -u 1000:1000 image",
        "curl -u username:token https://example.org -H 'Authorization: Bearer ACCESS_TOKEN'",
        "http://localhost:3000?email=a@example.org docker://alpine:3.19@sha256:abcdef",
        "ssh rejects a file that starts with -----BEGIN RSA PRIVATE" + " KEY----- and I cannot see why",
        "{ API_KEY: process.env.API_KEY, password: 'Password is required', secret: Uint8Array }",
        "update(password=new_password, first_pass=results1)",
        "TOKEN_ENDPOINT=https://example.org/token PASSWORD_RESET_TIMEOUT=259200 CACHE_KEY=linux-x86_64-v3",
        "deploy.sh: line 3: GITHUB_TOKEN: unbound variable",
        "sh: 1: DB_PASSWORD: parameter not set",
        "bash: API_KEY: parameter null or not set",
        'tiktoken = ">=0.5.1,<1"',
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-AbC123",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "password=hunter2",
        "connect(password=hunter2)",
        "password=password1",
        "mysql -p3306",
        "mysql -u ssh -p2222",
        "curl -u 1000:1000 https://example.org",
        "password: 'password is hunter2'",
        "postgres://user:secret@localhost/db",
        "DB_PASSWORD=my_secret_password",
        "DB_PASSWORD=your-mother-was-a-hamster",
        "DB_PASSWORD='$ecretWord'",
        "DB_PASSWORD: unbound",
        "TOKEN: unbound variable; DB_PASSWORD=hunter2",
        "DB_PASSWORD: swordfish for staging",
        "postgres://user:passw0rd@localhost/db",
        f"API_KEY=your-api-key-{BODY}",
        f"API_KEY=sk-{BODY}...",
        f"AWS_SECRET_ACCESS_KEY=/{BODY[:9]}/{BODY[9:]}",
        f"password=password&token={BODY}",
        f"API_KEY=$my{BODY}",
    ],
)
def test_a_secret_that_resembles_a_placeholder_is_redacted(text):
    assert "[REDACTED]" in redact(text)
    assert BODY[9:] not in redact(text)


def test_a_label_may_stand_beside_its_value():
    data = [{"password": 918273645, "Cookie": "a=1; b=2; sid=3"}, {"name": "DB_PASSWORD", "value": "words"}]
    data += [["--token", BODY, "--limit", "100000000"], "POSTGRES_PASSWORD: supersecret", {"token": "$TOKEN"}]
    scrub(data, 1000)
    assert data == [
        {"password": "[REDACTED]", "Cookie": "[REDACTED]"},
        {"name": "DB_PASSWORD", "value": "[REDACTED]"},
        ["--token", "[REDACTED]", "--limit", "100000000"],
        "POSTGRES_PASSWORD: [REDACTED]",
        {"token": "$TOKEN"},
    ]


def test_redaction_never_breaks_the_text_around_it():
    chance = random.Random(5)
    pieces = ["é", "🙂", "\n", '"', "'", "\\", "\0", " ", "token=", "password: ", "://a:", "@", "sk-", BODY, "mysql -p"]
    pieces += ["80:80", " -print", "@sha256:", "CACHE_KEY="]
    for _ in range(2000):
        texts = ["".join(chance.choices(pieces, k=chance.randint(0, 9))) for _ in range(3)]
        together = list(texts)
        scrub(together, 1000)
        assert together == [redact(text) for text in texts]


def test_a_very_large_text_keeps_its_ends_and_no_half_of_a_secret(forge):
    text = "head" + " " * 49_980 + "ghp_" + BODY + " " * 5_000_000 + "tail"
    forge.append("s", prompt(text))
    stored = forge.events()[0]["data"]["text"]
    assert (stored[:4], stored[-4:]) == ("head", "tail")
    head, cut, tail = re.split(r"\n\[… (\d+) characters cut …\]\n", stored)
    assert len(head) + int(cut) + len(tail) == len(text)
    assert len(stored) < 100_100
    assert BODY[:8] not in stored
    assert forge.turns("s", "contextChars") == [(len(text),)]


def test_no_planted_secret_is_in_any_file_that_forge_writes(forge):
    secrets = [form.format(BODY) for form in FORMS]
    token = secrets[0]
    for secret in secrets:
        forge.append(
            "s", prompt(secret), *ran("c", secret, f"out\n{secret}", 1), event("custom", nested=[{"a": secret}])
        )
    forge.append("s", event("custom", password=BODY, headers={"Authorization": f"Bearer {BODY}"}, **{token: 1}))
    forge.append("s", event(token, id=token), event("todo/write", todos=[{"content": token, "status": token}]))
    forge.append("t", event("session/start", cwd="/gone", remote=f"https://me:{BODY}@example.org/app.git"))
    forge.error("emit", "--session", token, stdin=json.dumps(prompt()).encode())
    forge.run("mark", "--session", "s", "--trigger", token)

    log = Claude("c").user(token).tool(command=token, output=token, outcome={"stdout": token}).add(token)
    log.add("ai-title", aiTitle=token).user(f"<command-name>/x</command-name><command-args>{token}</command-args>")
    log.records.insert(
        2, log.reply({"type": "tool_use", "id": "t", "name": "TaskCreate", "input": {"subject": token}}).records.pop()
    )
    log.write(forge)
    forge.write(log.path, b'{"broken": ' + token.encode() + b"\n", "ab")
    forge.call("import")
    forge.json("backup", forge.folder / "backup.db")

    assert len(forge.turns("s")) == len(secrets)
    assert BODY.encode() not in forge.stored_bytes()
    forge.stop()
    assert BODY.encode() not in forge.stored_bytes()
