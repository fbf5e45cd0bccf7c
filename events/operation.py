"""What an operation is. The socket method, the command and the MCP tool all come from its one declaration.

Its parameters are the fields of the struct that its function takes, or else the function's own. A parameter is
offered on the command line only if it is annotated with `Cli`, and to agents only if it is with `Mcp`.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar, Unpack

Function = TypeVar("Function", bound=Callable[..., Any])


class Cli(NamedTuple):
    help: str
    metavar: str = ""
    name: str = ""  # of the option, if not the parameter's; a word that has one may be given either way
    word: Literal[False, True, "rest"] = False  # given by its place; "rest" joins all that follow
    reads: Literal["", "date", "host", "session", "stdin"] = ""
    required: bool = False
    least: int = 1  # for a number that has no bounds of its own
    for_people: int | None = None  # the default without --json
    variable: str = ""  # gives the value if the option does not


class Mcp(NamedTuple):
    name: str = ""
    hint: str = ""  # Every word is in each session's context, so most parameters have none.
    default: int | None = None
    required: bool = False
    shape: Any = None  # a type in place of the parameter's


class Group(StrEnum):
    SESSIONS = "Sessions"
    KEEPING = "What to keep"
    LONG_WORK = "Long work"
    HELPERS = "Helpers"
    UPKEEP = "The log and the daemon"


class Command(NamedTuple):
    """Operations may share a command: as its actions (`plan create`), or told apart by the parameters that they need.

    One of them describes it, and the others give only the name.
    """

    name: str
    summary: str = ""
    group: Group = Group.SESSIONS
    is_default: bool = False  # among the actions
    names_action: bool = False  # in its JSON
    # For a stand-in for another program: may answer a usage error, or the request for help, in that one's format.
    refused: Callable[[list[str], str | None], int | None] | None = None


class Tool(NamedTuple):
    """Shared as a command is."""

    name: str
    description: str = ""
    offered: Callable[[Any], bool] | None = None  # by the settings; always, if not given
    reaches_out: bool = False  # It may contact a service outside this machine.
    asks: bool = False  # It runs commands or changes what later sessions obey, so the host should ask the user first.
    invalid_code: str = "invalid_params"
    trim: Callable[[Any], Any] | None = None  # makes the result fit an agent's context


# Whose session the work is about. "one" may have none but not several; "turns" needs one only to find given turns.
SessionUse = Literal["", "needed", "one", "turns", "optional"]


class Traits(TypedDict, total=False):
    writes: bool | tuple[str, ...]
    session: SessionUse
    scans: bool
    indexed: bool
    adopts_plans: bool


class Operation(NamedTuple):
    run: Callable[..., Any]
    method: str  # on the socket. Without one it is an action, which runs in the caller's process.
    command: Command | None
    tool: Tool | None
    writes: bool | tuple[str, ...] = False  # or does if one of these is given. What only reads needs no daemon.
    session: SessionUse = ""
    scans: bool = False  # reads events rather than rows, so it should not hold up the quick queries
    indexed: bool = False  # reads the indexes, and so waits for them
    adopts_plans: bool = False  # The caller first records plans in its folder that forge has not met.

    @property
    def params(self) -> Any:
        """The struct that it takes, if it takes one."""
        shapes = (shape for name, shape in self.run.__annotations__.items() if name != "return")
        return next((shape for shape in shapes if hasattr(shape, "__struct_fields__")), None)

    def perform(self, workspace: object, values: dict[str, Any]) -> Any:
        return self.run(workspace, self.params(**values)) if self.params else self.run(workspace, **values)


def operation(
    method: str = "", *, command: Command | str = "", tool: Tool | str = "", **traits: Unpack[Traits]
) -> Callable[[Function], Function]:
    def declare(run: Function) -> Function:
        as_command = Command(command) if isinstance(command, str) else command
        as_tool = Tool(tool) if isinstance(tool, str) else tool
        declared = Operation(run, method, as_command if command else None, as_tool if tool else None, **traits)
        vars(run).setdefault("operations", []).insert(0, declared)
        return run

    return declare


def declared_in(*owners: object) -> list[Operation]:
    """The operations of some modules or classes."""
    functions = dict.fromkeys(each for owner in owners for each in vars(owner).values() if callable(each))
    return [each for function in functions for each in getattr(function, "operations", ())]


Everywhere = Annotated[bool, Cli("cover every project"), Mcp()]
SESSION = Cli("a session's id, or a unique prefix of it", "ID", reads="session")
