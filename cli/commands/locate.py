from __future__ import annotations

import os
from argparse import ArgumentTypeError, Namespace

from forge.actions.locate import locating
from forge.actions.locate.outcome import Outcome, Request
from forge.cli.arguments import UsageError
from forge.cli.arguments.kinds import number
from forge.cli.asking import Asker, caller
from forge.config.errors import ForgeError
from forge.config.paths import host_sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.events.client.shapes import Json


def locate(args: Namespace) -> Json:
    folder = os.path.normpath(os.path.join(caller()["cwd"], os.path.expanduser(args.cwd or "")))
    request = Request(" ".join(args.query), folder, args.mode.lower())
    pretty = args.xml_pretty or args.json_pretty
    if not (args.xml or pretty):
        return _outcome(request, args).to_json()
    from forge.actions.locate import yce

    try:
        success, text = yce.document(_outcome(request, args), pretty, args.raw_events)
    except ForgeError as error:
        success, text = yce.refusal(request, error, pretty)
    return {"ok": success, "xml": text}


def _outcome(request: Request, args: Namespace) -> Outcome:
    inherited = host_sessions()
    request = request._replace(
        limit=_positive(args, "limit") or request.limit,
        history=args.history,
        session=args.session or (inherited[0] if len(inherited) == 1 else None),
        session_is_hint=not args.session,
        enhancer_timeout_ms=_positive(args, "timeout-enhance-ms"),
        engine_timeout_ms=_positive(args, "timeout-search-ms"),
        no_search=args.no_search,
    )
    try:
        request = locating.checked(request)
    except ForgeError as error:
        raise UsageError("usage", error.message, error.next_action) from None
    os.chdir(request.cwd)  # Queries are about the folder that they are asked from.
    return locating.locate(request, Asker().ask)


def _positive(args: Namespace, option: str) -> int | None:
    given = getattr(args, option.replace("-", "_"))
    try:
        return None if given is None else int(number(1)(given))
    except ArgumentTypeError as error:
        raise UsageError("usage", f"--{option}: {error}", "See `forge-cli locate --help`.") from None
