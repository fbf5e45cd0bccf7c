"""The files of a folder, through ripgrep. Only what `files` lists is ever read."""

import os
import sys
import threading
import time
from fnmatch import fnmatchcase

from forge.actions.runner import Bounds, absolute_path, run
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.config.paths import checkout_of

_ENV_FILES = (".env*", "*.env", "*.env.*")
_SKIPPED = """.git .hg .svn .jj node_modules __pycache__ .venv .tox .nox .cache .mypy_cache .ruff_cache
    .pytest_cache .next .ssh .aws .gnupg .netrc .npmrc .pypirc"""
_WORKTREES = [f"**/{host.worktrees}" for host in HOSTS.values() if host.worktrees]
_MOST_FILE_BYTES = 4 * 1024 * 1024
_MOST_OUTPUT_BYTES = 256 * 1024 * 1024
_INSTALLERS = {
    "/usr/bin/apt-get": "sudo apt-get install ripgrep",
    "/usr/bin/dnf": "sudo dnf install ripgrep",
    "/usr/bin/pacman": "sudo pacman -S ripgrep",
    "/usr/bin/zypper": "sudo zypper install ripgrep",
    "/sbin/apk": "sudo apk add ripgrep",
}


def is_env_file(path: str) -> bool:
    return any(fnmatchcase(os.path.basename(path).lower(), pattern) for pattern in _ENV_FILES)


class Tree:
    def __init__(self, folder: str, seconds: float, cancelled: threading.Event | None = None) -> None:
        self._folder, self._deadline, self._cancelled = folder, time.monotonic() + seconds, cancelled
        # A user's own configuration could follow links, or switch .gitignore off.
        self._command = ["rg", "--no-config", "--no-messages", "--hidden", "--null"]
        self._command += [f"--iglob=!{pattern}" for pattern in _ENV_FILES]
        self._command += [f"--glob=!{pattern}" for pattern in (*_SKIPPED.split(), *_WORKTREES)]
        # Inside a repository, this option would also apply the .gitignore files above it.
        self._command += [] if checkout_of(folder) else ["--no-require-git"]

    def files(self) -> list[bytes]:
        return sorted(self._ripgrep("--files").replace(b"\0./", b"\0")[2:].split(b"\0")[:-1])

    def matching_lines(self, patterns: list[str], most: int) -> dict[bytes, bytes]:
        """Each file's first `most` lines that match, each after a line feed."""
        options = ["--ignore-case", "--heading", "--no-line-number", "--max-columns=300", "--max-columns-preview"]
        options += [f"--max-count={most}", f"--max-filesize={_MOST_FILE_BYTES}"]
        output = self._ripgrep(*options, *(f"--regexp={pattern}" for pattern in patterns))
        blocks = (block.partition(b"\0") for block in output[2:].split(b"\n\n./"))
        return {path: b"\n" + lines for path, _, lines in blocks if lines}

    def read(self, path: bytes, most: int = _MOST_FILE_BYTES) -> bytes:
        """Nothing of a binary file, or of one that cannot be read."""
        try:
            with open(os.path.join(os.fsencode(self._folder), path), "rb", buffering=0) as file:
                text = file.read(min(most, os.fstat(file.fileno()).st_size))
        except OSError:
            return b""
        return b"" if b"\0" in text else text.removeprefix(b"\xef\xbb\xbf")

    def _ripgrep(self, *options: str) -> bytes:
        bounds = Bounds(max(self._deadline - time.monotonic(), 0), _MOST_OUTPUT_BYTES)
        env = os.environ | {"PATH": absolute_path()}
        ran = run([*self._command, *options, "./"], bounds, cwd=self._folder, env=env, cancelled=self._cancelled)
        if ran.fault == "not_found":
            raise ForgeError("ripgrep_missing", "ripgrep (`rg`) is not on PATH", f"Install it: `{_installer()}`.")
        if ran.fault == "timeout":
            raise ForgeError("timeout", "the search ran out of time", "Give a smaller folder with --cwd.")
        # ripgrep also exits with 2 for a file that it may not read, but then says nothing.
        if ran.fault or (ran.status not in (0, 1) and ran.stderr and not ran.stdout):
            reason = ran.reason or ran.output.strip()[:500]
            raise ForgeError("search_failed", f"ripgrep failed: {reason}", "It must be version 12 or newer.")
        return ran.stdout


def _installer() -> str:
    other = "brew install ripgrep" if sys.platform == "darwin" else "cargo install ripgrep"
    return next((command for program, command in _INSTALLERS.items() if os.path.exists(program)), other)
