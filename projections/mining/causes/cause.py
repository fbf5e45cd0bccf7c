"""A row of the tables beside this file."""

from typing import NamedTuple


class Cause(NamedTuple):
    """In its texts, `{name}` is the group of that name in `sign`, which must also be a word of the command."""

    title: str
    sign: str  # a pattern for a line of the output, in RE2's syntax
    advice: str | None
    command: str = ""  # a pattern that the command must have
    unless: str = ""  # a text that the line must not have
    against: str = ""  # the form of call whose success would show that this no longer holds
    when: str = ""  # to use its skill, if the error does not show what the title says
