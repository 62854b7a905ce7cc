"""Secrets: how settings name them, and how they are kept out of everything that is stored or shown."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from pydantic import SecretStr

MASK = "[secret]"
_SHORTEST = 4  # masking anything shorter would garble ordinary text
_SECRET_NAME = re.compile(r"(^|[_-])(api_?key|key|token|secret|password|passwd|credentials?)$", re.IGNORECASE)
# People paste passwords into URLs unquoted, so one may hold anything, and ends at the URL's last `@`.
_URL_PASSWORD = re.compile(r"(://[^/\s:]*:)((?:(?![;,\s]\w+://).)+)(?=@)")
_PLAIN_URL_PASSWORD = re.compile(r"://[^/@\s:]*:([^@\s]+)@")
_QUERY_PASSWORD = re.compile(r"([?&]\w*password=)([^&\s]+)")


def _is_secret(value: Any) -> bool:
    return isinstance(value, SecretStr) or (isinstance(value, Mapping) and set(value) == {"env"})


def without_secrets(settings: Any) -> Any:
    if isinstance(settings, Mapping):
        return {key: without_secrets(value) for key, value in settings.items() if not _is_secret(value)}
    if isinstance(settings, list):
        return [without_secrets(value) for value in settings if not _is_secret(value)]
    return settings


def secrets_by_name(settings: Any, name: str = "") -> Any:
    """Mark as secret each string under a name such as `api_key`, for settings that come from code."""
    if isinstance(settings, Mapping) and not _is_secret(settings):
        return {key: secrets_by_name(value, str(key)) for key, value in settings.items()}
    if isinstance(settings, list):
        return [secrets_by_name(value, name) for value in settings]
    return SecretStr(settings) if isinstance(settings, str) and _SECRET_NAME.search(name) else settings


def resolve(settings: Any, found: list[str]) -> Any:
    """Settings with their secrets filled in, each also added to `found`. An unset variable gives None."""
    if _is_secret(settings):
        secret = (
            settings.get_secret_value() if isinstance(settings, SecretStr) else os.getenv(settings["env"])
        )
        found.append(secret or "")
        return secret or None
    if isinstance(settings, Mapping):
        return {key: resolve(value, found) for key, value in settings.items()}
    if isinstance(settings, list):
        return [resolve(value, found) for value in settings]
    return settings


def in_environment() -> Iterator[str]:
    """Providers' keys and servers' passwords, which no agent names but any traceback could hold."""
    for name, value in os.environ.items():
        candidates = [value] if _SECRET_NAME.search(name) else _url_passwords(value)
        yield from (candidate for candidate in candidates if len(candidate) >= 12)


def hide_password(url: str) -> str:
    """Also in a text that holds URLs. In doubt, it hides too much."""
    return _QUERY_PASSWORD.sub(r"\1***", _URL_PASSWORD.sub(r"\1***", url))


def _url_passwords(text: str) -> set[str]:
    """By each reading, since the last `@` of a text may belong to something else."""
    found = [password for _, password in _URL_PASSWORD.findall(text) + _QUERY_PASSWORD.findall(text)]
    return {form for each in found + _PLAIN_URL_PASSWORD.findall(text) for form in (each, unquote(each))}


@dataclass(frozen=True)
class Masker:
    """Hides secrets in text: `Masker.of(secrets)(text)`."""

    _pattern: re.Pattern[str] | None = field(repr=False)
    _spellings: Sequence[str] = field(default=(), repr=False)

    @classmethod
    def of(cls, secrets: Iterable[str]) -> "Masker":
        """Make a masker that hides each of `secrets`, also in URL encoding, JSON and base64."""
        spellings = {text for secret in secrets if len(secret) >= _SHORTEST for text in _spellings(secret)}
        longest_first = sorted(spellings, key=len, reverse=True)
        return cls(re.compile("|".join(map(re.escape, longest_first))) if spellings else None, longest_first)

    def __call__(self, value: Any) -> Any:
        if self._pattern is None:
            return value
        if isinstance(value, dict):
            return {self(key): self(child) for key, child in value.items()}
        if isinstance(value, list):
            return [self(child) for child in value]
        return self._pattern.sub(MASK, value) if isinstance(value, str) else value

    def split(self, text: str) -> tuple[str, str]:
        """Split `text` into what can be masked now, and an end that could be the start of a secret.

        This is for text that arrives in pieces: keep the end, and put it before the next piece.
        """
        if self._pattern is None:
            return text, ""
        starts = range(max(0, len(text) - len(self._spellings[0])), len(text))
        begun = (at for at in starts if any(each.startswith(text[at:]) for each in self._spellings))
        at = next(begun, len(text))
        at = next(
            (found.start() for found in self._pattern.finditer(text) if found.start() < at < found.end()), at
        )
        return text[:at], text[at:]


def _spellings(secret: str) -> set[str]:
    """As a secret turns up in URLs, headers, JSON and tracebacks."""
    encoded = secret.encode(errors="replace")
    in_base64 = (base64.b64encode(form).decode().rstrip("=") for form in (encoded, encoded + b":"))
    escaped = {quote(encoded), quote(encoded, safe=""), quote_plus(encoded), json.dumps(secret)[1:-1]}
    return {secret, repr(secret)[1:-1], *escaped, *in_base64, *_url_passwords(secret)}


@dataclass(frozen=True)
class AgentSettings:
    """One agent's settings for one tenant, in the three forms that a step needs."""

    open: dict[str, Any]
    """Without the secrets: what expressions may read."""
    resolved: dict[str, Any] = field(repr=False)
    """With them: what tools get."""
    secrets: list[str] = field(repr=False)
    mask: Masker

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "AgentSettings":
        found = list(in_environment())
        return cls(without_secrets(settings), resolve(settings, found), found, Masker.of(found))
