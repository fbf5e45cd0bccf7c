"""Runs `forge-cli ui`, and uses it as a plain HTTP client does."""

import json
import signal
import subprocess
from html.parser import HTMLParser
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from tests.support.forge import event, fixed, prompt, ran

SCRIPT = "gh api repos/acme/shop/pulls/{}/comments --jq '.[] | {{path: .path, line: .line, body: .body}}'"
HOSTILE = (
    """<script>document.title='owned'</script><img src=x onerror="document.title='owned'"></textarea></pre>"""
    "\x1b]0;owned\x07\u202e{{ 7 * 7 }}"
)


def recurring(forge, folder, *more, prefix="s"):
    """Three sessions that share a lesson and a tool candidate."""
    for number in range(3):
        work = [*fixed(), *ran("g", SCRIPT.format(number), "[]"), *more]
        forge.append(f"{prefix}{number}", event("session/start", cwd=str(folder)), prompt("Check the app"), *work)


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.headers, self.html = response.status, response.headers, response.read().decode()
        self.text, self.tags, self.links, self.fields, self._textarea = "", [], [], {}, None
        self.feed(self.html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.append((tag, given))
        self.links += [given[name] for name in ("href", "src") if given.get(name, "#")[0] != "#"]
        if tag in ("select", "textarea"):
            self._field, self._textarea = given["name"], tag == "textarea"
        elif tag == "option" and ("selected" in given or self._field not in self.fields):
            self.fields[self._field] = given["value"]
        elif tag == "input" and given.get("type") != "checkbox":
            self.fields[given["name"]] = given.get("value", "")

    def handle_data(self, data):
        self.text += data
        if self._textarea:
            self.fields[self._field], self._textarea = data.removeprefix("\n"), False

    def link(self, start):
        return next(link for link in self.links if link.startswith(start))

    def action(self, start):
        return next(given["action"] for tag, given in self.tags if tag == "form" and given["action"].startswith(start))


class Dashboard:
    def __init__(self, forge, *words, **options):
        self.process = forge.popen("ui", "--json", *(words or ["--no-open"]), **options)
        self.url = json.loads(self.process.stdout.readline())["url"]
        self.port, self.token = urlsplit(self.url).port, self.url.partition("token=")[2]

    def path(self, path, **params):
        return f"{path}?{urlencode(params | {'token': self.token})}"

    def address(self, path, **params):
        return f"http://127.0.0.1:{self.port}{self.path(path, **params)}"

    def get(self, path, **params):
        return self.open(self.path(path, **params))

    def open(self, target, form=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        if form is not None:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        connection.request("GET" if form is None else "POST", target, form and urlencode(form), headers)
        page = Page(connection.getresponse())
        connection.close()
        return self.open(page.headers["location"]) if page.status == 303 else page

    def stop(self):
        """Returns what it printed after its address."""
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            assert not (said := b"".join(self.stop()).decode()), said
