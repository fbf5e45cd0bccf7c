from typing import Any, TypedDict

# The only decisions that go to a team, and that are taken from one. Trust, approvals, plans and the rest stay here.
TRAVELLING = ("tool-candidate/change", "skill/version")


class SkillOffer(TypedDict):
    """A teammate's `skill/version`, as it is logged here."""

    remote: str
    origin: str
    name: str
    kind: str
    description: str
    content: str
    retired: bool


DECISIONS: dict[str, Any] = {"skill/offer": SkillOffer}
