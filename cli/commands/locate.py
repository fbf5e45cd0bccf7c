"""`locate`, which with --xml stands in for YCE."""

import os
from contextlib import suppress
from itertools import takewhile
from typing import Annotated, Literal, TypedDict, final

from forge.actions.locate import locating
from forge.actions.locate.outcome import Located, Request
from forge.actions.workspace import Workspace, current_folder
from forge.cli.parser import COMMANDS, Invocation, split
from forge.config.errors import ForgeError, UsageError
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation

_MODE = Cli("auto (the default), enhance or search", variable="YCE_DEFAULT_MODE")
_LIMIT = Cli("list at most N files (default: 10)", variable="YCE_ENGINE_MAX_RESULTS")
_HISTORY = Cli("`User:` and `AI:` lines to use in place of the session's latest turns", "TEXT")
_ENHANCING = Cli("how long an external enhancer may run", variable="YCE_TIMEOUT_ENHANCE_MS")
_SEARCHING = Cli("how long the search may run", variable="YCE_TIMEOUT_SEARCH_MS")


@final
class Document(TypedDict):
    ok: bool
    xml: str


def refused(words: list[str], problem: str | None) -> int | None:
    """A caller of YCE reads every answer as XML: a usage error, and the help too, for which `problem` is None."""
    options = set(takewhile("--".__ne__, words))
    pretty = not options.isdisjoint(("--xml-pretty", "--json-pretty"))
    if not (pretty or "--xml" in options):
        return None
    from forge.actions.locate import yce
    from forge.cli.help import parser_for

    error = UsageError(problem).about("locate") if problem else UsageError(parser_for("locate").format_help())
    text = yce.refusal(_as_typed(words if problem else None), error, pretty or not problem)
    Invocation("locate", COMMANDS["locate"]["forms"][0], {}, "--json" in options).show({"ok": False, "xml": text})
    return 1 if problem else 0


def _as_typed(words: list[str] | None) -> Request:
    """What a refused command line asked for, if it can be taken apart."""
    with suppress(UsageError):
        if words:
            query, given = split("locate", words)
            mode = given.get("--mode", [os.environ.get(_MODE.variable, "").strip() or "auto"])[-1]
            folder = os.path.join(current_folder(), os.path.expanduser(given.get("--cwd", [""])[-1]))
            return Request(" ".join(query), os.path.normpath(folder), mode)
    return Request("", current_folder(), mode="")


@operation(
    command=Command("locate", "find the files and lines that a question is about", Group.HELPERS, refused=refused),
    # It reaches out through an engine that the user has set.
    tool=Tool("locate", "Find the files and lines that a question about the code means.", reaches_out=True),
    session="optional",
)
def locate(
    workspace: Workspace,
    query: Annotated[str, Cli("a question, or identifiers", word="rest"), Mcp(required=True)] = "",
    mode: Annotated[Literal["auto", "enhance", "search"], _MODE, Mcp()] = "auto",
    cwd: Annotated[str, Cli("the folder to search (default: this one)", "DIR"), Mcp()] = "",
    limit: Annotated[int, _LIMIT, Mcp()] = 10,
    history: Annotated[str | None, _HISTORY, Mcp()] = None,
    xml: Annotated[bool, Cli("print YCE's XML document")] = False,
    pretty: Annotated[bool, Cli("the same, indented", name="--xml-pretty --json-pretty")] = False,
    timeout_enhance_ms: Annotated[int | None, _ENHANCING] = None,
    timeout_search_ms: Annotated[int | None, _SEARCHING] = None,
    no_search: Annotated[bool, Cli("tell an external enhancer not to search the web")] = False,
    raw_events: Annotated[bool, Cli("accepted for YCE's callers; no events are captured")] = False,
) -> Located | Document:
    workspace.cwd = os.path.normpath(os.path.join(workspace.cwd, os.path.expanduser(cwd)))
    whose, timeouts = (workspace.session, not workspace.session_is_named), (timeout_enhance_ms, timeout_search_ms)
    request = Request(query, workspace.cwd, mode, limit, history, *whose, *timeouts, no_search)
    if not (xml or pretty):
        return locating.locate(request, workspace.ask, workspace.cancelled).to_json()
    from forge.actions.locate import yce

    try:
        success, text = yce.document(locating.locate(request, workspace.ask, workspace.cancelled), pretty, raw_events)
    except ForgeError as error:
        success, text = False, yce.refusal(request, error, pretty)
    return {"ok": success, "xml": text}
