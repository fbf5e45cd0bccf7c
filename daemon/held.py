import os
import sys
from glob import glob

from forge.config import version

_RECORD = "forge_sessions-*.dist-info"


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


class Installation:
    """The code that the daemon runs. Much of it loads on first use, so it must stay as it was."""

    def __init__(self) -> None:
        # An editable installation leaves the source where it is, and takes away only its record.
        records = [os.path.join(folder, name) for folder in sys.path for name in glob(_RECORD, root_dir=folder)]
        self.files = [Held(path) for path in (version.__file__, sys.executable, *records)]

    def is_in_place(self) -> bool:
        return all(file.is_in_place() for file in self.files)
