"""Tells a secret from the code, the reference or the sentence that may stand in its place."""

import base64
import re

from forge.events.scrub.labels import Label, is_secret_word, label_of, word_set, words
from forge.events.scrub.placeholders import is_placeholder

_REFERENCE = re.compile(
    r"""\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|env:\w+|\d)(?:$|[^\w!@#%^*$])|.*(?:\$[{(]|\{\{|#\{)"""
    r"|%(?:\w+%|\(\w+\)s|[-\d.]*[svdqr]\b)|.*\{[\w.()\[\]!:]*\}(?!\w)|<[%?]|<[\w |/.-]+>|<[a-z][a-z_ -]*$|\[\w+\]$"
    r"|\[REDACTED|\[image\]|(?:op|vault|ref\+\w+|https?|file)://|arn:|(?:env|file|vault|os\.environ)[:/]|ENC[\[(]"
    r"|!(?:Ref|Sub|GetAtt|vault|secret|env)\b|![a-z]+ [a-z]|[\W_]{0,2}$|\W?([*•.#=_?-])\1\1+\W{0,2}$|\$\$[A-Za-z_]+$"
)
_ATTRIBUTE = re.compile(r"[&*!$@]{0,2}[A-Za-z_]\w*(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*)+[!?]?")
_CALL = re.compile(
    r"""[A-Za-z]{2,}[._][\w.]+[(\[]|[a-z]{3,}\[\d"""
    r"""|[\w.:*!&$@?>-]*[(\[{<](?:$|["'`\\(\[{)\]}]|.*[)\]}>,:(]|[a-z_.]+$|[A-Z][a-z]+$)"""
)
_IDENTIFIER = re.compile(r"[&*!:@]{0,2}[A-Za-z_][\w-]*[?!]?")
_UNBROKEN = re.compile(r"(?!\$[{(]|\{\{|.*REDACTED)[!#-&(-\[\]-_a-~]{8,}")
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_TERMS = re.compile(
    r"(?i)(?:[ex]d?25519|sha-?(?:1|256|512)|base(?:32|64)|x509|pkcs\d\d?"
    r"|[hre]s(?:256|512)|aes(?:128|256)|u?int(?:32|64))"
)
# A variable's name, a route or a selector.
_POINTER = re.compile(
    r"[A-Z_]*_(?:PASS(?:WORD)?|PWD|KEY|TOKEN|SECRET|VALUE)(?:_[A-Z]+)*|(?:PASSWORD|TOKEN|SECRET)_[A-Z_]+"
    r"|(?:/[a-z:_-]+)+/?|[#.][a-z-]*pass[a-z-]*"
)
# The word for a password in another language, as in a file of translations.
_CAPTION = re.compile(r"(?i)^(?:passwort|contraseña|senha|wachtwoord|hasło|пароль)$|密码|密钥|密碼|パスワード|비밀번호")
# Words that tell of a value, in a type, a keyword or a message, and that nobody chooses as one.
_TELLING = word_set(
    """true false null none nil undefined yes no on off ok string str text int integer number bool boolean any bytes
    object unknown void never char varchar optional required needed missing unset empty blank invalid valid expired
    wrong incorrect hidden masked redacted omitted present absent set enabled disabled include omit inherit read write
    auto await new lambda function async typeof yield return fn func self this not a an the is are was were be been to
    of for in from with by as at or and if it its that these those you your must should can cannot will would may has
    have does do use using used see enter please no only when here there same different changed updated failed
    error denied found provided stored saved sent too very still now also then via per which what generated random
    flag option argument parameter authentication reset field input value prompt manager policy protected
    encrypted hashed unchanged rejected accepted always ask files aborting exiting skipping n/a todo tbd
    variable environment"""
)
# The last word of a variable's or a type's name.
_NAMING = word_set(
    "value val input arg args param env var config cfg data text str string field type hash hashed bytes buffer id "
    "name result response header provider schema props ref options raw encoded plain plaintext path file prompt"
)
_OWNERS = word_set("self this opts settings conf req request body form row user account process")
_CHOSEN = word_set("my super top very")


