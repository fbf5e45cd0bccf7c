"""A host that keeps its sessions in SQLite. `python -m tests.support.database_host ARGS` is forge-cli with it."""

import msgspec

from forge.config.hosts import HOSTS
from forge.config.hosts.facts import Host
from forge.events.hosts import TRANSLATORS
from forge.events.hosts.base import State, Tables, Translator

SCHEMA = """PRAGMA journal_mode = WAL;
CREATE TABLE session (id TEXT PRIMARY KEY, folder TEXT, changed INTEGER);
CREATE TABLE message (id TEXT PRIMARY KEY, session TEXT, changed INTEGER, text TEXT);
CREATE INDEX by_session ON message (session, changed);
CREATE TABLE credential (secret TEXT);"""


class Facts(Host):
    title, variable_prefix, variables, transcripts = "Ledger", "LEDGER", (), ("~/ledger/all.db",)


class Ledger(Translator[State]):
    host, state_type = "ledger", State
    tables = Tables(
        ("session", "message"),
        "SELECT id, changed, (SELECT count(*) FROM message WHERE session = session.id) FROM session",
        """SELECT message.changed, json_array(session, folder, message.id, text) FROM message
           JOIN session ON session.id = session WHERE session = :session AND message.changed >= :since ORDER BY 1""",
    )

    @staticmethod
    def recognises(record):
        return False

    def feed(self, line):
        session, folder, name, text = msgspec.json.decode(line)
        if not self.state.session:
            self.begin(session, cwd=folder)
        if text:
            self.emit(name, "user/message", {"text": text})


if __name__ == "__main__":
    HOSTS["ledger"], TRANSLATORS["ledger"] = Facts(), Ledger
    from forge.cli.main import main

    main()
