import os
from argparse import Namespace

from forge.cli.arguments import UsageError
from forge.cli.asking import caller
from forge.cli.display.forget import preview
from forge.config.errors import ForgeError
from forge.events.client import Client
from forge.events.client.shapes import Json


def forget(args: Namespace) -> Json:
    # With a skill or a tool, --project only says whose it is.
    given = [each for each in (args.session, args.before, args.skill, args.tool) if each is not None] or [args.project]
    alone = args.project is None or (args.session is None and args.before is None)
    if len(given) != 1 or given[0] in (None, "") or not alone or (args.scope and not args.skill):
        message = "give one of --session, --project, --before, --skill and --tool; --scope goes with --skill"
        raise UsageError("usage", message, "See `forge-cli forget --help`.")
    result = _asked(args, args.project and os.path.abspath(args.project))
    if not args.yes and (result["sessions"] or result["events"]):
        raise ForgeError("confirmation_required", preview(result | {"asked": args}), "Add --yes to do it.")
    return result


def _asked(args: Namespace, folder: str | None) -> Json:
    if args.skill:
        from forge.actions.skills import forgetting
        from forge.actions.workspace import Workspace

        scope = args.scope or ("project" if folder else None)
        return forgetting.forget(Workspace(folder or caller()["cwd"]), args.skill, scope, args.yes)
    project = (folder or caller()["cwd"]) if args.tool else folder
    chosen = {"session": args.session, "project": project, "before": args.before, "tool": args.tool}
    result: Json = Client().call("forget", **chosen, yes=args.yes)
    if args.tool and not result["events"]:
        message = f"this project's ledger has no tool {args.tool!r}"
        raise ForgeError("tool_not_found", message, "See `forge-cli tools --all`.")
    return result
