"""What one real host learned reaches the others. Run it with `make e2e`."""

from importlib import import_module

from forge.config.hosts import NAMES
from tests.e2e.model import Reply


def test_an_error_that_was_fixed_in_one_host_gets_its_hint_in_the_next(forge, host):
    other = import_module(f"tests.e2e.hosts.{NAMES[NAMES.index(host.name) - 1]}").DRIVER(forge, host.project)
    try:
        other.model.script = [
            other.shell("sh check.sh"),
            other.shell("mkdir -p generated && sh check.sh"),
            Reply("Done."),
        ]
        other.session("Make the check pass.")
    finally:
        other.model.shutdown()
    forge.json("setup", host.name)
    host.after_setup()
    assert forge.json("search", "generated", cwd=host.project)["hits"]

    (host.project / "generated").rmdir()
    host.model.script = [host.shell("sh check.sh"), host.shell("sleep 0.3"), Reply("Seen.")]
    host.session("Check again.")
    assert host.model.requests[-1].count("[forge] This error has happened") == 1
    assert "mkdir -p generated" in host.model.requests[-1]
    assert {session["host"] for session in forge.sessions().values()} == {host.name, other.name}
