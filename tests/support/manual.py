"""The manual's pages, and their `console` blocks as the demo really prints them. `make docs` renews those."""

import re
import subprocess

from tests.support.forge import CLI, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONSOLE = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.S | re.M)


def as_printed(text, command=CLI):
    """Runs all of a page's commands in one demo, and gives the page with what they printed. Each must succeed."""
    typed = [line for block in CONSOLE.findall(text) for line in re.findall(r"^\$ (.*)", block, re.M)]
    lines = ["set -e", *typed, ": done"]
    given = "".join(f"{line}\n" for line in lines)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": {"LANG": "C.UTF-8"}}
    shown = subprocess.run([*command, "demo"], input=given, encoding="utf-8", check=True, timeout=300, **pipes).stdout
    shown = re.sub(r"/\S*/forge-demo-\w+", "/tmp/forge-demo", shown)
    echoed = re.search("(.*?)".join(f"^{re.escape(line)}\n" for line in lines), shown, re.S | re.M)
    assert echoed, shown
    printed = (f"$ {line}\n{output}" for line, output in zip(typed, echoed.groups()[1:], strict=True))
    return CONSOLE.sub(lambda block: "".join(next(printed) for _ in re.findall(r"^\$ ", block[0], re.M)), text)


def timeless(text):
    return re.sub(r"\d{4}-\d\d-\d\d|\d\d:\d\d|\d+ min ago", "WHEN", text)


if __name__ == "__main__":
    for page in PAGES:
        if CONSOLE.search(text := page.read_text()) and timeless(new := as_printed(text)) != timeless(text):
            page.write_text(new)
