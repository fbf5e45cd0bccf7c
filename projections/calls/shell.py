"""A shell command as the simple commands that it runs, in order, also inside `-c` bodies and substitutions."""

import re
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_MAX_CHARS, _MAX_PIPES, _MAX_STEPS, _MAX_DEPTH = 20_000, 1000, 60, 3
SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_WRAPPERS = frozenset(
    {"env", "sudo", "time", "timeout", "gtimeout", "nohup", "command", "exec", "xargs", "npx", "uvx", "nice"}
)
_RUNNERS = frozenset({("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("bundle", "exec"), ("pnpm", "exec")})
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_OPTION_OR_NUMBER = re.compile(r"-|\d+[smh]?$")
_SUBSTITUTION = re.compile(rb"[(`]")
_TO_FILE = re.compile(rb">(?!&)")
_LEAVES = frozenset({"word", "raw_string", "number", "heredoc_body", "comment", "file_redirect"})


@dataclass(slots=True, eq=False)
class Step:
    program: str  # without its folder
    arguments: list[str]  # without their quotes
    variables: list[str]  # set for this step alone, as NAME=value
    piped: bool = False  # it reads the step before
    heredoc: str = ""
    writes: str = ""  # the file that its output goes to
    path: str = ""  # the program as it was written
    wrappers: list[str] = field(default_factory=list)  # the words that it is run through, such as `sudo` or `uv run`
    subcommands: list[str] | None = None  # `vocabulary` keeps them here, since most questions about a step need them
    routine: bool | None = None  # likewise


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


@lru_cache(maxsize=128)
def steps_of(command: str, depth: int = 0) -> list[Step]:
    """Agents repeat commands, and two indexes look at each, so the result is shared and must not be changed."""
    steps: list[Step] = []
    start = "|".join(command[:_MAX_CHARS].split("|")[:_MAX_PIPES])  # The parser is quadratic in a pipeline's length.
    source = start.encode()
    # Each entry: a node, whether it reads a pipe, and the statement whose redirections apply to it.
    pending: list[tuple[Node, bool, Node | None]] = [(_parser().parse(source).root_node, False, None)]
    while pending and len(steps) < _MAX_STEPS:
        node, piped, redirected = pending.pop()
        kind, children = node.type, node.named_children
        if kind == "command" and (step := _step(source, children, piped, redirected)):
            inner = _inner_script(step) if depth < _MAX_DEPTH else ""
            steps += [_inside(step, each) for each in steps_of(inner, depth + 1)] if inner else [step]
        elif kind == "declaration_command" and _text(source, node).startswith("export"):
            steps.append(Step("export", [], [_text(source, child) for child in children]))
        # Commands stand inside a command only through a substitution.
        if kind == "command" and not _SUBSTITUTION.search(source, node.start_byte, node.end_byte):
            continue
        owner = (
            children[0] if kind == "redirected_statement" else children[-1] if kind in ("list", "pipeline") else None
        )
        for index in range(len(children) - 1, -1, -1):
            if (child := children[index]).type not in _LEAVES:
                reads = (kind == "pipeline" and (index > 0 or node.children[0].type == "|")) or (piped and index == 0)
                applies = (node if kind == "redirected_statement" else redirected) if child is owner else None
                pending.append((child, reads and kind != "command", applies))
    return steps


def is_read_whole(command: str) -> bool:
    return len(command) <= _MAX_CHARS and len(steps_of(command)) < _MAX_STEPS


def _inside(shell: Step, step: Step) -> Step:
    return replace(step, wrappers=[*shell.wrappers, shell.program, "-c", *shell.variables, *step.wrappers])


def _step(source: bytes, children: list[Node], piped: bool, redirected: Node | None) -> Step | None:
    words = [
        _unquoted(source[child.start_byte : child.end_byte].decode(errors="replace"))
        for child in children
        if not child.type.endswith("_redirect")
    ]
    variables, given = [], words.copy()
    while words:
        if "=" in words[0] and _ASSIGNMENT.match(words[0]):
            variables.append(words.pop(0))
        elif words[:2] == ["command", "-v"]:
            words[:2] = ["which"]
        elif words[0] in _WRAPPERS or tuple(words[:2]) in _RUNNERS:
            del words[: 1 if words[0] in _WRAPPERS else 2]
            while words and _OPTION_OR_NUMBER.match(words[0]):
                del words[0]
        elif words[1:3] in (["exec", "--"], ["run", "--"]):
            del words[:3]
        else:
            break
    if not words:
        return None
    wrappers = [word for word in given[: -len(words)] if word not in variables]
    step = Step(words[0].rpartition("/")[2], words[1:], variables, piped, path=words[0], wrappers=wrappers)
    redirections = [child for child in children if child.type == "herestring_redirect"]
    redirections += redirected.named_children[1:] if redirected else []
    for each in redirections:
        if each.type == "heredoc_redirect":
            redirections += each.named_children
        elif each.type == "herestring_redirect" and each.named_children:
            step.heredoc = _unquoted(_text(source, each.named_children[-1]))
        elif each.type == "heredoc_body":
            step.heredoc = _text(source, each)
        elif each.type == "file_redirect" and _TO_FILE.match(source, each.start_byte):
            step.writes = _unquoted(_text(source, each.named_children[-1])) if each.named_children else ""
    return step


def _inner_script(step: Step) -> str:
    if step.program not in SHELLS:
        return ""
    flags = step.arguments[0] if step.arguments else ""
    return step.arguments[1] if flags.startswith("-") and flags.endswith("c") and step.arguments[1:] else step.heredoc


def _text(source: bytes, node: Node) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] in "'\"" and text[0] == text[-1] else text
