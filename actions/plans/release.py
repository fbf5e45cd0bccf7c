"""The version that a changelog entry goes under."""

import json
import os
import re
import tomllib
from contextlib import suppress

from forge.actions import runner
from forge.actions.plans.listings import VERSION_HEADING
from forge.config.errors import ForgeError
from forge.plans.markdown import Document
from forge.plans.package import read_text

VERSION = re.compile(r"v?(\d{1,9}\.\d{1,9}\.\d{1,9}[\w.+-]{0,60})")
_MANIFESTS = (
    ("package.json", "version"),
    ("pyproject.toml", "project.version"),
    ("pyproject.toml", "tool.poetry.version"),
    ("Cargo.toml", "package.version"),
    ("composer.json", "version"),
)


def version_for(folder: str, changelog: str, category: str) -> str:
    """The manifest's, the latest git tag, the changelog's last entry raised, or 0.1.0."""
    return _from_manifest(folder) or _from_tag(folder) or _raised(changelog, category) or "0.1.0"


def _from_manifest(folder: str) -> str | None:
    for name, keys in _MANIFESTS:
        with suppress(ForgeError, ValueError, KeyError, TypeError, RecursionError):
            text = (read_text(os.path.realpath(os.path.join(folder, name))) or "").removeprefix("\ufeff")
            value = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
            for key in keys.split("."):
                value = value[key]
            if found := VERSION.fullmatch(str(value)):
                return found[1]
    return None


def _from_tag(folder: str) -> str | None:
    ran = runner.run(["git", "describe", "--tags", "--abbrev=0"], runner.Bounds(5), cwd=folder)
    found = VERSION.fullmatch(ran.stdout.decode(errors="replace").strip())
    return found[1] if found else None


def _raised(changelog: str, category: str) -> str | None:
    for _, found in Document(changelog).find(VERSION_HEADING):
        major, minor, patch = map(int, re.findall(r"\d{1,9}", found[1])[:3])
        return f"{major}.{minor + 1}.0" if category == "added" else f"{major}.{minor}.{patch + 1}"
    return None
