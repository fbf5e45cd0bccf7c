"""The README and the manual, against the product. The plan, workflow and cluster examples run with their features."""

import os
import re
import shlex
import subprocess
import sys
from urllib.request import urlopen

import pytest
from markdown_it import MarkdownIt

from forge.cli.parser import COMMANDS, arguments_of, parse
from forge.config.settings import Settings, SettingsFile
from forge.events.types import KNOWN
from tests.support.forge import ROOT, fixed, prompt

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page, language=None):
    return [token.content for token in tokens(page) if token.type == "fence" and language in (None, token.info)]


def command_lines(block):
    """The words after each `forge-cli`, up to a comment, a pipe or a redirection."""
    found = re.findall(r"(?:^|\$ |\$\(|\| )forge-cli\b([^<>|)\n]*)", block.replace("\\\n", " "), re.M)
    return [shlex.split(line, comments=True) for line in found]


def anchors(page):
    parsed = tokens(page)
    headings = (parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_and_anchors_resolve(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


@each_page
def test_command_lines_parse_and_settings_load(page, tmp_path):
    for block in blocks(page):
        lines = command_lines(block)
        assert len(lines) == len(re.findall(r"(?<![\w/_])forge-cli\b", block))
        for words in lines:
            assert parse(words).command in COMMANDS
    for block in blocks(page, "toml"):
        (tmp_path / "config.toml").write_text(block)
        assert SettingsFile(str(tmp_path / "config.toml")).current() != SettingsFile("absent").current()


def run_all(forge, lines):
    done = [forge.run(*words) for words in lines]
    assert [each for each in done if each.returncode] == []
    return "".join(each.stdout for each in done)


def test_the_readme_gets_a_new_user_running(forge):
    forge.lay_out("claude-headless")
    *lines, dashboard = command_lines(blocks(ROOT / "README.md", "sh")[0])
    shown = run_all(forge, [*lines, *command_lines(blocks(ROOT / "docs/agents.md", "sh")[0])])
    assert all(part in shown for part in ("The log holds", "Next: forge-cli", "added hooks", "hook reaches the daemon"))
    with forge.popen(*dashboard, "--no-open") as serving:
        try:
            with urlopen(serving.stdout.readline().split()[-1].decode()) as page:
                assert page.status == 200
        finally:
            serving.terminate()


def test_the_examples_of_keeping_a_skill_run(forge):
    for name in "ab":
        forge.append(name, prompt(f"{name}: address already in use"), *fixed(), prompt("thanks"))
    forge.env["CLAUDE_CODE_SESSION_ID"] = "b"
    lesson = forge.json("lessons")["lessons"][0]["id"]
    first, (draft, commit) = (
        command_lines(block.replace(" ID", f" {lesson}").replace(" NAME", " edited"))
        for block in blocks(ROOT / "docs/mining.md", "sh")
    )
    assert "too early to say" in run_all(forge, first)
    forge.write("skill.md", run_all(forge, [draft]).encode())
    forge.write("notes.md", b"Create the schema first.")
    shown = run_all(forge, [commit, *command_lines(blocks(ROOT / "docs/skills.md", "sh")[0])])
    assert all(part in shown for part in ("Committed edited", "Committed fix-migrations", "turns 1, 2 of b"))


def test_the_examples_of_the_clients_run(forge):
    examples = blocks(ROOT / "docs/protocol.md", "python")
    assert len(examples) == 2
    for block in examples:
        assert subprocess.run([sys.executable, "-c", block], env=os.environ, capture_output=True, check=True).stdout


def test_the_docs_name_every_command_option_setting_and_event_type():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    arguments = arguments_of(form for command in COMMANDS.values() for form in command["forms"])
    options = [name for argument in arguments for name in argument.get("options", ())]
    names = [*(f"`{name}" for name in (*COMMANDS, *Settings.__struct_fields__, *KNOWN)), *options]
    assert [name for name in names if name not in docs] == []
