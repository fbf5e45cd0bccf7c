"""Lines that the format does not count as tasks, but that a person reads as open ones.

While there is one, a plan is not completed. To miss one would report work as done, so a doubtful line counts.
"""

import re
from collections.abc import Sequence

from forge.plans.markdown import Document, cells, one_line
from forge.plans.tasks import Task

# Whatever may stand before a box: indentation, quotes, any bullet or number, a heading's marks, emphasis, tags.
_LEAD = r"(?:[^\w`\[\](（［【<☐□⬜◻🔲]|[\d_]|\(?\w[.)]|[A-Z](?=\d)|(?:task|任务)|</?(?!input)\w++>)*+"
_BLANK = r"[\[［【(（][\s\u200b-\u200d\u2060\ufeff_.\\]*+[\]］】)）]|[☐□⬜◻🔲]|<input(?!.*checked)(?=.*checkbox)[^>]*>"
_OTHER = r"\[\s*+(?:[^\s\d\]√x✓✔☑✅-]\ufe0f?|(?-i:X)|todo|wip|doing|open|pending|blocked|in.progress)\s*+\](?![(\[:])"
_HALF = r"\[\s(?![^\]]*\])|\](?=\s)"
_TODO = r"todo\**[:：](?=\W*+\w)"
_OPEN = re.compile(rf"({_LEAD})(?:(?P<blank>{_BLANK})|{_OTHER}|{_HALF}|{_TODO})(?!\([^\s)]*[/.#])(?P<text>.*)", re.I)
_LEGEND = re.compile(r"[\W_]*+(?:pending|open|to ?do|not started|待执行|未开始|待办)\s*+(?:$|[|/,，;；])", re.I)
_BOXLESS = re.compile(r"[-*+]\s++(?P<text>(?P<id>\d++(?:\.\d++)++)\s.+)")


def unticked_lines(document: Document, tasks: Sequence[Task]) -> dict[int, str]:
    """Each one's index and text."""
    counted, ids = {task.line for task in tasks}, {task.id for task in tasks}
    beside = {index for task in tasks for index in (task.line - 1, task.last_line + 1)}
    found = {}
    for index, line in enumerate(document.lines):
        # Editors break a line at more characters than Markdown does.
        texts = [text for part in line.splitlines()[index in counted :] if (text := _open_text(part))]
        if index in beside and (bare := _BOXLESS.match(line)) and bare["id"] not in ids:
            texts.append(bare["text"])
        if texts and document.is_prose(index):
            found[index] = one_line(texts[0])
    return found


def _open_text(line: str) -> str | None:
    if line.lstrip().startswith("|"):
        row = [cell.strip() for cell in cells(line)]
        is_open = any((box := _OPEN.match(cell)) and box["blank"] and not box[1] for cell in row)
        is_legend = _OPEN.match(row[0]) and _LEGEND.match("|".join(row))
        return line if is_open and not is_legend else None
    if not (box := _OPEN.match(line)) or _LEGEND.match(box["text"]):
        return None
    # Without a bullet, only a blank box with text is one: other brackets begin all kinds of prose.
    has_bullet, text = bool(box[1].replace(">", "").strip()), box["text"].strip(" *_")
    return text or line if has_bullet or (box["blank"] and text) else None
