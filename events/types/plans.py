from typing import Any

DECISIONS: dict[str, Any] = {}
