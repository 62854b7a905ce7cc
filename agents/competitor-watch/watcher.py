"""One competitor's pages: look, compare with the last look, and bring memory up to date."""

import re
from collections.abc import Sequence
from datetime import timedelta

from pydantic import BaseModel

from prao import RetryLater, ToolContext, ToolError, Unavailable
from prao.connectors.documents import read_each
from prao.connectors.web import Fetcher, Page, Validators, read_page
from prao.kit import fingerprint

from .changes import FORMAT, Change, Snapshot, compare, fact_changes
from .offers import PRICE

_GONE = "no longer listed"
_RESTATE_AFTER = timedelta(days=30)
_MOST_FACTS, _MOST_CHANGES, _LONGEST_TEXT = 500, 50, 300_000


class Look(BaseModel):
    competitor: str
    url: str
    status: str
    """`first look`, `unchanged`, `changed` or `failed`."""
    changes: list[Change] = []
    more_changes: int = 0
    prices: dict[str, str] = {}
    error: str | None = None


class Watcher:
    def __init__(self, ctx: ToolContext, competitor: str) -> None:
        self._ctx, self._competitor = ctx, competitor
        self._fetcher = Fetcher.of(ctx.settings)
        try:
            self._ignored = [re.compile(one, re.IGNORECASE) for one in ctx.settings.get("ignore_text") or []]
        except (re.error, TypeError) as error:
            raise ToolError(f"ignore_text must list regular expressions: {error}. Correct it.") from None

    def look_at(self, url: str) -> Look:
        """A page that fails keeps its last snapshot, so an outage is never taken for a change."""
        old = self._last_seen(url)
        try:
            page, validators = self._fetcher.fetch_if_changed(url, old.validators if old else Validators())
        except (ToolError, RetryLater) as error:
            return Look(competitor=self._competitor, url=url, status="failed", error=str(error))
        new, changes = self._compared(old, page) if page else (old or Snapshot(), [])
        return self._concluded(url, old, new.model_copy(update={"validators": validators}), changes)

    def look_at_copies(self, names: Sequence[str]) -> list[Look]:
        """Of one page, the oldest first. A single copy is compared with the last of that name."""
        pages, unread = read_each(self._ctx, names, read_page)
        *earlier, name = pages
        old = self._compared(None, pages[earlier[0]])[0] if earlier else self._last_seen(name)
        failed = [
            Look(competitor=self._competitor, url=url, status="failed", error=why)
            for url, why in unread.items()
        ]
        return [self._concluded(name, old, *self._compared(old, pages[name])), *failed]

    def _compared(self, old: Snapshot | None, page: Page) -> tuple[Snapshot, list[Change]]:
        if page.kind != "feed" and len(page.text) > _LONGEST_TEXT:
            page = Page(page.url, page.kind, page.title, page.text[:_LONGEST_TEXT].rpartition("\n")[0])
        return compare(old, page, self._ignored)

    def _concluded(self, url: str, old: Snapshot | None, new: Snapshot, changes: list[Change]) -> Look:
        self._state_facts(url, old or Snapshot(), new)
        self._ctx.memory.record(
            f"The latest look at {self._competitor}'s page {url}",
            id=self._id_of(url),
            subject=None,
            fields={"snapshot_of": self._id_of(url), "snapshot": new.model_dump_json()},
        )
        shown = [change.in_brief() for change in changes[:_MOST_CHANGES]]
        prices = [
            (name.removeprefix(PRICE), value) for name, value in new.facts.items() if name.startswith(PRICE)
        ]
        return Look(
            competitor=self._competitor,
            url=url,
            status="changed" if changes else "unchanged" if old else "first look",
            changes=shown,
            more_changes=len(changes) - len(shown),
            prices=dict(prices[:_MOST_CHANGES]),
        )

    def _state_facts(self, url: str, old: Snapshot, new: Snapshot) -> None:
        stated = {one.what: one.after or _GONE for one in fact_changes(old.facts, new.facts)}
        if not old.asserted_at or self._ctx.now - old.asserted_at > _RESTATE_AFTER:
            stated, new.asserted_at = stated | new.facts, self._ctx.now
        shared = {"entity": self._competitor, "exclusive": True, "source": url, "subject": None}
        facts = [shared | {"predicate": name, "value": value} for name, value in stated.items()]
        self._ctx.memory.assert_facts(facts[:_MOST_FACTS])

    def _last_seen(self, url: str) -> Snapshot | None:
        try:
            found = self._ctx.memory.recall(
                "", subject=None, where={"snapshot_of": self._id_of(url)}, limit=1
            )
        except Unavailable as error:
            raise RetryLater(f"The last look at {url} cannot be recalled. {error}") from None
        if not found or "snapshot" not in found[0].fields:
            return None
        snapshot = Snapshot.model_validate_json(str(found[0].fields["snapshot"]))
        # Another format names things otherwise, and every name would seem to have changed.
        return snapshot if snapshot.format == FORMAT else None

    def _id_of(self, url: str) -> str:
        return fingerprint("snapshot", self._competitor, url)
