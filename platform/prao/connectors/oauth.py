"""OAuth 2 access tokens for mail servers, renewed before they expire."""

import base64
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from prao import RetryLater, ToolError
from prao.connectors.statuses import raise_if_temporary
from prao.kit import Config, Masker, Record, shortened

T = TypeVar("T")

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TIMEOUT = 15
_USUAL_LIFETIME, _RENEW_BEFORE = 3_600, 120
_ADVICE = {
    "invalid_grant": "The refresh token has expired or was revoked. Sign in again, and set the new one.",
    "invalid_client": "Check client_id, and that client_secret is right and has not expired.",
    "invalid_scope": "Check scope.",
}


class TokenRefused(ToolError):
    """The mail server did not take an access token."""


class _Tokens(Record):
    format: int = 1
    refresh: str | None = Field(None, repr=False)
    """The newest. A provider may replace it at each renewal, and the one in the settings then runs out."""
    access: dict[str, tuple[str, float]] = Field({}, repr=False)
    """For each scope: the token, and when it expires."""


class OAuth(Config):
    """An app's login. With `refresh_token` it acts for the person who signed in, and otherwise as itself."""

    token_url: str
    client_id: str = Field(min_length=1)
    client_secret: str | None = Field(None, repr=False)
    refresh_token: str | None = Field(None, repr=False)
    scope: str = ""

    @field_validator("token_url")
    @classmethod
    def _is_encrypted(cls, given: str) -> str:
        url = urlsplit(given.strip())
        if not (
            url.hostname and (url.scheme == "https" or (url.scheme == "http" and url.hostname in LOOPBACK))
        ):
            raise ValueError("it must begin with https://")
        return given.strip()

    @field_validator("client_secret", "refresh_token")
    @classmethod
    def _is_set(cls, given: str | None) -> str:
        # Or a variable that one worker lacks would silently choose the other kind of login.
        if not (given and given.strip()):
            raise ValueError("it is empty. Set its variable where the workers run")
        return given.strip()

    @model_validator(mode="after")
    def _has_a_secret(self) -> Self:
        if not (self.client_secret or self.refresh_token):
            raise ValueError("give a client_secret, a refresh_token or both")
        return self

    def log_in(self, data_folder: Path, attempt: Callable[[str], T]) -> T:
        """Call `attempt` with an access token and, if that raises TokenRefused, once more with a new one.

        Tokens are kept in `data_folder`. Raises ToolError or RetryLater if there is none to be had.
        """
        token = self._access_token(data_folder)
        try:
            return attempt(token)
        except TokenRefused:
            return attempt(self._access_token(data_folder, refused=token))

    def _access_token(self, data_folder: Path, refused: str | None = None) -> str:
        secret = json.dumps([self.token_url, self.client_id, self.refresh_token or self.client_secret])
        file = _TokenFile(data_folder / "oauth", secret)
        with file.locked():
            kept = file.read()
            token, expires_at = kept.access.get(self.scope, ("", 0))
            if token != refused and time.time() < expires_at - _RENEW_BEFORE:
                return token
            issued = self._request(kept.refresh or self.refresh_token)
            token = issued["access_token"]
            access = kept.access | {
                self.scope: (token, issued.get("expires_at") or time.time() + _USUAL_LIFETIME)
            }
            refresh = self.refresh_token and (issued.get("refresh_token") or kept.refresh)
            file.write(_Tokens(refresh=refresh, access=access))
            return str(token)

    def _request(self, refresh_token: str | None) -> dict[str, Any]:
        import httpx2
        from authlib.integrations.httpx_client import OAuth2Client, OAuthError

        service = f"The token service {urlsplit(self.token_url).hostname}"

        def check(reply: httpx2.Response) -> None:
            raise_if_temporary(service, reply.status_code, reply.headers)

        method = "client_secret_post" if self.client_secret else "none"
        options: dict[str, Any] = {"timeout": _TIMEOUT, "event_hooks": {"response": [check]}}
        issued: dict[str, Any] = {}
        try:
            with OAuth2Client(
                self.client_id, self.client_secret, method, scope=self.scope or None, **options
            ) as client:
                if refresh_token:
                    issued = client.refresh_token(self.token_url, refresh_token)
                else:
                    issued = client.fetch_token(self.token_url, grant_type="client_credentials")
        except OAuthError as error:
            mask = Masker.of(filter(None, [refresh_token, self.refresh_token, self.client_secret]))
            said = shortened(" ".join(mask(f"{error.error}: {error.description or ''}").split()), 400)
            if error.error == "temporarily_unavailable":
                raise RetryLater(f"{service} is busy ({said}).") from None
            advice = _ADVICE.get(
                str(error.error), "Check token_url, client_id, scope and the app's permissions."
            )
            raise ToolError(f"{service} refused the OAuth login ({said}). {advice}") from None
        except httpx2.TransportError as error:
            raise RetryLater(f"{service} could not be reached: {error}. Check token_url.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError):
            pass  # its text may quote the reply, which may hold a token
        token = issued.get("access_token")
        if not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
            raise ToolError(f"{service} gave no access token. Check that token_url is its token endpoint.")
        return issued


class _TokenFile:
    """Encrypted with the secret from the settings, so that a backup of the folder gives nobody a login.

    It is named after that secret too: a new one starts afresh, and agents that share one share its tokens.
    """

    def __init__(self, folder: Path, secret: str) -> None:
        from cryptography.fernet import Fernet

        digest = hashlib.sha512(secret.encode()).digest()
        self._cipher = Fernet(base64.urlsafe_b64encode(digest[:32]))
        self._path = folder / digest[32:48].hex()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One renewal at a time, since a refresh token may be good for one use only."""
        from filelock import FileLock, Timeout

        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock"), timeout=_TIMEOUT):
                yield
        except Timeout:
            raise RetryLater("Another worker is still renewing the OAuth token.") from None
        except OSError as error:
            raise ToolError(
                f"OAuth tokens cannot be kept: {error}. Let workers write to PRAO_HOME."
            ) from None

    def read(self) -> _Tokens:
        from cryptography.fernet import InvalidToken

        try:
            return _Tokens.model_validate_json(self._cipher.decrypt(self._path.read_bytes()))
        except (FileNotFoundError, InvalidToken):
            return _Tokens()

    def write(self, tokens: _Tokens) -> None:
        draft = self._path.with_suffix(".new")
        with draft.open("wb") as file:
            file.write(self._cipher.encrypt(tokens.model_dump_json().encode()))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._path)
