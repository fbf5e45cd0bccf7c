"""Reads the value after `name =` or `name:`, which without quotes may as well be code or the start of a sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from forge.events.scrub import REDACTED, literals, reading
from forge.events.scrub.labels import Label, word_set
from forge.events.scrub.reading import MARGIN, NEAR, Span, Value, line_from, value_at, whole

_STARTS_LINE = re.compile(rf"(?:[\w./-]+:|.*\": ?\")??{MARGIN}[\s#>*-]*(?:export |ENV |ARG |set )?[\"']?")
_BLOCK = re.compile(r"[|>][+-]?\d? *(?=\r?\n)")
_ANCHOR_OR_TAG = re.compile(r"(?:&[a-z][\w-]*|!!\w+) +(?=\S)")
_NEXT_LINE = re.compile(rf"\(? *\r?\n{MARGIN} +(?=[\w\"'\\])(?![\w.-]+[:=])")
_MEMBER = re.compile(r"""(?:[{,(]|\b(?:char ?\*|[Ss]tring|const|let|var)) *\\*["']?$|\$$""")
_NEXT_FIELD = re.compile(r"[&;,](?:amp;)?[A-Za-z_][\w .-]{0,30}=|&&|\|\||^\|[A-Za-z_]+(?:[=|:]|$)|,\\*[\"']")
_LOOKUP = re.compile(r"(?i:env\.)|^[\w.:]{3,}[(\[](?:$|[^()\[\]]*[)\]]\W*$|[\w.]*,$|[\w.]*[(\[)\]]{2}|\w*\)\.)")
_DECLARATION = re.compile(r"(?:\b(?:const|let|var|val|final|String|string) |[($]|\bdef .*)$")
# What follows a variable in code, or a word in a shell's message about a variable.
_CODE_GOES_ON = (
    ",",
    ";",
    ")",
    "}",
    ":",
    " }",
    " {",
    " |",
    " ?",
    " =",
    " +",
    " as ",
    " if ",
    " or ",
    " variable",
    " not ",
)
_COMMANDS = word_set(
    "npm npx pnpm yarn bun node python python3 uv pytest make docker go cargo bash sh sudo env psql mysql java mvn "
    "gradle bundle rails rake php git ssh sshpass restic borg terraform ansible flask and or"
)
_A_SECRET = "x7".ljust(len(REDACTED), "Q")


class Place(NamedTuple):
    """Where a label stands."""

    name: str
    label: Label
    before: str  # the line up to the name
    joint: str  # what is between the name and its value

    def hides(self, value: str) -> bool:
        return literals.is_secret(self.name, self.label, value)

    @property
    def starts_line(self) -> bool:
        return bool(_STARTS_LINE.fullmatch(self.before))


def assigned(place: Place, text: str, at: int) -> Iterator[Span]:
    if block := _BLOCK.match(text, at):
        lines = list(reading.indented_below(text, block.end()))
        if lines and place.hides(lines[0].text[:NEAR]) and not lines[0].text.startswith("-----"):
            yield from (line.span for line in lines)
        return
    below = reading.length(_NEXT_LINE, text, at)
    value = value_at(text, at + (below or reading.length(_ANCHOR_OR_TAG, text, at)))
    if not value.text or _is_other_sense(place, value) or (below and not _is_continuation(place, text, value)):
        return
    if value.quote:
        if _is_quoted_secret(place, value):
            yield whole(text, value).span
    elif "cred" in place.name.lower() and (user := re.match(r"[\w.@-]+ ?[/:] ?", line_from(text, at))):
        if literals.is_unusual((password := reading.word_at(text, at + user.end())).text):
            yield whole(text, password).span
    elif found := _bare(place, text, value):
        yield found


def _is_other_sense(place: Place, value: Value) -> bool:
    """A part of a path or an ARN, a CSS variable, a test's verdict, or a variable that is set to nothing."""
    name, before, joint = place.name, place.before, place.joint
    if ":" in joint and (before.endswith("/") or name.startswith("--")):
        return not before.endswith("//")
    if joint == ":" and before.endswith(":"):
        return not place.starts_line
    if name == "PASS" and (":" in joint or (value.text.isdigit() and len(value.text) < 4)):
        return True
    if literals.is_unusual(value.text) and " " not in value.text:
        return False
    if name.lower() in ("pass", "pw", "pwd") and joint != "=":
        is_member = place.starts_line or _MEMBER.search(before)
        return not is_member or "`" in value.quote or not (name.islower() or value.quote)
    return joint.startswith("= ") and not value.quote


def _is_continuation(place: Place, text: str, value: Value) -> bool:
    """Whether a value on the next line belongs to the label."""
    is_alone = not line_from(text, value.after).strip(" ,;)") and not value.text.endswith((":", ","))
    return is_alone and place.label >= Label.KEY and (bool(value.quote) or literals.is_unusual(value.text))


def _is_quoted_secret(place: Place, value: Value) -> bool:
    if value.quote == "'" and place.name.isupper() and re.fullmatch(r"\$[a-z]+[A-Z]\w*", value.text):
        return place.label >= Label.KEY  # A shell expands nothing between single quotes.
    is_choice = ":" in place.joint and re.search(r"""\? ["'`]?$""", place.before)
    names_another = place.name.lstrip("-") == "secret" and literals.is_name(value.text)
    return place.hides(value.text) and not (is_choice or names_another)


def _bare(place: Place, text: str, value: Value) -> Span | None:
    word, is_setting = _first_field(place, text, value)
    if literals.is_expression(word.rstrip(",;:)}")) and (not is_setting or _LOOKUP.search(word)):
        return None
    if not literals.is_literal(word):
        return None
    word = reading.trimmed(word)
    rest = line_from(text, value.start + len(word)).split(" #")[0].rstrip()
    if not place.hides(word) or (place.name == "--secret" and literals.is_wordy(word)):
        return None
    goes_on = place.label == Label.PASSWORD and _is_more_of_it(place, rest)
    if not (is_setting or literals.is_unusual(word)):
        if _is_code(place, word, rest):
            return None
        if rest.startswith(" ") and (place.joint != "=" or place.starts_line):
            goes_on = goes_on and not (word.istitle() or literals.is_sentence(word + rest))
            has_remark = place.label == Label.PASSWORD and place.starts_line and place.name.isupper() and word.islower()
            if not (goes_on or has_remark):
                return None
    return whole(text, Value(value.start, word + rest if goes_on else word)).span


def _first_field(place: Place, text: str, value: Value) -> tuple[str, bool]:
    """The value without the fields after it, and whether it stands where no variable could."""
    # Earlier rules may have hidden only the start of a password, so what follows their mark is read as its rest.
    word = value.text.replace(REDACTED, _A_SECRET) if place.label == Label.PASSWORD else value.text
    word = _NEXT_FIELD.split(word)[0]
    if place.joint != "=":
        return word, False
    if place.before.endswith(";"):  # In a connection string, a value may have spaces.
        spaced = re.match(r"[\w!@#%^*. -]+(?=;)", line_from(text, value.start))
        return spaced[0] if spaced else word.partition(";")[0], True
    if place.before.endswith(("?", "&")):
        return re.split("[&#]", word)[0], True
    is_listed = re.match(r"[;,&][\w. ]+=", line_from(text, value.start + len(word), 40)) and "(" not in place.before
    is_variable = (place.name.isupper() or place.name.startswith("-")) and not place.before.endswith(("(", ", "))
    return word, bool(is_listed) or is_variable


def _is_code(place: Place, word: str, rest: str) -> bool:
    if word.isdigit():
        return len(word) < 4
    is_compose_entry = ":" in place.joint and place.name.isupper() and not word.isupper()
    if literals.is_name(word) and not is_compose_entry:
        return True
    is_declared = _DECLARATION.search(place.before) or place.name.startswith(("self.", "this."))
    return bool(is_declared) or rest.startswith(_CODE_GOES_ON) or len(word) < 3 or not word[0].isascii()


def _is_more_of_it(place: Place, rest: str) -> bool:
    """Whether the rest of the line is more of a passphrase, and no command or remark."""
    if not (re.fullmatch(r"(?: [\w!@*]+){1,11}", rest, re.ASCII) and place.starts_line):
        return False
    more = rest.split()
    is_command = more[0] in _COMMANDS or "_" in more[0] or place.name in ("PGPASSWORD", "MYSQL_PWD")
    return not (is_command and place.joint == "=") and not any(map(literals.tells, more))
