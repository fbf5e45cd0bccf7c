import pytest

from tests.support.workflows import Project


@pytest.fixture
def flow(forge, tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return Project(folder)
