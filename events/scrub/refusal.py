"""For text that must go somewhere unchanged, and so is refused where other text would be redacted."""

from forge.config.errors import ForgeError
from forge.events.scrub.secrets import redact


def require_no_secret(label: str, text: str) -> None:
    if (redacted := redact(text)) != text:
        pairs = zip(text.split("\n"), redacted.split("\n"), strict=False)
        line = next(number for number, (before, after) in enumerate(pairs, 1) if before != after)
        message = f"line {line} of the {label} holds a secret or an embedded image"
        raise ForgeError("secret_refused", message, "Put a placeholder such as $TOKEN or <token> in its place.")
