"""Sources that are never cited: those in the setting `never_cite`, and those once judged unreliable."""

import re
from urllib.parse import unquote

from prao import ToolContext

_LONGEST = 500
_TRACKING = re.compile(r"(?<=[?&])(?:utm_\w+|fbclid|gclid)=[^&]*&?")


class Distrusted:
    """An entry is a document's name, a page's address, or a domain, which covers its subdomains."""

    def __init__(self, ctx: ToolContext) -> None:
        self._learned = ctx.memory.learned("unreliable_sources", subject=None)
        given = ctx.settings.get("never_cite") or []
        named = [
            *(given if isinstance(given, list) else [given]),
            *(e.value for e in self._learned.entries()),
        ]
        self._keys = {source_key(str(source)) for source in named}

    def __contains__(self, source: str) -> bool:
        key = source_key(source)
        labels = re.split(r"[/?:]", key)[0].split(".") if is_address(source) else []
        return not self._keys.isdisjoint([key, *(".".join(labels[n:]) for n in range(len(labels)))])

    def add(self, source: str) -> None:
        self._learned.add(source_key(source))
        self._keys.add(source_key(source))


def is_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def source_key(source: str) -> str:
    """The same for the ways of spelling one address."""
    key = source.strip().casefold()
    if is_address(key):
        key = unquote(_TRACKING.sub("", key.partition("://")[2].partition("#")[0]))
    return key.removeprefix("www.").rstrip("/?&.")[:_LONGEST]
