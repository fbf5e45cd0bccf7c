from argparse import Namespace

from forge.cli.arguments import UsageError
from forge.cli.asking import Asker, workspace_of
from forge.cli.reading import read_text
from forge.events.client.shapes import Json


def commit(args: Namespace) -> Json:
    from forge.actions.skills import document
    from forge.actions.skills.commit import commit
    from forge.actions.skills.rules import Draft

    # An edited draft is a whole SKILL.md, with its description.
    described, body = document.parts(read_text(args.body_file))
    if args.description is None and not described:
        raise UsageError("usage", "give --description, or a file with front matter", "See `forge-cli commit --help`.")
    description = described if args.description is None else args.description
    draft = Draft(args.name, description, body, args.kind, args.scope, args.tool_name, args.tool_plugin, args.lesson)
    return commit(workspace_of(args), draft, args.turns, args.force)


def distill(args: Namespace) -> Json:
    from forge.actions.distill import distill

    return distill(workspace_of(args), args.turns, args.undo)


def tools(args: Namespace) -> Json:
    if not (args.plugin or args.note or (args.tool and args.status)):
        return Asker().ask("tools", tool=args.tool, status=args.status, all=args.all)
    from forge.actions import ledger

    return ledger.tools(workspace_of(args), args.tool, args.status, args.plugin, args.note)


def skills(args: Namespace) -> Json:
    if args.action in ("list", "stats"):
        return Asker().ask("skills" if args.action == "list" else "skills/stats", name=args.name, all=args.all)
    if not args.name:
        raise UsageError("usage", f"`skills {args.action}` needs a skill's name", "See `forge-cli skills list`.")
    from forge.actions.skills import history

    if args.action == "history":
        return history.history(Asker().ask, args.name, args.scope)
    if args.action == "retire":
        return history.retire(workspace_of(args), args.name, args.scope, args.force)
    if args.action == "show":
        return history.show(Asker().ask, args.name, args.scope, args.version)
    return history.restore(workspace_of(args), args.name, args.scope, args.version, args.force)
