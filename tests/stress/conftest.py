"""Each test here has a short form, which `make test` runs, and a long one for `make stress`."""

import random

import pytest


def pytest_generate_tests(metafunc):
    if "bout" in metafunc.fixturenames:
        metafunc.parametrize("bout", range(10 if metafunc.config.getoption("stress") else 1))


@pytest.fixture
def sized(request):
    return lambda short, long: long if request.config.getoption("stress") else short


@pytest.fixture
def chance(request):
    return random.Random(f"{request.config.getoption('seed')} {request.node.name}")
