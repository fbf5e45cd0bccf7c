import pytest

from forge.config.errors import ForgeError
from forge.config.paths import Home, transcript_folders
from forge.config.settings import SettingsFile
from forge.config.version import is_newer


def load(tmp_path, content):
    (tmp_path / "config.toml").write_bytes(content)
    return SettingsFile(str(tmp_path / "config.toml")).current()


def test_variables_win_over_the_file_and_the_file_over_the_defaults(tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_CANDIDATE_ERRORS", "7")
    settings = load(tmp_path, b"candidate_errors = 2\ncandidate_tool_calls = 9")
    assert (settings.candidate_errors, settings.candidate_tool_calls, settings.ctx_signal_chars) == (7, 9, 800)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert load(tmp_path, b"\xef\xbb\xbf\r\ntail = false\r\n\r\n") == load(tmp_path, b"tail = false")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"exlude = []", "`exlude`; did you mean `exclude`"),
        (b"Tail = true", "did you mean `tail`"),
        (b"ctx_signal_chars = 5", "ctx_signal_chars"),
        (b"exclude = '/one'", "exclude"),
        (b"exclude = ['secret']", "absolute"),
        (b"exclude = ['/work/*']", "wildcards"),
        (b"tail = ", "config.toml"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(tmp_path, content, named):
    with pytest.raises(ForgeError, match=named):
        load(tmp_path, content)


def test_a_mistyped_variable_is_an_error_but_another_programs_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_API_TOKEN", "x")
    assert load(tmp_path, b"").tail
    monkeypatch.setenv("FORGE_EXLUDE", "/x")
    with pytest.raises(ForgeError, match="FORGE_EXCLUDE"):
        load(tmp_path, b"")


def test_exclusion_covers_subfolders_and_links_but_not_lookalikes(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "private")
    settings = load(tmp_path, b"exclude = ['~/private/']")
    verdicts = [settings.excludes(f"{tmp_path}/{name}") for name in ("private", "private/a", "link/a", "private2")]
    assert verdicts == [True, True, True, False]


def test_folders_follow_the_environment(tmp_path, monkeypatch):
    monkeypatch.delenv("FORGE_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", "/data")
    monkeypatch.setenv("CODEX_HOME", "/codex")
    assert Home().socket == "/data/forge/forge.sock"
    assert transcript_folders()["/codex/sessions"] == "codex"
    assert transcript_folders()[f"{tmp_path}/.claude/projects"] == "claude"


def test_versions_compare_as_numbers():
    assert is_newer("0.10.0", "0.9.9")
    assert not is_newer("0.1.0", "0.1.0")
