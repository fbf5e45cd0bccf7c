"""What every host in the list must do with its recordings, `tests/recordings/HOST-*`."""

import codecs
import json
import os
import random
import shutil

import pytest

from forge.config.hosts import HOSTS
from forge.config.paths import expanded, transcript_folders
from forge.config.settings import SettingsFile
from forge.daemon.sources import databases, discovery, reader, text_files
from forge.events import zstd
from forge.events.hosts import DIALECTS, TRANSLATORS
from forge.events.log.cursors import Cursor
from tests.support.forge import RECORDINGS

NAMES = sorted(path.parent.name for path in RECORDINGS.glob("*/expected.json"))


@pytest.mark.parametrize("name", HOSTS)
def test_a_host_has_a_whole_home(name):
    host = HOSTS[name]
    assert TRANSLATORS[name].host == name and DIALECTS[name].carriers
    assert any(recording.startswith(f"{name}-") for recording in NAMES)
    assert host.title and host.variable_prefix and host.setup and "{id}" in (host.resume or "{id}")
    paths = [host.folder, host.skills, host.instructions, *host.transcripts]
    paths += [path for edit in host.setup for path in edit.paths]
    assert all(expanded(path).startswith(os.environ["HOME"]) and "$" not in expanded(path) for path in paths)
    # A variable that is not declared would not reach the MCP server or the service.
    assert all(path.partition(":-")[0] in " ".join(host.variables) for path in paths if path.startswith("$"))


def assert_as_expected(forge, name):
    for session, expected in json.loads((RECORDINGS / name / "expected.json").read_text()).items():
        turns = forge.turns(session)
        assert len(turns) == len(expected["turns"])
        for turn, fields in zip(turns, expected["turns"], strict=True):
            for field, value in fields.items():
                low, high = value if isinstance(value, list) else (value, value)
                assert low <= turn[field] <= high, (session, turn["turn"], field)
        assert len(forge.marks(session)) == expected["marks"]
        if "todos" in expected:
            todos = forge.call("tasks", session=session)["todos"]
            assert [{"content": todo["content"], "status": todo["status"]} for todo in todos] == expected["todos"]


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_gives_the_right_answers_however_often_it_is_read(forge, name):
    forge.lay_out(name)
    forge.start()
    imported = forge.json("import")
    assert_as_expected(forge, name)
    assert not any(source["badLines"] or source["unknownRecords"] for source in imported["sources"])
    views = forge.views()

    assert forge.call("import")["position"] == imported["position"]
    assert forge.call("import", again=True)["position"] > imported["position"]
    assert forge.views() == views

    for folder in forge.home.glob(".*"):
        shutil.rmtree(folder)
    forge.call("rebuild")
    assert forge.views() == views


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", NAMES)
def test_pieces_in_any_order_give_the_views_of_one_clean_read(new_forge, name, seed):
    whole, pieced, chance = new_forge(), new_forge(), random.Random(f"{name}{seed}")
    whole.lay_out(name)
    files = {
        path.relative_to(whole.home): path.read_bytes() for path in sorted(whole.home.rglob("*")) if path.is_file()
    }
    whole.call("import")

    remaining = {path: content for path, content in files.items() if ".jsonl" in path.name}
    for path in files.keys() - remaining.keys():
        pieced.write(path, files[path])
    while remaining:
        path = chance.choice(list(remaining))
        size = chance.randint(1, len(files[path]) // 12)
        pieced.write(path, remaining[path][:size], "ab")
        if not (rest := remaining.pop(path)[size:]):
            pieced.call("import")
            continue
        remaining[path] = rest
        if chance.random() < 0.8:
            pieced.call("import")

    assert pieced.views() == whole.views()
    assert not any(source["badLines"] for source in pieced.call("status")["sources"])
    pieced.call("rebuild")
    assert pieced.views() == whole.views()


@pytest.mark.parametrize("name", NAMES)
def test_a_read_that_stops_after_any_record_goes_on_from_its_cursor(forge, name, monkeypatch):
    forge.lay_out(name)
    monkeypatch.setenv("HOME", str(forge.home))
    settings = SettingsFile(str(forge.folder / "config.toml")).current()

    def events_of(path, host, stops):
        found, cursor = {}, Cursor()
        while not cursor.stamp:
            for chunk in reader.read([reader.Task(os.fsencode(path), host, cursor, (1, 1, 1), settings)]):
                for batch in chunk.batches:
                    for event in batch.events:
                        found.setdefault((batch.session, batch.reading, event.id), event)
                if chunk.cursor and (chunk.cursor.stamp or stops):
                    cursor = chunk.cursor
                    break
        return found

    files = discovery.in_host_folders(transcript_folders())
    sources = [(path, file.host) for file in files for path in discovery.kind_of(file).stamps(file.path)]
    whole = [events_of(*source, stops=False) for source in sources]
    for module in (text_files, databases):
        monkeypatch.setattr(module, "PORTION_BYTES", 1 if "zst" not in "".join(dict(sources)) else 4096)
    assert any(whole) and [events_of(*source, stops=True) for source in sources] == whole


@pytest.mark.parametrize("name", NAMES)
def test_a_bom_crlf_and_blank_lines_change_nothing(new_forge, name):
    clean, untidy = new_forge(), new_forge()
    for forge in (clean, untidy):
        forge.lay_out(name)
    for path in untidy.home.rglob("*.json*"):
        packed = ".zst" in path.suffix
        content = zstd.decompress(path.read_bytes()) if packed else path.read_bytes()
        content = codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n \r\n\n")
        path.write_bytes(zstd.compress(content) if packed else content)
    clean.call("import")
    assert not any(source["badLines"] or source["unknownRecords"] for source in untidy.call("import")["sources"])
    assert untidy.views() == clean.views()
