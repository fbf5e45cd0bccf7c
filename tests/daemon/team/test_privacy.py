from contextlib import closing

import msgspec
import pytest
import trustme

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.daemon.team import membership
from forge.events.log import erase
from forge.events.log.database import column, open_for_writing, set_meta, transaction
from forge.events.model import DECISIONS
from forge.events.projects import project_of
from tests.support.forge import event, eventually, prompt, ran
from tests.support.team import KEY, settle
from tests.support.transcripts import Claude


def commit(machine, name, body, *words, cwd=None):
    words = ("commit", name, "--description", "When it applies", "--body-file", "-", *words)
    return machine.json(*words, stdin=body.encode(), cwd=cwd or machine.project)


def test_nothing_is_sent_before_a_share_and_nothing_of_another_project_after(server, machine):
    ours = machine()
    private = ours.checkout("private", "git@example.org:me/private.git")
    nested = ours.checkout(f"{ours.project.name}/vendor/nested", "git@example.org:me/nested.git")
    ours.work("shared", "public words, password=hunter2secret")
    ours.work("private", "hush", cwd=private)
    ours.work("nested", "hush", cwd=nested)
    ours.work("subagent-of-private", "hush", parent="private")
    ours.work("subagent-in-private", "hush", cwd=private, parent="shared")
    ours.work("orphan", "hush", parent="unknown")
    ours.append("nowhere", prompt("hush"))
    ours.work("deleted-folder", "hush", cwd=ours.project / "vendor/gone")
    pushed = ran("push", "git push", "To example.org:team/app.git")
    ours.append("joined-worktree", event("session/start", cwd="/gone/task"), prompt("hush"), *pushed)
    assert ours.sessions()["joined-worktree"]["project"] == str(ours.project)
    ours.work("id-used-again")
    ours.work("id-used-again", "hush", cwd=private)
    modules = ours.project / ".git/modules/module"
    ours.write(modules / "config", b'[remote "origin"]\nurl = git@example.org:me/module.git')
    ours.write(modules / "HEAD", b"ref: refs/heads/main")
    (modules / "objects").mkdir()
    module = ours.write(ours.project / "module/.git", b"gitdir: ../.git/modules/module").parent
    ours.work("in-submodule", "hush", cwd=module)
    commit(ours, "of-submodule", "hush", "--scope", "project", cwd=module)
    ours.append(DECISIONS, event("tool-candidate/change", project=project_of(str(module)), tool="hush"))
    ours.append("own-parent", event("session/start", parent="own-parent"), prompt("hush"))
    ours.append("subagent", event("session/start", parent="shared"), prompt("public too"))
    original = Claude("z", cwd=private).turn("hush")
    original.write(ours)
    original.fork("old-fork", cwd=str(ours.project)).turn("hush again").write(ours)
    ours.call("import")
    commit(ours, "own", "hush")
    commit(ours, "elsewhere", "hush", "--scope", "project", cwd=private)
    commit(ours, "drawn", "hush", "--scope", "project", "--session", "private", "--turns", "1")
    ours.change("drawn", why="hush", turns=ours.ask("turns/names", session="private", turns=[1])["names"])
    ours.change("plain", why="public reason", extra="hush")
    ours.append(DECISIONS, event("tool-candidate/change", project=str(private), tool="hush"))
    ours.append(DECISIONS, event("turn/distilled", turns=[{"session": "hush", "id": "hush"}]))
    ours.write(f"{ours.project.name}/.git/config", b'[remote "origin"]\nurl = git@example.org:me/earlier.git')
    ours.work("earlier-repository-here", "hush")
    ours.checkout(ours.project.name, "git@example.org:team/app.git")

    ours.json("team", "join", server.url)
    refusal = ours.error("team", "share", cwd=ours.project)
    assert refusal["code"] == "confirmation_required"
    assert all(part in refusal["message"] for part in ("example.org/team/app", "2 sessions", "1 ledger change"))
    assert ours.error("team", "share", "--yes")["code"] == "no_remote"
    assert ours.json("team", "flush")["projects"] == []
    assert server.ask(lambda js: js.streams_info()) == []

    assert "sends this to" in ours.run("team", "share", "--yes", cwd=ours.project).stdout
    settle(ours)
    assert ours.team()["withheld"] == 10
    assert "stay here, as they name no folder" in ours.run("team", "flush").stdout
    ours.json("team", "unshare", cwd=ours.project)
    ours.append("shared", prompt("hush after unsharing"))
    settle(ours)
    stored = server.stored_bytes()
    assert all(text in stored for text in (b"public words", b"public too", b"public reason"))
    assert not [text for text in (b"hush", b"hunter2", b"private") if text in stored]

    ours.work("unknown", "found at last")
    settle(ours.share())
    assert b'"session":"orphan"' in server.text(KEY)


