"""The day that an English sentence names as a deadline."""

import re
from datetime import date, datetime, time, timedelta

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_MONTH = "(?:january|february|march|april|may|june|july|august|september|october|november|december)"
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:\d{{4}}-\d\d-\d\d|(?:{_MONTH} (?:the )?{_NTH}|{_NTH} (?:of )?{_MONTH})(?:,? 20\d\d)?)\b"
)
_WEEKDAY = re.compile(rf"\b(?:by|on|before|until|for|this|(next)) ({'|'.join(_DAYS)})\b( next week)?")
_LATER = re.compile(rf"\b(?:in|within) (\d\d?|{'|'.join(_COUNTS)}) (day|week)s?\b")


def deadline_in(sentence: str, today: date) -> date | None:
    """A week ends on its Friday, and "next Tuesday" is the Tuesday of next week."""
    said, monday = sentence.casefold(), today - timedelta(today.weekday())
    if named := _DATE.search(said):
        return _calendar_day(named[0], today)
    if named := _WEEKDAY.search(said):
        day = monday + timedelta(_DAYS.index(named[2]))
        return day + timedelta(7) if named[1] or named[3] or day <= today else day
    if named := _LATER.search(said):
        return today + timedelta((_COUNTS.get(named[1]) or int(named[1])) * (7 if named[2] == "week" else 1))
    phrases = {
        r"day after tomorrow": today + timedelta(2),
        r"tomorrow": today + timedelta(1),
        r"today|tonight|this afternoon|end of (the )?day": today,
        r"next week": monday + timedelta(11),
        r"this week|end of (the )?week": max(today, monday + timedelta(4)),
        r"this month|end of (the )?month": (today.replace(day=1) + timedelta(31)).replace(day=1)
        - timedelta(1),
    }
    return next((day for phrase, day in phrases.items() if re.search(rf"\b({phrase})\b", said)), None)


def _calendar_day(named: str, today: date) -> date | None:
    """With no year, the next such day within six months: one further off is more likely in the past."""
    from dateutil.parser import parse

    try:
        day = parse(named.replace("the ", ""), default=datetime.combine(today, time())).date()
        if day < today and not re.search(r"\d{4}", named):
            day = day.replace(year=today.year + 1)
            return day if day - today < timedelta(183) else None
    except ValueError:
        return None
    return day if day >= today else None
