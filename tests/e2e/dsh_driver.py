"""Runs one DSH session under DSH's own Python: dsh_driver.py MODEL_URL PROMPT..."""

import os
import sys
from uuid import uuid4

from deepseek_harness import DeepSeekHarness

options = {"dsh_home": os.path.expanduser("~/.dsh"), "env": {"DSH_PERMISSION_MODE": "danger-full-access"}}
with DeepSeekHarness(base_url=sys.argv[1], api_key="scripted", shutdown_timeout_seconds=5, **options) as harness:
    session = harness.start_session(f"session-{uuid4()}")
    for prompt in sys.argv[2:]:
        print(session.run(prompt).finish_reason)
