"""From a script that agents keep rewriting to a tool, inside a real host. Run it with `make e2e`."""

import os

import pytest

from tests.e2e.model import Reply

TALLY = """python3 - <<'PY'
import csv
rows = list(csv.DictReader(open('{}.csv')))
print('rows', len(rows), 'total', sum(int(row['amount']) for row in rows))
PY"""
NOTICE = "[forge] This project has a tool for that"


@pytest.mark.parametrize("host", ["claude"], indirect=True)
def test_a_rewritten_script_becomes_a_tool_that_sessions_are_offered_until_it_is_retired(forge, host):
    def session(*replies):
        host.model.script = [*replies, Reply("Done.")]
        host.session("Add up the month's amounts.")
        assert host.model.script == []
        forge.call("import")
        return host.model.requests[-1]

    def here(*words):
        return forge.json(*words, cwd=host.project)

    forge.json("setup", host.name)
    host.after_setup()
    for number, month in enumerate(("april", "may", "june", "july"), 1):
        (host.project / f"{month}.csv").write_text(f"amount\n{number}000\n17\n")
    for month in ("april", "may", "june"):
        session(host.shell(TALLY.format(month)))
    (candidate,) = here("candidates")["candidates"]
    here("draft", candidate["id"], "--script", "tally.sh")

    about = {"name": "tally-amounts", "description": "Use to add up a CSV file", "body": "Run `scripts/tally.sh FILE`."}
    session(*host.before_mcp(), host.mcp("skill_commit", **about, scripts=["tally.sh"], candidate=candidate["id"]))
    (host.project / "tally.sh").unlink()
    (tool,) = here("tools")["tools"]
    assert (tool["status"], tool["uses"]) == ("forged", 0)

    request = session(host.shell(f"{os.path.relpath(tool['script'], host.project)} july.csv"))
    assert ("tally-amounts" in host.model.requests[-2], "rows 2 total 4017" in request) == (True, True)
    assert NOTICE not in request
    rewriting = [host.shell(TALLY.format("july")), host.shell("sleep 0.3")]
    assert session(*rewriting, *rewriting).count(NOTICE) == 1
    (tool,) = here("tools")["tools"]
    assert (tool["uses"], tool["rewrites"], tool["tokensSaved"] > 0) == (1, 2, True)

    here("skills", "retire", "tally-amounts")
    assert "tally-amounts" not in session(*rewriting)
    assert not os.path.exists(tool["script"])
