"""A call that needs a person's yes. Each front end has its own way to ask."""

from forge.config.errors import ForgeError


class ApprovalNeeded(ForgeError):
    """Nothing was done. After a yes, the front end makes the call again with this question."""

    def __init__(self, question: str, why: str, command: str) -> None:
        next_action = f"Ask the user to run `forge-cli {command}` in their own terminal."
        super().__init__("approval_required", f"{why}, and the user cannot be asked from here", next_action)
        self.question = question
