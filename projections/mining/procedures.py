"""Whether some steps are a procedure, which another task could follow as they stand."""

import re
from typing import NamedTuple

from forge.projections.calls import vocabulary
from forge.projections.calls.shell import QUOTED, Clause
from forge.projections.findings.portable import SECRET
from forge.projections.mining.steps import Step, read, words

_FEWEST_STEPS, _MOST_STEPS, _MOST_CHARS = 3, 12, 300  # Fewer are typed at once, and more are the record of a search.


class Kind(NamedTuple):
    """A procedure that its commands give away, in whatever words it was asked for."""

    name: str
    when: str
    goal: str  # a pattern for the name of the command that does it
    files: str  # a pattern for those that it edits every time
    editing: str


KINDS = (
    Kind(
        "deploy-project",
        "deploy this project",
        r"(?<!migrate )\bdeploy\b|helm (?:upgrade|install)|(?:terraform|tofu|kubectl) apply|pulumi up|ansible-playbook",
        r"$^",
        "Make the change",
    ),
    Kind(
        "release-new-version",
        "release, tag or publish a new version of this project",
        # `dotnet publish` and `make release` often only build.
        r"git tag|(?<!dotnet )\bpublish\b|(?<!make )\brelease(?:$|\.\w+| create)|goreleaser|twine upload|gem push",
        r"(?i)(?:^|/)(?:(?:change|release|history|news|readme)[\w-]*(?:\.(?:md|rst|txt))?|[\w.-]*version[\w.]*"
        r"|__(?:init|about)__\.py|(?:package|plugin|manifest|marketplace|composer|deno|jsr)[\w-]*\.json|cargo\.\w+"
        r"|pyproject\.toml|setup\.\w+|pom\.xml|[\w.]*gradle[\w.]*|chart\.yaml|mix\.exs|pubspec\.yaml|\.changeset/.*"
        r"|[\w.-]+\.(?:gemspec|podspec|csproj))$",
        "Update for the new version",
    ),
    Kind(
        "migrate-database",
        "change the database's schema, or apply its migrations",
        r"(?<!biome )(?<!nx )(?<!lfs )\bmigrate\b|alembic upgrade|\bdb[ :](?:push|upgrade)|liquibase update"
        r"|\bmigrations?[ :](?:run|up)",
        r"(?i)schema|\bmodels?\b|\bentit(?:y|ies)\b|migrat|alembic/",
        "Change the schema",
    ),
)
ANY_GOAL = re.compile("|".join(kind.goal for kind in KINDS), re.M)
# Other procedures are known only by the request.
ASKED = re.compile(
    r"(?i)(?:set ?up|bootstrap|provision|reproduce|benchmark|profile|smoke.test|verify|back ?up|restore|rotate|seed"
    r"|regenerate|spin up|bring up) (?!it\b|th(?:is|at|ese|ose|em)\b)"
)
_OWN_SETTINGS = r"(?:^|/)\.env[\w.]*$"
_REMOTE = frozenset({"curl", "http", "gh", "glab", "ssh", "scp", "rsync"})
_VERSION = re.compile(r"(?<![\d.])\d+(?:\.\d+){1,3}(?:-?(?:alpha|beta|rc|dev|next)\.?\d*)?")
_NOTE = re.compile(rf"(?<= )(-a?m|--message|--title|--body|--notes)([ =])({QUOTED})", re.S)
_TAKES_NOTES = re.compile(r"git|gh|glab|alembic|npm|pnpm|yarn")
_MIGRATION_NAME = re.compile(r"""((?:migrat|generate).* (?:--name|-n)[ =]|\b(?:g|generate) migration )["']?\w+["']?""")
# A ticket's id, a hash, a long number, a date, a sentence, or a file of one person's.
_OF_ONE_TASK = re.compile(
    r"[A-Za-z]+-\w*\d[\w.]*|[0-9a-f-]{7,}|.*(?:\d{6}|\d{4}-\d\d).*|(?:\S+\s+){8}.*|(?:\S*=)?(?:~/\w|/(?!tmp|dev|usr)).*",
    re.S,
)
_LASTING_BRANCH = re.compile(r"-.*|origin|upstream|HEAD|(?:origin/)?(?:main|master|trunk|develop|dev|staging)|.*\$.*")


def _is_own(clause: Clause) -> bool:
    """Every task edits, installs, checks and commits."""
    is_common = vocabulary.is_routine(clause) or vocabulary.is_chore(clause) or vocabulary.is_check(clause)
    return not is_common or _goal_of(clause) is not None


