"""An ordinary Firefox, driven through WebDriver BiDi. Playwright sends it commands that the ESR does not know."""

import json
import shutil
import subprocess
from contextlib import contextmanager, suppress

from websockets.sync.client import connect

from tests.support.forge import eventually


class RefusedError(Exception):
    pass


@contextmanager
def opened(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "Install Firefox, as with `apt install firefox-esr`."
    profile.mkdir()
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        file = profile / "WebDriverBiDiServer.json"
        server = json.loads(eventually(lambda: file.exists() and file.read_text(), 90))
        with connect(f"ws://127.0.0.1:{server['ws_port']}/session", max_size=None) as socket:
            tab = Tab(socket)
            yield tab
            assert tab.faults == []
    finally:
        process.terminate()
        process.wait()


class Tab:
    def __init__(self, socket):
        self._socket, self.faults = socket, []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(90)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        if message["type"] == "error":
            raise RefusedError(message)
        return message["result"]

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, script):
        """Nothing, if it raised or the page was being left."""
        with suppress(RefusedError):
            done = self._send(
                "script.evaluate", expression=script, target={"context": self._context}, awaitPromise=True
            )
            return done.get("result", {}).get("value")

    def until(self, selector, test="true"):
        """Waits for the first such element to pass a test, which calls it `it`."""
        return eventually(
            lambda: self.evaluate(f"(it => it && ({test}))(document.querySelector({json.dumps(selector)}))")
        )

    def click(self, selector, times=1):
        box = "it.scrollIntoView({block: 'nearest'}), r = it.getBoundingClientRect()"
        middle = f"{box}, [r.x + r.width / 2, r.y + r.height / 2].join()"
        x, y = self.until(selector, f"document.readyState == 'complete' && !it.ariaDisabled && ({middle})").split(",")
        press = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        again = [{"type": "pause", "duration": 200}, *press] * (times - 1)
        self._perform("pointer", [{"type": "pointerMove", "x": float(x), "y": float(y)}, *press, *again])

    def type(self, text):
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _perform(self, device, actions):
        actions = [{"type": device, "id": device, "actions": actions}]
        self._send("input.performActions", context=self._context, actions=actions)
