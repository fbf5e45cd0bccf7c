"""Whether a call needs a person's yes. Each front end has its own way to ask."""

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.config.settings import SettingsFile


class ApprovalNeeded(ForgeError):
    """Nothing was sent. After a yes, the front end makes the call again with this question."""

    def __init__(self, question: str) -> None:
        message = "`consult_require_approval` is on, and the user cannot be asked from here"
        super().__init__("approval_required", message, "Ask the user to run `forge-cli consult` in their own terminal.")
        self.question = question


def is_required(workspace: Workspace) -> bool:
    """An agent can set a variable, so one can turn approval on but never off."""
    file = SettingsFile(workspace.client.home.settings)
    return file.current().consult_require_approval or file.for_caller({}).consult_require_approval


def declined() -> ForgeError:
    return ForgeError("approval_declined", "the user did not approve the call", "Nothing was sent. Do not try again.")
