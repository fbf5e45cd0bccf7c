import os
import signal

import pytest

from tests.support.forge import Forge

# A shell ignores these in its background jobs, and the programs that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--stress", action="store_true", help="run tests/stress at full length")
    parser.addoption("--seed", type=int, default=1, help="the seed of tests/stress")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Tests spend much of their time waiting for the disk or for a daemon's timer."""
    return (yield) + 2


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test may see the real HOME, or a variable that points at a host's real folder."""
    for name in list(os.environ):
        if name not in ("PATH", "PYTEST_CURRENT_TEST"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FORGE_HOME", str(tmp_path / "forge"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def new_forge(tmp_path):
    """Makes installations, each with a HOME of its own, and stops their daemons afterwards."""
    made = []

    def make(home=None):
        made.append(Forge(home or tmp_path / f"home{len(made)}"))
        return made[-1]

    yield make
    for each in made:
        each.stop()


@pytest.fixture
def forge(new_forge, tmp_path):
    return new_forge(tmp_path)


@pytest.fixture
def started(forge):
    """For tests whose first command would start the daemon, which takes ten times as long."""
    forge.start()
