"""Searching the web. Settings: `searxng_url`; or `brave_key`, and `brave_url` for another address."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from prao import RetryLater, ToolError
from prao.connectors.statuses import raise_if_temporary

if TYPE_CHECKING:
    import httpx2

_PAGES = 3
_BRAVE = "https://api.search.brave.com"
_BRAVE_WORDS, _BRAVE_LENGTH = 50, 400
_LONGEST_WAIT = 600


def has_engine(settings: Mapping[str, Any]) -> bool:
    return bool(settings.get("searxng_url") or settings.get("brave_key"))


def search_web(query: str, settings: Mapping[str, Any]) -> Iterator[str]:
    """Addresses, the best first. A further page of results is asked for only when it is needed."""
    if has_engine(settings):
        engine = _searxng if settings.get("searxng_url") else _brave
        urls = (str(result.get("url")) for result in engine(query, settings))
        yield from (url for url in urls if url.startswith(("http://", "https://")))


def _searxng(query: str, settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    # To SearXNG, a word that starts with ! or : or < picks an engine, a language or a timeout, or redirects.
    words = re.sub(r"(?<!\S)[!:<]+", "", query)
    for page in range(1, _PAGES + 1):
        asked = {"q": words, "format": "json", "pageno": page}
        reply = _get("searxng_url", settings["searxng_url"], "/search", asked, {})
        if reply.status_code == 403:
            raise ToolError("SearXNG refuses JSON. Add json to search.formats in its settings.yml.")
        if reply.status_code == 429:
            raise RetryLater(
                "SearXNG's limiter turned the search away. Add this address to its pass_ip list."
            )
        found = _body(reply, "searxng_url", "results")
        if not found["results"] and page == 1 and (silent := found.get("unresponsive_engines")):
            named = ", ".join(" ".join(map(str, engine)) for engine in silent)
            raise RetryLater(f"SearXNG's engines did not answer ({named}). See its /stats page.")
        if not found["results"]:
            return
        yield from found["results"]


def _brave(query: str, settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    key = str(settings["brave_key"]).strip()
    refused = ToolError("Brave refused brave_key. Set it to a current key for the Web Search API.")
    if not re.fullmatch(r"[!-~]+", key):
        raise refused
    words = " ".join(query.split()[:_BRAVE_WORDS])[:_BRAVE_LENGTH]
    for page in range(_PAGES):
        asked, site = {"q": words, "count": 20, "offset": page}, settings.get("brave_url") or _BRAVE
        reply = _get("brave_url", site, "/res/v1/web/search", asked, {"X-Subscription-Token": key})
        if reply.status_code in (401, 403) or (reply.is_error and "SUBSCRIPTION_TOKEN" in reply.text):
            raise refused
        if reply.status_code == 429:
            raise _brave_limit(reply.headers)
        found = _body(reply, "brave_url", "query")
        yield from (found.get("web") or {}).get("results", [])
        if not found["query"].get("more_results_available"):
            return


def _brave_limit(headers: Mapping[str, str]) -> Exception:
    """Each header has a number for each window: the second, and the month."""
    left, resets, limits = (
        map(int, re.findall(r"\d+", headers.get(f"X-RateLimit-{name}", "")))
        for name in ("Remaining", "Reset", "Limit")
    )
    # A limit of 0 stands for none.
    waits = [reset for rest, reset, limit in zip(left, resets, limits, strict=False) if limit and not rest]
    if (wait := max(waits, default=1)) > _LONGEST_WAIT:
        return ToolError(
            f"Brave's quota is used up for another {wait // 3600} hours. Raise the plan, or wait."
        )
    return RetryLater("Brave's rate limit is reached. Lower most_questions, or raise the plan.", wait)


def _get(
    setting: str, site: str, path: str, asked: dict[str, Any], headers: dict[str, str]
) -> "httpx2.Response":
    import httpx2

    url = f"{str(site).rstrip('/').removesuffix(path)}{path}"
    try:
        return httpx2.get(url, params=asked, headers=headers | {"Accept": "application/json"}, timeout=20)
    except (httpx2.UnsupportedProtocol, httpx2.InvalidURL):
        raise ToolError(f"Set {setting} to an address such as https://search.example.com.") from None
    except httpx2.RequestError as error:
        raise RetryLater(f"The search service did not answer ({error}). Check {setting}.") from error


def _body(reply: "httpx2.Response", setting: str, expected: str) -> dict[str, Any]:
    advice = "See its log or its status page."
    raise_if_temporary("The search service", reply.status_code, reply.headers, advice=advice)
    with suppress(ValueError):
        if reply.is_success and isinstance(body := reply.json(), dict) and expected in body:
            return body
    raise ToolError(f"The search service answered {reply.status_code} with no results. Check {setting}.")
