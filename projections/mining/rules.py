"""Words a remedy as a rule. Its only variable parts are plain words of the commands, never what a program printed."""

import posixpath
import re

import msgspec

from forge.projections.calls import harm, vocabulary
from forge.projections.calls.shell import SHELLS, Clause
from forge.projections.calls.spelling import mentions
from forge.projections.mining import forms, harmless
from forge.projections.mining.remedies import Change

# No quote, expansion or mask, and no path that holds on one machine only.
_PLAIN = re.compile(r"(?:(?!/|\.\./)[\w.:@+=,/-]{1,50}(?: |$)){1,7}")
_TAKING_OPERANDS = harm.terms("install add test check lint analyse analyze build fmt format")
_NAME = re.compile(r"(?:-{0,2}|:)[A-Za-z][\w:-]*")
_OF_ONE_DAY = re.compile(r"\d{3}|[0-9a-f]{7}|=/")
_SECRET = harm.terms("key token secret password pass credentials url dsn")
_TOOLS_OF = {
    runner: tools
    for runners, tools in {
        "uv run,poetry run,pipenv run,pdm run,hatch run,rye run,pixi run": "Python and its tools",
        "npx,bunx,pnpm exec,npm exec,yarn": "the project's Node tools",
        "bundle exec,rbenv exec": "Ruby tools",
        "fvm": "Flutter and Dart",
        "mise exec --,mise x --,asdf exec,devbox run,direnv exec .,nix develop -c": "the project's tools",
    }.items()
    for runner in runners.split(",")
}
_GENERATED = re.compile(r"\b(?:dist|build|out|target|coverage|node_modules|tmp|cache|env|log|local)$")
_CONDITION = re.compile(r"\b(?:main|master|branch|before|until|unless|without|first|fail\w*)\b", re.I)
_LASTING_FOLDER = re.compile(r"(?:(~|\$HOME|/root|/(?:Users|home)/[^/]+)|/usr|/opt)(/[\w./@-]{1,50})")
_IN_AN_ENVIRONMENT = re.compile(r"(?:uv|conda|(?:micro)?mamba) run (?:-n|--name|--extra|--group) [\w.-]{1,30}")
_UTILITIES = harm.terms(
    "jq yq sqlite3 rg fd tree bc wget nc lsof xxd column watch tac shuf nproc realpath sha256sum md5sum"
)
_OF_ONE_MANIFEST = harm.terms("go cargo mix swift terraform tofu mvn dbt flutter")
_NAMES_SETTINGS = re.compile(r"(?:-[cf]|--config|--file)=\S+\.(?:ya?ml|ini|toml)|--(?:profiles|project)-dir=\S+")
_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
_VENV = re.compile(r"(?:.*/)?(\.?v?env)/bin/[\w.-]+")
_INSTALLS = re.compile(
    r"(?:npm|pnpm|yarn|bun|bundle|composer|poetry|pipenv|pdm|uv|dotnet|mix|go mod)"
    r"(?: (?:install|i|ci|sync|restore|deps\.get|download))?(?: -.*)?|.*pip3? install -[er] \S+"
)
_INCIDENTAL = re.compile(
    r" (?:--filter|-F|--workspace)[ =]\S+| (?:-q|--quiet|--silent|--frozen-lockfile|-backend=false)\b"
)


class Rule(msgspec.Struct, frozen=True):
    text: str
    named: bool = False  # The error names what it changes, which confirms it without a second session.
    against: str = ""  # one of `forms`


def is_plain(*texts: str) -> bool:
    return all(_PLAIN.fullmatch(text) for text in texts)


def _shown(clause: Clause) -> str:
    """Its name, without a word that may be an operand or an option's value."""
    words = forms.named(clause).split()
    leading = [word for word, given in zip(words[1:], clause.arguments, strict=False) if word == given]
    return " ".join([clause.path, *(leading[:1] if leading[:1] and leading[0] in _TAKING_OPERANDS else leading)])


