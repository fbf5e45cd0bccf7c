"""A digest of the code that derives views and indexes, so that they are rebuilt when it changes, and only then."""

import hashlib
import re
from functools import cache
from pathlib import Path

from forge.events.hosts.calls import TABLE_FILES
from forge.events.scrub import RULES_VERSION

_HERE = Path(__file__).parent
_IMPORT = re.compile(r"^from forge\.((?:projections|events|plans)[\w.]*) import (\([^)]*\)|.*)", re.M)
_ASKING = re.compile(r"^from forge\.(?:projections\.query|events\.operation) import", re.M)
_FOR_QUERIES = ("projections/query.py", "events/operation.py")


def deriving_files() -> dict[Path, str]:
    """The views, the indexes, the engine and the tool tables, with all that they import, less what answers queries."""
    pending = [*_HERE.glob("views/*.py"), *_HERE.glob("engine/*.py"), _HERE / "indexes.py", *TABLE_FILES]
    found = {file: file.read_text("utf-8") for file in pending}
    seen = {*pending, *(_HERE.parent / name for name in _FOR_QUERIES)}
    while pending:
        for module, names in _IMPORT.findall(found[pending.pop()]):
            for file in _files(_HERE.parent / module.replace(".", "/"), names) - seen:
                seen.add(file)
                text = file.read_text("utf-8")
                if "\nVIEW = " in text or not _ASKING.search(text):
                    found[file] = text
                    pending.append(file)
    return found


def _files(module: Path, names: str) -> set[Path]:
    if not module.is_dir():
        return {module.with_suffix(".py")}
    named = (module / f"{name}.py" for name in re.findall(r"\w+", re.sub(r" as \w+", "", names)))
    return {file if file.exists() else module / "__init__.py" for file in named}


@cache
def fingerprint() -> str:
    texts = [text for _, text in sorted(deriving_files().items())]
    return hashlib.sha256("\0".join([RULES_VERSION, *texts]).encode()).hexdigest()
