"""In forms.txt, «» marks a made-up secret and ⏎ a line break. A line without a mark must stay as it is."""

import json
import random
import re
from pathlib import Path

import pytest

from forge.events.scrub.refusal import require_no_secret
from forge.events.scrub.secrets import redact
from forge.events.scrub.values import safe_name, scrub

HERE = Path(__file__).parent
FORMS = [line.replace("⏎", "\n") for line in (HERE / "forms.txt").read_text(encoding="utf-8").splitlines()]
for row in json.loads((HERE / "secrets.json").read_text(encoding="utf-8")):
    FORMS.append(row["text"].replace(row["secret"], f"«{row['secret']}»") if "secret" in row else row["text"])


def with_margin(margin):
    return lambda text: "\n".join(margin.format(number) + line for number, line in enumerate(text.split("\n"), 8))


SHOWN = {
    "as it is": str,
    "in JSON": lambda text: json.dumps({"output": f"{text}\nnext"}, ensure_ascii=False),
    "with CRLF": lambda text: f"{text}\n".replace("\n", "\r\n"),
    **{margin: with_margin(margin) for margin in ("{:6}\t", "{:6}→", "etc/app.conf:{}:", "+")},
}


def scrubbed(value):
    scrub(held := [value], 100_000)
    return held[0]


@pytest.mark.parametrize("shown", SHOWN)
def test_each_secret_goes_whole_and_each_look_alike_stays(shown):
    wrong = []
    for form in FORMS:
        marked = SHOWN[shown](form)
        text = re.sub("[«»]", "", marked)
        stored = scrubbed(text)
        if secret := re.search("«(.*)»", marked):
            ends = secret[1][:5], secret[1][-5:]
            is_right = all(stored.count(end) < text.count(end) for end in ends)
        else:
            is_right = stored == text
            require_no_secret("skill", form)
        if not is_right or redact(stored) != stored:
            wrong.append(stored)
    assert wrong == []


def test_a_key_of_structured_data_is_a_label():
    hidden = {"pass": "x y", "DB_PW": "a,b", "auth": "Ym9iOnN3b3JkZmlzaA==", "X-Api-Key": "abc", "passwd": 12345}
    hidden |= {"Authorization": "ApiKey a1b2c3d4", "client-key-data": "RkFLRTYxZmFrZTBm", "clientSecret": "swordfish"}
    assert set(scrubbed(hidden).values()) == {"[REDACTED]"}
    kept = {"key": "3f1c4aa9c5b128d5", "pass": 12, "token": "color.red", "password": "Password", "auth": "oauth2"}
    kept |= {"nextPageToken": "CgZ4eXoxMjM0", "max_tokens": 100_000, "Authorization": "Bearer $TOKEN"}
    assert scrubbed(dict(kept)) == kept


def test_the_rest_of_a_password_that_was_hidden_in_part_goes_too():
    assert redact("DB_PASSWORD=[REDACTED],tail9 psql") == "DB_PASSWORD=[REDACTED] psql"


def test_mixed_forms_are_redacted_once_and_for_all_and_alike_in_a_batch():
    chance = random.Random(3)
    pieces = [piece for form in FORMS for piece in re.split("[«»]|(?<=[ :=])", form)] + ["\n", "\\n", "\0", "é"] * 20
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(5000)]
    stored = [text for (text,) in scrubbed([[text] for text in texts])]
    assert stored == list(map(redact, texts))
    assert stored == list(map(redact, stored))


def test_a_run_that_is_longer_than_any_name_is_one_value():
    assert redact("token=" * 8000) == "token=[REDACTED]"


@pytest.mark.parametrize("command", ["vitest run", "npm start", "./run.sh now", "mytool --fast", "PORT=1 serve"])
def test_the_command_after_a_secret_variable_stays(command):
    assert redact(f"APP_SECRET=swordfish {command}") == f"APP_SECRET=[REDACTED] {command}"


def test_a_host_s_random_id_is_no_label():
    for name in (
        "msg_01ZpKZpU8c4VlN9K0Pw4IE1S:toolu_015QODjFq7kHcNUyRiNx8M5L",
        "call_wlKoaYOE8wHTdOYpQrgEGMPw:506d396a",
    ):
        assert safe_name(name) == name
        assert safe_name(f"{name}:ghp_{'aB3x' * 9}").startswith("redacted-")
