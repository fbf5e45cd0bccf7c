"""The options, variables, runners and set-up that forge knows to be harmless. What is not here is not advised."""

import re
from itertools import pairwise

from forge.projections.calls import vocabulary
from forge.projections.calls.harm import CHECKS, terms, words_in
from forge.projections.calls.shell import Clause
from forge.projections.calls.spelling import mentions

RUNNERS = terms("""
    python uv uvx poetry pipenv pipx pdm hatch rye tox conda mamba micromamba pixi node npx npm pnpm yarn bun bunx
    corepack bundle composer php ruby go cargo rustup dotnet mise asdf nvm fnm volta pyenv rbenv nix devbox direnv
    dotenv doppler fvm xcrun xvfb-run env time timeout gtimeout nice command""")
_SHIPPING = terms("deploy apply publish release upgrade migrate")
# Words of names that say how a program reports and waits. No other option is added to one that ships something.
_MANNER = terms("""
    format formatter output json yaml csv text raw porcelain pretty color colour pager paginate progress reporter tb
    log level loglevel verbose quiet silent debug backtrace trace nocapture capture encoding utf charset locale lang
    lc tz timeout retry retries upstream""")
# Words of names that say how a program works, and not what on.
_HOW = _MANNER | terms("""
    jobs threads workers parallel concurrency band memory mem heap space size buffer depth limit cache tmp temp
    tmpdir offline online legacy peer experimental module modules loader import require resolution esm jsx lib libs
    library include classpath cp std edition release toolchain compiler python node java jdk version feature
    features extra extras group dev with platform arch bin binary build isolation editable headless display watch tty ci
    unbuffered recursive recurse submodules unshallow tags rebase location compressed parents type manifest prefix
    cwd dir directory rootdir workspace workspaces package pythonpath path flags opts options cgo cc cxx extensions
    ext parser interop transpile preview unstable static shared pthread docs gui backend editor term""")
_TARGETS = terms("""
    namespace context cluster profile account region zone host hostname server url uri endpoint registry index repo
    repository remote branch env environment stage target database db user username role as project subscription
    tenant global system all token password key secret credentials proxy kubeconfig git exec data
    tls ssl cert certs""")
_OF_SETUP = _HOW | terms("""
    init all frozen locked lockfile immutable save exact optional deps user global target upgrade ff only detach wait
    requirement filter scripts audit fund recommends seed""")
_TOOLCHAIN = terms("""
    cache tmp temp tmpdir java jdk python pythonpath node go goroot gopath cargo rustup gem android sdk cuda toolchain
    compiler cc cxx lib library include classpath pkg browsers""")
# The whole disk, settings, a home's hidden files, and every network interface.
_PRIVATE = re.compile(r"/+$|/etc\b|(?:~|\$HOME|/root|/(?:home|Users)/[^/]+)(?:/?$|/\.)|0\.0\.0\.0")
_LOADS_CODE = re.compile(r"(?i)require|import|loader|library|agent|^-[rL] ")
_PORT_TAKEN = re.compile(r"in use|INUSE|already allocated|bind|listen", re.I)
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
        "mvn mvnw gradle gradlew": r"-(?:U|o|B|f|am|pl|T\w*)",
        "go": r"-(?:C|tags|mod|count|race|timeout|buildvcs|ldflags)",
        "git": r"-[Cu]",
        "curl": r"-[sSLfgi]+",
        "python": r"-[umBX]",
        "node ruby perl": r"-(?:r|I\S*)",
        "pytest": r"-[snc]",
        "pip uv": r"-[erU]",
        "npm pnpm yarn bun": r"-[CDwr]",
        "dotnet": r"--(?:startup-)?project",
        "alembic": r"-c",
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
_SELECTING = terms("--filter --workspace --prefix -C -w -pl")
_SETUP_SWITCH = re.compile(r"-(?:[qvyDdEguepr]+|j\d*|t|upgrade|input|backend)")
_GROUPING = terms("mod tool pub package run exec husky cypress puppeteer")
_BUILDERS = _INSTALLERS | terms("make just task turbo nx gradle gradlew mvnw bazel prisma buf sqlc docker podman")
_BUILDING = re.compile(r"(?:build|compile|generate|codegen|gen|configure|assemble|deps|proto)(?:[:_-]\w+)?")
_SETUP = re.compile(
    r"git (?:fetch|pull|submodule (?:update|init)|lfs (?:pull|fetch|install))\b|(?:terraform|tofu) (?:init|get)\b"
    r"|(?:source|\.) \S*/(?:activate|nvm\.sh)$|(?:conda|mamba) activate|corepack enable|brew services start"
    r"|(?:apt|apt-get|brew|helm repo) update"
    r"|(?:docker|podman)(?:[ -]compose)? (?:pull|build|up)\b|rustup (?:target|component|toolchain) (?:add|install)"
    r"|(?:mkdir|cmake|tsc|protoc|configure|autoreconf|virtualenv|javac)\b|(?:make|ninja)(?: -j ?\d*| all)?$"
)


def ships(text: str, *also: str) -> bool:
    return not _SHIPPING.union(also).isdisjoint(words_in(text))


