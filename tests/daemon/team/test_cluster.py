"""The production set-up, as docs/team.md gives it, on three real servers."""

import re
import ssl

import nats.errors
import pytest
import trustme

from forge.daemon.team import parcels
from forge.events.model import digest
from tests.support.forge import ROOT, eventually, prompt
from tests.support.nats import free_ports
from tests.support.team import KEY, settle


@pytest.fixture
def cluster(new_server, tmp_path):
    def start(origins):
        """`origins` has each user's."""
        config = re.search(r"```conf\n(.*?)```", (ROOT / "docs/team.md").read_text(), re.S)[1]
        user = re.search(r"  \{ user: alice.*\n  \} \}\n", config, re.S)[0]
        # carol has what the docs give a CI job, once the stream exists.
        denied = ", ".join(f'"forge.KEY.{origins[name]}.>"' for name in ("alice", "bob"))
        job = re.sub(r"publish: (\[.*\])", rf"publish: {{ allow: \1, deny: [{denied}] }}", user, flags=re.S)
        job = re.sub(r".*STREAM.CREATE.*\n", "", job).replace("ORIGIN", "*")
        users = (
            (job if name == "carol" else user)
            .replace("alice", name)
            .replace("PASSWORD", f"{name}-s3cret")
            .replace("ORIGIN", origin)
            for name, origin in origins.items()
        )
        config, ports = config.replace(user, "".join(users).replace("KEY", KEY)), free_ports(6)
        for number in range(3):
            config = config.replace(f"n{number + 1}.example.org:6222", f"127.0.0.1:{ports[number]}")
        config = config.replace("store_dir: /var/lib/nats, ", "")
        authority = trustme.CA()
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        servers = []
        for number in range(3):
            server = new_server(
                config.replace("0.0.0.0:6222", f"127.0.0.1:{ports[number]}"), ports[3 + number], f"n{number + 1}"
            )
            issued = authority.issue_cert("127.0.0.1")
            issued.cert_chain_pems[0].write_to_path(server.folder / "server.pem")
            issued.private_key_pem.write_to_path(server.folder / "server.key")
            authority.cert_pem.write_to_path(server.folder / "ca.pem")
            servers.append(server.start())
        eventually(lambda: any("new metadata leader" in (each.folder / "log").read_text() for each in servers), 60)
        return servers

    return start


def test_with_credentials_tls_and_permissions_losing_the_leader_and_a_daemon_loses_and_doubles_nothing(
    cluster, machines, tmp_path
):
    team = dict(zip(("alice", "bob", "carol"), machines(3), strict=True))
    alice, bob, carol = team.values()
    servers = cluster({name: each.origin for name, each in team.items()})
    url, trust = servers[0].url.replace("nats:", "tls:"), ("--ca", tmp_path / "ca.pem")

    def ask_as(name, server, work):
        context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        return server.ask(work, tls=context, user=name, password=f"{name}-s3cret", inbox_prefix=f"_INBOX.{name}")

    wrong = alice.error("team", "join", url.replace("//", "//alice:wrong-s3cret@"), *trust)
    assert "Authorization" in wrong["message"] and "s3cret" not in str(wrong)
    assert "certificate" in alice.error("team", "join", url.replace("//", "//alice:alice-s3cret@"))["message"]
    for name, each in team.items():
        words = ("team", "join", url, *trust, "--user", name, "--password-file", "-")
        eventually(
            lambda each=each, name=name, words=words: (
                each.run(*words, stdin=f"{name}-s3cret".encode()).returncode == 0
                and len(each.call("team/status")["servers"]) == 3
            ),
            60,
        )
    for each in (alice, bob):
        each.share().work("s")
        each.work("regretted", "hush" if each is alice else "kept")
    settle(alice, bob)
    assert alice.team()["replicas"] == 3

    name = eventually(lambda: ask_as("alice", servers[0], lambda js: js.stream_info(f"forge-{KEY}")).cluster.leader)
    leader = next(each for each in servers if each.name == name)
    for number in range(120):
        for each in (alice, bob):
            each.append("s", *(prompt(f"{number}.{part} " + digest(f"{number}.{part}") * 50) for part in range(20)))
        if number == 30:
            leader.kill()
        if number in (15, 80):
            alice.kill()
            alice.start()
    alice.call("forget", session="regretted", yes=True)
    settle(alice, bob, carol.share())
    assert alice.history().keys() == bob.history().keys() | {(alice.origin, "regretted")}
    for key in ((alice.origin, "s"), (bob.origin, "s")):
        assert len(carol.history()[key]) == 6 + 2400
        assert alice.history()[key] == bob.history()[key] == carol.history()[key]
    assert [name for name in carol.sessions() if "regretted" in name] == [f"regretted@{bob.origin}"]
    assert [each.team()["incidents"] for each in team.values()] == [[], [], []]

    survivor, bobs = (
        next(each for each in servers if each is not leader),
        parcels.subject(KEY, bob.origin, "s", "events"),
    )
    eventually(lambda: b"hush" not in survivor.stored_bytes("**/streams/*/msgs/*"))
    assert b'"kept"' in survivor.stored_bytes("**/streams/*/msgs/*")
    for name in ("alice", "carol"):
        with pytest.raises(nats.errors.TimeoutError):  # The server drops what is not permitted.
            ask_as(name, survivor, lambda js: js.publish(bobs, b"", timeout=0.5))
    bob.call("team/share", cwd=str(bob.checkout("other", "git@example.org:team/other.git")), yes=True)
    eventually(lambda: "team/other: permissions violation" in str(bob.call("status")["problems"]))
    carol.work("job")
    settle(carol)
    eventually(lambda: "job" in bob.names())
    for name, each in team.items():
        (each.folder / "team.json").unlink()
        assert f"{name}-s3cret".encode() not in each.stored_bytes() + str(each.call("status")).encode()
