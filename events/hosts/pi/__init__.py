"""pi. It has no command hooks, so `extension.js` runs forge's."""

from forge.events.hosts.hooks import Dialect
from forge.events.hosts.pi.translator import Pi


class Hooks(Dialect):
    carriers = ("UserPromptSubmit", "PreStep")


TRANSLATOR, HOOKS = Pi, Hooks()
