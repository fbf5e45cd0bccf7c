"""Exact copies of displaced files that the log holds only redacted or cut."""

from pathlib import Path

from forge.actions.files import file_errors, replacing
from forge.config.paths import Home


def path_of(home: Home, name: str, sha256: str) -> Path:
    return Path(home.root, f"displaced-{name}-{sha256[:12]}.md")


def keep(path: Path, content: bytes) -> None:
    with file_errors():
        path.touch(0o600)  # The new file takes this one's mode.
    with replacing({path: content}):
        pass
