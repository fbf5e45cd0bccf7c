"""The options, variables, runners and set-up that forge knows to be harmless. What is not here is not advised."""

import re

from forge.projections.calls import vocabulary
from forge.projections.calls.harm import CHECKS, terms, words_in
from forge.projections.calls.shell import Clause
from forge.projections.calls.spelling import mentions

RUNNERS = terms("""
    python uv uvx poetry pipenv pipx pdm hatch rye tox conda mamba micromamba pixi node npx npm pnpm yarn bun bunx
    corepack bundle composer php ruby go cargo rustup dotnet mise asdf nvm fnm volta pyenv rbenv nix devbox direnv
    dotenv doppler xcrun xvfb-run env time timeout gtimeout nice command""")
# Words of names that say how a program works, and not what on.
_HOW = terms("""
    format formatter output json yaml csv text raw porcelain pretty color colour pager paginate progress reporter tb
    log level verbose quiet silent debug backtrace trace nocapture capture encoding utf charset locale lang lc tz
    timeout retry retries jobs threads workers parallel concurrency band memory mem heap space size buffer depth
    port limit cache tmp temp tmpdir offline online legacy peer experimental module modules loader import require
    resolution esm jsx lib libs library include classpath cp std edition release toolchain compiler python node java
    jdk version feature features extra extras group dev with platform arch binary build isolation editable headless
    display watch tty ci unbuffered recursive recurse submodules unshallow tags upstream rebase location compressed
    parents type manifest prefix cwd dir directory rootdir workspace workspaces package pythonpath path flags opts
    options cgo cc cxx extensions ext parser interop transpile preview unstable static shared pthread docs gui
    backend editor term""")
_TARGETS = terms("""
    namespace context cluster profile account region zone host hostname server url uri endpoint registry index repo
    repository remote branch env environment stage target database db user username role as project subscription
    tenant global system all token password key secret credentials proxy kubeconfig git exec data""")
# Leaving one of these out makes a command do more.
_RESTRAINING = CHECKS | _TARGETS | terms("dry plan preview noop simulate interactive only limit exclude clobber safe")
_COMPILER = r"-(?:[lLIDOfm]\S*|std|pthread|c|g|shared|static|x)"
_SHORT = {
    name: re.compile(pattern)
    for names, pattern in {
        "cc c++ gcc g++ clang clang++ ld nvcc rustc": _COMPILER,
        "cmake": r"-(?:[SBG]|D\w+|j\d*)",
        "make ninja": r"-(?:C|f|j\d*)",
        "java javac": r"-(?:cp|classpath|d|jar|Xm[xs]\w+|Xss\w+)",
        "mvn mvnw gradle gradlew": r"-(?:U|o|B|f|am|T\w*)",
        "go": r"-(?:C|tags|mod|count|race|timeout|buildvcs|ldflags)",
        "git": r"-[Cu]",
        "curl": r"-[sSLfgi]+",
        "python": r"-[umBX]",
        "node ruby perl": r"-(?:r|I\S*)",
        "pytest": r"-[snc]",
        "pip uv": r"-[erU]",
        "npm pnpm yarn bun": r"-[CDwr]",
        "tsc": r"-[pb]",
        "tar": r"-[xtzjJfC]+",
        "mkdir": r"-p",
        "cp": r"-[rR]",
        "docker podman docker-compose": r"-(?:[itT]+|f|d)",
        "jq yq": r"-[rcsRe]+",
        "base64 date sort": r"-[a-nA-Z]+",
    }.items()
    for name in names.split()
}
_WAY_VARIABLE = re.compile(
    r"\w*(?:PATH|FLAGS|CACHE|TMPDIR|_HOME|ROOT|TOOLCHAIN|ENCODING|BACKEND)|LC_\w+|GO(?:OS|ARCH|WORK|111MODULE)"
)
_REQUIRED = re.compile(r"required|missing|must (?:be|specify|provide)|not (?:set|defined)|unbound|KeyError", re.I)
_UNSET = re.compile(r"unbound|KeyError")
_SWITCH = terms("0 1 true false yes no y on off")
_HOST = re.compile(r"(?!127\.0\.0\.1)[\w-]+(?:\.[\w-]+){2,}(?::\d+)?")
_NEEDS_ANOTHER_PROGRAM = re.compile(r"not found|no such|not installed|(?:not|unable to) (?:find|locate)|version", re.I)
_REMOTE = re.compile(r"://(?!/|(?:\S*@)?(?:localhost|127\.0\.0\.1)\b)|^git[@+]|\$\(|`")
_INSTALLERS = RUNNERS | terms("pip gem brew apt apt-get dnf apk deno mix swift pod flutter dart playwright helm mvn")
_INSTALLING = terms(
    "install i ci add sync restore download fetch get tidy vendor venv use rebuild dependency deps deps.get"
)
_BUILDERS = _INSTALLERS | terms("make just task turbo nx gradle gradlew mvnw bazel prisma buf sqlc docker podman")
_BUILDING = re.compile(r"(?:build|compile|generate|codegen|gen|configure|assemble|deps|proto)(?:[:_-]\w+)?")
_SETUP = re.compile(
    r"git (?:fetch|pull|submodule (?:update|init)|lfs (?:pull|fetch|install))\b|(?:terraform|tofu) (?:init|get)\b"
    r"|(?:source|\.) \S*/activate$|(?:conda|mamba) activate|corepack enable|(?:apt|apt-get|brew|helm repo) update"
    r"|(?:docker|podman)(?:[ -]compose)? (?:pull|build|up)\b|rustup (?:target|component|toolchain) (?:add|install)"
    r"|(?:mkdir|cmake|tsc|protoc|configure|autoreconf|virtualenv|javac)\b|(?:make|ninja)(?: -j ?\d*| all)?$"
)


