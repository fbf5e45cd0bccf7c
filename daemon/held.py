import os


class Held:
    """A file that the daemon has open, and so could go on using after it was removed, replaced or emptied."""

    def __init__(self, path: str, never_empty: bool = False) -> None:
        self.path, self._never_empty = path, never_empty
        self._inode = self._inode_now()

    def is_in_place(self) -> bool:
        return self._inode is not None and self._inode_now() == self._inode

    def _inode_now(self) -> int | None:
        """Only `stat`, since closing a descriptor of a database would drop SQLite's locks on it."""
        try:
            found = os.stat(self.path)
        except OSError:
            return None
        return None if self._never_empty and not found.st_size else found.st_ino
