"""New mail from IMAP mailboxes, which are only ever opened for reading."""

import ssl
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError
from pydantic import Field, ValidationError

from prao import RetryLater, ToolContext, ToolError
from prao.connectors.mail import Address
from prao.connectors.oauth import OAuth, TokenRefused
from prao.kit import MIB, Config, Masker, parse_duration, validation_message

from .arrivals import MOST_MESSAGES, Arrival, Haul

_TIMEOUT = 20
_AT_ONCE, _PAGE, _MOST_FROM_ONE = 32, 20, 200
_START = f"BODY.PEEK[]<0.{MIB}>"
"""The text comes first in a message. What is cut off is attachments."""
_BUSY = ("[UNAVAILABLE]", "[LIMIT]", "[INUSE]", "[THROTTLED]", "too many", "bandwidth")


class Mailbox(Config):
    address: Address
    host: str = Field(min_length=1)
    port: int | None = Field(None, gt=0, lt=2**16)
    security: Literal["tls", "starttls", "none"] = "tls"
    ca_file: str | None = None
    user: str | None = None
    password: str | None = Field(None, repr=False)
    token: str | None = Field(None, repr=False)
    oauth: OAuth | None = None
    folders: list[str] = ["INBOX"]
    campaign: str | None = None


def poll(ctx: ToolContext) -> Haul:
    """What is returned counts as seen once the calling tool's result is committed."""
    entries = ctx.settings.get("mailboxes")
    if not entries or not isinstance(entries, list):
        raise ToolError("There is no mail to read. Give .eml or mbox files with --file, or set `mailboxes`.")
    share = min(_MOST_FROM_ONE, max(1, MOST_MESSAGES // len(entries)))
    visit = _Visit(ctx, share)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        visits = list(threads.map(visit.to, entries))
    visit.seen.add(mark for each in visits for mark in each.marks)
    problems = [problem for each in visits for problem in each.problems]
    if not any(each.reached for each in visits):
        raise ToolError(" ".join(problems))
    return Haul([arrival for each in visits for arrival in each.arrivals], problems)


@dataclass
class _Found(Haul):
    marks: set[str] = field(default_factory=set)
    reached: bool = False


class _Visit:
    def __init__(self, ctx: ToolContext, share: int) -> None:
        try:
            look_back = timedelta(seconds=parse_duration(ctx.settings.get("look_back") or "14d"))
            self._since = (ctx.now - look_back).date()
        except (ValueError, OverflowError) as error:
            raise ToolError(f"Set look_back to a duration such as 14d: {error}.") from None
        self._ctx, self._share = ctx, share
        # A mark outlives the time for which the server still offers its message.
        self.seen = ctx.memory.seen(
            "mail", subject=None, keep=2 * look_back.total_seconds() + parse_duration("60d"), most=1_000_000
        )
        # Half the tool's time is left for a slow server's last answer, and for sorting.
        self._stop_at = ctx.deadline - (ctx.deadline - datetime.now(UTC)) / 2

    def to(self, entry: Any) -> _Found:
        """What was read before a fault is kept."""
        found = _Found()
        try:
            box = Mailbox.model_validate(entry)
        except ValidationError as error:
            name = entry.get("address") if isinstance(entry, Mapping) else None
            found.problems.append(
                f"Correct {name or 'an entry'} in `mailboxes`: {validation_message(error)}."
            )
            return found
        try:
            with self._logged_in(box) as imap:
                for folder in box.folders:
                    self._read_folder(imap, box, folder, found)
        except (ToolError, RetryLater, IMAPClientError, OSError, ValueError) as error:
            found.problems.append(f"{box.address}: {_explained(error, box)}")
        return found

    def _connected(self, box: Mailbox) -> IMAPClient:
        tls = None
        if box.security != "none":
            try:
                tls = ssl.create_default_context(cafile=box.ca_file and self._ctx.locate(box.ca_file))
            except OSError as error:
                raise ToolError(f"Set ca_file to a certificate in PEM form: {error}.") from None
        imap = IMAPClient(box.host, box.port, ssl=box.security == "tls", ssl_context=tls, timeout=_TIMEOUT)
        imap.normalise_times = False
        if box.security == "starttls":
            try:
                imap.starttls(tls)
            except BaseException:
                with suppress(OSError):
                    imap.shutdown()
                raise
        return imap

    def _logged_in(self, box: Mailbox) -> IMAPClient:
        settings, user = self._ctx.settings, box.user or box.address
        if box.token:
            return self._with_token(box, box.token)
        if not (box.oauth or box.password) and settings.get("imap_oauth"):
            try:
                box = box.model_copy(update={"oauth": OAuth.model_validate(settings["imap_oauth"])})
            except ValidationError as error:
                raise ToolError(f"Correct imap_oauth: {validation_message(error)}.") from None
        if box.oauth:
            return box.oauth.log_in(self._ctx.data_folder, lambda token: self._with_token(box, token))
        password = box.password or settings.get("imap_password")
        if not password:
            raise ToolError("It has no login. Set IMAP_PASSWORD, or the mailbox's own `password` or `oauth`.")
        with ExitStack() as on_failure:
            imap = on_failure.enter_context(self._connected(box))
            if f"{user}{password}".isascii():
                imap.login(user, str(password))
            else:
                imap.plain_login(user, password)
            on_failure.pop_all()
        return imap

    def _with_token(self, box: Mailbox, token: str) -> IMAPClient:
        user = box.user or box.address
        with ExitStack() as on_failure:
            imap = on_failure.enter_context(self._connected(box))
            login = f"user={user}\1auth=Bearer {token}\1\1"
            answers = iter([login])
            try:
                # A second challenge holds the reason for a refusal, and must get an empty answer.
                imap.sasl_login("XOAUTH2", lambda _: next(answers, ""))
            except LoginError as error:
                said = Masker.of([token, login])(str(error))
                if _is_busy(error):
                    raise LoginError(said) from None
                advice = "Check the OAuth `scope`, and that the app may use this mailbox."
                raise TokenRefused(
                    f"The login was refused ({said}). "
                    + (
                        "A `token` expires. Set `oauth` in its place, which is renewed."
                        if box.token
                        else advice
                    )
                ) from None
            on_failure.pop_all()
        return imap

    def _read_folder(self, imap: IMAPClient, box: Mailbox, folder: str, found: _Found) -> None:
        try:
            validity = imap.select_folder(folder, readonly=True).get(b"UIDVALIDITY")
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            found.problems.append(f"{box.address}: {folder} cannot be opened ({error}). Check `folders`.")
            return
        # A place saves the download. Should the server renumber, the content is still known.
        uids = sorted(imap.search(["SINCE", self._since]))
        places = {f"{box.address} {box.host} {folder} {validity} {uid}": uid for uid in uids}
        unread = {places[place]: place for place in self.seen.new(places)}
        found.reached = True
        for uid, raw, at in self._download(imap, list(unread), found):
            if raw is None:
                found.problems.append(
                    f"{box.address}: the server withheld message {uid} of {folder} for now."
                )
                continue
            arrival = Arrival(raw, mailbox=box.address, campaign=box.campaign, at=at)
            if arrival.identity not in found.marks and self.seen.new([arrival.identity]):
                found.arrivals.append(arrival)
            found.marks |= {unread[uid], arrival.identity}

    def _download(
        self, imap: IMAPClient, uids: list[int], found: _Found
    ) -> Iterator[tuple[int, bytes | None, datetime | None]]:
        """Oldest first. What does not fit into this poll is left for the next."""
        while uids and datetime.now(UTC) < self._stop_at:
            if not (size := min(_PAGE, self._share - len(found.arrivals))):
                return
            page, uids = uids[:size], uids[size:]
            for uid, parts in _fetched(imap, page).items():
                yield uid, parts.get(b"BODY[]<0>", parts.get(b"BODY[]")), parts.get(b"INTERNALDATE")


def _fetched(imap: IMAPClient, uids: list[int]) -> dict[int, dict[bytes, Any]]:
    """A server refuses a whole page over one damaged message, so then each is asked for alone."""
    try:
        return dict(imap.fetch(uids, [_START, "INTERNALDATE"]))
    except IMAPClientAbortError:
        raise
    except IMAPClientError as error:
        if _is_busy(error):
            raise
        if len(uids) == 1:
            return {uids[0]: {}}
        return {uid: parts for one in uids for uid, parts in _fetched(imap, [one]).items()}


def _is_busy(error: Exception) -> bool:
    return any(sign.lower() in str(error).lower() for sign in _BUSY)


def _explained(error: Exception, box: Mailbox) -> str:
    if isinstance(error, ToolError | RetryLater):
        return str(error)
    if _is_busy(error):
        return f"{box.host} is busy or limits the rate ({error}). If that lasts, poll less often."
    if "authenticated but not connected" in str(error).lower():
        return f"The login may not open this mailbox ({error}). Turn IMAP on for it, and give the app access."
    if isinstance(error, LoginError) or "authenticat" in str(error).lower():
        return (
            f"The login was refused ({error}). Check `user` and the password. Gmail needs an app password, "
            "and Microsoft 365 needs `oauth`."
        )
    if isinstance(error, ssl.SSLError):
        return (
            f"No safe connection to {box.host} could be made ({error}). `security: tls` is for port 993 and "
            "`starttls` for 143. A private certificate needs `ca_file`."
        )
    return f"{box.host} did not answer as an IMAP server ({error}). Check `host`, `port` and `security`."
