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
