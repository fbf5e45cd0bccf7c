"""The daemon's own log: JSON lines, capped in size, and redacted like everything else that forge writes.

structlog would do the same, but it loads rich, at a cost of 4 MB and 60 ms.
"""

import json
import logging
from collections.abc import MutableMapping
from logging.handlers import RotatingFileHandler
from typing import Any

from forge.events.model import iso
from forge.events.scrub.secrets import redact

_MAX_BYTES = 1024 * 1024


class _WithFields(logging.LoggerAdapter[logging.Logger]):
    def process(self, msg: str, kwargs: MutableMapping[str, Any]) -> tuple[str, MutableMapping[str, Any]]:
        return msg, {"exc_info": kwargs.pop("exc_info", None), "extra": {"fields": kwargs}}


class _AsJson(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {**vars(record)["fields"], "event": record.msg, "level": record.levelname.lower()}
        entry["timestamp"] = iso(int(record.created * 1000))
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps({key: _redacted(value) for key, value in entry.items()}, default=repr)


log = _WithFields(logging.Logger("forge"))


def configure(path: str, foreground: bool) -> None:
    logging.raiseExceptions = False  # A full disk must not turn each log line into a traceback.
    file = RotatingFileHandler(path, maxBytes=_MAX_BYTES, backupCount=1, encoding="utf-8")
    for handler in (file, logging.StreamHandler()) if foreground else (file,):
        handler.setFormatter(_AsJson())
        log.logger.addHandler(handler)


def _redacted(value: object) -> object:
    return redact(value.encode(errors="replace").decode()) if isinstance(value, str) else value
