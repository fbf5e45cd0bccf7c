"""The expert's quota and expiry, for a page that asks often. It sends no text, and is not logged."""

import time

from forge.actions.consult import plain, turns, whyai
from forge.actions.consult.expert import WHYAI, configured, is_configured
from forge.actions.workspace import Workspace
from forge.events.client.shapes import Json

_DEADLINE_SECONDS = 10  # The wait for another call counts too.
_SHOWN = ("eligible", "availablePercent", "validUntil", "subscriptionExpiresAt", "nextResetAt", "billingStatus")


def quota(workspace: Workspace) -> Json | None:
    """None when no expert is configured. A value that was not reported is None."""
    if not is_configured(settings := workspace.settings):
        return None
    expert, access = configured(settings), plain.access()
    if expert.name == WHYAI:
        with turns.turn(workspace, expert, turns.new_id(), time.monotonic() + _DEADLINE_SECONDS) as line:
            access, _ = whyai.access(line)
    return {"expert": expert.name} | {key: access[key] for key in _SHOWN}
