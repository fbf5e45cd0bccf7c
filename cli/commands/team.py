from __future__ import annotations

import os
import sys

from forge.cli.arguments import UsageError
from forge.cli.asking import Asker, caller, workspace_of
from forge.config.errors import ForgeError
from forge.events.client import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable
    from typing import Any

    from forge.events.client.shapes import Json

_MAX_SECRET_CHARS = 64 * 1024


def team(args: Namespace) -> Json:
    work, takes_target = _ACTIONS[args.action]
    if takes_target is not None and takes_target != bool(args.target):
        problem = "needs its TARGET" if takes_target else "takes no TARGET"
        raise UsageError("usage", f"`team {args.action}` {problem}", "See `forge-cli team --help`.")
    return {"action": args.action, **work(args)}


def _join(args: Namespace) -> Json:
    """Runs here, so that credentials never cross the socket, and a sandboxed caller cannot choose the server."""
    import anyio
    import msgspec

    from forge.actions.files import file_errors, replacing
    from forge.daemon.team import membership

    addresses = [membership.address(url) for url in args.target.split(",")]
    user, secret = next(((each.user, each.secret) for each in addresses if each.secret), (None, None))
    user, secret = args.user or user, _secret(args.password_file) if args.password_file else secret
    if (user and not secret) or (args.key and not args.cert):
        raise UsageError(
            "usage", "--user needs --password-file, and --key needs --cert", "See `forge-cli team --help`."
        )
    ca, cert, key = files = [path and os.path.abspath(path) for path in (args.ca, args.cert, args.key)]
    for path in filter(None, files):
        if not os.access(path, os.R_OK):
            raise ForgeError("unreadable", f"cannot read {path}", "Check the file.")
    membership.require_client()
    from pathlib import Path

    from forge.daemon.team.connection import probe

    client, servers = Client(), [each.server for each in addresses]
    before = client.call("team/status")
    joined = membership.Membership(servers, user, secret, ca, cert, key, args.replicas)
    joined.servers = anyio.run(probe, joined, before["origin"])
    saved = Path(client.home.team)
    with file_errors():
        saved.touch()
        saved.chmod(0o600)  # The new file takes this one's mode.
    with replacing({saved: msgspec.json.encode(joined)}):
        pass
    after: Json = client.call("team/reload")
    was, still = ({each["remote"] for each in status["projects"] if each["shared"]} for status in (before, after))
    return after | {"unshared": sorted(was - still)}


def _secret(name: str) -> str:
    try:
        with open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig") as file:
            return file.read(_MAX_SECRET_CHARS).strip("\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        # Its name is left out, in case the password itself was given for it.
        raise ForgeError("unreadable", f"cannot read the password's file: {cause}", "Check the file.") from None


def _leave(args: Namespace) -> Json:
    client = Client()
    if not args.yes and any(each["unforgotten"] for each in client.call("team/status")["projects"]):
        message = "some forgotten sessions are still in the team's stream"
        raise ForgeError("confirmation_required", message, "Run `forge-cli team flush`, or add --yes to leave them.")
    if os.path.exists(client.home.team):
        os.unlink(client.home.team)
    left: Json = client.call("team/reload")
    return left


def _share(args: Namespace) -> Any:
    from forge.cli.display.team import what_leaves

    client, cwd = Client(), caller()["cwd"]
    preview = client.call("team/share", cwd=cwd)
    _confirm(args, what_leaves(preview), "share")
    return client.call("team/share", cwd=cwd, remote=preview["remote"], yes=True)


def _unshare(args: Namespace) -> Any:
    from forge.events.projects import normalise_remote

    return Client().call("team/unshare", cwd=caller()["cwd"], remote=args.target and normalise_remote(args.target))


def _accept(args: Namespace) -> Json:
    import json

    from forge.actions.skills.offers import accept

    def confirm(commands: list[str]) -> None:
        listed = (json.dumps(command, ensure_ascii=not command.isprintable()) for command in commands)
        _confirm(args, "\n".join(["Loading this skill runs, on this machine:", *listed]), "install")

    return accept(workspace_of(args), args.target, args.force, confirm)


def _confirm(args: Namespace, consequence: str, verb: str) -> None:
    from forge.cli.display.layout import say

    asks = sys.stdin.isatty() and not (args.json or args.yes)
    if not (asks or args.yes):
        raise ForgeError("confirmation_required", consequence, f"Add --yes to {verb} it.")
    if not args.json:
        say(consequence)
    if asks:
        print(f"{verb.capitalize()} it? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ForgeError("confirmation_required", f"nothing was {verb.removesuffix('e')}ed")


# Each with whether it takes a target; None if it may.
_ACTIONS: dict[str, tuple[Callable[[Namespace], Any], bool | None]] = {
    "join": (_join, True),
    "leave": (_leave, False),
    "share": (_share, False),
    "unshare": (_unshare, None),
    "status": (lambda _: Client().call("team/status"), False),
    "flush": (lambda args: Client().call("team/flush", timeout=args.timeout), False),
    "offers": (lambda args: Asker().ask("team/offers", name=args.target, all=args.all), None),
    "accept": (_accept, True),
}