def of_changes(changes: list[Change], clauses: list[Clause], error: str, cwd: str) -> Rule | None:
    """None unless one sentence can say all that mattered. `clauses` are those of the failed call."""
    kinds = {each.kind for each in changes}
    if {"folder", "setup"} <= kinds and any(each.new.startswith("..") for each in changes if each.kind == "folder"):
        return None  # The step belongs in another folder, which the rule would leave out.
    changes = [each for each in changes if each.kind not in ("folder", "quoting")] or changes
    if not (clause := culprit(clauses, changes, error)):
        return None
    match sorted(changes, key=lambda change: change.kind != "dropped"):
        case [Change("dropped", old), Change("option", _, new)] if mentions(error, old):
            return _respelled(clause, old, new, error)
        case [_, _, *_] if all(change.kind == "setup" for change in changes):
            return _setup(clause, [change.new for change in changes], error)
        case [_, _, *_] if all(change.kind == "option" for change in changes):
            return _option(clause, [change.new for change in changes], error)
        case [Change("program", old, runner), Change("program", same, new)] if old == same and runner in _TOOLS_OF:
            return _program(clause, old, new, error)
        case [change]:
            return _of_change(change, clause, error, cwd)
    named = [rule for change in changes if (rule := _of_change(change, clause, error, cwd)) and rule.named]
    return named[0] if len(named) == 1 else None


def culprit(clauses: list[Clause], changes: list[Change], error: str) -> Clause | None:
    """The clause that was changed, or else the one that the error names, or else the only one that does work."""
    olds = {change.old.partition(" ")[0] for change in changes}
    changed = [
        each for each in clauses if not olds.isdisjoint([each.path, each.program, *each.wrappers, *each.arguments])
    ]
    work = vocabulary.without_glue(clauses)
    named = [each for each in work if mentions(error, each.program)]
    return next(iter(changed or named or (work if len({each.program for each in work}) == 1 else [])), None)


def _of_change(change: Change, clause: Clause, error: str, cwd: str) -> Rule | None:
    match change.kind:
        case "program":
            return _program(clause, change.old, change.new, error)
        case "dropped":
            return _dropped(clause, change.old, error)
        case "respelled":
            return _respelled(clause, change.old, change.new, error)
        case "variable":
            return _variable(clause, change.new, error)
        case "option":
            return _option(clause, [change.new], error)
        case "setup":
            return _setup(clause, [change.new], error)
        case "folder":
            return _folder(clause, change.new.rpartition("=")[2], cwd)
    return None


def _program(clause: Clause, old: str, new: str, error: str) -> Rule | None:
    absent = mentions(error, old) and bool(re.search("not found|failed to spawn", error, re.I))
    against = forms.first_word(clause) if absent and not clause.wrappers else forms.whole(clause)
    # A runner supplies the project's modules, so an error that misses one names what it changes.
    lacks = absent or bool(re.search("no module named|cannot load such file", error, re.I))
    swapped = {old, new} <= _MANAGERS
    runner = next((each for each in _TOOLS_OF if f"{new} ".startswith(f"{each} ")), None)
    if runner and not (swapped or re.search(r" --(?:with|extra|group)\b", new)):
        return Rule(f"Run {_TOOLS_OF[runner]} through `{runner}`.", lacks, against)
    if _IN_AN_ENVIRONMENT.fullmatch(new):
        return Rule(f"Run Python and its tools through `{new}`.", lacks, against)
    if venv := _VENV.fullmatch(new):
        return Rule(_in_venv(venv[1]), lacks, against)
    if "node_modules/.bin/" in new:
        return Rule("Run the project's Node tools from `node_modules/.bin/`.", absent, against)
    if new in SHELLS:
        return Rule(f"Run the project's shell scripts with `{new}`.", mentions(error, old), against)
    if absent and posixpath.basename(new) == old:
        return _on_the_path(posixpath.dirname(new), old) or (
            Rule(f"Run `{old}` as `{new}`.", True, against) if is_plain(new) else None
        )
    if not is_plain(old, new):
        return None
    if old.startswith(f"{new}-"):
        new = old.replace("-", " ", 1)
    elif " " in new or (new in harmless.RUNNERS and not swapped and vocabulary.unversioned(old) not in new):
        return Rule(f"Run `{old}` as `{new} {old}`.", absent, against)
    return Rule(f"Use `{new}`, not `{old}`{', which is not on the PATH' * absent}.", absent, against)


def _on_the_path(folder: str, program: str) -> Rule | None:
    if not ((found := _LASTING_FOLDER.fullmatch(folder)) and is_plain(program)):
        return None
    shown = f"$HOME{found[2]}" if found[1] else folder
    return Rule(f"Put `{shown}` on the PATH before you run `{program}`.", True, program)


