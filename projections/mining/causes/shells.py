"""Causes in a shell or its utilities."""

from forge.projections.mining.causes.cause import Cause

_ZSH = r"^(?:\S*zsh|\(eval\)|\S+\.z?sh):(?:\w+:)*\s*"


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
    when="when a file, script or package that should exist is not found after a `cd`",
)
BACKTICKS = Cause(
    "backticks in double quotes are run",
    "",
    "Put text that contains backticks in single quotes or a quoted heredoc: in double quotes the shell runs it.",
    when="before putting text with backticks into a shell command",
)
JOINED_LINES = Cause(
    "a command's lines are run as one",
    "",
    "Write a shell command that has a pipe on one line, with `&&` between its steps, and start a server in a call of "
    "its own: line breaks get lost here.",
    when="when a command takes the words of its next line as arguments",
)

CAUSES = (
    Cause(
        "no matches found",
        rf"{_ZSH}(?:no matches found|bad pattern): ",
        "Quote a `*`, `?` or `[` that is meant for the program, and use `find` for files that may not exist: the shell "
        "is zsh, which aborts on a glob without a match.",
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
)
