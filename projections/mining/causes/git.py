"""Causes in git and GitHub."""

from forge.projections.mining.causes.cause import Cause

IGNORED = Cause(
    "git add is given ignored files",
    r"^The following paths are ignored by one of your \.gitignore",
    "Do not stage files that `.gitignore` covers: give `git add` only paths that `git status` lists.",
)

CAUSES = (
    Cause(
        "a new branch has no upstream",
        r"^fatal: The current branch .*has no upstream branch",
        "Push a new branch with `git push -u origin HEAD`.",
    ),
    Cause(
        "a push is behind its remote",
        r"^! \[rejected\] .*\(fetch first\)",
        "If a push is rejected because the remote has newer commits, run `git pull --rebase` and push again.",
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
        when="before asking `gh` for `--json` fields",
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
)