def is_literal(value: str) -> bool:
    """Whether this can be a secret itself, where a secret is expected."""
    if is_placeholder(value) or (tells(value[:200]) and value[:200].strip(".,:;!?()*[]|") != "a"):
        return False
    return not _REFERENCE.match(value[:200]) or is_generated(value)


def is_generated(value: str) -> bool:
    """Letters of both cases, digits and signs in no order. Its brackets and dots are then no code."""
    if not _UNBROKEN.fullmatch(value[:200]):
        return False
    letters = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", value[:200])
    is_mixed = value.lower() != value != value.upper() and re.search(r"[\d@#^~]", value)
    return bool(is_mixed) and len(letters) >= 3 and sum(map(len, letters)) < 2.4 * len(letters)


def tells(word: str) -> bool:
    return word.lower().strip(".,:;!?()*[]|") in _TELLING


def is_wordy(value: str) -> bool:
    """Made of words and small numbers, like `color.primary.500` and `OAuth2Token`."""
    value = _TERMS.sub("Term", value)
    pieces = _PIECE.findall(value)
    numbers = [piece for piece in pieces if piece.isdigit()]
    letters = [piece for piece in pieces if not piece.isdigit()]
    stray = sum(len(piece) < 3 for piece in letters)
    if value.isalnum() and len(letters) > 2:
        odd = sum(not re.search(r"(?i)[aeiouy]", piece) or len(piece) < 2 for piece in letters)
        if odd * 2 >= len(letters) or is_generated(value):
            return False
    if (
        any(len(piece) > 20 or re.search(r"(?i)[^\Waeiouy]{7}", piece) for piece in letters)
        or stray > 2 + len(letters) // 4
    ):
        return False
    apart = sum(
        part.isdigit() or bool(re.fullmatch(r"[a-z]\d{1,2}|x86|k8s", part)) for part in re.split(r"[\W_]", value)
    )
    joined = re.findall(r"(?<=[A-Za-z])\d+|\d+(?=[A-Za-z])", value)
    return bool(letters) and (len(numbers) <= apart or (len(numbers) == apart + 1 and all(len(n) < 2 for n in joined)))


def is_random(value: str) -> bool:
    if len(value) >= 12 and is_generated(value):
        return True
    is_token = re.fullmatch(r"(?:base64:)?[\w+/=.~%!@#$^&*-]{12,}", value, re.ASCII)
    if not is_token or is_wordy(value) or not re.search(r"[A-Za-z]", value):
        return False
    runs = re.split(r"[-_./]", value)
    return bool(re.fullmatch(r"[\da-fA-F-]{32,}", value)) or any(
        len(run) >= 10 and not is_wordy(run) and not run.isdigit() for run in runs
    )


def is_unusual(word: str) -> bool:
    """Whether a word stands out in a sentence as something made up."""
    if is_generated(word):
        return True
    if _CALL.match(word) or (
        is_wordy(word) and (_ATTRIBUTE.fullmatch(word) or is_name(word) or re.search("[-_/]", word))
    ):
        return False
    return (
        len(word) >= 6
        and bool(re.search(r"[A-Za-z][\d!@#$%^&*]+\w|[A-Za-z]{4}\d|\d[A-Za-z]{4}", word))
        and word.isascii()
    )


def is_name(value: str) -> bool:
    """A variable's or a type's, such as `db_pass`."""
    parts = [word for word in words(value) if word != "v" and not (word.isdigit() and len(word) < 2)]
    if not (parts and _IDENTIFIER.fullmatch(value) and is_wordy(value)) or parts[0] in _CHOSEN:
        return False
    if re.fullmatch(r"[A-Za-z][a-z]+\d[a-z]+", value):
        return False  # A name's words are set apart by more than a digit.
    if len(parts) == 1 and (value[-1].isdigit() or parts[0] == "secret"):
        return "_" in value
    return parts[-1] in _NAMING or is_secret_word(parts[-1]) or (value.isupper() and "_" in value)


