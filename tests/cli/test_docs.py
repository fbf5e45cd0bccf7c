"""The README and the manual, against the product. The plan, workflow and cluster examples run with their features."""

import ast
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from forge.cli.parser import COMMANDS, parse
from forge.config.settings import SettingsFile
from tests.support.forge import ROOT
from tests.support.manual import CONSOLE, PAGES, as_printed, timeless

WRITTEN = [page for page in PAGES if page.name != "reference.md"]


def each_of(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page, *languages):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in languages]


def command_lines(block):
    """The words after each `forge-cli`, up to a comment, a pipe or a redirection."""
    found = re.findall(r"(?:^|&& |\$\(|\| )forge-cli\b([^<>|)\n]*)", block.replace("\\\n", " "), re.M)
    return [shlex.split(line, comments=True) for line in found]


def anchors(page):
    parsed = tokens(page)
    headings = (parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_anchors_resolve():
    known, broken = {page: anchors(page) for page in PAGES}, []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        inline = (child for token in tokens(page) for child in token.children or ())
        for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
            path, _, anchor = link.partition("#")
            target = Path(os.path.normpath(page.parent / path)) if path else page
            if "://" not in link and not (anchor in known.get(target, ()) if anchor else target.exists()):
                broken.append((page.name, link))
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text().partition("## Manual")[2]))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_reference_is_current():
    made = subprocess.run([sys.executable, ROOT / "scripts/reference.py"], capture_output=True, check=True).stdout
    assert made == (ROOT / "docs/reference.md").read_bytes(), "Run `make docs`."


@each_of(page for page in PAGES if CONSOLE.search(page.read_text()))
def test_the_shown_output_is_what_the_demo_prints(page):
    text = page.read_text()
    assert timeless(as_printed(text)) == timeless(text), "If the change is meant, run `make docs`."


def test_the_demo_sees_nothing_of_yours_and_leaves_nothing(forge):
    forge.lay_out("claude-headless")
    before = sorted(forge.home.rglob("*"))
    script = (
        b"forge-cli import >&2; forge-cli setup claude >&2; forge-cli sessions --all --json; forge-cli status --json"
    )
    done = forge.run("demo", stdin=script, env={"CLAUDE_CONFIG_DIR": str(forge.home / ".claude")})
    sessions, status = map(json.loads, done.stdout.splitlines()[-2:])
    (project,) = {Path(session["cwd"]) for session in sessions["sessions"]}
    assert (project.name, project.parent.exists(), Path(status["socket"]).exists()) == ("shop", False, False)
    assert sorted(forge.home.rglob("*")) == before


@each_of(WRITTEN)
def test_command_lines_parse_and_settings_load(page, tmp_path):
    for block in blocks(page, "sh"):
        lines = command_lines(block)
        assert len(lines) == len(re.findall(r"(?<![\w/_])forge-cli\b", block))
        for words in lines:
            assert parse(words).command in COMMANDS
    for block in blocks(page, "toml"):
        (tmp_path / "config.toml").write_text(block)
        assert SettingsFile(str(tmp_path / "config.toml")).current() != SettingsFile("absent").current()


def test_the_readme_connects_a_new_user(forge):
    forge.lay_out("claude-headless")
    for words in command_lines(blocks(ROOT / "README.md", "sh")[0]):
        forge.json(*words)
    assert [session["host"] for session in forge.sessions().values() if not session["parent"]] == ["claude"] * 3
    assert forge.json("setup", "--dry-run")["changes"] == []
    assert forge.json("doctor")["ok"]


def test_the_examples_of_the_clients_run(forge):
    first, second = (
        subprocess.run([sys.executable, "-c", block], capture_output=True, text=True, check=True).stdout.splitlines()
        for block in blocks(ROOT / "docs/protocol.md", "python")
    )
    stats, event, appended = map(ast.literal_eval, [*first, *second])
    assert stats == {"totalTurns": 1, "totalTokens": 0, "turnsWithErrors": 1}
    assert (event["type"], event["data"]["input"]) == ("tool/call", {"command": "make"})
    assert appended == {"position": 4, "appended": 1, "duplicates": 0}


def test_the_help_leads_with_what_a_new_user_needs_and_lists_each_command_once(forge):
    listed = re.findall(r"^  (\w+)", forge.run("--help").stdout, re.M)
    assert listed[:7] == ["demo", "import", "setup", "lessons", "keep", "search", "ui"]
    assert sorted(listed) == sorted(COMMANDS)