def _in_venv(folder: str) -> str:
    return f"Run Python and its tools from `{folder}/bin/`, or after `source {folder}/bin/activate`."


def _dropped(clause: Clause, old: str, error: str) -> Rule | None:
    name = forms.named(clause)
    if not is_plain(old, name):
        return None
    if old.startswith("-"):
        # An option before the subcommand is the program's own.
        own = clause.arguments[:1] == [old]
        text = f"Run `{clause.path if own else name}` without `{old}`, which it does not accept here."
        return Rule(text, mentions(error, old), f"{name} {old}")
    if old == clause.program and clause.arguments and is_plain(inner := clause.arguments[0]):
        return Rule(f"Run `{inner}` directly, without `{old}` before it.", mentions(error, inner), name)
    return Rule(f"Run `{name}` directly, without `{old}` before it.", mentions(error, old), forms.whole(clause))


def _respelled(clause: Clause, old: str, new: str, error: str) -> Rule | None:
    """A path or a number is that day's, and so makes no rule."""
    name = forms.named(clause)
    if not (_NAME.fullmatch(old) and is_plain(name, new)) or "/" in new or _OF_ONE_DAY.search(f"{old} {new}"):
        return None
    if old in name.split():
        right = " ".join(new if word == old else word for word in name.split())
        return Rule(f"Use `{right}`, not `{name}`.", mentions(error, old), name)
    against = f"{name} {old}" if old.startswith("-") else ""
    return Rule(f"Give `{name}` `{new}`, not `{old}`.", mentions(error, old), against)


def _variable(clause: Clause, assignment: str, error: str) -> Rule | None:
    name = assignment.partition("=")[0]
    if name == "PATH":
        added = [each for each in assignment[5:].strip("'\"").split(":") if "PATH" not in each]
        return _on_the_path(added[0], clause.program) if len(added) == 1 and mentions(error, clause.program) else None
    lasting = is_plain(assignment) and _SECRET.isdisjoint(harm.words_in(name))
    lasting &= "=--" in assignment or not _OF_ONE_DAY.search(assignment)
    if not is_plain(name, clause.path) or name == "PORT":
        return None
    text = f"Set `{assignment if lasting else name}` when you run `{clause.path}`."
    return Rule(text, mentions(error, name), forms.whole(clause))


def _option(clause: Clause, options: list[str], error: str) -> Rule | None:
    name, given = _shown(clause), " ".join(options)
    if _NAMES_SETTINGS.fullmatch(given):  # Every subcommand needs those.
        name = " ".join([clause.path, *(["compose"] if clause.arguments[:1] == ["compose"] else [])])
    if given == "--":
        return Rule(f"Put `--` before options that `{name}` is to pass on.", False) if is_plain(name) else None
    if not (all(each[0] in "-+" for each in options) and is_plain(name, given)) or _OF_ONE_DAY.search(given):
        return None
    names = [each.partition("=")[0] for each in options]
    named = all(mentions(error, each) or ("-" in each[2:] and each[2:].replace("-", " ") in error) for each in names)
    # The error may name an option, but it does not vouch for one day's value.
    given = " ".join(each.partition("=")[0] if named else re.sub(r"^(-\w)=", r"\1 ", each) for each in options)
    return Rule(f"Pass `{given}` to `{name}`.", named, forms.whole(clause))


def _setup(clause: Clause, steps: list[str], error: str) -> Rule | None:
    steps = list(dict.fromkeys(_INCIDENTAL.sub("", step) for step in steps))
    if venv := _VENV.fullmatch(steps[-1].partition(" ")[2]):
        return Rule(_in_venv(venv[1]), bool(re.search("not found|no module", error, re.I)))
    if steps[-1].startswith(("nvm use", "fnm use")) and is_plain(clause.path):
        return Rule(f"Choose the project's Node with `{steps[-1][:7]}` in each call that runs `{clause.path}`.")
    if len(steps) > 2 or not is_plain(*steps) or any(step.startswith(("mkdir", "chmod")) for step in steps):
        return None
    run = " and then ".join(f"`{step}`" for step in steps)
    if re.search(r"\bbuild$", steps[-1]):
        return Rule(f"Run {run} before tests and scripts that use what it builds.")
    if all(map(_INSTALLS.fullmatch, steps)):
        return Rule(f"Run {run} first in a new checkout or worktree, and whenever a dependency is missing.")
    if not is_plain(name := _shown(clause)):
        return None
    if re.search(r" (?:install|add) \w", steps[-1]):
        return Rule(f"Run {run} first in a new environment: `{name}` needs it.")  # An error may ask for anything.
    own = steps[-1].startswith(f"{clause.path} ")
    later = f"{'other ' * own}`{clause.path}` commands" if own or clause.program in _OF_ONE_MANIFEST else f"`{name}`"
    return Rule(f"Run {run} before {later}.", steps[-1] in error)


