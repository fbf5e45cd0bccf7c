"""DeepSeek Harness. Its hook is run by `config/install/dsh-plugin.mjs`, which users' settings name by that path."""

from forge.events.hosts.dsh.translator import Dsh
from forge.events.hosts.hooks import Dialect


class Hooks(Dialect):
    carriers = (*Dialect.carriers, "PreStep")


TRANSLATOR, HOOKS = Dsh, Hooks()
