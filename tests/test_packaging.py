import subprocess
import sys
import zipfile

from tests.support.forge import ROOT


def test_the_wheel_holds_one_namespace_and_works_outside_the_checkout(forge, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if ".dist-info/" not in name} == {"forge"}
        wheel.extractall(tmp_path / "installed")
    forge.env["PYTHONPATH"] = str(tmp_path / "installed")
    forge.lay_out("gemini-headless")
    forge.json("import")
    assert forge.json("signals")["stats"]["totalTurns"] == 5