def test_a_fork_whose_original_turns_out_to_be_private_is_taken_back(server, machine):
    ours = machine(server)
    original = Claude("z", cwd=ours.checkout("private", "git@example.org:me/private.git")).turn("hush").turn("more")
    original.fork("a", start=4, cwd=str(ours.project)).turn("own").write(ours)
    settle(ours)
    assert b"output of more" in server.text(KEY)
    original.write(ours)
    settle(ours)
    assert b"output of more" not in server.stored_bytes()


def test_a_session_stays_shared_until_it_is_started_in_another_project(server, machine):
    ours = machine(server)
    (folder := ours.project / "build").mkdir()
    Claude("z", cwd=folder).turn("one").write(ours)
    ours.work("job", "public")
    settle(ours)
    folder.rmdir()
    ours.call("import", again=True)
    ours.work("job", "hush", cwd=ours.checkout(ours.project.name, "git@example.org:me/private.git"))
    settle(ours)
    assert b"output of one" in server.text(KEY) and b"hush" not in server.stored_bytes()
    assert ours.team()["withheld"] == 1


def test_excluding_a_folder_takes_its_sessions_back_until_that_is_undone(server, machine):
    ours = machine(server)
    (folder := ours.project / "secret").mkdir()
    ours.work("s", "hush", cwd=folder)
    for number, excluded in enumerate(([], [str(folder)], [])):
        ours.configure(f"exclude = {excluded}")
        ours.work(f"other{number}")
        settle(ours)
        assert (b"hush" in server.stored_bytes(), ours.team()["withheld"]) == (not excluded, len(excluded))


def test_a_session_that_had_moved_into_a_folder_is_taken_back_when_that_is_excluded(server, machine):
    ours = machine(server)
    (folder := ours.project / "clients/acme").mkdir(parents=True)
    for name in ("moved", "changed", "stayed"):
        ours.work(name, f"words of {name}")
    ours.append("moved", event("session/start", movedTo=str(folder.parent)))
    ours.append("moved", *ran("c", "cd acme && cat notes", "hush"))
    ours.append("changed", *ran("c", "cd clients/acme && cat notes", "hush"))
    for number, excluded in enumerate(([], [str(folder)], [])):
        ours.configure(f"exclude = {excluded}")
        ours.work(f"other{number}")
        settle(ours)
        stored = server.stored_bytes()
        assert (b"hush" in stored, ours.team()["withheld"]) == (not excluded, 2 * len(excluded))
        assert b"words of stayed" in stored


def test_what_new_rules_redact_leaves_the_stream_too(server, machine):
    def as_if_earlier_rules_had_missed_it(_, stored):
        text = msgspec.json.encode(stored.data).replace(b"MARK", b"DB_PASSWORD=hush99")
        return msgspec.structs.replace(stored, data=msgspec.json.decode(text))

    def with_the_daemon_stopped(change):
        ours.stop()
        with closing(open_for_writing(Home(ours.folder).database)) as db, transaction(db):
            change(db)

    ours = machine()
    ours.work("s", "public words MARK")
    ours.change("deploy", note="public note MARK")
    with_the_daemon_stopped(
        lambda db: erase.rewrite(db, column(db, "SELECT last FROM blocks"), as_if_earlier_rules_had_missed_it)
    )
    settle(ours.join(server), early := machine(server))
    assert b"hush99" in server.stored_bytes()

    with_the_daemon_stopped(lambda db: set_meta(db, "redaction", "1"))
    settle(ours, early, late := machine(server))
    assert b"hush99" not in server.stored_bytes()
    for each in (early, late):
        assert each.names() == {"s"}
        assert [entry["notes"] for entry in each.ledger()] == [["public note DB_PASSWORD=[REDACTED]"]]


