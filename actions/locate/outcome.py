"""What `locate` is asked, and what comes of it."""

from typing import NamedTuple, NotRequired, TypedDict, final

from forge.actions.locate.search import Found
from forge.config.errors import ForgeError

ENHANCER, ENGINE = "yw-enhance", "yce-engine"  # YCE's names for the sources of errors


class Request(NamedTuple):
    query: str
    cwd: str
    mode: str = "auto"
    limit: int = 10
    history: str | None = None
    session: str | None = None
    session_is_hint: bool = False  # It came from the host, and may not be recorded.
    enhancer_timeout_ms: int | None = None
    engine_timeout_ms: int | None = None
    no_search: bool = False  # of the external enhancer's own


class Failure(NamedTuple):
    source: str
    code: str
    message: str


class External(NamedTuple):
    """How the external command of a stage went."""

    command: str = ""
    failure: Failure | None = None
    stdout: str = ""
    stderr: tuple[str, ...] = ()
    status: int | None = None


class Enhanced(NamedTuple):
    prompt: str
    skills: list[str]
    used_history: bool
    search_text: str
    context: str = ""  # further words for the local search
    paths: tuple[str, ...] = ()
    outside: External = External()


class Searched(NamedTuple):
    query: str
    found: Found
    outside: External = External()
    by_engine: bool = False
    error: ForgeError | None = None  # why there is no result at all


class File(TypedDict):
    path: str
    ranges: list[list[int]]


@final
class Located(TypedDict):
    action: str
    cwd: str
    files: list[File]
    keywords: list[str]
    degraded: bool
    enhanced: NotRequired[str]
    skills: NotRequired[list[str]]
    errors: NotRequired[list[dict[str, str]]]  # each a Failure
    warnings: NotRequired[list[str]]


class Outcome(NamedTuple):
    request: Request
    action: str
    enhanced: Enhanced | None
    searched: Searched | None
    millis: tuple[int, int]  # of each stage
    warnings: list[str]

    @property
    def failures(self) -> list[Failure]:
        """Those of external commands, for which the local result stands in."""
        return [each.outside.failure for each in (self.enhanced, self.searched) if each and each.outside.failure]

    def to_json(self) -> Located:
        if self.searched and self.searched.error:
            raise self.searched.error
        found = self.searched.found if self.searched else Found([], [])
        result: Located = {
            "action": self.action,
            "cwd": self.request.cwd,
            "files": [File(path=path, ranges=ranges) for path, ranges in found.files],
            "keywords": found.keywords,
            "degraded": bool(self.failures),
        }
        if self.enhanced:
            result |= {"enhanced": self.enhanced.prompt, "skills": self.enhanced.skills}
        if self.failures:
            result["errors"] = [failure._asdict() for failure in self.failures]
        return result | {"warnings": self.warnings} if self.warnings else result
