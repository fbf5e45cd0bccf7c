import os
import sys
from typing import TYPE_CHECKING, Annotated

from forge.actions.workspace import Workspace
from forge.cli.parser import Invocation
from forge.config.errors import ForgeError, UsageError
from forge.events.operation import Cli, operation

if TYPE_CHECKING:
    from forge.actions.skills.offers import Accepted
    from forge.daemon.team.service import Shared, Sharing, TeamStatus

    class Joined(TeamStatus):
        unshared: list[str]


_MAX_SECRET_CHARS = 64 * 1024
Yes = Annotated[bool, Cli("do not ask")]


@operation(command="team join", writes=True)
def join(
    workspace: Workspace,
    target: Annotated[str, Cli("the servers' URLs, with commas between", "URL", word=True)],
    user: Annotated[str | None, Cli("the user's name", "NAME")] = None,
    password_file: Annotated[str, Cli("the password, or without --user a token; - for stdin", "F")] = "",
    ca: Annotated[str | None, Cli("the certificates to trust, in place of the system's", "F")] = None,
    cert: Annotated[str | None, Cli("this machine's certificate, if the server asks for one", "F")] = None,
    key: Annotated[str | None, Cli("that certificate's key", "F")] = None,
    replicas: Annotated[int | None, Cli("for new streams, 1 to 5 (default: 3 in a cluster, else 1)")] = None,
) -> "Joined":
    """Runs here, so that credentials never cross the socket, and a sandboxed caller cannot choose the server."""
    import anyio
    import msgspec

    from forge.actions.files import replace
    from forge.daemon.team import membership

    if (replicas or 1) > 5:
        raise UsageError(f"--replicas: expected at most 5, not {replicas}")
    addresses = [membership.address(url) for url in target.split(",")]
    named, secret = next(((each.user, each.secret) for each in addresses if each.secret), (None, None))
    user, secret = user or named, _secret(password_file) if password_file else secret
    if (user and not secret) or (key and not cert):
        raise UsageError("--user needs --password-file, and --key needs --cert")
    ca, cert, key = files = [path and os.path.abspath(path) for path in (ca, cert, key)]
    for path in filter(None, files):
        if not os.access(path, os.R_OK):
            raise ForgeError("unreadable", f"cannot read {path}", "Check the file.")
    membership.require_client()
    from pathlib import Path

    from forge.daemon.team.connection import probe

    client, servers = workspace.client, [each.server for each in addresses]
    before = client.call("team/status")
    joined = membership.Membership(servers, user, secret, ca, cert, key, replicas)
    joined.servers = anyio.run(probe, joined, before["origin"])
    replace(Path(client.home.team), msgspec.json.encode(joined), private=True)
    after: TeamStatus = client.call("team/reload")
    was, still = ({each["remote"] for each in status["projects"] if each["shared"]} for status in (before, after))
    return {**after, "unshared": sorted(was - still)}


def _secret(name: str) -> str:
    try:
        with open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig") as file:
            return file.read(_MAX_SECRET_CHARS).strip("\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        # Its name is left out, in case the password itself was given for it.
        raise ForgeError("unreadable", f"cannot read the password's file: {cause}", "Check the file.") from None


@operation(command="team leave", writes=True)
def leave(workspace: Workspace, yes: Yes = False) -> "TeamStatus":
    client = workspace.client
    if not yes and any(each["unforgotten"] for each in client.call("team/status")["projects"]):
        message = "some forgotten sessions are still in the team's stream"
        raise ForgeError("confirmation_required", message, "Run `forge-cli team flush`, or add --yes to leave them.")
    if os.path.exists(client.home.team):
        os.unlink(client.home.team)
    left: TeamStatus = client.call("team/reload")
    return left


@operation(command="team share", writes=True)
def share(workspace: Workspace, asked: Invocation, yes: Yes = False) -> "Shared":
    from forge.cli.display.team import what_leaves

    client, cwd = workspace.client, workspace.cwd
    preview = client.call("team/share", cwd=cwd)
    _confirm(asked, yes, what_leaves(preview), "share")
    shared: Shared = client.call("team/share", cwd=cwd, remote=preview["remote"], yes=True)
    return shared


@operation(command="team unshare", writes=True)
def unshare(
    workspace: Workspace, target: Annotated[str | None, Cli("a remote", "REMOTE", word=True)] = None
) -> "Sharing":
    from forge.events.projects import normalise_remote

    left: Sharing = workspace.client.call("team/unshare", cwd=workspace.cwd, remote=target and normalise_remote(target))
    return left


@operation(command="team accept", writes=True)
def accept(
    workspace: Workspace,
    asked: Invocation,
    target: Annotated[str, Cli("a name or an id", "NAME", word=True)],
    yes: Yes = False,
    force: Annotated[bool, Cli("replace a skill of your own")] = False,
) -> "Accepted":
    import json

    from forge.actions.skills.offers import accept
    from forge.cli.display.skills import listing

    def confirm(commands: list[str], scripts: dict[str, str]) -> None:
        listed = [json.dumps(command, ensure_ascii=not command.isprintable()) for command in commands]
        lines = ["Loading this skill runs, on this machine:", *listed] if commands else []
        lines += ["It installs these scripts, which your agents will run:", listing(scripts)] if scripts else []
        _confirm(asked, yes, "\n".join(lines), "install")

    return accept(workspace, target, force, confirm)


def _confirm(asked: Invocation, yes: bool, consequence: str, verb: str) -> None:
    from forge.cli.display.layout import say

    asks = sys.stdin.isatty() and not (asked.json or yes)
    if not (asks or yes):
        raise ForgeError("confirmation_required", consequence, f"Add --yes to {verb} it.")
    if not asked.json:
        say(consequence)
    if asks:
        print(f"{verb.capitalize()} it? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ForgeError("confirmation_required", f"nothing was {verb.removesuffix('e')}ed")
