"""An installation with a checkout of a project that others have too."""

import msgspec

from forge.daemon.team import membership
from forge.events.model import DECISIONS, digest
from tests.support.forge import Forge, event, fixed, prompt

REMOTE = "example.org/team/app"
KEY = digest(REMOTE)


class Machine(Forge):
    def __init__(self, home, remote="git@example.org:team/app.git"):
        super().__init__(home)
        self.project = self.checkout(f"{home.name}-app", remote)

    def checkout(self, name, remote):
        self.write(f"{name}/.git/config", f'[remote "origin"]\n\turl = {remote}\n'.encode())
        return self.home / name

    def join(self, server):
        """What `team join` leaves, without the time that the command takes."""
        self.write(
            "forge/team.json", msgspec.json.encode(membership.Membership([membership.address(server.url).server]))
        )
        self.call("team/reload")
        return self.share()

    def share(self):
        self.call("team/share", cwd=str(self.project), yes=True)
        return self

    @property
    def origin(self):
        return self.call("status")["origin"]

    def ask(self, query, /, **params):
        return self.call(query, cwd=str(self.project), **params)

    def names(self):
        """The sessions' ids, as their origins call them."""
        return {name.partition("@")[0] for name in self.sessions()}

    def team(self):
        return self.call("team/status")["projects"][0]

    def work(self, session, text="go", cwd=None, **start):
        """A session with an error and its fix."""
        return self.append(
            session, event("session/start", cwd=str(cwd or self.project), **start), prompt(text), *fixed()
        )

    def change(self, tool, **fields):
        self.append(DECISIONS, event("tool-candidate/change", project=str(self.project), tool=tool, **fields))

    def ledger(self):
        return [entry | {"project": None, "evidence": len(entry["evidence"])} for entry in self.ask("tools")["tools"]]

    def history(self):
        """Every session's events, without what is particular to this log."""
        found = {}
        for each in self.events():
            if each["session"] != DECISIONS:
                data = None if each["type"] == "session/start" else each["data"]
                found.setdefault((each["origin"], each["session"]), []).append((each["seq"], each["id"], data))
        return found


def start_all(machines):
    for each in machines:
        each.start()


def settle(*machines):
    """All send, and then all have read what the others sent."""
    for each in (*machines, *machines[:-1]):
        result = each.call("team/flush", timeout=90)
        assert result["ok"] and result["caughtUp"], result
