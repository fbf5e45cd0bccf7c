import pytest

from tests.support.nats import Server
from tests.support.team import Machine, start_all


@pytest.fixture
def new_server(tmp_path):
    made = []

    def make(config="", port=None, name=None):
        made.append(Server(tmp_path / (name or f"nats{len(made)}"), config, port))
        return made[-1]

    yield make
    for each in made:
        each.kill()


@pytest.fixture
def server(new_server):
    return new_server().start()


@pytest.fixture
def machine(tmp_path):
    """Makes installations that have a checkout of the project, and with a server have joined and shared it."""
    made = []

    def make(server=None, **options):
        made.append(Machine(tmp_path / f"machine{len(made)}", **options))
        return made[-1].join(server) if server else made[-1]

    yield make
    for each in made:
        each.stop()


@pytest.fixture
def machines(machine):
    def make(count, server=None):
        start_all(made := [machine() for _ in range(count)])
        return [each.join(server) for each in made] if server else made

    return make
