"""Reaches a socket whose path is too long for the system's limit of about 100 bytes."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def with_short_path(path: str, use: Callable[[str], None]) -> None:
    """Call `bind` or `connect`, if need be through a passing link to the socket's folder."""
    if len(os.fsencode(path)) < 100:
        use(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as private:
        os.symlink(os.path.dirname(path), f"{private}/home")
        use(f"{private}/home/{os.path.basename(path)}")
