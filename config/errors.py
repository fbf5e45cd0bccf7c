from __future__ import annotations


class ForgeError(Exception):
    """A refusal or failure that the caller can act on. `code` is a stable word."""

    def __init__(self, code: str, message: str, next_action: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.next_action = next_action

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "nextAction": self.next_action}

    @classmethod
    def from_json(cls, error: dict[str, str]) -> ForgeError:
        return cls(error["code"], error["message"], error["nextAction"])


class UsageError(ForgeError):
    def __init__(self, message: str, next_action: str = "") -> None:
        super().__init__("usage", message, next_action)

    def about(self, command: str) -> UsageError:
        return UsageError(self.message, self.next_action or f"See `forge-cli {command} --help`.")


class ApprovalNeeded(ForgeError):
    """Nothing was done. Each front end asks in its own way, and after a yes makes the call again with this question."""

    def __init__(self, question: str, why: str, command: str) -> None:
        next_action = f"Ask the user to run `forge-cli {command}` in their own terminal."
        super().__init__("approval_required", f"{why}, and the user cannot be asked from here", next_action)
        self.question = question

    def declined(self) -> ForgeError:
        return ForgeError(
            "approval_declined", "the user did not approve the call", "Nothing was done. Do not try again."
        )
