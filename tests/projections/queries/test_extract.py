import pytest

from tests.support.forge import event, prompt, ran


@pytest.fixture
def session(forge):
    failure = "compiling\n" * 2000 + "error: the cause"
    forge.append("s", prompt("first ask"), *ran("a", "make", failure, 2), event("assistant/message", text="It broke."))
    forge.append("s", prompt("second ask"), *ran("b", "make -j1", "built"), prompt("third ask"))


def test_prompts_come_first_and_a_failure_keeps_its_end(forge, session):
    result = forge.json("extract", 1, 2)
    order = ["first ask", "second ask", "bash(make)", "ERROR] bash (exit 2)", "error: the cause", "It broke.", "built"]
    places = [result["text"].index(part) for part in order]
    assert places == sorted(places)
    assert "third" not in result["text"]
    assert (result["turnCount"], result["eventCount"], result["contextChars"], result["pages"]) == (2, 7, 19, 1)
    assert "ask" not in forge.json("extract", 1, "--no-link-context")["text"]


@pytest.mark.parametrize("max_chars", [7, 100, 1100])
def test_no_page_is_larger_than_asked_and_together_they_hold_everything(forge, session, max_chars):
    asked = {"session": "s", "start": 1, "end": 99}
    count = forge.call("extract", maxChars=max_chars, **asked)["pages"]
    pages = [forge.call("extract", maxChars=max_chars, page=page + 1, **asked)["text"] for page in range(count)]
    assert all(0 < len(page) <= max_chars for page in pages)
    assert "".join(pages).replace("\n", "") == forge.call("extract", **asked)["text"].replace("\n", "")


def test_a_range_or_page_that_does_not_exist_is_an_error(forge, session):
    codes = [forge.error("extract", *words)["code"] for words in ([9], [2, 1], [1, "--page", 2])]
    assert codes == ["turn_not_found", "invalid_params", "page_not_found"]
