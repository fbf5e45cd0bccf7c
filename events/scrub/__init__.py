"""What happens to text on its way in: secrets and images go, and very large texts are cut."""

REDACTED = "[REDACTED]"
# Raise this when the rules hide something new. The daemon then applies them to what is stored.
RULES_VERSION = "3"
