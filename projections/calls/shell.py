"""A shell command as its clauses: the simple commands that it runs, in order, also in `-c` bodies and substitutions."""

import re
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_MAX_CHARS, _MAX_PIPES, _MAX_CLAUSES, _MAX_DEPTH = 20_000, 1000, 60, 3
SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_WRAPPERS = frozenset(
    {"env", "sudo", "time", "timeout", "gtimeout", "nohup", "command", "exec", "xargs", "npx", "uvx", "nice"}
)
_RUNNERS = frozenset(
    {("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("bundle", "exec"), ("pnpm", "exec"), ("rbenv", "exec")}
)
_VALUED = frozenset({"--extra", "--group", "--with", "--python", "--project", "--package", "--directory", "--env-file"})
QUOTED = r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+')"""
_INERT = re.compile(rf"{QUOTED}|\\.|(?<!\S)#[^\n]*", re.S)
_RUNS_IN_QUOTES = re.compile(r"\$\((?!cat <<)")
_HIDES_STATUS = re.compile(r"[|;\n]|(?<![&>])&(?![&>])|\$\(|^\s*!")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_OPTION_OR_NUMBER = re.compile(r"-|\d+[smh]?$")
_SUBSTITUTION = re.compile(rb"[(`]")
_TO_FILE = re.compile(rb">(?!&)")
# Most commands are a pipeline of plain and wholly quoted words, which needs no parser.
_PLAIN_WORD = re.compile(r"""2>&1|[\w./:,=@%+*~-]++|'[^']*+'|"[^"$`\\]*+"|\||&&""")
_PLAIN = re.compile(rf"(?:(?:{_PLAIN_WORD.pattern})(?: +|\Z))++")
# Two lines outside quotes that call a function, as in `x = load(path)`. A shell rejects them, and the parser is slow
# to recover from them.
_CALLING = r"""[ \t]*+(?:[\w.]++ (?:= )?){0,3}+[\w.]++\([\w'"]"""
_LINE = r"""(?:[^\n'"\\#]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+"|(?<!\S)#[^\n]*+|#)*+\n"""
_SOURCE_CODE = re.compile(rf"(?:(?:(?!{_CALLING}){_LINE})*+{_LINE}){{2}}", re.S)
_KEYWORDS = frozenset({"export", "declare", "local", "readonly", "typeset", "unset", "for", "if", "while", "case"})
_LEAVES = frozenset({"word", "raw_string", "number", "heredoc_body", "comment", "file_redirect"})


@dataclass(slots=True, eq=False)
class Clause:
    program: str  # without its folder
    arguments: list[str]  # without their quotes
    variables: list[str]  # set for this clause alone, as NAME=value
    piped: bool = False  # it reads the clause before
    heredoc: str = ""
    writes: str = ""  # the file that its output goes to
    path: str = ""  # the program as it was written
    wrappers: list[str] = field(default_factory=list)  # the words that it is run through, such as `sudo` or `uv run`
    subcommands: list[str] | None = None  # `vocabulary` keeps them here, since most questions about a clause need them
    routine: bool | None = None  # likewise


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


@lru_cache(maxsize=128)
def clauses_of(command: str, depth: int = 0) -> list[Clause]:
    """Agents repeat commands, and two indexes look at each, so the result is shared and must not be changed."""
    if (clauses := _plain_clauses(command)) or _is_source_code(command):
        return clauses
    start = "|".join(command[:_MAX_CHARS].split("|")[:_MAX_PIPES])  # The parser is quadratic in a pipeline's length.
    source, substitutes = start.encode(), "(" in start or "`" in start
    # Each entry: a node, whether it reads a pipe, and the statement whose redirections apply to it.
    pending: list[tuple[Node, bool, Node | None]] = [(_parser().parse(source).root_node, False, None)]
    while pending and len(clauses) < _MAX_CLAUSES:
        node, piped, redirected = pending.pop()
        kind, children = node.type, node.named_children
        if kind == "command" and (clause := _clause(source, children, piped, redirected)):
            inner = _inner_script(clause) if depth < _MAX_DEPTH else ""
            clauses += [_inside(clause, each) for each in clauses_of(inner, depth + 1)] if inner else [clause]
        elif kind == "declaration_command" and _text(source, node).startswith("export"):
            clauses.append(Clause("export", [], [_text(source, child) for child in children]))
        # Commands stand inside a command only through a substitution.
        if kind == "command" and not (substitutes and _SUBSTITUTION.search(source, node.start_byte, node.end_byte)):
            continue
        owner = (
            children[0] if kind == "redirected_statement" else children[-1] if kind in ("list", "pipeline") else None
        )
        for index in range(len(children) - 1, -1, -1):
            if (child := children[index]).type not in _LEAVES:
                reads = (kind == "pipeline" and (index > 0 or node.children[0].type == "|")) or (piped and index == 0)
                applies = (node if kind == "redirected_statement" else redirected) if child is owner else None
                pending.append((child, reads and kind != "command", applies))
    return clauses


def _plain_clauses(command: str) -> list[Clause]:
    if len(command) > 500 or not _PLAIN.fullmatch(command):
        return []
    clauses, piped = [], False
    words: list[str] = []
    for word in [*_PLAIN_WORD.findall(command), "|"]:
        if word not in ("|", "&&"):
            words += [] if word == "2>&1" else [_unquoted(word)]
        elif (clause := _clause_of(words, piped)) and clause.program not in _KEYWORDS and clause.program not in SHELLS:
            clauses.append(clause)
            words, piped = [], word == "|"
        else:
            return []
    return clauses


def _is_source_code(command: str) -> bool:
    """Heredocs and nested quotes may hold such code, and only the parser can tell where they end."""
    may_be = "\n" in command and not any(mark in command for mark in ("<<", "$(", "$'"))
    return may_be and bool(_SOURCE_CODE.match(command, 0, _MAX_CHARS))


def is_read_whole(command: str) -> bool:
    return len(command) <= _MAX_CHARS and len(clauses_of(command)) < _MAX_CLAUSES and not _is_source_code(command)


def shows_status(command: str) -> bool:
    """Whether a failure of any clause would be its exit status. Quotes matter only if they hold commands."""
    is_nested = _RUNS_IN_QUOTES.search(command) or any("-c" in clause.wrappers for clause in clauses_of(command))
    return not _HIDES_STATUS.search((command if is_nested else _INERT.sub("", command)).strip())


def _inside(shell: Clause, clause: Clause) -> Clause:
    return replace(clause, wrappers=[*shell.wrappers, shell.program, "-c", *shell.variables, *clause.wrappers])


def _clause_of(words: list[str], piped: bool) -> Clause | None:
    variables, given = [], words.copy()
    while words:
        if "=" in words[0] and _ASSIGNMENT.match(words[0]):
            variables.append(words.pop(0))
        elif words[:2] == ["command", "-v"]:
            words[:2] = ["which"]
        elif words[0] in _WRAPPERS or tuple(words[:2]) in _RUNNERS:
            del words[: 1 if words[0] in _WRAPPERS else 2]
            while words and _OPTION_OR_NUMBER.match(words[0]):
                del words[: 2 if words[0] in _VALUED else 1]
        elif words[1:3] in (["exec", "--"], ["run", "--"]) and words[0] not in ("cargo", "dotnet"):
            del words[:3]
        else:
            break
    if not words:
        return None
    wrappers = [word for word in given[: -len(words)] if word not in variables] if len(given) > len(words) else []
    return Clause(words[0].rpartition("/")[2], words[1:], variables, piped, path=words[0], wrappers=wrappers)


def _clause(source: bytes, children: list[Node], piped: bool, redirected: Node | None) -> Clause | None:
    redirects = b"<" in source or b">" in source
    words = [
        _unquoted(source[child.start_byte : child.end_byte].decode(errors="replace"))
        for child in children
        if not (redirects and child.type.endswith("_redirect"))
    ]
    if not (clause := _clause_of(words, piped)):
        return None
    redirections = [child for child in children if child.type == "herestring_redirect"] if b"<<<" in source else []
    redirections += redirected.named_children[1:] if redirected else []
    for each in redirections:
        if each.type == "heredoc_redirect":
            redirections += each.named_children
        elif each.type == "herestring_redirect" and each.named_children:
            clause.heredoc = _unquoted(_text(source, each.named_children[-1]))
        elif each.type == "heredoc_body":
            clause.heredoc = _text(source, each)
        elif each.type == "file_redirect" and _TO_FILE.match(source, each.start_byte):
            clause.writes = _unquoted(_text(source, each.named_children[-1])) if each.named_children else ""
    return clause


def _inner_script(clause: Clause) -> str:
    if clause.program not in SHELLS:
        return ""
    flags = clause.arguments[0] if clause.arguments else ""
    return (
        clause.arguments[1]
        if flags.startswith("-") and flags.endswith("c") and clause.arguments[1:]
        else clause.heredoc
    )


def _text(source: bytes, node: Node) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] in "'\"" and text[0] == text[-1] else text
