"""The errors that callers and tools can tell apart."""

from collections.abc import Iterable
from difflib import get_close_matches


class PraoError(Exception):
    """The base of every error that prao raises on purpose."""


class UnknownAgent(PraoError):
    """No worker has published an agent of that name."""


class InvalidInput(PraoError):
    """The input was refused, and nothing was changed."""


class NotFound(PraoError):
    """There is no such record, in this tenant."""


class Conflict(PraoError):
    """The request contradicts what has already happened."""


class Unavailable(PraoError):
    """A service that prao needs did not answer, or refused."""


class RedisUnavailable(Unavailable):
    """A step that meets this has learnt nothing about its run, and is left for another try."""


class ArchiveUnavailable(Unavailable):
    """Runs go on, and stay in Redis. Only those that have left Redis cannot be read."""


class NewerFormat(Unavailable):
    """A record was written by a later release than this one."""


class ToolError(PraoError):
    """Raise this in a tool that failed and changed nothing. Say what failed, why, and what to try."""


class NothingFound(ToolError):
    """Raise this in a read that looked and found nothing. A model takes it as an answer, not a failure."""


class CallFailed(ToolError):
    """Raised at a playbook's `await`: the call of `tool` came to nothing. `message` says why."""

    def __init__(self, message: str = "", tool: str = "") -> None:
        super().__init__(message)
        self.tool = tool


class CallDenied(CallFailed):
    """Raised at a playbook's `await`: a rule refused the call, or a person rejected it."""


class PlaybookError(PraoError):
    """A Python playbook does something that cannot be made durable. The message says what to do instead."""


class RetryLater(PraoError):
    """Raise this in a tool that changed nothing, when the same call may work later.

    `message` says why. `after` is how long to wait, in seconds or as text such as `5m`. Without it, prao
    chooses the wait.
    """

    def __init__(self, message: str = "", after: float | str | None = None) -> None:
        super().__init__(message)
        self.after = after


def described(error: BaseException) -> str:
    """Return an error's message, if it has one, after the name of its class unless it is prao's own."""
    if isinstance(error, PraoError):
        return str(error)
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the one of `known` nearest to `name`, or lists them if none is near."""
    names = sorted(known)
    if nearest := get_close_matches(name, names, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
