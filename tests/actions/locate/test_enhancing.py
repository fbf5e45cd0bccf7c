import pytest

from forge.actions.locate import enhancing, external
from forge.actions.locate.routing import route

ROUTES = {
    "search": [
        "where is the retry handler", "rapid prototyping notes", "the code that parses dates", "load_object",
        "where is the system prompt built", "url rewrite rules", "this.state.count", "how does this project log",
        "how do we detect that the spider is idle and close it", "登录接口在哪", "其它模块的缓存",
    ],
    "enhance": ["improve this prompt: add dark mode", "Rephrase: make login faster", "帮我润色一下", "优化这个任务"],
    "enhance_then_search": [
        "where is that provider thing handled?", "Where is THIS handled", "who calls it?", "fix that", "那块逻辑在哪",
        "帮我看看", "它在哪里", "rewrite my prompt and find the handler", "优化提示词并找文件",
    ],
}  # fmt: skip


@pytest.mark.parametrize(("action", "query"), [(action, query) for action in ROUTES for query in ROUTES[action]])
def test_auto_routes_on_whole_words_and_a_mode_wins(action, query):
    assert route(query, "auto") == action
    assert (route(query, "search"), route(query, "enhance")) == ("search", "enhance")


def test_a_query_refers_to_the_latest_turn_unless_it_names_an_earlier_one():
    turns = enhancing.turns_of(
        "User: add a model provider\r\nAI: See ProviderRegistry in src/llm/registry.ts and .env.local\r\n"
        "user：the invoice sum is wrong\nAI: `total` calls compute_total() in invoice.py\nUser: ok"
    )
    latest = enhancing.referents("那块在哪", turns)
    assert (latest.topic, latest.identifiers[:2], latest.paths[0]) == (
        "the invoice sum is wrong",
        ["total", "compute_total"],
        "invoice.py",
    )
    named = enhancing.referents("that provider thing", turns)
    assert (named.topic, named.identifiers[0]) == ("add a model provider", "ProviderRegistry")
    assert named.paths == ["src/llm/registry.ts"]


def test_a_path_is_kept_as_written_listed_once_and_told_from_a_url():
    reply = "改了./src/a.py和.github/ci.yml. See /etc/app/b.conf, c.go, .env.local, https://x.y/d.js, process.env.KEY"
    found = enhancing.referents("this", [enhancing.Turn("", reply, ["cmd/c.go"])])
    assert sorted(found.paths) == [".github/ci.yml", "/etc/app/b.conf", "cmd/c.go", "src/a.py"]
    assert found.identifiers == ["process.env.KEY"]


@pytest.mark.parametrize(
    ("output", "parsed"),
    [
        (
            "x<enhanced>推荐技能：\n- a-b: why\n- c：why\n增强提示词正文：\nDo\n- k: v</enhanced>",
            ("Do\n- k: v", ["a-b", "c"]),
        ),
        ("<enhanced>\r\n推荐技能\r\n- a: why\r\n\r\nDo it\r\n</enhanced>", ("Do it", ["a"])),
        ("<enhanced>cut off", ("", [])),
    ],
)
def test_an_enhancers_output_is_read(output, parsed):
    assert external.parse_enhanced(output) == parsed


def test_a_long_prompt_becomes_one_line_of_search_text():
    assert external.search_text("- **Find** `a`\n\n```\n---\n1. then b\n## Output\nc") == "Find a then b"
    assert len(external.search_text("word " * 200)) == 360
