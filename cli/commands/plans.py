from __future__ import annotations

from forge.cli.arguments import UsageError
from forge.cli.asking import Asker, caller
from forge.config.paths import host_sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from forge.actions.workspace import Workspace
    from forge.events.client.shapes import Json

# An option that an action would ignore is refused, so that nobody takes it for done.
_OPTIONS = {
    "task": ("create", "update", "reopen"),
    "tasks_file": ("create",),
    "type": ("create",),
    "language": ("create",),
    "summary": ("create", "archive"),
    "status": ("update", "snapshot", "archive"),
    "note": ("update", "reopen"),
    "reopen": ("update", "reopen"),
    "current": ("snapshot",),
    "version": ("show", "archive"),
    "at": ("show",),
    "category": ("archive",),
    "module": ("archive",),
    "force": ("archive",),
}


def plan(args: Namespace) -> Json:
    for option, actions in _OPTIONS.items():
        if getattr(args, option) and args.action not in actions:
            raise _usage(f"--{option.replace('_', '-')} is for `plan {'`, `plan '.join(actions)}`")
    return {"action": args.action} | _ACTIONS[args.action](args)


def _create(args: Namespace) -> Json:
    from forge.actions.plans.create import Draft, create
    from forge.cli.reading import read_text

    if not (feature := " ".join(args.words) or args.package):
        raise _usage("`plan create` needs the feature's name")
    outline = read_text(args.tasks_file) if args.tasks_file else ""
    draft = Draft(feature, args.type or "implementation", args.task, outline, args.summary or "")
    return create(_workspace(args), draft, args.language)


def _update(args: Namespace) -> Json:
    from forge.actions.plans.update import update
    from forge.plans.tasks import MOVES

    words, status, note = list(args.words), args.status, args.note
    reopen = args.reopen or args.action == "reopen"
    if not status:
        # The status is the word that tells the package and the task from the note.
        places = range(0 if args.task else 1, len(words))
        place = next((place for place in places if words[place].lower() in MOVES), None)
        if place is not None and not (note and words[place + 1 :]):
            words, status, note = words[:place], words[place], note or " ".join(words[place + 1 :])
    named = [*([args.package] if args.package else []), *words, *args.task]
    if not (status or reopen) or not (words or args.task) or len(named) > 2 or len(args.task) > 1:
        raise _usage("give [PACKAGE] TASK STATUS [NOTE], where STATUS is completed, failed, skipped, running or reopen")
    package = named[0] if len(named) == 2 else None
    return update(_workspace(args), package, named[-1], status or "pending", note or "", reopen)


def _snapshot(args: Namespace) -> Json:
    from forge.actions.plans.update import snapshot

    return snapshot(_workspace(args), _package(args), _status(args, "paused", "running"), args.current)


def _archive(args: Namespace) -> Json:
    from forge.actions.plans.archive import Choices, archive

    skipped = _status(args, "skipped", "completed") == "skipped"
    choices = Choices(skipped, args.force, args.summary or "", args.version, args.category, args.module or "")
    return archive(_workspace(args), _package(args), choices)


def _scan(args: Namespace) -> Json:
    from forge.actions.plans.reading import scan

    return scan(_workspace(args), _package(args))


def _validate(args: Namespace) -> Json:
    from forge.actions.plans.places import candidates
    from forge.plans.package import Package
    from forge.plans.validation import validate

    paths = candidates(caller()["cwd"], _package(args))
    if len(paths) > 1:
        from forge.actions.plans.reading import current_among

        paths = [current_among(_workspace(args), paths)]
    result = validate(Package(paths[0]))
    return result | {"ok": result["valid"]}


def _show(args: Namespace) -> Json:
    from forge.actions.plans.reading import recall, show

    if args.version is None and args.at is None:
        return show(_workspace(args), _package(args))
    if args.version is not None and not (args.version.isdecimal() and len(args.version) < 10 and int(args.version)):
        raise _usage(f"--version takes a number from `plan history`, not {args.version!r}")
    version = args.version and int(args.version)
    return recall(_workspace(args), Asker().ask, "plan/show", _package(args), version=version, at=args.at)


def _history(args: Namespace) -> Json:
    from forge.actions.plans.reading import recall

    return recall(_workspace(args), Asker().ask, "plan/history", _package(args))


def _package(args: Namespace) -> str | None:
    named: list[str] = [*args.words, *([args.package] if args.package else [])]
    if len(named) > 1:
        raise _usage(f"`plan {args.action}` takes one package")
    return next(iter(named), None)


def _status(args: Namespace, *allowed: str) -> str | None:
    status: str | None = args.status and args.status.lower()
    if status and status not in allowed:
        raise _usage(f"--status of `plan {args.action}` is {' or '.join(allowed)}")
    return status


def _workspace(args: Namespace) -> Workspace:
    from forge.actions.workspace import Workspace

    # A plan needs no session, so an environment that names several is no reason to refuse.
    inherited = host_sessions()
    return Workspace(caller()["cwd"], args.session or (inherited[0] if len(inherited) == 1 else None))


def _usage(problem: str) -> UsageError:
    return UsageError("usage", problem, "See `forge-cli plan --help`.")


_ACTIONS = {
    "create": _create,
    "update": _update,
    "reopen": _update,
    "snapshot": _snapshot,
    "archive": _archive,
    "scan": _scan,
    "validate": _validate,
    "show": _show,
    "history": _history,
}
