"""Text that a command is given in a file, or with `-` on stdin."""

import sys

from forge.config.errors import ForgeError

_MAX_CHARS = 16 * 1024 * 1024


def read_text(name: str) -> str:
    try:
        with open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARS + 1)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise ForgeError("unreadable", f"cannot read {name}: {cause}", "Check the file.") from None
    if len(text) > _MAX_CHARS:
        raise ForgeError("request_too_large", f"{name} has more than {_MAX_CHARS:,} characters", "Shorten it.")
    return text
