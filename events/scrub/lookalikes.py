"""Everyday text that a rule would take for a secret. It is hidden from that rule, which so still sees what follows."""

_WORD_ENDS = r"""[,;.?)`\\]*(?:[\s\0"']|$)"""
_PORTS = r"\d{1,5}(?:-\d{1,5})?"

# A `-p` near the word mysql that is another program's: a port mapping, an option of find or gcc, or ssh's port.
OTHER_P_FLAGS = (
    rf"""(?:-p["']?(?:\d+\.\d+\.\d+\.\d+:)?{_PORTS}:{_PORTS}(?:/tcp|/udp)?"""
    r"|-p(?:rint[0f]?|rune|thread|edantic)"
    rf"|(?:[|;&] *|sshpass (?:-e|-f *[\w./~]+) )ssh(?: -\w)* -p\d{{1,5}}){_WORD_ENDS}"
)
# An image's digest, and a port before a query or at the end of a quoted address.
NO_URL_PASSWORDS = r"""@sha256:|://(?:localhost|\d+\.\d+\.\d+\.\d+):\d{1,5}[?"']"""
OTHER_LABELS = (
    r"\b(?:CACHE|FOREIGN|SORT|PARTITION)_KEY\b"
    r"|\b(?:first|second|last|num|render|forward|backward)_pass\b"
    r"|:secretsmanager:[\w-]+:\d+:secret:"
    # What a shell says about a variable.
    r"|: (?:unbound variable|readonly variable|parameter (?:null or )?not set|command not found|Undefined variable)\b"
)