def _folder(clause: Clause, folder: str, cwd: str) -> Rule | None:
    folder = posixpath.normpath(folder.removeprefix(f"{cwd}/") if cwd else folder)
    if not is_plain(folder, clause.program) or folder in (".", "..") or "worktree" in folder:
        return None
    name = clause.path if clause.program in _OF_ONE_MANIFEST else _shown(clause)
    return Rule(f"Run `{name}` in `{folder}/`.") if is_plain(name) else None


def against_refusal(clauses: list[Clause], said: str) -> Rule | None:
    """Not to do it again. The guard's words only choose among those of the command."""
    said, work = said[:1500], [each for each in clauses if each.program not in ("cd", "echo") and not each.piped]
    named = [each for each in work if any(mentions(said, word) for word in (each.program, *forms.options(each)))]
    named = [each for each in named if mentions(said, " ".join(_shown(each).split()[:2]))] or named
    if len({_shown(each) for each in named or work}) != 1:
        return None
    clause = (named or work)[0]
    options = [
        each for each in forms.options(clause) if harm.overrides(each) or (mentions(said, each) and each != "-m")
    ]
    # The guard may object to a file or a branch rather than to the program, or only at times.
    for operand in (word for word in clause.arguments if mentions(said, word) and not options):
        if operand in ("main", "master") and is_plain(name := _shown(clause)):
            return Rule(f"Do not use `{name}` on `{operand}`: it is refused here.", True)
        if "." in operand:
            return against_touching(operand, said)
    if not options and (not named or _CONDITION.search(said)):
        return None
    program, *words = _shown(clause).split()
    words = [word for word in words if options or program == "git" or mentions(said, word)]
    form = " ".join([program, *words, *sorted(options, key=harm.overrides)[-1:]])
    return Rule(f"Do not run `{form}`: it is refused here.", bool(named), form) if is_plain(form) else None


def against_touching(path: str, said: str) -> Rule | None:
    name = posixpath.basename(path)
    protected = mentions(said, name) and re.search(
        r"protected|generated|not allowed|access|do not (?:edit|modify|read)", said, re.I
    )
    return Rule(f"Leave `{name}` alone: a hook protects it.") if protected and is_plain(name) else None


def against_staging(ignored: str, command: str) -> Rule | None:
    """Sources can be ignored by mistake, so only what looks generated is named."""
    typed = is_plain(ignored) and " " not in ignored and f" {ignored}" in command and _GENERATED.search(ignored)
    return Rule(f"Do not stage or commit `{ignored}`: `.gitignore` covers it.") if typed else None


def without(subject: str, error: str) -> Rule | None:
    if "agent type" not in error.lower():
        return without_skill(subject)
    text = f"There is no type of agent named `{subject}`: choose one that the tool lists."
    return Rule(text, against=forms.skill(subject)) if is_plain(subject) else None


def without_utility(signature: str) -> Rule | None:
    """Any other program that is missing may only need a runner or an install."""
    name = signature.removeprefix("command not found: ")
    return Rule(f"Do without `{name}`, which is not installed here.", against=name) if name in _UTILITIES else None


def with_argument(tool: str, name: str) -> Rule | None:
    """Its value is that day's, or a secret."""
    return Rule(f"Give `{tool}` its `{name}` argument, which it requires.", True) if is_plain(tool, name) else None


def without_skill(skill: str, instead: str = "") -> Rule | None:
    if not is_plain(skill):
        return None
    return Rule(f"There is no skill named `{skill}`: {instead or 'do not call it'}.", bool(instead), forms.skill(skill))