def test_forget_reaches_the_stream_and_every_machine(server, machine, machines):
    ours, online, offline, unsharing = machines(4, server)
    original = Claude("z", cwd=ours.project).turn("hush one")
    original.add("progress", data={"agentId": "sub", "message": Claude("x").user("hush sub").records[0]})
    original.fork("a").turn("kept").write(ours)
    settle(ours, offline)  # This one has the fork's copies, and will never see their original.
    offline.stop()
    original.write(ours)
    ours.work("second", "shush")
    settle(ours, online, unsharing)
    unsharing.call("team/unshare", cwd=str(unsharing.project))
    assert all(b"hush one" in each.stored_bytes() for each in (server, online, unsharing))

    ours.call("forget", session="z", yes=True)
    settle(ours)
    server.kill()
    ours.call("team/unshare", cwd=str(ours.project))
    ours.call("forget", session="second", yes=True)
    assert ours.team()["unforgotten"] == 1
    assert ours.error("team", "leave")["code"] == "confirmation_required"
    ours.kill()
    server.start()
    ours.start()
    settle(ours, online, offline, late := machine(server))
    assert b"hush" not in server.stored_bytes()
    for each in (online, offline, late):
        assert each.turns(f"a@{ours.origin}", "prompt") == [("kept",)] and each.names() == {"a"}
        assert each.ask("search", query="hush")["hits"] == []
        assert b"hush" not in each.stored_bytes()
    eventually(lambda: unsharing.names() == {"a"} and b"hush" not in unsharing.stored_bytes())


def test_forgetting_a_fork_leaves_its_original_shared(server, machine):
    ours = machine(server)
    original = Claude("z", cwd=ours.project).turn("one")
    original.write(ours)
    original.fork("a").turn("hush").write(ours)
    settle(ours)
    ours.call("forget", session="a", yes=True)
    original.user("two").write(ours)
    settle(ours)
    assert (
        b'"two"' in server.text(KEY) and b"output of one" in server.text(KEY) and b"hush" not in server.stored_bytes()
    )


def test_forgetting_a_teammates_session_is_for_this_machine_alone(server, machines):
    ours, theirs = machines(2, server)
    theirs.work("s", "hush")
    settle(theirs, ours)
    ours.json("forget", "--project", ours.project, "--yes")
    theirs.append("s", prompt("hush more"))
    settle(ours, theirs)
    assert b"hush" not in ours.stored_bytes()
    assert len(theirs.turns("s")) == 2 and b"hush" in server.text(KEY)


def test_consent_is_for_one_team_and_credentials_go_on_leaving(new_server, machine):
    first, second = new_server().start(), new_server('authorization { token: "t0ken-of-ours" }').start()
    ours = machine(first)
    ours.work("s", "hush")
    settle(ours)
    assert ours.json("team", "join", first.url)["projects"][0]["shared"]
    joined = ours.json("team", "join", second.url, "--password-file", "-", stdin=b"\xef\xbb\xbft0ken-of-ours\r\n")
    assert joined["unshared"] == ["example.org/team/app"]
    settle(ours)
    assert b"hush" not in second.stored_bytes()
    assert (ours.folder / "team.json").stat().st_mode & 0o777 == 0o600
    assert ours.json("team", "leave")["joined"] is False
    assert b"t0ken" not in ours.stored_bytes()

    ours.call("forget", session="s", yes=True)
    assert not ours.json("team", "join", first.url)["projects"][0]["shared"]
    settle(ours)
    assert b"hush" not in first.stored_bytes()


def test_tls_is_never_given_up_and_a_client_certificate_is_shown(server, new_server, machine):
    ours, authority = machine(), trustme.CA()
    strict = new_server("tls { cert_file: both.pem, key_file: both.pem, ca_file: ca.pem, verify: true }")
    authority.cert_pem.write_to_path(ca := strict.folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both := strict.folder / "both.pem")
    plain_url, strict_url = (each.url.replace("nats:", "tls:") for each in (server, strict.start()))
    for url in (plain_url, strict_url):
        assert ours.error("team", "join", url, "--ca", ca)["code"] == "team_unreachable"
    assert not (ours.folder / "team.json").exists()
    ours.json("team", "join", strict_url, "--ca", ca, "--cert", both, "--key", both)
    ours.share().work("s", "over tls")
    settle(ours)
    assert b"over tls" in strict.stored_bytes()


