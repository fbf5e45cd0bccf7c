"""What there is to say about a host. Every command loads this, so it imports nothing.

A path is written as in a shell: `~/.agent`, or `${AGENT_HOME:-~/.agent}/skills`.

In what `setup` writes, these strings are replaced by what they stand for:

    "<hook_line>"   the hook as a shell command      "<program>"    the MCP server's program
    "<hook_words>"  the hook as a list of words      "<arguments>"  its arguments
    "<installed>/NAME"  a file in `config/install`   "<command>"    both in one list
                                                     "<variables>"  its environment
"""

SHARED_SKILLS = "${DSH_AGENTS_HOME:-~/.agents}/skills"  # gets every skill, whichever hosts are installed
PLAIN_SERVER: dict[str, object] = {"command": "<program>", "args": "<arguments>", "env": "<variables>"}


class Edit:
    """Something that `setup` puts in a file: the first of `paths` that exists, or else the first."""

    def __init__(self, part: str, paths: str | tuple[str, ...]) -> None:
        self.part, self.paths = part, (paths,) if isinstance(paths, str) else paths


class Hooks(Edit):
    """Entries in a JSON file, as `hooks.EVENT[].hooks[]`. Name no event that comes before a call: it could block it."""

    def __init__(self, paths: str, events: tuple[str, ...], timeout: int) -> None:
        super().__init__("hooks", paths)
        self.events, self.timeout = events, timeout


class Server(Edit):
    """The entry `KEY.forge` of a JSON or TOML file."""

    def __init__(self, paths: str | tuple[str, ...], key: str, entry: dict[str, object] = PLAIN_SERVER) -> None:
        super().__init__("MCP server", paths)
        self.key, self.entry = key, entry


class Rows(Edit):
    """One item of a YAML file that holds a list."""

    def __init__(self, part: str, paths: str, item: dict[str, object]) -> None:
        super().__init__(part, paths)
        self.item = item


class OwnFile(Edit):
    """A file that is all forge's: a JSON object, or a copy of the named file in `events/hosts/NAME/`.

    It must hold "<hook_line>" or "<hook_words>", by which it is known again.
    """

    def __init__(self, part: str, paths: str, content: dict[str, object] | str) -> None:
        super().__init__(part, paths)
        self.content = content


class Switch:
    """A setting of the user's that turns forge's links off: by its value, or as a list that has or lacks forge."""

    def __init__(self, path: str, key: str, off: bool | str) -> None:
        self.path, self.key, self.off = path, key, off


LISTS_FORGE, OMITS_FORGE = "lists forge", "omits forge"


class Trust:
    """Where a host notes which hooks the user has trusted, in keys that hold `FILE:EVENT:PLACE:`."""

    def __init__(self, path: str, key: str, advice: str) -> None:
        self.path, self.key, self.advice = path, key, advice


class Plugins:
    """The file that lists where plugins are installed, and the settings that switch them on."""

    def __init__(self, installed: str, settings: str, project_settings: tuple[str, ...]) -> None:
        self.installed, self.settings, self.project_settings = installed, settings, project_settings


class Host:
    title: str
    folder: str  # If it exists, or a program has the host's name, the host is installed.
    variables: tuple[str, ...]  # each `${NAME:-DEFAULT}` that the paths use
    file_variables: tuple[str, ...] = ()  # names of those whose relative value is beside their default
    transcripts: tuple[str, ...]  # folders, or an SQLite file
    skills: str  # the user's own
    project_skills: str = ".agents/skills"
    more_skills: tuple[str, ...] = ()  # folders that it also reads, and that forge puts nothing in
    more_project_skills: tuple[str, ...] = ()
    bundled_skills: str | None = None  # where it keeps those that come with it
    plugins: Plugins | None = None
    hides_manual_skills = False  # It does not list one that has `disable-model-invocation`.
    instructions: str  # the user's own
    project_instructions: tuple[str, ...] = ("AGENTS.md",)  # the files that it reads in a project, its own first
    reads_first_only = False  # of those that exist
    resume: str | None = None  # a command, with `{id}`
    worktrees: str | None = None  # where in a project it makes checkouts of its own
    plugin_folder: str | None = None  # where in a project an earlier plugin kept what `import` takes over

    variable_prefix: str  # what the names of its variables start with, before an underscore
    session_variable: str | None = None  # names the session in the agent's shell or in an MCP server
    shell_variables: tuple[str, ...] = ()  # set only in the agent's shell
    terminal_variables: tuple[str, ...] = ()  # set there, but also in people's terminals

    mcp_client_words: tuple[str, ...] = ()  # in its MCP client's name, if the host's name is not
    mcp_session_key: str | None = None  # in a request's `_meta`
    mcp_call_key: str | None = None  # likewise; a client that leaves it out is a program that writes no transcript

    setup: tuple[Edit, ...]  # besides the skill
    after_setup: str | None = None  # what the user must still do
    switches: tuple[Switch, ...] = ()
    trust: Trust | None = None
