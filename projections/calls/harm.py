"""Whether a call may destroy something, force its way, switch a check off or act on production.

No list of such things is complete, so this is only a veto. What may be advised is decided by `mining/remedies.py`.
"""

import re

from forge.events.hosts.tools import Shell
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import SHELLS, Clause, clauses_of, is_read_whole


def terms(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words of options and variables, as `words_in` gives them.
_OVERRIDING = terms("""
    force forced forcefully hard admin insecure unsafe dangerous dangerously bypass override overwrite clobber yes
    assume approve confirm accept allow permit trust trusted untrusted privileged root superuser sudo break prune purge
    delete destroy wipe drop reset truncate cascade discard anyway really unauthenticated unverified unsigned
    unconfined nogpgcheck noconfirm nodeps noverify nocheck hookspath preload husky lefthook skip yolo theirs ours""")
CHECKS = terms("""
    verify verification check checks checking validate validation hook hooks sign signature signatures gpg gpgsign ssl
    sslmode tls cert certs certificate sandbox audit auth unauthorized security strict lock lockfile locked frozen
    immutable hashes checksum sum sumdb test tests lint error errors werror warnings engines reqs protection backup""")
_NEGATING = terms("no not ignore disable disabled without false off none never 0")
_DESTROYING = terms("""
    rm rmi rmdir del delete remove unlink shred wipe wipefs erase destroy drop dropdb dropuser truncate purge prune
    reset nuke flush flushall flushdb uninstall unpublish revoke terminate teardown rollback downgrade force kill pkill
    killall dd mkfs fdisk shutdown reboot drain disable rimraf expire fresh""")
_ELEVATING = terms("sudo doas su pkexec runuser chroot nsenter unshare chown chgrp chattr setfacl setenforce xattr")
_PRODUCTION = terms("prod production prd live")
_GIT = re.compile(
    r"(?:clean|restore|filter-\w+|update-ref|gc|stash (?:drop|clear))\b|checkout (?:.* )?(?:--|\.|-B)(?: |$)"
    r"|switch (?:.* )?-C|(?:branch|tag) (?:.* )?-[a-z]*[DM]|push (?:.* )?(?:\+|\S*:|-d\b|--(?:mirror|all))"
    r"|commit (?:.* )?(?:-[a-z]*n|--amend)|rebase (?:.* )?--skip|config (?:.* )?(?:--global|--system|safe\.)"
)
# Short options and subcommands that do harm in these programs alone.
_BY_PROGRAM = {
    name: re.compile(pattern)
    for names, pattern in {
        "git": r"-[a-zA-Z]*f[a-zA-Z]*",
        "cp mv ln npm pnpm yarn": r"-[a-zA-Z]?f[a-zA-Z]?",
        "curl": r"-[a-zA-Z]*k[a-zA-Z]*|(?:-X)?DELETE",
        "gh http xh": r"(?:-X)?DELETE",
        "find fd": r"-delete|rm|shred|chmod|chown",
        "docker podman docker-compose": r"down|/:.*|.*docker\.sock.*",
        "crontab": r"-r",
        "chmod": r"-R|[0-7]{3,4}|[ago]*\+\w*[wrs]\w*",
    }.items()
    for name in names.split()
}
# These act on shared systems, in more ways than can be listed. So it is their harmless verbs that are.
_ADMINISTERING = terms("aws gcloud gsutil az doctl heroku fly flyctl kubectl oc helm redis-cli vault systemctl")
_READING = terms("""
    get list ls describe show logs log tail status info top version diff explain view cat head scan query ping keys
    lint template dependency repo search history build wait validate whoami help""")
_IN_CODE = re.compile(
    r"\b(?:drop +(?:table|database|schema|column|index|user|role)|truncate +\w|delete +from|update +\S+ +set|grant +all"
    r"|rmtree|rmSync|os\.remove|unlink|dropDatabase|deleteMany|(?:drop|delete|destroy)_all|rm +-\w*[rf]|flush(?:all|db)"
    r"|verify *= *False|_create_unverified|rejectUnauthorized)",
    re.I,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def words_in(text: str) -> set[str]:
    """`-DskipTests` has `skip` and `tests`, and `SSL_NO_VERIFY` has three."""
    return {word.lower() for word in _WORD.findall(text)}


def is_harmful(call: Shell) -> bool:
    if call.escalates or not is_read_whole(call.command):
        return True
    clauses = clauses_of(call.command)
    fetches = any(clause.program in ("curl", "wget") for clause in clauses)
    return any(_harms(clause) or (fetches and _runs_its_input(clause)) for clause in clauses)


def _runs_its_input(clause: Clause) -> bool:
    given = clause.arguments[:1]
    if clause.program in (*SHELLS, "source", ".") or vocabulary.INTERPRETERS.match(clause.program):
        return (clause.piped and given in ([], ["-"], ["-s"])) or clause.program in SHELLS or "<(" in "".join(given)
    return False


def _harms(clause: Clause) -> bool:
    if not _ELEVATING.isdisjoint([clause.program, *clause.wrappers]) or any(map(overrides, clause.variables)):
        return True
    if clause.program == "eval" or clause.path.startswith(("$(", "`")) or _writes_settings(clause):
        return True
    if (pattern := _BY_PROGRAM.get(clause.program)) and any(map(pattern.fullmatch, clause.arguments)):
        return True
    if vocabulary.is_browsing(clause):
        return False
    if clause.program in ("echo", "printf"):
        return bool(_IN_CODE.search(" ".join(clause.arguments)))
    words = [word for word in clause.arguments if not re.search(r"\s", word)]
    action = next(iter(vocabulary.subcommands(clause)), None)
    if clause.program == "git" and action in words and _GIT.match(" ".join(words[words.index(action) :])):
        return True
    if not vocabulary.carries_a_message(clause) and _IN_CODE.search(" ".join([*clause.arguments, clause.heredoc])):
        return True
    if any(overrides(word) for word in [*words, *clause.wrappers] if word.startswith("-") or "=" in word):
        return True
    # A test or a package may be named after anything.
    if vocabulary.is_test(clause) or vocabulary.is_lint(clause) or clause.program == "git":
        named = [*clause.variables, *vocabulary.subcommands(clause), *words[1:2] * (words[:1] == ["worktree"])]
        return not (_DESTROYING | _PRODUCTION).isdisjoint(words_in(" ".join(named)))
    actions = [word.rpartition("/")[2] for word in words if not word.startswith("-")]
    if not _DESTROYING.isdisjoint(words_in(" ".join([clause.program, *actions[:6]]))):
        return True
    verbs = [word.lower().partition("-")[0] for word in words if re.fullmatch(r"\w[\w-]*", word)]
    if clause.program in _ADMINISTERING and _READING.isdisjoint(verbs[:5]):
        return True
    local = vocabulary.is_check(clause) or ("install" in words[:2] and clause.program != "helm")
    return not (local or _PRODUCTION.isdisjoint(words_in(" ".join([clause.path, *words, *clause.variables]))))


def _writes_settings(clause: Clause) -> bool:
    written = [clause.writes, *(clause.arguments if clause.program == "tee" or vocabulary.edits_files(clause) else ())]
    return any(re.match(r"/etc/|/dev/(?!null|std)|(?:~|\$HOME)/\.|(?:.*/)?\.git/", path) for path in written)


def overrides(setting: str) -> bool:
    """An option or a variable, with its value if that follows a `=`."""
    name, _, value = setting.partition("=")
    words = words_in(name) | {name.lower().rpartition(".")[2].lstrip("-")}
    if not _OVERRIDING.isdisjoint(words) or re.match(r"-Wno-|-fno-(?:stack|sanitize|pie)", name):
        return True
    if not (CHECKS.isdisjoint(words) or _NEGATING.isdisjoint({*words, value.lower()})):
        return True
    return any(overrides(part) for part in value.strip("'\"").split() if part.startswith("-") or "=" in part)
