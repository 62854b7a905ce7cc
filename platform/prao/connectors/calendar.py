"""A CalDAV calendar. Settings: `calendar_url` (of one calendar), `calendar_user` and `calendar_password`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

from pydantic import BeforeValidator, Field

from prao import RetryLater, ToolContext, ToolError, tool
from prao.connectors.hours import zone_named
from prao.connectors.statuses import raise_if_temporary
from prao.kit import extra

_TIMEOUT = 20


def _day_or_time(given: Any) -> Any:
    """Left to itself, pydantic reads midnight as a day, or a day as midnight."""
    if not isinstance(given, str):
        return given
    return date.fromisoformat(given) if len(given) <= len("2026-01-31") else datetime.fromisoformat(given)


DayOrTime = Annotated[datetime | date, BeforeValidator(_day_or_time)]


@dataclass(frozen=True)
class Entry:
    uid: str
    title: str
    start: date
    """A datetime, unless it takes whole days."""
    end: date
    notes: str = ""
    attendees: Sequence[str] = ()
    organizer: str | None = None
    busy: bool = True

    def as_ical(self, *, invitation: bool = False) -> bytes:
        with extra("calendar"):
            import icalendar
        event, whole = icalendar.Event(), icalendar.Calendar(version="2.0", prodid="-//prao//EN")
        start, end = (t.astimezone(UTC) if isinstance(t, datetime) else t for t in (self.start, self.end))
        named = {"uid": self.uid, "summary": self.title, "description": self.notes, "dtstart": start}
        named |= {
            "dtend": end,
            "dtstamp": datetime.now(UTC),
            "transp": "OPAQUE" if self.busy else "TRANSPARENT",
        }
        for name, value in named.items():
            event.add(name, value)
        if self.organizer:
            event.add("organizer", f"mailto:{self.organizer}")
        # Without SCHEDULE-AGENT, many servers would mail the attendees, which nobody could undo.
        terms = {"RSVP": "TRUE"} if invitation else {"SCHEDULE-AGENT": "CLIENT"}
        for address in self.attendees:
            event.add("attendee", f"mailto:{address}", parameters=terms)
        if invitation:
            whole.add("method", "REQUEST")
        whole.add_component(event)
        return bytes(whole.to_ical())


class Calendar:
    """Each method raises ToolError or RetryLater if nothing happened, and OSError if that is not known."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        with extra("calendar"):
            from caldav.davclient import DAVClient
        self._url = f"{str(settings.get('calendar_url')).rstrip('/')}/"
        if (url := urlsplit(self._url)).scheme not in ("http", "https") or url.username:
            raise ToolError(
                "Set calendar_url to the CalDAV address of one calendar, such as "
                "https://dav.example.com/sam/work/. A login goes in calendar_user and calendar_password."
            )
        self.zone = zone_named(settings.get("timezone"))
        user, password = settings.get("calendar_user"), settings.get("calendar_password")
        self._client: Any = DAVClient(self._url, username=user, password=password, timeout=_TIMEOUT)
        self._client.session.hooks["response"].append(_heed_rate_limit)

    def between(self, start: datetime, end: datetime) -> list[Entry]:
        """Soonest first, with a repeating entry once for each time, and always with datetimes."""
        with self._asking(writing=False):
            calendar = self._client.calendar(url=self._url)
            found = calendar.search(start=start, end=end, event=True, expand=True)
        events = (each.icalendar_component for each in found)
        entries = (self._entry(event) for event in events if event.get("status") != "CANCELLED")
        return sorted(entries, key=lambda entry: entry.start)

    def add(self, entry: Entry, name: str) -> bool:
        """False if the name is taken. The server decides that atomically, so a name can serve as a lock."""
        headers = {"Content-Type": "text/calendar; charset=utf-8", "If-None-Match": "*"}
        with self._asking(writing=True):
            status = self._client.put(self._address(name), entry.as_ical(), headers).status
        if status != 412:
            _require(status)
        return bool(status != 412)

    def remove(self, name: str) -> None:
        with self._asking(writing=True):
            status = self._client.delete(self._address(name)).status
        if status not in (404, 410):
            _require(status)

    def _address(self, name: str) -> str:
        return f"{self._url}{quote(name, safe='')}.ics"

    def _entry(self, event: Any) -> Entry:
        people = [*event.attendees, *filter(None, [event.get("organizer")])]
        return Entry(
            uid=str(event.get("uid")),
            title=str(event.get("summary", "")),
            start=self.moment(event.start),
            end=self.moment(event.end),
            attendees=list(dict.fromkeys(person.lower().removeprefix("mailto:") for person in people)),
            busy=event.get("transp") != "TRANSPARENT",
        )

    def moment(self, when: date) -> datetime:
        """A day, or a time with no zone, is taken to be in the setting `timezone`."""
        exact = when if isinstance(when, datetime) else datetime.combine(when, time())
        return exact if exact.tzinfo else exact.replace(tzinfo=self.zone)

    @contextmanager
    def _asking(self, *, writing: bool) -> Iterator[None]:
        from caldav.lib.error import AuthorizationError, DAVError, NotFoundError
        from urllib3.exceptions import MaxRetryError

        try:
            with self._client:
                yield
        except AuthorizationError:
            raise ToolError(
                "The calendar refused access. Check calendar_user, calendar_password and calendar_url."
            ) from None
        except NotFoundError:
            raise ToolError(_NO_CALENDAR) from None
        except (DAVError, OSError) as error:
            connected = not (error.args and isinstance(error.args[0], MaxRetryError))
            if writing and connected:
                raise
            why = type(error).__name__
            raise RetryLater(f"The calendar server failed to answer ({why}). Check calendar_url.") from None


_NO_CALENDAR = "There is no calendar at calendar_url. Give the address of one calendar, not of the server."


def _heed_rate_limit(response: Any, **_: Any) -> None:
    """Other errors of the server may follow a write that landed, so they are left to `_require`."""
    if response.status_code in (429, 503):
        raise_if_temporary("The calendar server", response.status_code, response.headers)


def _require(status: int) -> None:
    raise_if_temporary("The calendar server", status, None, advice="See its log.", writing=True)
    if status in (404, 405, 409):
        raise ToolError(_NO_CALENDAR)
    if status >= 300:
        raise ToolError(f"The calendar refused the entry with status {status}. Check calendar_url.")


@tool(effect="reversible", idempotent=True, targets=[], requires=["calendar_url"])
def add_calendar_entry(
    ctx: ToolContext,
    title: Annotated[str, Field(min_length=1, max_length=500)],
    start: DayOrTime,
    minutes: Annotated[int, Field(gt=0, le=1_440)] = 30,
    notes: str = "",
) -> dict[str, str]:
    """Put an entry in our own calendar, and invite nobody.

    `start` is a time, or a day (2026-01-31) for a reminder that takes the whole day and leaves it free.
    """
    calendar, uid, timed = Calendar(ctx.settings), ctx.idempotency_key, isinstance(start, datetime)
    start, length = (calendar.moment(start), timedelta(minutes=minutes)) if timed else (start, timedelta(1))
    calendar.add(Entry(uid, title, start, start + length, notes, busy=timed), uid)
    return {"id": uid, "title": title, "start": start.isoformat()}


@add_calendar_entry.undo
def _remove_entry(
    ctx: ToolContext, title: str, start: date, minutes: int, notes: str, result: dict[str, str]
) -> None:
    Calendar(ctx.settings).remove(result["id"])
