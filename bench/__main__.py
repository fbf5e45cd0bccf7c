import argparse
import os
import platform
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from bench import corpus
from bench.programs import Programs

# The import goes first, since the others use the store that it leaves.
PARTS = sorted((file.stem for file in Path(__file__).parent.glob("parts/[a-z]*.py")), key=lambda p: (p != "imports", p))

parser = argparse.ArgumentParser(prog="python -m bench")
parser.add_argument("forge_cli", type=Path)
parser.add_argument("corpus", type=Path, nargs="?", help="a folder or an archive with .claude and .codex")
parser.add_argument("--only", choices=PARTS, action="append")
parser.add_argument("--earlier", type=Path, help="another version's forge-cli, as the peer of exact_search")
args = parser.parse_args()
parts = args.only or PARTS
if "appends" in parts and not shutil.which("redis-server"):
    sys.exit("redis-server is not on PATH. Install Debian's or conda-forge's package of that name.")

with tempfile.TemporaryDirectory() as scratch:
    home = Path(scratch) / "home"
    size = corpus.lay_out(args.corpus, home)
    print(f"{size / 1e6:.0f} MB of {'given' if args.corpus else 'generated'} transcripts;", end=" ")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print(f"{'':44}{'forge':>12}{'peer':>12}{'ratio':>8}  goal")
    for part in parts:
        with Programs(args.forge_cli.absolute(), home, args.earlier and args.earlier.absolute()) as programs:
            import_module(f"bench.parts.{part}").run(programs)
