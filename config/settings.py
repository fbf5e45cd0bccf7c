"""Settings: default.toml, then the user's config.toml, then FORGE_* variables."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from forge.config.errors import ForgeError
from forge.config.exclusion import Kept, covers, enclosing, tidied
from forge.config.spelling import closest


class Settings(msgspec.Struct, frozen=True):
    exclude: tuple[str, ...]
    tail: bool
    max_text_chars: Annotated[int, msgspec.Meta(ge=1000)]
    candidate_tool_calls: Annotated[int, msgspec.Meta(ge=1)]
    candidate_errors: Annotated[int, msgspec.Meta(ge=1)]
    ctx_signal_chars: Annotated[int, msgspec.Meta(ge=100)]
    notify_enabled: bool
    notify_after_steps: Annotated[int, msgspec.Meta(ge=1)]
    notify_after_tools: Annotated[int, msgspec.Meta(ge=1)]
    compact_hint_enabled: bool
    compact_hint_tokens: Annotated[int, msgspec.Meta(ge=10_000)]
    compact_hint_share: Annotated[float, msgspec.Meta(gt=0, le=1)]
    brief_enabled: bool
    hints_enabled: bool
    advice_enabled: bool
    handover_enabled: bool
    mirror_check_script: str
    locate_enhancer: str
    locate_enhancer_timeout_ms: Annotated[int, msgspec.Meta(ge=1)]
    locate_engine: str
    locate_engine_timeout_ms: Annotated[int, msgspec.Meta(ge=1)]
    consult_expert: str
    consult_command: str
    consult_require_approval: bool
    consult_timeout_ms: Annotated[int, msgspec.Meta(ge=1, le=1_800_000)]
    consult_grace_ms: Annotated[int, msgspec.Meta(ge=1, le=30_000)]
    consult_stdout_max_bytes: Annotated[int, msgspec.Meta(ge=1024, le=16 << 20)]
    consult_stderr_max_bytes: Annotated[int, msgspec.Meta(ge=1024, le=1 << 20)]
    consult_prompt_max_bytes: Annotated[int, msgspec.Meta(ge=1, le=1 << 20)]
    consult_partner_limit: Annotated[int, msgspec.Meta(ge=1, le=50)]

    def excludes(self, folder: str) -> bool:
        return bool(self.exclude) and covers(self.exclude, enclosing(folder))


_KEYS = Settings.__struct_fields__
_COMMAND_LINES = ("consult_command", "locate_enhancer", "locate_engine")


class SettingsFile:
    """The current settings, read again whenever the user's file changes."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._cached: tuple[object, Settings, Settings] | None = None
        self.kept = Kept(path, "folder")
        # A program with a bare environment lacks XDG_CONFIG_HOME, and would miss the `exclude` of the file there.
        self._other_files = Kept(path, "settings")

    def current(self) -> Settings:
        return self._loaded()[1]

    def for_caller(self, variables: Mapping[str, str]) -> Settings:
        """With a caller's variables in place of this process's, which may have been meant for one command."""
        return with_variables(self._loaded()[0], variables)

    def keep(self, variables: Mapping[str, str]) -> None:
        """Make FORGE_EXCLUDE hold for every later process."""
        for folder in folders_of(variables.get("FORGE_EXCLUDE", "").split(os.pathsep), "FORGE_EXCLUDE"):
            self.kept.add(folder)

    def keep_own(self) -> None:
        """For the daemon, which then drops the variable so that an exclusion can be lifted while it runs."""
        self.keep(os.environ)
        os.environ.pop("FORGE_EXCLUDE", None)
        self._cached = None
        if os.environ.get("XDG_CONFIG_HOME") and not os.environ.get("FORGE_HOME"):
            self._other_files.add(self._path)

    def require_same_recording(self, variables: Mapping[str, str]) -> None:
        self.keep(variables)
        if self.current().max_text_chars != with_variables(self.current(), variables).max_text_chars:
            message = "FORGE_MAX_TEXT_CHARS is set, but the running daemon was started without this value"
            advice = f"Put `max_text_chars` in {self._path}, or run `forge-cli daemon stop`."
            raise ForgeError("bad_settings", message, advice)

    def listed(self) -> dict[str, str]:
        """The folders that a settings file excludes, each with that file."""
        return {folder: path for path in self._files() if _stamp(path) for folder in _settings_in(path).exclude}

    def _files(self) -> list[str]:
        return list(dict.fromkeys([self._path, *self._other_files.paths()]))

    def _loaded(self) -> tuple[Settings, Settings]:
        stamp = self.kept.names(), list(map(_stamp, self._files()))
        if self._cached is None or self._cached[0] != stamp:
            exclude = tuple(dict.fromkeys([*self.listed(), *self.kept.paths()]))
            from_files = msgspec.structs.replace(_settings_in(self._path), exclude=exclude)
            self._cached = stamp, from_files, with_variables(from_files, os.environ)
        return self._cached[1:]


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return stat.st_mtime_ns, stat.st_size, stat.st_ino


def _settings_in(path: str) -> Settings:
    defaults = _read(Path(__file__).with_name("default.toml"))
    return _validated(defaults | (_read(Path(path)) if _stamp(path) else {}), path)


def with_variables(settings: Settings, environment: Mapping[str, str]) -> Settings:
    for name, value in environment.items():
        if not name.startswith("FORGE_"):
            continue
        key = name.removeprefix("FORGE_").lower()
        if key in _KEYS:
            parsed = [*settings.exclude, *value.split(os.pathsep)] if key == "exclude" else value
            settings = _validated(msgspec.structs.asdict(settings) | {key: parsed}, name)
        # Other programs use the prefix too, so only a near miss counts as a typo.
        elif close := closest(key, _KEYS, 0.8):
            raise _invalid(name, f"unknown setting; did you mean FORGE_{close.upper()}?")
    return settings


def _read(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise _invalid(str(path), f"cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise _invalid(str(path), f"not TOML in UTF-8: {error}") from None
    for key in values:
        if key not in _KEYS:
            close = closest(key, _KEYS)
            hint = f"did you mean `{close}`?" if close else f"the settings are {', '.join(_KEYS)}"
            raise _invalid(str(path), f"unknown setting `{key}`; {hint}")
    return values


def _validated(values: dict[str, Any], source: str) -> Settings:
    try:
        settings = msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid(source, str(error).replace("$.", "")) from None
    for key in _COMMAND_LINES:
        if "\N{NO-BREAK SPACE}" in getattr(settings, key):
            raise _invalid(source, f"`{key}` has a no-break space, as text copied from a page may; type a plain one")
    return msgspec.structs.replace(settings, exclude=folders_of(settings.exclude, source))


def folders_of(entries: Iterable[str], source: str) -> tuple[str, ...]:
    folders = [folder for entry in entries for folder in tidied(entry)]
    for folder in folders:
        if not os.path.isabs(folder) or (re.search(r"[*?\0]|\$[{A-Z]", folder) and not os.path.isdir(folder)):
            problem = f"`exclude` takes absolute folders without wildcards or unset variables, not {folder!r}"
            raise _invalid(source, problem)
    return tuple(dict.fromkeys(map(os.path.realpath, folders)))


def _invalid(source: str, problem: str) -> ForgeError:
    return ForgeError("bad_settings", f"{source}: {problem}", "Correct the setting. Nothing is recorded until then.")
