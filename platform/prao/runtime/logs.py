"""A worker's log: on standard error, with the run's id, and with no secret in it."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prao.base.durations import moment
from prao.base.secrets import Masker, in_environment
from prao.base.settings import Settings
from prao.base.values import as_json, encodable

_run_id: ContextVar[str | None] = ContextVar("run_id", default=None)
_secrets: set[str] = set()
_mask = Masker.of([])


@contextmanager
def about(run_id: str) -> Iterator[None]:
    """Whatever this thread logs meanwhile names the run."""
    before = _run_id.set(run_id)
    try:
        yield
    finally:
        _run_id.reset(before)


def keep_out(secrets: Iterable[str]) -> None:
    global _mask
    if new := set(secrets) - _secrets:
        _secrets.update(new)
        _mask = Masker.of(list(_secrets))


class _Masked(logging.Formatter):
    def __init__(self, inner: logging.Formatter | None, in_json: bool) -> None:
        super().__init__()
        self._inner, self._in_json = (not in_json and inner) or logging.Formatter(), in_json

    def format(self, record: logging.LogRecord) -> str:
        text, run = str(_mask(self._inner.format(record))), _run_id.get()
        if not self._in_json:
            return f"{text} (run {run})" if run else text
        line = {"at": moment(record.created), "level": record.levelname.lower(), "logger": record.name}
        return as_json(line | {"run_id": run, "message": encodable(text)})


def mask_secrets(settings: Settings) -> None:
    """On every handler of the root logger, whoever set them up."""
    keep_out(in_environment())
    for handler in logging.getLogger().handlers:
        if not isinstance(handler.formatter, _Masked):
            handler.setFormatter(_Masked(handler.formatter, settings.log_format == "json"))


def set_up(settings: Settings) -> None:
    logging.basicConfig(
        stream=sys.stderr, level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s"
    )
    logging.getLogger("prao").setLevel(logging.INFO)
    mask_secrets(settings)