def speaks_of_secret(code: str) -> bool:
    return any(word in _NAMING or word in _OWNERS or is_secret_word(word.removesuffix("s")) or is_secret_word(word)
               for word in words(code))  # fmt: skip


def is_expression(value: str) -> bool:
    return not is_generated(value) and bool(
        _CALL.match(value) or (_ATTRIBUTE.fullmatch(value) and all(map(_is_member, value.split("."))))
    )


def _is_member(name: str) -> bool:
    return len(name) < 4 or is_wordy(name)


def is_sentence(value: str) -> bool:
    parts = value.split()
    if len(parts) < 2 or any(map(is_unusual, parts)):
        return False
    return (
        any(is_secret_word(word.removesuffix("s")) or word == "passe" for word in words(value))
        or (value[0].isupper() and any(map(tells, parts)))
        or sum(map(tells, parts)) * 2 >= len(parts)
    )


def is_secret(name: str, label: Label, value: str) -> bool:
    """Whether a literal that has this label is a secret."""
    if not label or not is_literal(value):
        return False
    if label == Label.VAGUE:
        # A bare `key` is most often a table's or a cache's, and then a digest or an id.
        is_id = name in ("key", "keys", "sig") and (len(value) < 24 or value in (value.lower(), value.upper()))
        return is_random(value) and not is_id
    spells_its_name = words(value) == words(name)[-len(words(value)) :] and value != "secret"
    if spells_its_name or (_POINTER.fullmatch(value) and is_wordy(value)):
        return False
    if label == Label.LIKELY:
        return _is_made_up(name, value)
    may_count = name.lower().endswith("token") and label_of(name.lower()) < Label.KEY  # as in `MAX_NEW_TOKEN`
    is_count = label == Label.KEY and value.isdigit() and len(value) < (6 if may_count else 4)
    return not (is_count or _is_message(name, value) or (_CAPTION.search(value) and not name.isupper()))


def _is_message(name: str, value: str) -> bool:
    """A caption starts with a capital. A message in lower case starts with a word that tells, or with its subject."""
    if name.isupper() and (value.startswith("this is ") or not speaks_of_secret(value)):
        return value.lower().startswith(("not ", "must ", "is "))
    if not is_sentence(value) or not value.islower():
        return is_sentence(value)
    first, *more = value.split()
    if speaks_of_secret(value):
        return tells(first) or sum(map(tells, more)) > 1 or speaks_of_secret(first)
    return tells(first)


def _is_made_up(name: str, value: str) -> bool:
    if " " in value or len(value) < 2 or not value.isascii():
        return False
    if value.replace(".", "").isdigit():
        return value.isdigit() and len(value) >= 6 and name.lower().lstrip("-") == "token"
    is_word = re.fullmatch(r"[a-z]{3,}(?<!ed)(?<!ing)|(?=.*\d)(?=.*[a-z])[A-Za-z\d]+", value)
    if (is_word and name.lower().endswith("token") and not speaks_of_secret(value)) or _is_encoded_login(value):
        return True
    if len(value) < 6:
        return False
    is_login = "AUTH" in name and re.fullmatch(r"[\w.@-]+:[^\s:/]{4,}", value)
    is_one_word = re.fullmatch(r"[a-z]{15,}", value) or (value.isalnum() and len(value) > 6 and is_unusual(value))
    return bool(is_login or is_one_word) or is_generated(value) or not is_wordy(value)


def _is_encoded_login(value: str) -> bool:
    try:
        return bool(re.fullmatch(rb"[\w.@-]+:[ -~]+", base64.b64decode(value, validate=True)))
    except ValueError:
        return False
