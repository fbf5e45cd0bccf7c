"""What a call is, and the form of the table in which a host says so of its tools."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

# What an argument beside a shell's command does. An `incidental` one changes nothing, and a `plain` one is harmless.
Role = Literal["incidental", "folder", "plain", "escalation", "unknown"]
# Why a call has no ordinary result. A person `declined` it, nobody permitted it, or a hook `blocked` it.
Stop = Literal["declined", "unpermitted", "blocked", "cancelled", "timeout", "invalid", "running"]


class Setting(msgspec.Struct, frozen=True):
    name: str
    value: object
    role: Role


class Call(msgspec.Struct, kw_only=True):
    """On its own, a call of none of the kinds below."""

    name: str = ""  # of the tool
    paths: list[str] = []  # as the call gives them
    folder: str = ""  # the one that it names to work in


class Shell(Call):
    command: str
    settings: list[Setting] = []  # in order of their names, less the incidental ones

    @property
    def escalates(self) -> bool:
        return any(each.role == "escalation" and each.value for each in self.settings)


class Read(Call):
    pass


class Edit(Call):
    pass


class Search(Call):
    pattern: str


class SkillLoad(Call):
    skill: str


class Delegation(Call):
    task: str
    agent: str = ""  # the kind of subagent that it asks for


class Tool(NamedTuple):
    kind: type[Call]
    # The arguments that may hold its command, pattern, skill or task; for a `Read` or an `Edit`, its paths.
    keys: tuple[str, ...] = ()
    patch_keys: tuple[str, ...] = ()  # those that may hold a patch, which names its own files
    agent_keys: tuple[str, ...] = ()  # those that may name a kind of subagent


class Tools(NamedTuple):
    """A host's `tools.py` defines one as `TOOLS`. Hosts that share a tool's name must agree on its kind."""

    by_name: Mapping[str, Tool]
    roles: Mapping[str, Role] = {}
    defaults: tuple[str, ...] = ()  # values with which an argument asks for nothing
    # Patterns for the start of a result, which say more than its `stopped`, and which older events have in its place.
    stops: Mapping[Stop, str] = {}
    scripts: tuple[str, ...] = ()  # tools that run their commands from a script, which need not tell how they ended
    reports: str = ""  # a pattern for the path of a file that holds what a subagent saw or said
    said: str = ""  # a pattern for what comes before a person's words in the result of a call that they declined
    skill_text: str = ""  # a pattern for the start of a skill that the host injects, with its name as the one group
