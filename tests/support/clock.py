"""A wall clock that can be set back for one installation's processes."""

SHIFTED_CLOCK = """
import pathlib, time
real = time.time_ns
time.time_ns = lambda: real() - int(pathlib.Path(__file__).with_name("behind").read_text()) * 10**9
time.time = lambda: time.time_ns() / 1e9
"""


def set_back(forge, seconds):
    """The first call must come before the daemon starts."""
    forge.write("clock/sitecustomize.py", SHIFTED_CLOCK.encode())
    forge.write("clock/next", str(seconds).encode()).rename(forge.home / "clock/behind")
    forge.env["PYTHONPATH"] = str(forge.home / "clock")
