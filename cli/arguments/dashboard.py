from __future__ import annotations

from forge.cli.arguments.kinds import FLAG, POSITIVE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

COMMANDS: Commands = {
    "ui": ("dashboard", "open the dashboard in a browser, and serve it until Ctrl-C", [
        ("--no-open", "only print its address", FLAG),
        ("--port", "listen on this loopback port (default: a free one)", POSITIVE),
    ]),
    "dismiss": ("dashboard", "stop offering a lesson or a candidate, or list the dismissed ones", [
        ("id", "a lesson or a candidate", {"nargs": "?", "metavar": "ID"}),
        ("--undo", "offer it again", FLAG),
    ]),
}  # fmt: skip
