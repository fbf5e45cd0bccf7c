"""forge's block in an instruction file. Taking the last line out gives back the file as it was, byte for byte."""

import re
import unicodedata

from forge.config.errors import ForgeError
from forge.events.model import digest
from forge.projections.instructions import CODE, FENCED, KEPT_LINE

BEGIN, END = "<!-- forge:begin -->", "<!-- forge:end -->"
_MARKER = re.compile(rf"(?:^|(?<=\A\ufeff))[ \t]*({BEGIN}|{END})[ \t]*(?=\r?$)", re.M)


def inert(sentence: str) -> str:
    """One line, which loads no file or image, opens no comment or tag, and hides nothing from its reader."""
    line = "".join(each for each in " ".join(sentence.split()) if unicodedata.category(each) not in ("Cc", "Cf", "Cs"))
    line = line.replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    parts, end = [], 0
    for span in CODE.finditer(line):
        before = _plain(line[end : span.start()])
        parts += [before, " " * before.endswith(("\\", "`")), span[0]]  # Either would undo the span's opening.
        parts += " " * line.startswith("@", span.end())  # The span that it is about to get must not touch this one.
        end = span.end()
    return "".join([*parts, _plain(line[end:])]).strip()


def _plain(text: str) -> str:
    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text.replace("`", "'").replace("~~~", "~").replace("![", "!\\["))
    return re.sub(r"(?<![^\W_])@\S*[^\s.,;:)]", r"`\g<0>`", text)


def line_of(text: str, finding: str) -> re.Match[str] | None:
    return next((line for line in KEPT_LINE.finditer(text) if line["finding"] == finding), None)


def is_edited(line: re.Match[str]) -> bool:
    """Another bullet, or a space at the end, is a formatter's doing."""
    return line[0].rstrip()[line.start("text") - line.start() :] != _line(line["finding"], line["text"])[2:]


def _line(finding: str, sentence: str) -> str:
    return f"- {sentence} <!-- forge:{finding} {digest(sentence)[:4]} -->"


def with_line(text: str | None, finding: str, sentence: str) -> str:
    """`text` is None if there is no file. Only a file that forge made starts with the block."""
    newline = "\r\n" if text and 2 * text.count("\r\n") > text.count("\n") else "\n"
    line = _line(finding, sentence)
    block = newline.join([BEGIN, line, END])
    if text is None:
        return block + newline
    if old := line_of(text, finding):
        return text[: old.start()] + line + text[old.start() + len(old[0].rstrip("\r\n")) :]
    if markers := _markers(text):
        return text[: markers[1].start()] + line + newline + text[markers[1].start() :]
    return text + (newline + block + newline if _ends_line(text) else 2 * newline + block)


def without_line(text: str, line: re.Match[str]) -> str | None:
    """None if nothing is left of a file that forge made."""
    # A merge may have doubled it.
    text = KEPT_LINE.sub(lambda each: "" if each[0].rstrip() == line[0].rstrip() else each[0], text)
    if not (markers := _markers(text)) or text[markers[0].end() : markers[1].start()].strip():
        return text
    above, below = text[: markers[0].start()], text[markers[1].end() :]
    if not below:
        return re.sub(r"(\r?\n)\1\Z", "", above) if above else None
    below = re.sub(r"\A\r?\n", "", below)
    above = re.sub(r"(?:\A|(?<=\n)|(?<=\A\ufeff))\r?\n\Z", "", above)
    return above + below if markers[0].start() or below else None


def _ends_line(text: str) -> bool:
    return text.endswith("\n") or text in ("", "\ufeff")


def _markers(text: str) -> list[re.Match[str]]:
    """Those in a code block are somebody's example."""
    fenced = [range(*each.span()) for each in FENCED.finditer(text)]
    found = [each for each in _MARKER.finditer(text) if not any(each.start() in span for span in fenced)]
    if [each[1] for each in found[:2]] not in ([], [BEGIN, END]):
        raise ForgeError("bad_instructions", f"its {BEGIN} and {END} are not a pair", "Put the missing one back.")
    return found[:2]
