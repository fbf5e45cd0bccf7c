from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from itertools import takewhile

from forge.actions.locate import locating
from forge.actions.locate.outcome import Outcome, Request
from forge.actions.locate.routing import MODES
from forge.cli.arguments import UsageError, add_arguments
from forge.cli.arguments.kinds import number
from forge.cli.asking import Asker, caller
from forge.cli.output import show
from forge.config.errors import ForgeError
from forge.config.paths import host_sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.events.client.shapes import Json

_VARIABLES = {
    "mode": "YCE_DEFAULT_MODE",
    "limit": "YCE_ENGINE_MAX_RESULTS",
    "timeout-enhance-ms": "YCE_TIMEOUT_ENHANCE_MS",
    "timeout-search-ms": "YCE_TIMEOUT_SEARCH_MS",
}


def locate(args: Namespace) -> Json:
    folder = os.path.normpath(os.path.join(caller()["cwd"], os.path.expanduser(args.cwd or "")))
    request = Request(" ".join(args.query), folder, (_given(args, "mode")[1] or "auto").lower())
    pretty = args.xml_pretty or args.json_pretty
    if not (args.xml or pretty):
        return _outcome(request, args).to_json()
    from forge.actions.locate import yce

    try:
        success, text = yce.document(_outcome(request, args), pretty, args.raw_events)
    except ForgeError as error:
        success, text = False, yce.refusal(request, error, pretty)
    return {"ok": success, "xml": text}


def refused(words: list[str], problem: str | None) -> int | None:
    """A caller of YCE reads every answer as XML: a usage error, and the help too, for which `problem` is None."""
    options = set(takewhile("--".__ne__, words))
    pretty = not options.isdisjoint(("--xml-pretty", "--json-pretty"))
    if not (pretty or "--xml" in options):
        return None
    from forge.actions.locate import yce

    add_arguments(parser := ArgumentParser("forge-cli locate"), "locate")
    error = _usage(problem) if problem else UsageError("usage", parser.format_help())
    text = yce.refusal(Request("", caller()["cwd"], mode=""), error, pretty or not problem)
    show(Namespace(command="locate", json="--json" in options), {"ok": False, "xml": text})
    return 1 if problem else 0


def _outcome(request: Request, args: Namespace) -> Outcome:
    if request.mode not in MODES:
        raise _usage(f"{_given(args, 'mode')[0]}: expected one of {', '.join(MODES)}, not {request.mode!r}")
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
        raise _usage(error.message) from None
    os.chdir(request.cwd)  # Queries are about the folder that they are asked from.
    return locating.locate(request, Asker().ask)


def _given(args: Namespace, option: str) -> tuple[str, str | None]:
    """Where the option's value comes from, and the value."""
    if (value := getattr(args, option.replace("-", "_"))) is not None:
        return f"--{option}", value
    return _VARIABLES[option], os.environ.get(_VARIABLES[option], "").strip() or None


def _positive(args: Namespace, option: str) -> int | None:
    source, value = _given(args, option)
    try:
        return None if value is None else int(number(1)(value))
    except ArgumentTypeError as error:
        raise _usage(f"{source}: {error}") from None


def _usage(problem: str) -> UsageError:
    return UsageError("usage", problem, "See `forge-cli locate --help`.")
