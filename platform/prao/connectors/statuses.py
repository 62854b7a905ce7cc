"""Which HTTP statuses are worth another try, for every connector."""

from collections.abc import Mapping

from prao import RetryLater


def raise_if_temporary(
    service: str,
    status: int,
    headers: Mapping[str, str] | None,
    *,
    advice: str = "Try again later.",
    writing: bool = False,
    wait: float | None = None,
) -> None:
    """Raise RetryLater if `status` is a rate limit, a timeout or a server's error. Otherwise, return.

    `service` is the name to show, and `advice` says what to do about a server's error. The reply's `headers`
    may say how long to wait; if they do not, a rate limit lasts `wait` seconds. With `writing`, a server's
    error raises OSError, because the write may have landed and must not simply be repeated.
    """
    asked = next((value for name, value in (headers or {}).items() if name.lower() == "retry-after"), None)
    if status == 429:
        raise RetryLater(f"{service} is limiting requests. Keep to its rate limit.", asked or wait)
    trouble = f"{service} answered {status}. {advice}"
    if status >= 500 and writing:
        raise OSError(trouble)
    if status >= 500 or status == 408:
        raise RetryLater(trouble, asked)
