"""Causes that are the same in every project, each with its advice. They need no fix in the history to be confirmed."""

from typing import NamedTuple


class Cause(NamedTuple):
    """In its texts, `{name}` is the group of that name in `sign`, which must also be a word of the command."""

    title: str
    sign: str  # a pattern for a line of the output, in RE2's syntax
    advice: str | None
    command: str = ""  # a pattern that the command must have
    unless: str = ""  # a text that the line must not have
    against: str = ""  # the form of call whose success would show that this no longer holds


_ZSH = r"^(?:\S*zsh|\(eval\)|\S+\.z?sh):(?:\w+:)*\s*"
_DENIED = r"(?i:operation not permitted|permission denied|read-only file system)"


def _bsd(program: str, option: str, instead: str, sign: str = "") -> Cause:
    return Cause(
        f"BSD {program} has no {option}",
        # GNU puts the letter in quotes. The second wording is that of replacements that are written in Rust.
        sign or rf"^{program}: (?:illegal|invalid) option -- {option[1]}$|^error: unexpected argument '{option}' found",
        f"`{program}` has no `{option}` here, since it is not GNU's: {instead}.",
        rf"(?<![\w-]){program} (?:{'-[^ ]+' if program == 'xargs' else '[^|;&]*'} )?-\w*{option[1:]}",
        against=f"{program} {option}",
    )


# These three are told from the calls around a failure, or from how its command was written, and not by a line alone.
DRIFT = Cause(
    "the working directory has drifted",
    "",
    "The shell keeps its working directory between calls: after a `cd`, go back to the repository root or use "
    "absolute paths.",
)
BACKTICKS = Cause(
    "backticks in double quotes are run",
    "",
    "Put text that contains backticks in single quotes or a quoted heredoc: in double quotes the shell runs it.",
)
JOINED_LINES = Cause(
    "a command's lines are run as one",
    "",
    "Write a shell command that has a pipe on one line, with `&&` between its steps: its line breaks get lost here.",
)
IGNORED = Cause(
    "git add is given ignored files",
    r"^The following paths are ignored by one of your \.gitignore",
    "Do not stage files that `.gitignore` covers: give `git add` only paths that `git status` lists.",
)

