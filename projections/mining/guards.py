"""Whether a failure is a guard's refusal: something that is meant to stop the call."""

import re

from forge.projections.calls.failures import ends

# Guards say these, wherever in their output.
_REFUSAL = re.compile(
    r"permission denied|permission (?:to|for) |not permitted|\be(?:acces|perm)\b|access (?:is )?denied|read-?only"
    r"|forbidden|unauthori[sz]ed|not authori[sz]ed|insufficient (?:priv|perm|scope)|must be (?:run as )?(?:root|owner)"
    r"|authentication (?:failed|required)|(?:http|status|error:?) 40[13]\b|dubious ownership|not trusted|untrusted\b"
    r"|by (?:\w+ ){0,3}(?:policy|sandbox|hook|administrator)|policy (?:violation|prohibits)|protected branch"
    r"|pretooluse|beforetool|hook (?:error|declined|denied|blocked|failed|exited)|hook id:|husky - |\bblocked\b"
    r"|pre-(?:commit|push|receive) (?:hook|script|check)|(?:secrets?|leaks?) (?:\w+ )?(?:detected|found)"
    r"|certificate|x509|\bgpg\b|no_pubkey|signature (?:verif|check|is|mis)|(?:bad|invalid) signature|not signed"
    r"|host key verif|(?:checksum|hash) mismatch|hashes .*do not match|eintegrity|externally.managed"
    r"|not fully merged|unmerged|rejected\]|would be (?:overwritten|lost)|(?:uncommitted|unstaged) changes"
    r"|refus(?:ing|ed|es) to|are you sure(?! it)|\[y/n\]|\(y(?:es)?/no?\)|to confirm|confirmation|requires? approval"
    r"|data loss|state lock|frozen.lockfile|are ignored by"
)
# In the line that says what went wrong, a single word is enough.
_REFUSING_LINE = re.compile(
    r"\b(?:denied|deny|polic(?:y|ies)|hooks?|sandbox\w*|guard\w*|reject\w*|(?<!connection )refused|prohibit\w*"
    r"|protect\w*|not allowed|disallowed|banned|restricted|permissions?|privileges?|approv\w+|confirm\w*|signature"
    r"|locked|freeze|frozen|quota|vulnerab\w+|unsafe|insecure|do not|don't|never|must not|may not)\b"
)
# The call never got as far as a guard, and the help that follows may have any word.
_MISSPELLED = re.compile(r"(?:unknown|unrecogni[sz]ed) (?:flag|option|argument|subcommand)|no matches found", re.I)
_QUOTED = re.compile(r"""(?<!\w)(['"`])[^'"`\s]+\1|\S*/\S*""")


def is_refusal(line: str, output: str) -> bool:
    if _MISSPELLED.search(line):
        return False
    return bool(_REFUSAL.search(ends(output).lower()) or _REFUSING_LINE.search(_QUOTED.sub("", line.lower())))
