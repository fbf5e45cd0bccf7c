"""Whether a person is putting the agent right."""

import re

_CORRECTING = re.compile(
    r"^\W*(?:no|nope|wrong|stop|don'?t|do not|never|not like that)\b(?! (?:worries|problem|need|thanks))[ ,.!:-]+\S"
    r"|\b(?:that'?s|this is|that is|you(?:'re| are)) (?:not (?:right|correct|what)|wrong|incorrect)"
    r"|\bI (?:told you|said|asked you|didn'?t ask)\b|\byou (?:should(?:n'?t| not)? have|forgot|missed|broke|must not)\b"
    r"|\bwe (?:never|don'?t use|always use)\b|(?:^|[.,!] )(?:please )?(?:always )?use \S+(?: \S+)?,? (?:instead|not )"
    r"|^\W*(?:不对|不是|不要|别|错了)|你(?:搞|弄|写)错|我(?:说过|不是说)",
    re.I,
)
_WHILE_REJECTING = re.compile(r"the user said:\s*(.+)", re.S)
_LOOKED_AT_CHARS = 300


def corrects(text: str) -> bool:
    return bool(_CORRECTING.search(text[:_LOOKED_AT_CHARS].replace("’", "'")))


def corrects_in_rejection(output: str) -> bool:
    """Claude Code puts what a person typed while rejecting a call into that call's result."""
    said = _WHILE_REJECTING.search(output[:1000])
    return bool(said and corrects(said[1]))
