"""Runs one command. Modules load only when needed, because start-up is most of what a query costs."""

from __future__ import annotations

import gc
import io
import json
import os
import sys

from forge.actions.workspace import ReadingClient, Workspace, current_folder
from forge.cli.parser import COMMANDS, Invocation, arguments_of, function_at, parameters_of, parse
from forge.config.errors import ApprovalNeeded, ForgeError, UsageError
from forge.config.paths import host_sessions, is_agents_shell
from forge.events.client.wire import MAX_REQUEST_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every locale has the characters that were recorded.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:]
    as_json = "--json" in words[: words.index("--") if "--" in words else None]
    try:
        try:
            return _run(words)
        except ForgeError as error:
            _explain(error, as_json)
            return 2 if isinstance(error, UsageError) else 1
        except BrokenPipeError:
            raise
        except OSError as error:
            _explain(ForgeError("io_error", str(error)), as_json)
            return 1
        except Exception as error:
            if as_json:
                _explain(ForgeError("internal_error", repr(error), "The traceback is on stderr."), as_json)
            raise
        finally:
            sys.stdout.flush()
            gc.freeze()  # Python would otherwise go through every object once more on its way out.
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has what it wanted, as with `| head`. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:  # stdout itself cannot be written
        _explain(ForgeError("io_error", str(error)), False)
        os._exit(1)


def _run(words: list[str]) -> int:
    asked = parse(words)
    if os.environ.get("FORGE_EXCLUDE"):
        function_at("forge.cli.commands.exclusion:keep_variable")()
    try:
        result = perform(asked)
    except ForgeError as error:
        # For a person's first look at a project, having no session is an answer. A program is still told by the code.
        is_a_look = asked.command == "signals" and not (asked.json or asked.values.keys() & {"session", "follow"})
        if error.code != "session_not_found" or not is_a_look or host_sessions():
            raise
        print(f"No turns to show: {error.message}.\n{error.next_action}")
        return 0
    if result is None:  # It has streamed its output.
        return 0
    asked.show(result)
    return 0 if result.get("ok", True) else 1


def perform(asked: Invocation) -> Any:
    form, values = asked.form, dict(asked.values)
    writes = form.get("writes")
    workspace = Workspace(current_folder())
    if not (writes is True or any(map(values.get, writes or ()))):
        workspace.client = ReadingClient()
    if use := form.get("session"):
        workspace.session_is_named = "session" in values
        strict = use in ("needed", "one") or (use == "turns" and "turns" in values)
        workspace.session = values.pop("session") if "session" in values else _inherited_session(strict)
    if form.get("adoptsPlans"):
        function_at("forge.actions.plans.adoption:adopt")(workspace.cwd)
    try:
        result = _send(form, workspace, values) if "method" in form else _act(asked, workspace, values)
    except UsageError as error:
        raise error.about(asked.command) from None
    if why := workspace.client.incomplete:
        function_at("forge.cli.display.layout:aside")(f"forge-cli: {why}")
        result = result and {**result, "incomplete": why}
    return {"action": form["action"], **result} if COMMANDS[asked.command].get("namesAction") else result


def _inherited_session(strict: bool) -> str | None:
    if len(inherited := host_sessions()) > 1 and strict:
        message = f"the environment names several sessions: {', '.join(inherited)}"
        raise ForgeError("ambiguous_session", message, "Give --session.")
    return inherited[0] if len(inherited) == 1 else None


def _send(form: dict[str, Any], workspace: Workspace, values: dict[str, Any]) -> Any:
    params = {each["field"]: values.get(each["key"]) for each in form.get("arguments", ())}
    params |= {"session": workspace.session} if "session" in form else {}
    return (workspace.ask if form.get("withFolder") else workspace.client.call)(form["method"], **params)


def _act(asked: Invocation, workspace: Workspace, values: dict[str, Any]) -> Any:
    """An action that prints as it goes has a parameter `asked`."""
    run = function_at(asked.form["run"])
    for argument in arguments_of([asked.form]):
        if argument["kind"] == "stdin" and values[argument["key"]] == "-":
            piped = sys.stdin.buffer.read(MAX_REQUEST_BYTES)
            values[argument["key"]] = piped.decode("utf-8-sig", errors="surrogateescape")
    values |= {"asked": asked} if "asked" in parameters_of(run) else {}
    # One that takes no parameters may be declared apart from its module; see `commands/status.py`.
    act = run.operations[0].perform if hasattr(run, "operations") else lambda workspace, _: run(workspace)
    try:
        return act(workspace, values)
    except ApprovalNeeded as needed:
        _require_yes(needed)
        workspace.approved = needed.question
    return act(workspace, values)


def _require_yes(needed: ApprovalNeeded) -> None:
    from forge.cli.display.layout import inert

    # Some hosts give their agent's shell a terminal, in which it could type the answer.
    if not sys.stderr.isatty() or is_agents_shell():
        raise needed
    # stdin may have held the message, so the answer is read from the terminal that shows the question.
    with open(os.open(os.ttyname(sys.stderr.fileno()), os.O_RDONLY | os.O_NOCTTY), "rb") as terminal:
        print(f"{inert(needed.question)}\n\nSend it? [y/N] ", end="", file=sys.stderr, flush=True)
        if terminal.readline().strip().lower() not in (b"y", b"yes"):
            raise needed.declined()


def _explain(error: ForgeError, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"error": error.to_json()}))
    else:
        from forge.cli.display.layout import aside

        aside(f"forge-cli: {error.message}\n{error.next_action}".rstrip())