def name_of(clause: Clause) -> str:
    return clause.program.rstrip("0123456789.")


def is_option(clause: Clause, option: str, value: str, error: str) -> bool:
    """Whether adding it only changes how the clause works. `harm` has already looked for one that overrides."""
    if vocabulary.is_browsing(clause):
        return not re.match(r"-(?:i|-in-place|exec|ok|fprint)", option) or clause.program not in ("sed", "find")
    if _is_short(clause, option) or option == "--" or (clause.program == "cargo" and option.startswith("+")):
        return True
    words = words_in(option)
    asked_for = _is_asked_for(option, value, error)
    return option.startswith("--") and bool(asked_for or (words & _HOW and not words & _TARGETS))


def _is_asked_for(name: str, value: str, error: str) -> bool:
    """A value that the program lacks. A bare switch that it asks for is how a guard takes consent."""
    consents = not value or (value.lower() in _SWITCH and not _UNSET.search(error))
    return mentions(error, name) and bool(_REQUIRED.search(error)) and not (consents or _HOST.fullmatch(value))


def may_be_dropped(clause: Clause, option: str, error: str) -> bool:
    if vocabulary.is_browsing(clause) or _is_short(clause, option):
        return True
    blamed = mentions(error, option) or f"-- {option[1:]}" in error.replace("'", "")
    return blamed and option not in ("-n", "-i") and _RESTRAINING.isdisjoint(words_in(option))


def _is_short(clause: Clause, option: str) -> bool:
    return bool((known := _SHORT.get(name_of(clause))) and known.fullmatch(option))


def is_variable(assignment: str, error: str) -> bool:
    name, _, value = assignment.partition("=")
    words = words_in(name)
    if is_remote(value.replace("$(pwd)", "")) or (name == "CI" and value not in ("1", "true")):
        return False
    if _is_asked_for(name, value, error):
        return True
    if name == "PATH":  # It can put any program in the place of a check.
        return bool(_NEEDS_ANOTHER_PROGRAM.search(error))
    words -= {"all", "git"} if name in ("GIT_EDITOR", "GIT_PAGER") else {"all"}
    says_how = bool(words & _HOW or _WAY_VARIABLE.fullmatch(name) or name in ("PYTHONUTF8", "PYTHONUNBUFFERED"))
    return (says_how and not words & _TARGETS) or (name.endswith("_ENV") and value in ("test", "development"))


def is_remote(value: str) -> bool:
    """It names another machine, or is only known when it runs."""
    return bool(_REMOTE.search(value))


def is_looking(clause: Clause) -> bool:
    quiet = clause.program in ("echo", "printf", "pwd", "which", "sort", "uniq", "cut", "tr", "jq", "sleep", "true")
    git = clause.program == "git" and vocabulary.subcommands(clause) in (["status"], ["diff"], ["log"], ["show"])
    acts = vocabulary.edits_files(clause) or any(word.startswith(("-exec", "-ok")) for word in clause.arguments)
    return (quiet or git or vocabulary.is_browsing(clause)) and not acts


def is_setup(clause: Clause) -> bool:
    """It installs, builds or fetches, from where the project always does."""
    options = {word for each in clause.arguments if each.startswith("--") for word in words_in(each.partition("=")[0])}
    if any(map(is_remote, clause.arguments)) or options & (_TARGETS - {"all", "global", "user", "target"}):
        return False
    words = [word for word in clause.arguments if not word.startswith(("-", "@"))]
    if _SETUP.match(" ".join([clause.program, *clause.arguments])):
        return True
    if name_of(clause) in _INSTALLERS and clause.program != "helm" and not _INSTALLING.isdisjoint(words[:2]):
        return True
    builds = [word for word in words if word not in ("run", "exec")]
    rest_are_paths = all(not word.isalpha() or _BUILDING.fullmatch(word) for word in builds)
    if name_of(clause) in _BUILDERS and any(map(_BUILDING.fullmatch, builds[:2])) and rest_are_paths:
        return True
    return (clause.program, words) in (("yarn", []), ("bundle", [])) or words[:1] == ["dependency"]
