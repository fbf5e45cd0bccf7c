"""The list of hosts. Each has its facts in a module here, and its readers in `events/hosts/NAME/`."""

from forge.config.hosts.facts import Host

NAMES = ("claude", "codex", "gemini", "dsh", "opencode", "copilot", "pi", "qwen")

HOSTS: dict[str, Host] = {name: __import__(f"{__name__}.{name}", fromlist=["HOST"]).HOST for name in NAMES}


def titles(conjunction: str) -> str:
    *others, last = (host.title for host in HOSTS.values())
    return f"{', '.join(others)} {conjunction} {last}"