def is_option(clause: Clause, option: str, value: str, error: str) -> bool:
    """Whether adding it only changes how the clause works. `harm` has already looked for one that overrides."""
    if vocabulary.is_browsing(clause):
        return not re.match(r"-(?:i|-in-place|exec|ok|fprint)", option) or clause.program not in ("sed", "find")
    if _reaches_out(option, value):
        return False
    if _is_short(clause, option) or option == "--" or (clause.program == "cargo" and option.startswith("+")):
        return True
    words = words_in(option)
    loads = option == "--env-file" and value in (".env", ".env.local", ".env.test", ".env.development")
    asked_for = loads or _is_asked_for(option, value, error)
    known = _MANNER if ships(vocabulary.name(clause), "push") else _HOW
    return option.startswith("--") and (asked_for or _says_how(words, error, known))


def _says_how(words: set[str], error: str, known: frozenset[str] = _HOW) -> bool:
    """A server may move to a free port. A client that takes another one talks to something else."""
    return bool(_PORT_TAKEN.search(error) if "port" in words else words & known) and not words & _TARGETS


def _reaches_out(name: str, value: str) -> bool:
    """It loads code from a scratch folder, or names a place that is neither the project's nor a toolchain's."""
    if _LOADS_CODE.search(f"{name} {value.partition('/')[0]}") and re.search(r"(?:^|[ =:])/tmp/", value):
        return True
    return bool(_PRIVATE.match(value)) and name != "PATH" and _TOOLCHAIN.isdisjoint(words_in(name))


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
    return bool((known := _SHORT.get(vocabulary.unversioned(clause.program))) and known.fullmatch(option))


def is_variable(assignment: str, error: str) -> bool:
    name, _, value = assignment.partition("=")
    words = words_in(name)
    if is_remote(value.replace("$(pwd)", "")) or _reaches_out(name, value):
        return False
    if name == "CI" and value not in ("1", "true"):
        return False
    if _is_asked_for(name, value, error):
        return True
    if name == "PATH":  # It can put any program in the place of a check.
        return bool(_NEEDS_ANOTHER_PROGRAM.search(error))
    if "workspace" in words:  # Outside a package manager's options, it is the state that is acted on.
        return False
    words -= {"all", "git"} if name in ("GIT_EDITOR", "GIT_PAGER") else {"all"}
    says_how = bool(
        _says_how(words, error) or _WAY_VARIABLE.fullmatch(name) or name in ("PYTHONUTF8", "PYTHONUNBUFFERED")
    )
    return (says_how and not words & _TARGETS) or (name.endswith("_ENV") and value in ("test", "development"))


def is_remote(value: str) -> bool:
    """It names another machine, or is only known when it runs."""
    return bool(_REMOTE.search(value))


def is_looking(clause: Clause) -> bool:
    quiet = clause.program in ("echo", "printf", "pwd", "which", "sort", "uniq", "cut", "tr", "jq", "sleep", "true")
    acts = vocabulary.edits_files(clause) or any(word.startswith(("-exec", "-ok")) for word in clause.arguments)
    return (quiet or vocabulary.is_a_look_at_git(clause) or vocabulary.is_browsing(clause)) and not acts


def is_setup(clause: Clause) -> bool:
    """It installs, builds or fetches, from where the project always does."""
    if not all(_suits_setup(clause, each) for each in clause.arguments):
        return False
    pairs = list(pairwise(["", *clause.arguments]))
    if any(_reaches_out(*pair) for pair in pairs if pair[0].startswith("-")):
        return False
    words = [word for before, word in pairs if not word.startswith(("-", "@")) and before not in _SELECTING]
    if _SETUP.match(" ".join([clause.program, *clause.arguments])):
        return True
    words = words[2:] if words[:1] == ["workspace"] else words
    verb = words[1:2] if words and words[0] in _INSTALLERS | _GROUPING else words[:1]
    if (
        vocabulary.unversioned(clause.program) in _INSTALLERS
        and clause.program != "helm"
        and not _INSTALLING.isdisjoint(verb)
    ):
        return True
    builds = [word for word in words if word not in ("run", "exec")]
    rest_are_paths = all(not word.isalpha() or _BUILDING.fullmatch(word) or word in _BUILDERS for word in builds)
    if (
        vocabulary.unversioned(clause.program) in _BUILDERS
        and any(map(_BUILDING.fullmatch, builds[:2]))
        and rest_are_paths
    ):
        return (_SHIPPING - {"release"} | {"clean", "push"}).isdisjoint(words_in(" ".join(builds)))
    return (clause.program, words) in (("yarn", []), ("bundle", [])) or words[:1] == ["dependency"]


def _suits_setup(clause: Clause, argument: str) -> bool:
    """Each option must be known, and no operand may name another source or overwrite a branch."""
    option, _, value = argument.partition("=")
    if is_remote(argument) or _reaches_out(option, value):
        return False
    if option.startswith("--"):
        words = words_in(option)
        does_less = option.startswith("--no-")  # `harm` knows those that leave out a check.
        return option == "--" or does_less or bool(words & _OF_SETUP and (words & _TARGETS) <= _OF_SETUP)
    if option.startswith("-"):
        return _is_short(clause, option) or bool(_SETUP_SWITCH.fullmatch(option))
    if clause.program == "git":
        return not re.search(r"^\+|:", argument)
    is_on_a_forge = re.fullmatch(r"(?:\w+:)?\w[\w-]*/[\w./#-]+", argument) and clause.arguments[0] in _INSTALLING
    return not (is_on_a_forge and clause.program in ("npm", "pnpm", "yarn", "bun", "brew"))
