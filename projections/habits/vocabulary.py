"""The English of requests. A request in another language counts if it is repeated almost word for word."""

from forge.projections.locate.words import stem


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


# The first word of each group stands for the others.
_SAME = """add/create/generate/write/open/raise/draft/prepare/give run/execute/rerun/launch use/using/via/spawn/dispatch
    delete/remove/drop update/regenerate/upgrade/refresh/sync/adjust/amend/extend
    check/inspect/examine/look/analyze/analyse/scan/go/review
    fix/resolve/address/repair wait/monitor/watch doc/docs/documentation pr/prs/mr repo/repository main/master
    done/completed/complete/finished agent/subagent/sub-agent concise/brief/short/terse/succinct
    coauthor/co-author/co-authored-by lint/linter format/formatter/fmt"""
SAME = {stem(word): stem(group.split("/")[0]) for group in _SAME.split() for word in group.split("/")}
_VERBS = """add answer apply archive ask assign audit avoid be benchmark branch build bump call change check
    checkout clean cleanup close collect comment commit compare compile confirm consult continue convert copy
    cover delegate delete deploy describe do document edit ensure explain export extract fetch file find
    finish fix follow format give ignore implement improve include install investigate iterate keep leave link
    lint list load log maintain make mark mention merge migrate move name note optimize perform plan post
    prefer prefix print proceed publish pull push put read rebase rebuild record refactor regenerate release
    rename repeat replace reply report reproduce research respond restart retry revert review rewrite save
    search send set setup ship show sign simplify skip sort speak split squash stage start stash stay stick
    stop store suggest summarise summarize switch tag take tell test think touch track translate triage try
    typecheck upgrade upload validate verify work"""
VERBS = frozenset(f"{_VERBS} {_SAME.replace('/', ' ').partition(' doc ')[0]}".split())
VERB_TERMS = frozenset(SAME.get(each, each) for each in map(stem, VERBS))
FILLER = frozenset(
    """a about above actually again all already also always am an and another any anything are as at back
    based be been being below both but by can could current currently d did do does each either else etc even
    ever every everything few first for from fully further get got had has have here how i im in into is it
    its itself just kindly last later let lets like ll m maybe me more must most much my need never new next
    no not now of off ok okay on one only onto or other our out over own please properly quick quickly re
    really right s same should so some something still such sure t than thanks that the their them then there
    these they thing things this those through to too two up us ve very want was way we well were what when
    where which while who why will with would yes yet you your accordingly afterwards too following it's
    that's you're""".split()  # noqa: SIM905
)
# Steps in handing work over. Asking for one or two is how every task ends; a longer chain is a routine.
HANDOVER = _stems("commit push pr branch merge rebase wait pull squash stage checkout")
# A request that has only these words is the task of the day, however often it is made.
EVERYDAY = HANDOVER | _stems(
    """add ensure apply approach attached bug change check ci code codebase conflict continue do done error
    explain fail failure feature file find finding finish fix git github give go implement implementation
    investigate issue item log main make option origin pass phase plan problem proceed project recent
    recommendation remaining remote repo result retry review run show start status step suggestion take task
    tell think try update use work workspace worktree action pipeline existing local working uncommitted
    latest staged unstaged untracked read rest part help time ahead keep going stop switch"""
)
# To fix, start or look into one of these is an errand, although running one may be a rule.
CHORES = _stems("test build type lint warning compile dev server app broken flaky deploy")
UPKEEP = _stems("update use bump")
MANNER = _stems("answer ask be ensure follow keep leave prefer speak stay stick use")  # how to work, not what to do