@pytest.mark.parametrize(
    "url",
    ["nats://nats.invalid", "me:hunter2@nats.invalid:1", "nats://127.0.0.1.invalid", "localhost.invalid", "0.0.0.0"],
)
def test_plain_text_to_another_host_is_refused(url):
    with pytest.raises(ForgeError) as refusal:
        membership.address(url)
    assert refusal.value.code == "insecure_url" and "hunter2" not in refusal.value.message


@pytest.mark.parametrize(
    "url",
    [
        "",
        "http://localhost",
        "ws://localhost",
        "nats://me:hunter2/x@localhost",
        "nats://me:hunter2#@localhost",
        "nats://[::1",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(ForgeError) as refusal:
        membership.address(url)
    assert refusal.value.code == "invalid_url" and "hunter2" not in refusal.value.message


def test_loopback_and_tls_are_allowed():
    urls = ["localhost", "NATS://127.0.0.2:1/", "nats://[::1]:5", "tls://a:p%40ss@Nats.invalid"]
    found = [membership.address(url) for url in urls]
    assert [each.server.url for each in found] == [
        "nats://localhost:4222",
        "nats://127.0.0.2:1",
        "nats://[::1]:5",
        "tls://nats.invalid:4222",
    ]
    assert found[-1][1:] == ("a", "p@ss")


def test_the_command_refuses_plain_text_before_it_does_anything(machine):
    ours = machine()
    assert ours.error("team", "join", "nats://nats.invalid")["code"] == "insecure_url"
    assert not ours.folder.exists()


def test_a_skill_is_an_offer_until_it_is_accepted(server, machines):
    ours, theirs = machines(2, server)
    commit(theirs, "deploy", "Run `make deploy`.", "--scope", "project")
    settle(theirs, ours)
    (offer,) = ours.json("team", "offers", cwd=ours.project)["offers"]
    assert (offer["name"], offer["origin"], offer["installed"]) == ("deploy", theirs.origin, False)
    assert not list(ours.home.rglob("SKILL.md")) and ours.ask("skills")["skills"] == []
    assert "Run `make deploy`." in ours.run("team", "offers", "deploy", cwd=ours.project).stdout

    ours.json("team", "accept", "deploy", cwd=ours.project)
    ours_file, theirs_file = (each.project / ".agents/skills/deploy/SKILL.md" for each in (ours, theirs))
    assert ours_file.read_text() == theirs_file.read_text()
    assert ours.ask("team/offers")["offers"][0]["installed"]
    for action in ("retire", "restore"):  # An accepted skill is not offered back.
        ours.json("skills", action, "deploy", cwd=ours.project)
    settle(ours)
    commit(theirs, "deploy", "Run `make ship`.", "--scope", "project")
    settle(theirs, ours)
    assert "make deploy" in ours_file.read_text() and theirs.ask("team/offers")["offers"] == []
    assert ours.error("team", "accept", offer["id"], cwd=ours.project)["code"] == "offer_not_found"

    commit(ours, "deploy", "My own way.", "--scope", "project")
    assert ours.error("team", "accept", "deploy", cwd=ours.project)["code"] == "skill_exists"
    theirs.json("skills", "retire", "deploy", cwd=theirs.project)
    settle(theirs, ours)
    assert ours.ask("team/offers")["offers"] == [] and "My own way." in ours_file.read_text()


def test_a_forgotten_skill_and_ledger_entry_leave_the_stream_and_the_teammates(server, machine):
    ours, theirs = machine(server), machine(server)
    commit(ours, "gone", "hush", "--scope", "project")
    commit(ours, "stays", "public", "--scope", "project")
    ours.change("gone", why="hush")
    ours.change("stays", why="public")
    settle(ours, theirs)
    assert b"hush" in theirs.stored_bytes()
    assert b".agents" not in server.stored_bytes()
    for kind in ("--skill", "--tool"):
        ours.json("forget", kind, "gone", "--yes", cwd=ours.project)
    late = machine(server)
    settle(ours, theirs, late)
    assert not [each for each in (server, ours, theirs, late) if b"hush" in each.stored_bytes()]
    for each in (theirs, late):
        assert [offer["name"] for offer in each.ask("team/offers")["offers"]] == ["stays"]
        assert [entry["tool"] for entry in each.ledger()] == ["stays"]
        assert each.team()["incidents"] == []
    theirs.json("forget", "--skill", "stays", "--yes", cwd=theirs.project)
    settle(theirs, late)
    assert [len(each.ask("team/offers")["offers"]) for each in (theirs, late)] == [0, 1]
