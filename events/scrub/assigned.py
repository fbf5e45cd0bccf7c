"""Reads the value after `name =` or `name:`, which without quotes may as well be code or the start of a sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from forge.events.scrub import REDACTED, literals, reading
from forge.events.scrub.labels import Label, is_key_variable, word_set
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
    "gradle bundle rails rake php git ssh sshpass restic borg terraform ansible flask and or "
    "deno tsx vite vitest jest playwright nodemon uvicorn gunicorn poetry tox ruby rspec dotnet mix helm kubectl curl "
    "gh aws podman composer exec"
)
# An INI file's heading with only settings below it, and what comes before a setting in a list of them or in `.npmrc`.
_SECTION = re.compile(rf"""(?:^|[\n"]){MARGIN}\[[\w .:-]+\](?:\s*\n{MARGIN}(?:[\w.-]+ *=|[#;])[^\n(]*+)+\Z""")
_AFTER_SETTING = re.compile(r"(?:(?:user|host|port|dbname)=[\w.-]+ |/:)$")
_OF_A_PARSER = re.compile(r"(?i)(?:expected|unknown|unrecogni[sz]ed|illegal) $")
_IN_CONNECTION = re.compile(r";$|\w=[^;=()]*;(?: |[A-Z][\w :]{1,30})$")
_TO_QUOTE = re.compile(r'[\w!@#%^*.-]{1,40}(?: [\w!@#%^*.]{1,40}){1,5}(?=\\?")')
_PHRASE = re.compile(r"\w[\w!@*'-]*(?: \w[\w!@*'-]*){1,23}")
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
    if place.joint == "=" and place.label < Label.KEY and is_key_variable(place.name):
        place = place._replace(label=Label.KEY)
    if block := _BLOCK.match(text, at):
        lines = list(reading.indented_below(text, block.end()))
        first = lines[0].text[:NEAR] if lines else ""
        if place.hides(first if first.endswith(".") else first.replace(" ", "")) and not first.startswith("-----"):
            yield from (line.span for line in lines)
        return
    below = reading.length(_NEXT_LINE, text, at)
    value = value_at(text, at + (below or reading.length(_ANCHOR_OR_TAG, text, at)))
    if not value.text or _is_other_sense(place, value) or (below and not _is_continuation(place, text, value)):
        return
    if value.quote:
        if _is_quoted_secret(place, value):
            yield whole(text, value).span
    elif place.name.endswith("_AUTH") and (user := re.fullmatch(r"(\w+/)\w+", value.text)):
        yield value.start + user.end(1), value.end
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
    if name.lower() == "token" and _OF_A_PARSER.search(before):
        return True
    if name == "PASS" and (":" in joint or (value.text.isdigit() and len(value.text) < 4)):
        return True
    if literals.is_unusual(value.text[:80]) and " " not in value.text:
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
    if len(word) >= NEAR and place.label > Label.VAGUE and not re.search(r"[(\[{$]", word):
        return whole(text, value).span  # No name is this long.
    if _is_expression(place, word, is_setting):
        return None
    if phrase := _passphrase(place, line_from(text, value.start).split(" #")[0].rstrip()):
        return value.start, value.start + len(phrase)
    if not literals.is_literal(word):
        return None
    word = reading.trimmed(word)
    rest = line_from(text, value.start + len(word)).split(" #")[0].rstrip()
    if not place.hides(word) or (place.name == "--secret" and literals.is_wordy(word)):
        return None
    may_have_spaces = place.label == Label.PASSWORD or (place.label == Label.KEY and place.joint != "=")
    goes_on = may_have_spaces and _is_more_of_it(place, rest)
    if not (is_setting or literals.is_unusual(word)):
        if _is_code(place, word, rest) and not (goes_on and (place.joint == "=" or word.istitle())):
            return None
        if rest.startswith(" ") and (place.joint != "=" or place.starts_line):
            is_caption = word.istitle() and (rest.islower() or place.label < Label.PASSWORD)
            goes_on = goes_on and not (is_caption or literals.is_sentence(word + rest))
            has_remark = place.label == Label.PASSWORD and place.starts_line and place.name.isupper() and word.islower()
            if not (goes_on or has_remark):
                return None
    return whole(text, Value(value.start, word + rest if goes_on else word)).span


def _passphrase(place: Place, line: str) -> str:
    """The rest of a line of settings, if it is words that a person chose. A key or a token is never that."""
    is_chosen = place.label == Label.PASSWORD or (place.label == Label.KEY and "secret" in place.name.lower())
    if not (is_chosen and place.joint == "=" and _PHRASE.fullmatch(line) and place.starts_line):
        return ""
    first, *more = line.split()
    if _is_command(place, more[0]) or literals.is_random(first) or literals.is_name(first):
        return ""
    is_remark = literals.is_sentence(line) or (literals.tells(more[0]) and not first.isalpha())
    is_remark &= literals.tells(first) or literals.tells(more[0])
    return line if place.hides(line) and (not is_remark or line.startswith("this is ")) else ""


def _is_command(place: Place, word: str) -> bool:
    return word in _COMMANDS or "_" in word or place.name in ("PGPASSWORD", "MYSQL_PWD")


def _is_expression(place: Place, word: str, is_setting: bool) -> bool:
    """Code that yields a secret says so, or is a call, or goes on. `summer.rain` and `p[0]x` do none of that."""
    if not literals.is_expression(word.rstrip(",;:)}")) or (is_setting and not _LOOKUP.search(word)):
        return False
    if is_setting:
        return word.endswith(("(", "[", "()")) or (literals.speaks_of_secret(word) and not re.search(r"\(\d+\)$", word))
    is_open = re.search(r"[^\w!]$|::|->|[(\[<][^)\]>]*$|[)\]]\W", word) or _DECLARATION.search(place.before)
    return place.label < Label.PASSWORD or bool(is_open) or literals.speaks_of_secret(word)


def _first_field(place: Place, text: str, value: Value) -> tuple[str, bool]:
    """The value without the fields after it, and whether it stands where no variable could."""
    # Earlier rules may have hidden only the start of a password, so what follows their mark is read as its rest.
    word = value.text.replace(REDACTED, _A_SECRET) if place.label == Label.PASSWORD else value.text
    word = _NEXT_FIELD.split(word)[0]
    is_entry = place.joint.strip() == "=" and place.starts_line and _is_entry(text, value.start)
    if place.joint != "=" and not (
        place.joint == " = " and place.name.istitle() and _IN_CONNECTION.search(place.before)
    ):
        # No language has a hyphen in a variable's name.
        is_yaml = place.joint == ": " and place.starts_line and re.fullmatch(r"[a-z]+-[a-z-]+", place.name)
        return word, is_entry or bool(is_yaml and not line_from(text, value.end).strip())
    if place.name.isupper() and place.before.endswith(' "') and (quoted := _TO_QUOTE.match(text, value.start)):
        return quoted[0], True
    if _IN_CONNECTION.search(place.before):  # In a connection string, a value may have spaces.
        spaced = re.match(r"[\w!@#%^*. -]+(?=;)|\{[^{}]*;[^{}]*\}", line_from(text, value.start))
        return spaced[0] if spaced else word.partition(";")[0], True
    if place.before.endswith(("?", "&")):
        return re.split("[&#]", word)[0], True
    is_listed = re.match(r"[;,&][\w. ]+=", line_from(text, value.start + len(word), 40)) and "(" not in place.before
    is_variable = bool(re.match(r"-|[^a-z]+$|[A-Z]{2,}_", place.name)) and not place.before.endswith(("(", ", "))
    is_property = place.starts_line and "." in place.name and not place.name.startswith(("self.", "this."))
    return word, is_variable or is_property or is_entry or bool(is_listed or _AFTER_SETTING.search(place.before))


def _is_entry(text: str, at: int) -> bool:
    return bool(_SECTION.search(text, max(at - NEAR, 0), at))


def _is_code(place: Place, word: str, rest: str) -> bool:
    if word.isdigit():
        return len(word) < 4 and bool(rest or not place.name.lower().endswith("password"))
    is_compose_entry = ":" in place.joint and place.name.isupper() and not word.isupper()
    if literals.is_name(word) and not is_compose_entry:
        return True
    if place.label >= Label.KEY and re.fullmatch(r"[a-z]{3,}\d+|\w+[@#%^]\w+", word):
        return False
    is_declared = _DECLARATION.search(place.before) or place.name.startswith(("self.", "this."))
    is_variable = place.joint == " = " and (place.label < Label.KEY or len(word) < 3)
    is_short = len(word) < 3 and (bool(rest) or place.label < Label.KEY or not word.isalnum() or word.isupper())
    return bool(is_declared) or is_variable or is_short or rest.startswith(_CODE_GOES_ON) or not word[0].isascii()


def _is_more_of_it(place: Place, rest: str) -> bool:
    """Whether the rest of the line is more of a passphrase, and no command or remark."""
    if not (re.fullmatch(r":?(?: [\w!@*]+){1,11}", rest, re.ASCII) and place.starts_line):
        return False
    more = rest.lstrip(":").split()
    is_command = place.joint == "=" and _is_command(place, more[0])
    return not is_command and (more[0] == "and" or not literals.tells(more[0]))
