"""A worker's log: on standard error, and with no secret in it."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

import structlog

from prao.domain.secrets import Masker, in_environment

_secrets: set[str] = set()
_mask = Masker.of([])


def keep_out(secrets: Iterable[str]) -> None:
    global _mask
    if new := set(secrets) - _secrets:
        _secrets.update(new)
        _mask = Masker.of(list(_secrets))


class _Masked(logging.Formatter):
    def __init__(self, inner: logging.Formatter | None) -> None:
        super().__init__()
        self._inner = inner or logging.Formatter()

    def format(self, record: logging.LogRecord) -> str:
        return str(_mask(self._inner.format(record)))


def mask_secrets(**_: Any) -> None:
    """On every handler of the root logger, whoever set them up."""
    keep_out(in_environment())
    structlog.configure(
        processors=[structlog.processors.format_exc_info, structlog.dev.ConsoleRenderer(colors=False)],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    for handler in logging.getLogger().handlers:
        if not isinstance(handler.formatter, _Masked):
            handler.setFormatter(_Masked(handler.formatter))


def set_up(**_: Any) -> None:
    logging.basicConfig(
        stream=sys.stderr, level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s"
    )
    logging.getLogger("prao").setLevel(logging.INFO)
    mask_secrets()
