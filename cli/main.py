"""Runs one command. Modules load only when needed, because start-up is most of what a query costs."""

from __future__ import annotations

import gc
import json
import os
import sys

from forge.cli.arguments import UsageError, parse
from forge.cli.output import function_for, show
from forge.config.errors import ForgeError


def main() -> int:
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
    args = parse(words)
    if os.environ.get("FORGE_EXCLUDE"):
        from forge.cli.commands.exclusion import keep_variable

        keep_variable()
    result = function_for(args, "commands")(args)
    if result is None:
        return 0
    show(args, result)
    return 0 if result.get("ok", True) else 1


def _explain(error: ForgeError, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"error": error.to_json()}))
    else:
        from forge.cli.display.layout import aside

        aside(f"forge-cli: {error.message}\n{error.next_action}".rstrip())
