"""Passing a model's text on as it is written."""

import time
from contextlib import suppress

from prao.base.errors import RedisUnavailable
from prao.base.values import encodable
from prao.engine.step_context import LeaseLost, StepContext

_FLUSH_EVERY = 0.05


class TextStream:
    """For one call to a model."""

    def __init__(self, context: StepContext, purpose: str) -> None:
        self._writer, self._mask, self._purpose = context.stream, context.settings.mask, purpose
        self._held = ""
        """The end of the text so far, while it could be the start of a secret."""
        self._offset = 0
        self._next_flush = 0.0
        self.begun = False

    def write(self, text: str) -> None:
        """Raises LeaseLost, so that a model is not paid to go on writing for nobody."""
        self.begun |= bool(text)
        self._held += encodable(text)
        if time.monotonic() >= self._next_flush:
            ready, self._held = self._mask.split(self._held)
            self._add(ready)
            with suppress(RedisUnavailable):  # the text goes with the next flush
                if not self._writer.flush():
                    raise LeaseLost
            self._next_flush = time.monotonic() + _FLUSH_EVERY * bool(ready)

    def close(self, whole: str) -> None:
        """`whole` is the reply's text, for a model that did not stream it."""
        self._add(self._held if self.begun else whole)

    def _add(self, text: str) -> None:
        if text:
            masked = self._mask(text)
            self._writer.add("text", text=masked, offset=self._offset, purpose=self._purpose)
            self._offset += len(masked)


def void(context: StepContext, why: str) -> None:
    """Tell followers that the text of the model's last reply does not count."""
    context.stream.add("void", why=why)
    with suppress(RedisUnavailable):  # it goes with the next flush
        context.stream.flush()
