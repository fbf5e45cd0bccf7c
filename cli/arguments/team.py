from __future__ import annotations

from forge.cli.arguments.kinds import ALL, FLAG, POSITIVE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.arguments.kinds import Commands

COMMANDS: Commands = {
    "team": ("team", "share a project's log with other machines, over NATS JetStream", [
        ("action", "what to do (default: status)", {
            "choices": ("join", "leave", "share", "unshare", "status", "flush", "offers", "accept"),
            "nargs": "?", "default": "status",
        }),
        ("target", "join: the servers' URLs, with commas between; unshare: a remote; offers, accept: a name or an id", {
            "nargs": "?", "metavar": "TARGET",
        }),
        ("--user", "join: the user's name", {"metavar": "NAME"}),
        ("--password-file", "join: the password, or without --user a token; - for stdin", {"metavar": "F"}),
        ("--ca", "join: the certificates to trust, in place of the system's", {"metavar": "F"}),
        ("--cert", "join: this machine's certificate, if the server asks for one", {"metavar": "F"}),
        ("--key", "join: that certificate's key", {"metavar": "F"}),
        ("--replicas", "join: for new streams (default: 3 in a cluster, else 1)", POSITIVE | {"choices": range(1, 6)}),
        ("--yes", "share, leave, accept: do not ask", FLAG),
        ("--timeout", "flush: the seconds to wait (default: 30)", POSITIVE | {"default": 30}),
        ("--force", "accept: replace a skill of your own", FLAG),
        ALL,
    ]),
}  # fmt: skip
