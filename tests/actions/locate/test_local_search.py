import os
import random
from pathlib import Path

import pytest

from forge.actions.locate.search import search
from forge.actions.locate.terms import terms_of
from forge.actions.locate.tree import Tree


def found(tree, query, known=None):
    return search(Tree(str(tree), 60), terms_of(query), 10, known or {}, known or {})


def paths(tree, query, known=None):
    return [hit.path for hit in found(tree, query, known).files]


def test_a_definition_ranks_above_uses_and_source_above_tests(shop):
    result = found(shop, "compute_total")
    assert [hit.path for hit in result.files] == ["src/billing/invoice.py", "src/checkout.py", "tests/test_invoice.py"]
    assert result.files[0].ranges == [[2, 7]]
    assert result.keywords[0] == "compute_total"
    assert paths(shop, "tests for compute_total")[0] == "tests/test_invoice.py"
    assert paths(shop, "where are totals computed?")[0] == "src/billing/invoice.py"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("suffix", "definition"),
    [
        ("py", "async def drainQueue(a):"),
        ("ts", "export default async function drainQueue<T>(a: T) {"),
        ("ts", "  private async drainQueue(a: string): Promise<void> {"),
        ("js", "  const drainQueue = async (a) => {"),
        ("go", "func (w *Worker) drainQueue(a int) error {"),
        ("rs", "    pub(crate) const fn drainQueue(&self) {"),
        ("java", "    public static List<Job> drainQueue(int a) throws IOException {"),
        ("c", "static struct job *drainQueue(int a) {"),
    ],
)
def test_definitions_are_known_in_each_language(plant, suffix, definition, ending):
    uses = {f"a{number}.{suffix}": "    if (drainQueue(1)) {\n    x = drainQueue(2);\n" * 5 for number in range(50)}
    tree = plant(uses | {f"z.{suffix}": f"\ufeff{definition}\n    body\n".replace("\n", ending)})
    assert found(tree, "drainQueue").files[0] == (f"z.{suffix}", [[1, 2]])


@pytest.mark.parametrize("repository", [False, True])
def test_ignored_and_env_files_are_never_read(plant, monkeypatch, repository):
    hidden = [".env", ".ENV", ".env.local", "a/.Env.Production", "prod.env", "app.env.bak", ".envrc", "made/x.py"]
    files = dict.fromkeys([*hidden, "ok.py", ".github/ci.yml"], "stripe_key = 1\n")
    tree = plant(files | {".gitignore": "made/\n!.env\n"} | ({".git/HEAD": "stripe_key"} if repository else {}))
    (tree / "link.py").symlink_to(tree / ".env")
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(plant({"rc": "--no-ignore\n--follow\n"}, "other") / "rc"))
    for name in hidden:
        os.utime(tree / name, (0, 0))
    known = dict.fromkeys([*hidden, "link.py", "../other/rc"], 1.0)
    assert sorted(paths(tree, "stripe_key in .env.local", known)) == [".github/ci.yml", ".gitignore", "ok.py"]
    assert [name for name in hidden if (tree / name).stat().st_atime] == []


def test_a_gitignore_above_the_repository_does_not_apply(plant):
    plant({".gitignore": "*\n"}, ".")
    assert paths(plant({".git/HEAD": "", "a.py": "needle"}), "needle") == ["a.py"]


def test_short_words_match_whole_and_a_part_of_a_name_is_no_match(plant):
    tree = plant({"a.py": "rapid = generate()\n", "b.py": "callAPI(maxRate)\n"})
    assert paths(tree, "api") == paths(tree, "rate") == ["b.py"]
    assert paths(tree, "rapid_missing_name") == paths(tree, "zebra") == []
    assert paths(tree, "max_rate") == ["b.py"]


def test_a_message_and_a_files_name_find_their_file(plant):
    chatter = {f"{name}.py": "def run_daemon():\n    # see pyproject\n" for name in "abc"}
    tree = plant(chatter | {"z.py": "fail('the daemon is not running')\n", "pyproject.toml": "[tool]\n"})
    assert paths(tree, "ERROR: the daemon is not running")[0] == paths(tree, 'who says "not running"')[0] == "z.py"
    assert paths(tree, "pyproject")[0] == paths(tree, "where is pyproject.toml")[0] == "pyproject.toml"


def test_keywords_are_whole_words(plant):
    tree = plant({"a.py": "# A MIDDLEWARE with cachedValues\n"})
    assert sorted(found(tree, "caching 中间件").keywords) == ["cached", "middleware"]


def test_a_program_in_the_searched_folder_is_never_taken_for_ripgrep(plant, monkeypatch):
    tree = plant({"rg": "#!/bin/sh\n: > ran\n", "a.py": "needle"})
    (tree / "rg").chmod(0o755)
    monkeypatch.setenv("PATH", f".::{os.environ['PATH']}")
    assert paths(tree, "needle") == ["a.py"] and not (tree / "ran").exists()


def test_other_languages_find_code_and_comments(plant):
    tree = plant(
        {"a.py": "def login(user): ...\n", "b.py": "# 灰度开关，请假\n", "c.py": "# Заказ\n", "d.py": "x = 1\n"}
    )
    assert paths(tree, "用户登录的逻辑在哪") == ["a.py"]
    assert paths(tree, "哪里有灰度开关") == paths(tree, "请假在哪") == ["b.py"]
    assert paths(tree, "заказ") == ["c.py"]


def test_a_large_tree_of_common_words_still_gives_the_definition(plant):
    tree = plant({f"m{number}/f.py": "x = send(request)  # value\n" * 30 for number in range(2100)})
    plant({"zz/late.py": "y = request\n" * 100 + "def send_request():\n    pass\n"})
    assert paths(tree, "where do we send the request")[0] == paths(tree, "send_request")[0] == "zz/late.py"
    assert len(paths(tree, "value zebra")) == 10


def test_any_query_gives_ranges_within_the_files(plant):
    chance = random.Random(1)
    bits = [
        "retry",
        "Retry",
        "def ",
        "(",
        "[",
        "\\",
        "*",
        "-e",
        "--",
        " ",
        " ",
        "\n",
        "é",
        "İ",
        "重试",
        "_",
        ".",
        "a/b",
    ]

    def text(size):
        return "".join(chance.choices(bits, k=size))

    odd = {"-x y.py": "retry", "new\nline.py": "retry", "latin.py": b"retry \xe9", "blob": b"retry\0", "retry.py": ""}
    tree = plant({f"{number}.py": text(200) for number in range(10)} | odd)
    for _ in range(60):
        for path, ranges in found(tree, text(chance.randint(1, 8)).strip() or "x").files:
            lines = len(Path(tree, path).read_bytes().splitlines())
            flat = [number for pair in ranges for number in pair]
            assert flat == sorted(flat) and all(1 <= number <= lines for number in flat)
    assert set(paths(plant(odd, "odd"), "retry")) == odd.keys() - {"blob"}
