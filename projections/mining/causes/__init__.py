"""Causes that are the same in every project, each with its advice. They need no fix in the history to be confirmed."""

from forge.projections.mining.causes import git, shells, tools
from forge.projections.mining.causes.cause import Cause as Cause
from forge.projections.mining.causes.git import IGNORED as IGNORED
from forge.projections.mining.causes.shells import BACKTICKS as BACKTICKS
from forge.projections.mining.causes.shells import DRIFT as DRIFT
from forge.projections.mining.causes.shells import JOINED_LINES as JOINED_LINES

CAUSES = (*shells.CAUSES, *git.CAUSES, *tools.CAUSES)
