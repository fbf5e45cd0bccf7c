import shutil

import pytest

SHOP = {
    "src/billing/invoice.py": "import math\n\n\ndef compute_total(items):\n    return sum(items)\n\n\nRATE = 2\n",
    "src/checkout.py": "from billing.invoice import compute_total\n" + "print(compute_total([]))\n" * 30,
    "tests/test_invoice.py": "def test_compute_total():\n" + "    assert compute_total([]) == 0\n" * 30,
    "src/llm/registry.ts": "export class ProviderRegistry {\n  resolveModel(name: string) {\n    run();\n  }\n}\n",
    "src/auth/oauth.ts": "export class OAuthProvider {\n  login() {\n    return 1;\n  }\n}\n",
    "src/core/gate.py": "def admit(bucket):\n    return bucket.take()\n",
}


@pytest.fixture
def plant(tmp_path):
    def plant(files, folder="tree"):
        for name, text in files.items():
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / folder

    return plant


@pytest.fixture
def shop(plant, forge):
    """A repository, and a forge that has ripgrep."""
    (forge.home / "bin").mkdir()
    (forge.home / "bin/rg").symlink_to(shutil.which("rg"))
    return plant(SHOP | {".git/HEAD": ""}, "shop")
