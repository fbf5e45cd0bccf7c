import json
import subprocess
from importlib import import_module

import pytest

from forge.config.hosts import NAMES


@pytest.fixture(params=NAMES)
def host(request, forge):
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if [link["ifname"] for link in links if "ifname" in link] != ["lo"]:
        pytest.exit("The hosts would reach their vendors. Run `make e2e`.", 1)
    project = forge.home / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / "check.sh").write_text(
        "test -d generated || { echo 'error: generated: No such file or directory' >&2; exit 3; }"
    )
    host = import_module(f"tests.e2e.hosts.{request.param}").DRIVER(forge, project)
    yield host
    host.model.shutdown()
