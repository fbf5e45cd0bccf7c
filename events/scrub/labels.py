"""How surely a name says that its value is a secret."""

import re
from enum import IntEnum
from functools import lru_cache


class Label(IntEnum):
    NONE = 0
    VAGUE = 1  # `key`, `token_for_x`: only a value that looks random is a secret
    LIKELY = 2  # `token`, `auth`: so is any that is not made of words
    KEY = 3  # `api_key`, `GITHUB_TOKEN`: so is any literal
    PASSWORD = 4  # which may also be a number, or several words


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PASSWORD = re.compile(r"pass(?:word|wd|wort|phrase|code)$|^(?:pwd?|pass|psk|pswd)$|^(?:masterauth|rootpw|bindpw)$")
_JOINED = re.compile(
    r"(db|pg|my?sql|redis|smtp|mail|ftp|ssh|admin|root|user|require|(?:src|dest)?(?:store|key))(pass|pwd?)"
    r"|([a-z]{2,})(token|secret)|(api|access|secret|private|app|auth|license|account|master|preshared)(key)"
)
_SURE_KEY = re.compile(r"(?i)x-[\w-]+-key|client-key-data")
_KEY_KINDS = word_set("api access secret private signing encryption master account license subscription preshared auth")
_TOKEN_KINDS = word_set("api access auth refresh bearer private bot personal oauth identity security vault")
# What follows a label without changing it, as in `PASSWORD_PROD`.
_VARIANTS = word_set(
    "prod production dev development staging stage test live local old new value data base b plain plaintext text raw "
    "str string hex v primary secondary admin root confirmation confirm"
)
# What follows a label and makes the name one about a secret.
_ABOUT = word_set(
    "file path dir url uri name names id ids env var type header length len limit ttl prefix endpoint region timeout "
    "lifetime expiry expires expiration hasher algorithm regex pattern field label ref arn count min max chars at "
    "version policy mode method provider format stdin fd command cmd error message placeholder hint size usage sha "
    "digest fingerprint checksum source location"
)
# What precedes a label and gives it another meaning.
_OTHER_SENSES = {
    "pass": word_set("first second third last next num render forward backward single multi one two by per proxy "
                     "fastcgi uwsgi grpc all must should tests did will to"),
    "token": word_set("page next continuation pagination sync cancel cancellation design eos bos pad unk sep cls mask "
                      "max per stop start end color lexer idempotency"),
    "secret": word_set("existing pull tls"),
    "key": word_set("cache foreign sort partition public pub publishable idempotency storage object row ssh host "
                    "query dedupe dedup routing issue project site s translation lock primary unique group index"),
}  # fmt: skip
_VERBS = word_set("set get reset forgot change update show hide has is use require invalid missing enter wrong allow")
_NOUNS = word_set("secret token key credential credentials creds auth authorization salt pepper pat jwt sig pin")


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_secret_word(word: str) -> bool:
    return word in _NOUNS or bool(_PASSWORD.fullmatch(word))


def is_key_variable(name: str) -> bool:
    """In an environment, `STRIPE_KEY` and `TOKEN` are keys, though in code they may be a table's and a lexer's."""
    return name.isupper() and name.endswith(("_KEY", "TOKEN"))


@lru_cache(maxsize=4096)
def label_of(name: str) -> Label:
    parts: list[str] = []
    for word in words(name):
        joined = _JOINED.fullmatch(word)
        parts += filter(None, joined.groups()) if joined else [] if word.isdigit() else [word]
    while len(parts) > 1 and parts[-1] in _VARIANTS:
        parts.pop()
    if not parts or parts[-1] in _ABOUT or name in ("PWD", "OLDPWD") or "nopasswd" in parts:
        return Label.NONE
    before, last = ["", *parts][-2:]
    if before in _OTHER_SENSES.get(last, ()) and not (before == "cache" and name.isupper() and len(parts) > 2):
        return Label.NONE
    label = Label.KEY if _SURE_KEY.fullmatch(name) else _label(before, last, name.isupper())
    if not label and any(_label(*pair, False) >= Label.LIKELY for pair in zip(["", *parts], parts, strict=False)):
        return Label.LIKELY if name.isupper() else Label.VAGUE
    return min(label, Label.LIKELY) if parts[0] in _VERBS and name.lower() != "requirepass" else label


def _label(before: str, last: str, is_variable: bool) -> Label:
    if _PASSWORD.search(last):
        return Label.PASSWORD
    if last == "secret" or (last == "token" and (before in _TOKEN_KINDS or (is_variable and bool(before)))):
        return Label.KEY
    if last == "key":
        return Label.KEY if before in _KEY_KINDS else Label.VAGUE
    if last in ("token", "auth", "authorization", "credential", "credentials", "creds", "bearer", "dockerconfigjson"):
        return Label.LIKELY
    return Label.VAGUE if last in _NOUNS or last in ("secrets", "keys", "sessionid") else Label.NONE
