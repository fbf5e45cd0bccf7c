"""What can be told of a file in any language: what kind it is, and what it defines."""

import re

KEYWORDS = "def|class|fn|func|function|fun|struct|enum|trait|interface|type|impl|module|object|record|macro_rules!"
_MODIFIERS = "export|default|pub|async|public|private|protected|internal|static|final|abstract|override|unsafe|declare"
# In lower case, and each from the line feed before it, which the pattern engine can skip to.
_DEFINITION = re.compile(
    rf"""\n(?:[ \t]*+(?:(?:{_MODIFIERS}|data|sealed|const(?=\ fn))(?:\(\w+\))?\ )*+(?:
            (?!struct\ \w+\ \*)(?:{KEYWORDS}|\#define)\*?\ (?:\([^)\n]*\)\ |self\.)?(\w+)
          | (?:const|let|var)\ (\w+)(?=[^\n]{{0,200}}(?:=>|function))
          | (?=[^\n]*+(?<=[{{\r]))(?!(?:if|for|while|switch|catch|return|else|match|with|await|new|go|defer)\b)
            (?:[\w<>\[\],:*&?]++\ \**){{0,3}}(\w++)\([^;'"\n]{{0,300}}\)[^;=(\n]{{0,200}}\{{\r?$  # a method
        )
      | (?:export\ |pub\ )?(?:const\ |let\ |var\ |static\ )?(\w++)(?::[^=\n]+)?\ =\ (?!require)  # at the top level
    )""".encode(),
    re.X | re.M,
)
_TEST = re.compile(
    rb"/(?:t|tests?|testing|specs?|__tests__|__mocks__|mocks?|e2e|testdata|fixtures?)/|/(?:test_|conftest)"
    rb"|[._-](?:tests?|spec)\.\w+$|[a-z]Tests?\.\w+$|/tests?\.\w+$"
)
_FOREIGN = frozenset(b"vendor _vendor third_party dist build target coverage generated site-packages".split())
_ASIDE = frozenset(b"doc docs example examples _examples samples demo benchmarks benches locale locales".split())
_PROSE = frozenset(b"md mdx rst txt adoc".split())
_DATA = frozenset(b"json jsonl csv tsv xml svg html po pot log snap ipynb".split())
_DERIVED = (b".lock", b"-lock.json", b"-lock.yaml", b".sum", b".map", b".min.js", b".min.css", b".pb.go", b"_pb2.py")
_RECORDS = (b"change", b"history", b"news", b"licen", b"notice", b"authors", b"pkg-info")


def definitions(lower: bytes) -> list[tuple[int, bytes]]:
    """Each name that a text defines, with its offset. The text starts with a line feed."""
    return [(found.start(found.lastindex or 0), found[found.lastindex or 0]) for found in _DEFINITION.finditer(lower)]


def worth(path: bytes, wants_tests: bool, wants_docs: bool) -> float:
    """1 for source, and less for what only mentions it."""
    *folders, name = path.lower().split(b"/")
    suffix = name.rpartition(b".")[2]
    if name.endswith(_DERIVED):
        return 0.2
    share = 1 if _FOREIGN.isdisjoint(folders) else 0.5
    if _TEST.search(b"/" + path):
        return share * (1.3 if wants_tests else 0.45)
    if suffix in _PROSE or suffix == name:
        return share * (1.2 if wants_docs else 0.3 if name.startswith(_RECORDS) else 0.8 if suffix == name else 0.45)
    if suffix in _DATA or name.endswith((b".d.ts", b".pyi")) or not _ASIDE.isdisjoint(folders):
        return share * 0.6
    return share