CAUSES = (
    # Shells
    Cause(
        "no matches found",
        rf"{_ZSH}(?:no matches found|bad pattern): ",
        "Quote arguments that contain `*`, `?` or `[`, and use `find` for files that may not exist: the shell is zsh, "
        "which aborts on a glob without a match.",
    ),
    Cause(
        "== not found",
        rf"{_ZSH}=+\S* not found$",
        "Quote words that start with `=`, as in `echo '==='`, and compare with one `=` in `[ ]`: the shell is zsh.",
    ),
    Cause(
        "read-only variable: status",
        rf"{_ZSH}read-only variable: status$",
        "Do not name a shell variable `status`: the shell is zsh, where it is read-only.",
    ),
    Cause(
        "zsh lacks a builtin of bash",
        rf"{_ZSH}command not found: (?:mapfile|readarray|shopt)$",
        "Run scripts that use `mapfile`, `readarray` or `shopt` with `bash`: the shell is zsh.",
    ),
    Cause(
        "bash is too old for associative arrays",
        r"declare: -A: invalid option$",
        "Write shell scripts without `declare -A`: this bash is older than version 4.",
    ),
    Cause(
        "an exclamation mark gets a backslash",
        r"\\!",
        "Keep `!` out of inline scripts and filters, where it gets a backslash here: put the code in a file or a "
        "quoted heredoc, and in jq use `| not`.",
        r"(?s)^(?!.*\\!).*\b(?:jq|python[\d.]*|node|bun|ruby|awk)\b.*!",
    ),
    Cause(
        "a long sleep is refused",
        r"^Blocked: (?:standalone )?sleep \d",
        "Do not wait with a long `sleep`, which is refused: run the slow command in the background instead.",
    ),
    Cause(
        "parentheses in a path are not quoted",
        r"syntax error near unexpected token `\('",
        "Quote paths that contain parentheses, such as `'app/(shop)/page.tsx'`: the shell takes them as its own.",
        r"(?:^| )[\w./-]+/\([\w.-]+\)",
    ),
    Cause(
        "sudo needs a password",
        r"^sudo: a (?:terminal|password) is required",
        "Do not run `sudo`, which needs a password here: ask the user to run such a command.",
        r"\bsudo ",
    ),
    # Windows
    Cause(
        "a Windows path loses its backslashes",
        r"[ '][A-Z]:\w[^\s/\\]*: No such file",
        "Write paths with forward slashes, or quote them: the shell is bash, which drops bare backslashes.",
        r" [A-Z]:\\",
    ),
    Cause(
        "Git Bash rewrites an argument as a path",
        r"""[ "']C:/Program Files/Git/\w+""",
        "Set `MSYS_NO_PATHCONV=1` for a command with an argument that starts with `/` but is no local file: Git Bash "
        "rewrites it as a Windows path.",
        r"(?s)^(?!.*Program Files).*\b(?:gh api|docker|kubectl|aws|az|adb) .*?(?<=[ =])/\w",
    ),
    Cause(
        "bash is given a cmdlet",
        r"bash: (?:line \d+: )?(?:Get|Set|New|Remove|Select|Test|Copy|Write|Where)-[A-Z]\w+: command not found",
        "Write commands for bash, not for PowerShell: the shell has no cmdlets.",
    ),
    Cause(
        "PowerShell has no &&",
        r"The token '(?:&&|\|\|)' is not a valid statement separator",
        "Join commands with `;` and test `$?`: the shell is Windows PowerShell, which has no `&&` or `||`.",
    ),
    Cause(
        "PowerShell has no heredocs",
        r"Missing file specification after redirection operator",
        "Pipe a here-string, `@' … '@`, into a program rather than write a heredoc: the shell is PowerShell.",
        "<<",
    ),
    # BSD against GNU
    _bsd("cat", "-A", "to see tabs and line ends, pipe into `cat -vet`"),
    _bsd("grep", "-P", "use `grep -E`, or `perl -ne`"),
    _bsd("date", "-d", "use `date -v` to add or subtract, and `date -j -f` to parse"),
    _bsd("stat", "-c", "use `stat -f`"),
    _bsd("xargs", "-d", "separate with `tr '\\n' '\\0'` and use `xargs -0`"),
    _bsd("find", "-printf", "use `-exec stat -f`", r"^find: -printf: unknown primary"),
    Cause(
        "BSD sed needs a suffix after -i",
        r"^sed: (?:-I or -i|\d+: \".*(?:invalid command code|undefined label|extra characters|expects \\|unterm))",
        "Edit in place with `sed -i ''`: this is BSD sed, where `-i` takes a suffix.",
        r"\bsed (?:-\w+ )*-i (?!''|\"\")",
    ),
    Cause(
        "GNU sed takes no suffix after -i",
        r"^sed: can't read .*: No such file",
        "Edit in place with a plain `sed -i`, without `''` after it: this is GNU sed.",
        r"\bsed (?:-\w+ )*-i (?:''|\"\") ",
    ),
    Cause(
        "BSD head takes no negative count",
        r"^head: illegal line count -- -\d",
        "`head` takes no negative count here, since it is not GNU's: drop the last line with `sed '$d'`.",
    ),
    Cause(
        "command not found: timeout",
        r": (?:command not found: timeout|timeout: (?:command )?not found)$",
        "Run commands without `timeout`, which is not installed here: use the shell tool's own time limit.",
        against="timeout",
    ),
    # git and GitHub
    Cause(
        "a new branch has no upstream",
        r"^fatal: The current branch .*has no upstream branch",
        "Push a new branch with `git push -u origin HEAD`.",
    ),
    Cause(
        "a push is behind its remote",
        r"^! \[rejected\] .*\(fetch first\)",
        "Run `git pull --rebase` before you push: the remote branch often has newer commits.",
    ),
    Cause(
        "a pull of divergent branches needs a strategy",
        r"^fatal: Need to specify how to reconcile divergent",
        "Tell `git pull` how to join divergent branches, with `--rebase` or `--no-rebase`: no default is set.",
    ),
    Cause(
        "a pull needs a clean working tree",
        r"^error: cannot (?:pull with )?rebase: You(?: have unstaged|r index contains uncommitted)",
        "Commit or stash your changes before `git pull --rebase` or `git rebase`.",
    ),
    Cause(
        "a branch is checked out in another worktree",
        r"fatal: '[^']+' is already (?:checked out|used by worktree) at",
        "Do not check out a branch that another worktree has: start from its remote, such as `origin/main`, and run "
        "`gh pr merge` without `--delete-branch`.",
    ),
    Cause(
        "there is no branch {name}",
        r"^fatal: (?:ambiguous argument|bad revision|Not a valid object name) '?(?P<name>main|master)(?:\.\.|'|$)",
        "There is no local branch `{name}` here: look the default one up with `git branch -r`.",
    ),
    Cause(
        "a branch to delete has a worktree",
        r"^error: [Cc]annot delete branch '[^']+' (?:used by worktree|checked out) at",
        "Delete a branch only once its worktree is gone: `git worktree remove` comes before `git branch -d`.",
    ),
    Cause(
        "git is given an option after a path",
        r"^fatal: option '-\S+' must come before non-option arguments",
        "Give `git` its options before any path.",
    ),
    Cause(
        "git has no editor",
        r"^error: Terminal is dumb, but EDITOR unset",
        "Give `git` its message with `-m`, or keep the one that it has with `GIT_EDITOR=true`: there is no editor.",
    ),
    IGNORED,
    Cause(
        "a hook refuses commits on this branch",
        r"^- hook id: no-commit-to-branch",
        "Make a branch of your own before you commit: a hook refuses commits on the main one.",
        r"\bgit\b.*\bcommit\b",
    ),
    Cause(
        "a branch is protected",
        r"^remote: (?:error: GH006: Protected branch|- Changes must be made through a pull|.*push code to protected)",
        "Do not push to a protected branch: push a branch of your own and open a pull request.",
    ),
    Cause(
        "a commit message is not conventional",
        r"^✖ .*\[(?:type|subject)-(?:empty|enum|case)\]$",
        "Write commit messages as Conventional Commits, such as `fix: correct the total`: commitlint checks them.",
    ),
    Cause(
        "a commit message has a long line",
        r"^✖ .*\[(?:header-max|body-max-line|footer-max-line)-length\]$",
        "Keep each line of a commit message short, and wrap its body: commitlint limits their length.",
    ),
    Cause(
        "a commit hook rewrites files",
        r"^- files were modified by this hook",
        "Run `pre-commit run` and stage what it changes before you commit: its hooks rewrite files.",
        r"\bgit\b.*\bcommit\b",
    ),
    Cause(
        "gh asks for classic projects",
        r"^GraphQL: Projects \(classic\) is being deprecated",
        "Give `gh pr view` and `gh issue view` the `--json` fields that you need, and edit through `gh api`: this "
        "`gh` otherwise asks for classic projects, which are gone.",
    ),
    Cause(
        "a commit cannot be signed",
        r"^error: gpg failed to sign the data",
        "Commits are signed here: if that fails, ask the user to unlock the key, and leave signing on.",
    ),
    Cause(
        "gh is given an unknown label",
        r"^could not add label: '",
        "Give `gh` only labels that `gh label list` shows.",
    ),
    Cause(
        "git has no identity",
        r"^fatal: unable to auto-detect email address",
        "Git has no `user.name` and `user.email` here: ask the user for them before you commit, and invent none.",
    ),
    Cause(
        "gh has no default repository",
        r"No default remote repository has been set",
        "Give `gh` the repository with `--repo`: there are several remotes, and no default is set.",
    ),
    Cause(
        "gh lacks a JSON field",
        r'^Unknown JSON field: "',
        "Ask `gh` only for the fields that a bare `--json` lists, and get any other through `gh api`.",
    ),
    Cause(
        "merge commits are not allowed",
        r"^GraphQL: Merge commits are not allowed on this repository",
        "Give `gh pr merge` `--squash` or `--rebase`: this repository allows no merge commits.",
    ),
    Cause(
        "a pull request needs a pushed branch",
        r"^aborted: you must first push the current branch",
        "Push the branch with `git push -u origin HEAD` before `gh pr create`, or name it with `--head`.",
    ),
    Cause(
        "an author cannot review their own pull request",
        r"^failed to create review: .*Can ?not (?:approve|request changes on) your own",
        "Review your own pull requests with `gh pr review --comment`: GitHub refuses their author's verdict.",
    ),
    # Sandboxes
    Cause(
        "bind: operation not permitted",
        r"listen tcp\S* \S+ bind: operation not permitted|^Error: listen EPERM: operation not permitted",
        "Ask the user for approval before a command that listens on a port: the sandbox does not allow it.",
    ),
    Cause(
        "the sandbox hides the system's certificates",
        r"^(?:Post|Get|Patch|Put) .*x509: OSStatus -26276",
        "`gh` cannot verify certificates inside the sandbox: ask the user for approval before you run it.",
        r"\bgh ",
    ),
    Cause(
        "Go's cache is not writable",
        rf"[/\\]go-build\b\S*: {_DENIED}",
        "Set `GOCACHE` to a folder that you may write, such as `/tmp/go-build`: the default one is not writable.",
    ),
    Cause(
        "Gradle's home is not writable",
        r"/\.gradle/\S+\.lck \(Operation not permitted\)",
        "Set `GRADLE_USER_HOME` to a folder that you may write: the default one is not writable.",
    ),
    Cause(
        "npm's cache is not writable",
        r"^(?:npm (?:error|ERR!)|\"summary\":) \"?Your cache folder contains root-owned",
        "Give `npm` and `npx` a `--cache` folder that you may write: the default one is not writable.",
    ),
    Cause(
        "uv's cache is not writable",
        r"^error: (?i:failed to) (?:initialize cache at|(?:open file|create directory) .*\.cache/uv)",
        "Set `UV_CACHE_DIR` to a folder that you may write: the default one is not writable.",
    ),
    # Languages and their tools
    Cause(
        "the system's Python is externally managed",
        r"^error: externally-managed-environment",
        "Install Python packages into a virtual environment: the system's Python refuses `pip install`.",
    ),
    Cause(
        "a package's build is out of date",
        r"^SyntaxError: (?:Export named '\w+' not found in module '\S+/dist/|The requested module '\S+/dist/.* export)",
        "Build a package again after you change it or pull: other code imports it from its `dist/`.",
        unless="node_modules",
    ),
    Cause(
        "a package's module is run as a script",
        r"^ImportError: attempted relative import with no known parent",
        "Run a module of a package as `python -m package.module`, not by its path.",
        r"\bpython[\d.]* \S+\.py\b",
    ),
    Cause(
        "rg has no such file type",
        r"unrecognized file type: [jt]sx$",
        "Give `rg` the type `ts` or `js`, which cover `.tsx` and `.jsx` files too.",
    ),
    Cause(
        "pnpm is to add to the workspace's root",
        r"ERR_PNPM_ADDING_TO_ROOT",
        "Tell `pnpm add` where a dependency goes: `--filter` with a package's name, or `-w` for the workspace's root.",
    ),
    Cause(
        "the test database lacks a migration",
        r"Migrations are pending\. To resolve this issue",
        "Run `bin/rails db:migrate RAILS_ENV=test` before the tests when there is a new migration.",
        r"\b(?:rspec|test)\b",
    ),
    Cause(
        "xcodebuild has no such destination",
        r"^xcodebuild: error: Unable to find a (?:device|destination) matching",
        "Do not guess a simulator's name: take `-destination` from what `xcodebuild -showdestinations` lists.",
    ),
    Cause(
        "CocoaPods needs UTF-8",
        r"Unicode Normalization not appropriate for ASCII-8BIT",
        "Set `LANG=en_US.UTF-8` when you run `pod`.",
        r"\bpod ",
    ),
    Cause(
        "a gem is active in another version",
        r"You have already activated \S+ \S+ but your Gemfile requires",
        "Run Ruby tools through `bundle exec`.",
    ),
    Cause(
        "cargo test takes one filter",
        r"^error: unexpected argument '\w[\w:]*' found",
        "Give `cargo test` one filter, or put several after `--`.",
        r"\bcargo test\b[^|;&]*? [A-Za-z_][\w:]* [A-Za-z_]",
    ),
    Cause(
        "cargo has no package {name}",
        r"^error: package ID specification `(?P<name>[\w-]+)` did not match",
        "There is no package `{name}`: run `cargo test` and its kin without `-p`, or with a name from `Cargo.toml`.",
    ),
    Cause(
        "a crate has no library",
        r"^error: no library targets found in package",
        "Run `cargo` without `--lib` on a crate that has only binaries.",
    ),
    Cause(
        "a Go package needs build tags",
        r": build constraints exclude all Go files",
        "Give `go test` the `-tags` that a package's `//go:build` lines name: without them it has no files.",
        r"(?s)^(?!.*GOOS=).*\bgo (?:test|vet) .*(?:test|e2e|integration)",
    ),
    Cause(
        "a test binary is built for another system",
        r"^fork/exec \S+\.test(?:\.exe)?: exec format error",
        "For another `GOOS` or `GOARCH`, only compile the tests, with `go test -c`: they cannot run here.",
        r"\bGO(?:OS|ARCH)=",
    ),
    Cause(
        "a folder has several .NET projects",
        r"^MSBUILD : error MSB1011",
        "Name the project or solution file in `dotnet` commands: the folder has more than one.",
    ),
    Cause(
        "a container is asked for a terminal",
        r"^the input device is not a TTY",
        "Run `docker` without `-t`, and `docker compose exec` with `-T`: the shell has no terminal.",
    ),
    Cause("Docker is not running", r"Cannot connect to the Docker daemon|failed to connect to the docker API", None),
)
