"""Writing files so that a crash leaves the old one or the new one, never a part."""

import glob
import os
import shutil
import sys
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from forge.config.errors import ForgeError

_ABANDONED_SECONDS = 600
_MAX_CHARS = 16 * 1024 * 1024


@contextmanager
def replacing(contents: Mapping[Path, bytes], executable: Container[Path] = ()) -> Iterator[None]:
    """Write the files beside their places, run the block, and only then move them in. Links and modes are kept."""
    staged: dict[Path, Path] = {}
    try:
        with file_errors():
            for path, content in contents.items():
                real = path.resolve()
                real.parent.mkdir(parents=True, exist_ok=True)
                _remove_abandoned_drafts(real)
                draft = staged[real] = real.with_name(f".{real.name}.{os.urandom(4).hex()}.tmp")
                with draft.open("xb") as file:
                    if real.exists():
                        shutil.copymode(real, draft)
                    if path in executable:
                        mode = draft.stat().st_mode
                        draft.chmod(mode | (mode & 0o444) >> 2)
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        yield
        with file_errors():
            for real, draft in staged.items():
                draft.replace(real)
            for folder in {real.parent for real in staged}:
                _sync(folder)
    finally:
        for real, draft in staged.items():
            draft.unlink(missing_ok=True)
            remove_if_empty(real.parent)


def replace(path: Path, content: bytes, private: bool = False) -> None:
    if private:
        with file_errors():
            path.touch(0o600)
            path.chmod(0o600)  # The new file takes this one's mode.
    with replacing({path: content}):
        pass


def _sync(folder: Path) -> None:
    """Without this, a power cut can undo a rename."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove_abandoned_drafts(path: Path) -> None:
    """A writer that was killed leaves its draft. One that is alive moves it in long before this age."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


def remove_if_empty(folder: Path) -> None:
    if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
        folder.rmdir()


def read_if_there(path: Path) -> bytes | None:
    with file_errors():
        return path.read_bytes() if path.exists() else None


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ForgeError("io_error", str(error), "Check the path, its permissions and the free space.") from None


def read_text(name: str) -> str:
    """Text that a command is given in a file, or with `-` on stdin."""
    try:
        with open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARS + 1)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise ForgeError("unreadable", f"cannot read {name}: {cause}", "Check the file.") from None
    if len(text) > _MAX_CHARS:
        raise ForgeError("request_too_large", f"{name} has more than {_MAX_CHARS:,} characters", "Shorten it.")
    return text
