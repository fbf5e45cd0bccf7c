"""The table of causes, against the real programs. Each case fails in one way, and then works as the advice says."""

import os
import shutil
import subprocess
import sys

import pytest

from forge.projections.mining import causes
from tests.support.attempts import first_attempt

REPOSITORY = (
    "git init -qb main --bare up.git; git clone -q up.git r; cd r; echo a >a; git add a; git commit -qm a;"
    "git push -qu origin HEAD:main; git clone -q ../up.git ../other;"
)
AHEAD = f"{REPOSITORY} (cd ../other; git commit -qm b --allow-empty; git push -q); git commit -qm c --allow-empty;"
CRATE = "cargo init -q --name app --vcs none;"
# Its title, the program that it needs, what to prepare, the call that fails, and the call that follows the advice.
REAL = [
    ("no matches found", "zsh", "echo x >a.go", "grep -r x --include=*.go .", "grep -r x --include='*.go' ."),
    ("no matches found", "zsh", "", "ls *.md 2>/dev/null | head", "find . -name '*.md'"),
    ("== not found", "zsh", "", "echo ===", "echo '==='"),
    ("== not found", "zsh", "", "[ a == a ]", "[ a = a ]"),
    ("read-only variable: status", "zsh", "", "status=1", "code=1"),
    ("zsh lacks a builtin of bash", "zsh", "", "mapfile -t a </dev/null", "bash -c 'mapfile -t a </dev/null'"),
    ("backticks in double quotes are run", "zsh", "", 'echo "see `load_all`"', "echo 'see `load_all`'"),
    ("backticks in double quotes are run", "bash", "", 'echo "see `load_all`"', "echo 'see `load_all`'"),
    ("backticks in double quotes are run", "zsh", "", 'echo "a ` b"', "echo 'a ` b'"),
    ("command not found: timeout", "bash", "PATH=/nowhere", "timeout 5 true", "true"),
    ("command not found: timeout", "zsh", "PATH=/nowhere", "timeout 5 true", "true"),
    ("a new branch has no upstream", "git", f"{REPOSITORY} git switch -qc x", "git push", "git push -u origin HEAD"),
    ("a push is behind its remote", "git", AHEAD, "git push", "git pull --rebase && git push"),
    ("a pull of divergent branches needs a strategy", "git", AHEAD, "git pull", "git pull --rebase"),
    (
        "a pull needs a clean working tree",
        "git",
        f"{AHEAD} echo b >a",
        "git pull --rebase",
        "git stash && git pull --rebase",
    ),
    (
        "a branch is checked out in another worktree",
        "git",
        f"{REPOSITORY} git worktree add -q ../w; cd ../w",
        "git checkout main",
        "git checkout -b x origin/main",
    ),
    (
        "a branch to delete has a worktree",
        "git",
        f"{REPOSITORY} git worktree add -q ../w",
        "git branch -d w",
        "git worktree remove ../w && git branch -d w",
    ),
    ("git is given an option after a path", "git", REPOSITORY, "git diff a --stat", "git diff --stat a"),
    (
        "git has no editor",
        "git",
        f"{REPOSITORY} export TERM=dumb",
        "git commit --amend",
        "GIT_EDITOR=true git commit --amend",
    ),
    ("parentheses in a path are not quoted", "bash", "mkdir -p 'a/(b)'", "ls a/(b)", "ls 'a/(b)'"),
    ("a Windows path loses its backslashes", "bash", "mkdir -p C:/a/b", r"ls C:\a\b", "ls C:/a/b"),
    (
        "a package's module is run as a script",
        "python3",
        "mkdir p; touch p/b.py; echo 'from . import b' >p/a.py",
        "python3 p/a.py",
        "python3 -m p.a",
    ),
    ("rg has no such file type", "rg", "echo a >a.tsx", "rg -t tsx a .", "rg -t ts a ."),
    ("there is no branch {name}", "git", REPOSITORY, "git log master..HEAD", "git branch -r"),
    ("git add is given ignored files", "git", f"{REPOSITORY} echo o >.gitignore; touch o", "git add a o", "git add a"),
    ("cargo test takes one filter", "cargo", CRATE, "cargo test one two", "cargo test -- one two"),
    ("cargo has no package {name}", "cargo", CRATE, "cargo check -p cli", "cargo check"),
    ("a crate has no library", "cargo", CRATE, "cargo check --lib", "cargo check"),
    (
        "a package's build is out of date",
        "node",
        "mkdir -p core/dist; touch core/dist/i.mjs; echo 'import {a} from \"./core/dist/i.mjs\"' >m.mjs",
        "node m.mjs",
        "echo 'export const a = 1' >core/dist/i.mjs && node m.mjs",
    ),
    *[("GNU sed takes no suffix after -i", "sed", "echo a >f", "sed -i '' s/a/b/ f", "sed -i s/a/b/ f")]
    * (sys.platform == "linux"),
]
# What programs print that do not run here, or that need a server or a sandbox: the title, the command and the line.
QUOTED = """
an exclamation mark gets a backslash ¦ jq 'select(.a != 1)' f ¦ select(.a \\!= 1)
a long sleep is refused ¦ sleep 60; gh pr checks ¦ <tool_use_error>Blocked: sleep 60 followed by: gh pr checks
a command's lines are run as one ¦ serve &⏎sleep 4⏎curl localhost | head ¦ sleep: invalid time interval: curl
BSD cat has no -A ¦ cat -A f | head ¦ cat: illegal option -- A
BSD grep has no -P ¦ grep -oP 'a+' f ¦ grep: invalid option -- P
BSD date has no -d ¦ date -d yesterday ¦ date: illegal option -- d
BSD stat has no -c ¦ stat -c %s f ¦ stat: illegal option -- c
BSD xargs has no -d ¦ ls | xargs -d '\\n' wc ¦ xargs: invalid option -- d
BSD find has no -printf ¦ find . -printf %p ¦ find: -printf: unknown primary or operator
BSD sed needs a suffix after -i ¦ sed -i s/a/b/ x.txt ¦ sed: 1: "x.txt": extra characters at the end of x command
BSD head takes no negative count ¦ head -n -1 f ¦ head: illegal line count -- -1
a branch is protected ¦ git push ¦ remote: error: GH006: Protected branch update failed for refs/heads/main.
a commit message is not conventional ¦ git commit -m x ¦ ✖   type may not be empty [type-empty]
a commit message has a long line ¦ git commit -m x ¦ ✖   header must not be longer than 100 [header-max-length]
bash is too old for associative arrays ¦ declare -A m ¦ bash: line 0: declare: -A: invalid option
merge commits are not allowed ¦ gh pr merge -m ¦ GraphQL: Merge commits are not allowed on this repository.
a commit hook rewrites files ¦ git commit -m x ¦ - files were modified by this hook
gh asks for classic projects ¦ gh pr edit 1 ¦ GraphQL: Projects (classic) is being deprecated in favor of the new
gh lacks a JSON field ¦ gh pr view --json merged ¦ Unknown JSON field: "merged"
a pull request needs a pushed branch ¦ gh pr create ¦ aborted: you must first push the current branch to a remote
an author cannot review their own pull request ¦ gh pr review -a ¦ failed to create review: Can not approve your own
bind: operation not permitted ¦ go test ¦ panic: listen tcp6 [::1]:0: bind: operation not permitted
the sandbox hides the system's certificates ¦ gh pr list ¦ Post "https://a.test": tls: x509: OSStatus -26276
Go's cache is not writable ¦ go vet ¦ open /Users/a/Library/Caches/go-build/1f/x-d: operation not permitted
npm's cache is not writable ¦ npx vitest ¦ npm error Your cache folder contains root-owned files, due to a bug in
uv's cache is not writable ¦ uv run a.py ¦ error: Failed to initialize cache at `/home/a/.cache/uv`
the system's Python is externally managed ¦ pip install rich ¦ error: externally-managed-environment
a gem is active in another version ¦ rake ¦ You have already activated rake 13.1, but your Gemfile requires rake 12.3
a test binary is built for another system ¦ GOOS=windows go test ¦ fork/exec /tmp/b/a.test.exe: exec format error
a folder has several .NET projects ¦ dotnet build ¦ MSBUILD : error MSB1011: Specify which project or solution file
a container is asked for a terminal ¦ docker run -it alpine ¦ the input device is not a TTY
PowerShell has no && ¦ npm ci && npm test ¦ The token '&&' is not a valid statement separator in this version.
PowerShell has no heredocs ¦ python - <<'E'⏎print(1)⏎E ¦ Missing file specification after redirection operator.
a hook refuses commits on this branch ¦ git commit -m x ¦ - hook id: no-commit-to-branch
pnpm is to add to the workspace's root ¦ pnpm add zod ¦ ERR_PNPM_ADDING_TO_ROOT  Running this command will add the
the test database lacks a migration ¦ bin/rails test ¦ Migrations are pending. To resolve this issue, run:
xcodebuild has no such destination ¦ xcodebuild test ¦ xcodebuild: error: Unable to find a device matching the provided
a Go package needs build tags ¦ go test ./e2e ¦ package a.test/e2e: build constraints exclude all Go files in /a/e2e
CocoaPods needs UTF-8 ¦ pod install ¦ Unicode Normalization not appropriate for ASCII-8BIT
sudo needs a password ¦ sudo ls ¦ sudo: a password is required
a commit cannot be signed ¦ git commit -m x ¦ error: gpg failed to sign the data:
gh is given an unknown label ¦ gh issue create -l chore ¦ could not add label: 'chore' not found
Git Bash rewrites an argument as a path ¦ gh api /user ¦ invalid API endpoint: "C:/Program Files/Git/user". Your shell
bash is given a cmdlet ¦ Get-Content a ¦ /usr/bin/bash: line 1: Get-Content: command not found
Gradle's home is not writable ¦ ./gradlew test ¦ Exception: /a/.gradle/wrapper/g.zip.lck (Operation not permitted)
git has no identity ¦ git commit -m x ¦ fatal: unable to auto-detect email address (got 'root@a.(none)')
gh has no default repository ¦ gh pr list ¦ X No default remote repository has been set. To learn more about the
Docker is not running ¦ docker ps ¦ Cannot connect to the Docker daemon at unix:///var/run/docker.sock.
"""
QUOTED_CASES = [line.replace("⏎", "\n").split(" ¦ ") for line in QUOTED.strip().splitlines()]
IDENTITY = {f"GIT_{who}_{what}": "a@b.test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


@pytest.mark.parametrize(("title", "program", "preparation", "fails", "works"), REAL)
def test_the_real_program_fails_as_the_table_says_and_its_advice_works(
    tmp_path, title, program, preparation, fails, works
):
    if not shutil.which(program) or subprocess.run([program, "--version"], capture_output=True).returncode:
        pytest.skip(f"{program} does not run here")

    shell = "zsh" if program == "zsh" else "bash"

    def run(command):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        done = subprocess.run(
            [shell, "-c", f"{{ :; {preparation}\n}} >/dev/null 2>&1; eval \"$CALL\" 2>&1"],
            cwd=folder, env=os.environ | IDENTITY | {"CALL": command}, stdout=subprocess.PIPE, text=True,
        )  # fmt: skip
        return command, done.stdout, done.returncode

    failure, success = first_attempt(run(fails)), run(works)
    assert (failure.signature, failure.blame) == (
        title.replace("{name}", "cli" if program == "cargo" else "master"),
        "known",
    )
    assert (success[2], first_attempt(success).signature) == (0, None), success


@pytest.mark.parametrize(("title", "command", "line"), QUOTED_CASES)
def test_a_cause_is_told_by_its_line_unless_a_file_quotes_it(title, command, line):
    assert first_attempt((command, line, 1)).signature == title
    assert first_attempt(("git show HEAD:notes.md", f"Notes\n{line}\nmore", 0)).signature is None


def test_each_cause_has_a_case_and_one_sentence():
    every = [*causes.CAUSES, causes.BACKTICKS, causes.JOINED_LINES]
    assert {cause.title for cause in every} - {case[0] for case in (*REAL, *QUOTED_CASES)} <= {
        *["GNU sed takes no suffix after -i"] * (sys.platform != "linux")
    }
    assert all(each.endswith(".") and ". " not in each and len(each) < 200 for cause in every if (each := cause.advice))
