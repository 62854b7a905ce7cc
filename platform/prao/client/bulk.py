"""Retrying, cancelling or resolving all that match: first a preview, and then only what it showed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from prao.base.durations import moment
from prao.base.errors import Conflict, InvalidInput, NotFound, UnknownAgent, suggest
from prao.base.values import MIB, checked, fingerprint, shortened
from prao.run.bulk import MOST_ITEMS, BulkItem, BulkPlan, BulkPreview, BulkResult, Counted
from prao.run.escalations import Escalation, Resolution
from prao.run.queries import Query
from prao.run.views import ENDED, STATUSES, Run
from prao.store.bulk_plans import KEPT_FOR, read_plan, save_plan
from prao.store.keys import Keys
from prao.store.store import Store

if TYPE_CHECKING:
    from prao.client.client import Client

_LIVE = tuple(status for status in STATUSES if status not in ENDED)
_ACTIONS = ("approve", "reject", "answer", "retry", "finish", "abort")
_IN_DOUBT = "Nobody knows whether its write happened. Look that up, and answer its escalation by itself."
_CHANGED = "It has changed since it was counted."
_ABOUT = 200

_Judged = tuple[BulkItem, str]
"""An item, with `why` if it is to be skipped, and its version."""


@dataclass(frozen=True)
class Bulk:
    store: Store
    keys: Keys
    client_of: Callable[[str | None], "Client"]
    """By tenant."""

    def preview_retry(self, query: Query, latest: bool) -> BulkPreview:
        (status,) = query.statuses or ("failed",)
        if status != "failed" and (status in ENDED or not latest):
            raise InvalidInput(
                f"A run that is {status} cannot be retried. With no status, failed runs are. "
                "An escalated or parked run can start over, with `latest`."
            )
        found = self.store.history.runs(self.keys, replace(query, archived=False, statuses=(status,)))
        judged = _up_to_the_most(self._judge_retry(run, latest) for run in found)
        return self._preview("retry", {"latest": latest}, query, judged, oldest_last=True)

    def preview_cancel(self, query: Query) -> BulkPreview:
        if query.statuses and query.statuses[0] in ENDED:
            raise InvalidInput(
                f"A run that is {query.statuses[0]} has ended. Choose from: {', '.join(_LIVE)}."
            )
        found = self.store.history.runs(
            self.keys, replace(query, archived=False, statuses=query.statuses or _LIVE)
        )
        judged = _up_to_the_most(self._judge_cancel(run) for run in found)
        return self._preview("cancel", {}, query, judged, oldest_last=True)

    def preview_resolve(self, query: Query, action: str, note: str | None, value: Any) -> BulkPreview:
        if action in ("happened", "did_not_happen"):
            raise InvalidInput(
                "An uncertain write is never settled in bulk. Look each up, and resolve it by its id."
            )
        if action not in _ACTIONS:
            raise InvalidInput(f'"{action}" is not an action. {suggest(str(action), _ACTIONS)}')
        if not isinstance(note, str | None):
            raise InvalidInput("The note must be text.")
        answer = checked({"action": action, "note": note, "value": value}, "The answer", MIB)
        found = self.store.history.escalations(self.keys, query)
        judged = _up_to_the_most(self._judge_resolve(each, answer) for each in found)
        return self._preview("resolve", answer, query, judged, oldest_last=False)

    def preview_chosen(
        self, kind: str, chosen: list[tuple[str | None, str]], query: Query, options: dict[str, Any]
    ) -> BulkPreview:
        """For items that a person has picked from a list, each by its tenant and id."""
        judged: list[_Judged] = []
        for tenant, id in chosen:
            client = self.client_of(tenant)
            if kind == "resolve":
                judged.append(self._judge_resolve(client.escalation(id), checked(options, "The answer", MIB)))
            elif kind == "cancel":
                run = client.get(id)
                ended = run.status in ENDED
                judged.append(
                    (_of_run(run, f"It has ended: {run.status}."), "") if ended else self._judge_cancel(run)
                )
            else:
                run = client.get(id)
                latest = bool(options.get("latest"))
                fits = run.status == "failed" or (run.status == "escalated" and latest)
                judged.append(
                    self._judge_retry(run, latest) if fits else (_of_run(run, "It has not failed."), "")
                )
        return self._preview(kind, options, query, judged, oldest_last=kind != "resolve")

    def confirm(self, plan_id: str, all_tenants: bool, by: str | None) -> BulkResult:
        plan = read_plan(self.store.connection, self.keys, plan_id, all_tenants)
        done: list[BulkItem] = []
        skipped: list[BulkItem] = []
        for counted in plan.counted:
            item = counted.item
            try:
                item = item if item.why else self._act(plan, counted, by)
            except (Conflict, InvalidInput, NotFound, UnknownAgent) as error:
                item = _skipped(item, str(error))
            (skipped if item.why else done).append(item)
        return BulkResult(done=done, skipped=skipped)

    def _act(self, plan: BulkPlan, counted: Counted, by: str | None) -> BulkItem:
        """Each is judged again, since time has passed."""
        client, id = self.client_of(counted.item.tenant), counted.item.id
        if plan.kind == "resolve":
            escalation = client.escalation(id)
            item, version = self._judge_resolve(escalation, plan.options)
        elif plan.kind == "retry":
            item, version = self._judge_retry(client.get(id), **plan.options)
        else:
            item, version = self._judge_cancel(client.get(id))
        if item.why or version != counted.version:
            return _skipped(item, item.why or _CHANGED)
        if plan.kind == "resolve":
            status = client.resolve(id, by=by, revision=escalation.revision, **plan.options).status
        else:
            status = (
                client.retry(id, **plan.options) if plan.kind == "retry" else client.cancel(id, by=by)
            ).status
        return item.model_copy(update={"status": status})

    def _judge_retry(self, run: Run, latest: bool) -> _Judged:
        why, key = None, self.store.connection.keys(run.tenant).run(run.id)
        try:
            self.client_of(run.tenant)._check_retry(run, latest)
        except (Conflict, UnknownAgent) as error:
            why = str(error).replace(f"Run {run.id}", "It")
        if run.status not in ("failed", "escalated") and not (latest and self.store.runs.is_parked(key)):
            why = f"It is {run.status}, and needs no retry."
        elif self._in_doubt(run):
            why = _IN_DOUBT
        # A run that has been retried and has failed again is not the run that was shown.
        return _of_run(run, why), fingerprint(run.status, str(run.ended_at), run.escalation_id)

    def _judge_cancel(self, run: Run) -> _Judged:
        if run.status in ENDED and run.status != "cancelled":  # a child is cancelled with its parent
            return _of_run(run, f"It has ended: {run.status}."), ""
        return _of_run(run, _IN_DOUBT if self._in_doubt(run) else None), ""

    def _judge_resolve(self, escalation: Escalation, answer: dict[str, Any]) -> _Judged:
        why = None
        keys = self.store.connection.keys(escalation.tenant)
        if escalation.status != "open":
            first = escalation.resolution
            why = f"It is closed: {escalation.status}{f' by {first.by}' if first and first.by else ''}."
        elif escalation.reason == "uncertain" or self.store.inbox.has_write_in_doubt(keys, escalation.id):
            why = _IN_DOUBT
        else:
            try:
                escalation.check(Resolution(at=datetime.now(UTC), **answer))
            except InvalidInput as error:
                why = str(error).removeprefix(
                    f"Escalation {escalation.id} ({escalation.reason}) is still open: "
                )
        shared = escalation.model_dump(include={"id", "run_id", "agent", "tenant", "status"})
        item = BulkItem(about=escalation.summary, call=escalation.call, why=why, **shared)
        return item, fingerprint(escalation.call and escalation.call.args)

    def _in_doubt(self, run: Run) -> bool:
        """Whether a person is being asked about an uncertain write of the run, or of a live child."""
        keys = self.store.connection.keys(run.tenant)
        if run.escalation_id and self.store.inbox.has_write_in_doubt(keys, run.escalation_id):
            return True
        children = [] if run.status in ENDED else [keys.run(child) for child in run.children]
        return any(map(self._in_doubt, self.store.runs.load(children)))

    def _preview(
        self, kind: str, options: dict[str, Any], query: Query, judged: list[_Judged], *, oldest_last: bool
    ) -> BulkPreview:
        more = sum(not item.why for item, _ in judged) > MOST_ITEMS
        judged = judged[:-1] if more else judged
        if oldest_last:  # so that parents come before their children, and who came first is served first
            judged.reverse()
        if kind == "retry":
            judged = list(self._without_children(judged))
        counted = [
            Counted(item=item.model_copy(update={"about": "", "call": None}), version=version)
            for item, version in judged
        ]
        connection, plan = self.store.connection, BulkPlan(kind=kind, options=options, counted=counted)
        items = [item for item, _ in judged if not item.why]
        return BulkPreview(
            id=save_plan(connection, self.keys, plan, query.all_tenants),
            kind=kind,
            action=options.get("action"),
            latest=options.get("latest", False),
            count=len(items),
            items=items,
            skipped=[item for item, _ in judged if item.why],
            more=more,
            all_tenants=query.all_tenants,
            expires_at=moment(connection.now() + KEPT_FOR),
        )

    def _without_children(self, judged: list[_Judged]) -> Iterator[_Judged]:
        """A retried parent takes its child up or starts another, so the child is not retried beside it."""
        retried = {(item.tenant, item.id) for item, _ in judged if not item.why}
        for item, version in judged:
            if not item.why and any((item.tenant, each) in retried for each in self._ancestors(item)):
                item = _skipped(item, "Its parent is retried, and will see to its work.")
            yield item, version

    def _ancestors(self, item: BulkItem) -> Iterator[str]:
        keys, run_id = self.store.connection.keys(item.tenant), item.id
        while True:
            (found,) = self.store.runs.states(keys, [run_id])
            if not (found and found[1].parent_id):
                return
            run_id = found[1].parent_id
            yield run_id


def not_blank(search: str | None) -> str | None:
    """An unset variable in a script must not widen a bulk action to everything."""
    if isinstance(search, str) and not search.strip():
        raise InvalidInput("The search is empty. Give it words, or leave it out to act on all.")
    return search


def _up_to_the_most(judged: Iterable[_Judged]) -> list[_Judged]:
    """It stops at the first item too many. Skipped ones do not count, or they could fill every preview."""
    kept, acted_on = [], 0
    for item, version in judged:
        kept.append((item, version))
        acted_on += not item.why
        if acted_on > MOST_ITEMS:
            break
    return kept


def _of_run(run: Run, why: str | None) -> BulkItem:
    signal = run.signal
    about = ": ".join(
        shortened(each, _ABOUT) for each in (signal.subject, signal.text or signal.data) if each
    )
    shared = run.model_dump(include={"id", "agent", "tenant", "status"})
    return BulkItem(run_id=run.id, about=about, why=why, **shared)


def _skipped(item: BulkItem, why: str) -> BulkItem:
    return item.model_copy(update={"why": why})
