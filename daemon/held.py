import os


class Held:
    """A file that the daemon has open, and so could go on using after it was removed or replaced."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._inode = _inode(path)

    def is_in_place(self) -> bool:
        return self._inode is not None and _inode(self.path) == self._inode


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None
