"""Countries, by any of their usual names, and their time zones."""

from functools import cache
from importlib.resources import files

_LANGUAGES = ("pt", "it", "nl", "es", "fr", "de", "en")
_ALSO_CALLED = dict.fromkeys(("uk", "great britain", "england", "scotland", "wales"), "GB") | {
    "uae": "AE",
    "turkey": "TR",
}
# For these, the table's first zone is an outlying one.
_MAIN_ZONES = {
    "AU": "Australia/Sydney",
    "BR": "America/Sao_Paulo",
    "CA": "America/Toronto",
    "RU": "Europe/Moscow",
    "UA": "Europe/Kyiv",
    "US": "America/Chicago",
}


@cache
def _table(name: str) -> list[list[str]]:
    lines = (files("tzdata") / "zoneinfo" / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


@cache
def _codes() -> dict[str, str]:
    from babel import Locale
    from pycountry import countries

    codes = {name: country.alpha_2 for country in countries for key, name in country if key != "numeric"}
    known = set(codes.values())
    for language in _LANGUAGES:
        codes |= {name: code for code, name in Locale(language).territories.items() if code in known}
    codes |= {name: code for code, name in _table("iso3166.tab")}
    return {name.replace(".", "").casefold(): code for name, code in codes.items()} | _ALSO_CALLED


def country_code(country: str) -> str:
    """`DE` for `Germany` or `de`. A name that is not known comes back in upper case."""
    plain = country.replace(".", "").strip().casefold().removeprefix("the ")
    return _codes().get(plain, plain.upper())


def main_zone(country: str) -> str | None:
    code = country_code(country)
    return _MAIN_ZONES.get(code) or next((row[2] for row in _table("zone.tab") if row[0] == code), None)
