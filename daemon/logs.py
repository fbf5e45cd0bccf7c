"""The daemon's own log: JSON lines, capped in size, and redacted like everything else that forge writes."""

import logging
from logging.handlers import RotatingFileHandler
from typing import Any

import structlog

from forge.events.scrub.secrets import redact

_MAX_BYTES = 1024 * 1024


def configure(path: str, foreground: bool) -> None:
    logging.raiseExceptions = False  # A full disk must not turn each log line into a traceback.
    logger = logging.Logger("forge")
    logger.addHandler(RotatingFileHandler(path, maxBytes=_MAX_BYTES, backupCount=1, encoding="utf-8"))
    if foreground:
        logger.addHandler(logging.StreamHandler())
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            _redacted,
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda: logger,
        cache_logger_on_first_use=True,
    )


def _redacted(_: Any, __: str, entry: structlog.typing.EventDict) -> structlog.typing.EventDict:
    return {
        key: redact(value.encode(errors="replace").decode()) if isinstance(value, str) else value
        for key, value in entry.items()
    }
