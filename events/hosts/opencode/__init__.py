"""OpenCode. It has no command hooks, so `plugin.js` runs forge's."""

from forge.events.hosts.hooks import Dialect
from forge.events.hosts.opencode.translator import OpenCode


class Hooks(Dialect):
    carriers = ("UserPromptSubmit", "PreStep")


TRANSLATOR, HOOKS = OpenCode, Hooks()