def _goal_of(clause: Clause) -> Kind | None:
    if vocabulary.only_asks(clause) or vocabulary.is_test(clause) or vocabulary.is_glue(clause):
        return None
    # A package, a branch or a tag may be named after anything.
    if re.match(r"(?!helm)\S+ (?:install|add|i)\b|git (?!tag .*\d)", words(clause)):
        return None
    # A script's name says what it does, whatever runs it.
    script = [word.rpartition("/")[2] for word in clause.arguments[:1] if re.search(r"\.(?:sh|py|[mc]?[jt]s)$", word)]
    name = " ".join([vocabulary.name(clause), *script, *clause.arguments[1:2] * bool(script)])
    return next((kind for kind in KINDS if re.search(kind.goal, name)), None)


def kind_of(steps: list[Step]) -> Kind | None:
    """A deploy may hold a release, and that a migration."""
    goals = {_goal_of(clause) for step in steps for clause in step.work}
    return next((kind for kind in KINDS if kind in goals), None)


def reaches_others(step: Step) -> bool:
    """Whether it may act beyond this working copy."""
    return any(
        "push" in (name := vocabulary.name(clause)).split()
        or (_goal_of(clause) and name != "git tag")
        or clause.program in _REMOTE
        for clause in step.work
    )


def general(steps: list[Step]) -> list[Step]:
    """With a variable for what is new each time: the version, a message, and a migration's name."""
    setting = (
        clause
        for step in steps
        for clause in step.work
        if _goal_of(clause) is KINDS[1] or "version" in clause.arguments[:1]
    )
    version = next((found[0] for clause in setting if (found := _VERSION.search(words(clause)))), None)

    def note(found: re.Match[str]) -> str:
        text = found[3][1:-1].partition("\n")[0]
        is_custom = re.search(r"\$\{?VERSION", text) and len(text.split()) < 7 and not re.search(r'["`\\]|\$\(', text)
        variable = "MESSAGE" if found[1].endswith("m") else found[1].lstrip("-").upper()
        return f'{found[1]}{found[2]}"{text if is_custom else "$" + variable}"'

    def of(step: Step) -> str:
        text = step.text
        if version:
            text = re.sub(
                rf"(?<![\d.]){re.escape(version)}(?!\.?\d)(?=(\w)?)",
                lambda found: "${VERSION}" if found[1] else "$VERSION",
                text,
            )
        if len(step.work) == 1 and _TAKES_NOTES.fullmatch(step.work[0].program):
            # Without its number, `gh` takes the pull request of the current branch.
            text = _NOTE.sub(note, re.sub(r"(?<=gh pr merge) \d+\b", "", text))
        return _MIGRATION_NAME.sub(r'\1"$NAME"', text)

    return [step._replace(text=of(step)) for step in steps]


def is_procedure(steps: list[Step]) -> bool:
    """It has commands of its own, edits only what it always would, and has nothing of one task."""
    kind, runs = kind_of(steps), [step for step in steps if step.does == "run"]
    edits = [step.text for step in steps if step.does == "edit"]
    # What is run over and over, in other ways, is being tried out.
    own = [
        (vocabulary.name(clause), vocabulary.only_asks(clause), step.folder)
        for step in runs
        for clause in filter(_is_own, step.work)
    ]
    return (
        _FEWEST_STEPS <= len(runs) + bool(edits) <= _MOST_STEPS
        and len(own) == len(set(own)) >= (1 if kind else 2)
        and all(re.search(kind.files if kind else _OWN_SETTINGS, path) and path[0] not in "/~" for path in edits)
        and not any(map(_is_of_one_task, runs))
    )


def _is_of_one_task(step: Step) -> bool:
    if len(step.text) > _MOST_CHARS or SECRET in step.text or "<<" in step.text:
        return True
    for clause in read(step.text):
        if vocabulary.edits_files(clause) and "VERSION" not in step.text:
            return True
        names_a_branch = vocabulary.changes_history(clause) or vocabulary.name(clause) in ("git checkout", "git switch")
        if names_a_branch and not all(map(_LASTING_BRANCH.fullmatch, clause.arguments[1:])):
            return True
        if any(map(_OF_ONE_TASK.fullmatch, [*clause.arguments, *clause.variables, clause.path])):
            return True
    return False
