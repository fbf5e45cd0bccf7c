"""The dashboard's main paths in Firefox."""

import pytest

from tests.e2e import firefox
from tests.e2e.test_dashboard_actions import ask_approval, waiting
from tests.support.dashboard import recurring
from tests.support.forge import event, prompt, ran

IN_VIEW = "(r = it.getBoundingClientRect(), document.elementFromPoint(r.x + 2, r.y + 2) == it)"


@pytest.fixture
def tab(tmp_path):
    with firefox.opened(tmp_path / "profile") as opened:
        yield opened


def test_dismissing_committing_and_approving(forge, ui, tab):
    recurring(forge, forge.home)
    tab.goto(ui.address("/inbox"))
    tab.click("[aria-label^='Dismiss command']", times=2)
    tab.click("#said button")
    tab.until("#said", "it.textContent.includes('Brought back')")
    assert forge.json("dismiss")["findings"] == []

    tab.goto(ui.address("/draft", id=forge.call("lessons")["lessons"][0]["id"]))
    tab.until("[name=name]", "it.focus(), it.select(), true")
    tab.type("Mine\ue007")
    tab.until("#problem", "it.textContent.includes('lower-case')")
    tab.click("nav a[href^='/status']")
    tab.until("#approvals", "history.back(), true")
    tab.until("[name=name]", "it.value == 'Mine' && (it.focus(), it.select(), true)")
    tab.type("mine")
    tab.click("#draft .primary", times=2)
    tab.until("#said", "it.textContent.includes('Committed')")
    assert (forge.home / ".agents/skills/mine/SKILL.md").exists()

    for name in ("first", "later"):
        ask_approval(forge, name)
    tab.goto(ui.address("/status", scope="all"))
    tab.click("[value=approve]", times=2)
    tab.until("#said", "it.textContent.includes('Notes of first')")
    assert waiting(forge) == ["later"]


def test_searching_reading_and_following(forge, ui, tab):
    filler = "a line of output\n" * 600
    forge.append("s", prompt(), *ran("c", "make", f"{filler}zebra\n{filler}"), *(prompt(f"ask {n}") for n in range(5)))
    tab.goto(ui.address("/sessions"))
    tab.type("/zebra\ue007")
    tab.click(".hit a")
    tab.until("#turn mark", IN_VIEW)
    tab.type("kkk")
    tab.until("#turn h2", "it.innerText == 'Turn 4'")
    tab.goto(ui.address("/session", id="s"))
    forge.append("s", prompt(), event("assistant/message", text="A live word"))
    tab.until("#turn", "it.innerText.includes('A live word')")
