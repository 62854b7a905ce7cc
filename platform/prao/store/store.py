"""All of the state layer, wired to one connection."""

import json
from collections.abc import Callable
from typing import Any

from prao.base.records import RUN_FORMAT
from prao.base.settings import Settings
from prao.run.escalations import Resolution
from prao.store import backtests
from prao.store.archive.archiver import Archiver
from prao.store.archive.link import ArchiveLink
from prao.store.capacity import Capacity
from prao.store.connection import Connection, unversioned
from prao.store.history import History
from prao.store.inbox.edit_checks import EditChecks
from prao.store.inbox.escalations import Inbox
from prao.store.inbox.notices import Notices
from prao.store.keys import Keys
from prao.store.registry import Registry
from prao.store.runs.commits import Commits
from prao.store.runs.ledger import Ledger
from prao.store.runs.reader import Runs
from prao.store.runs.run_data import RunData
from prao.store.runs.transcripts import Transcripts
from prao.store.scheduling.breakers import Breakers
from prao.store.scheduling.intake import Intake
from prao.store.scheduling.leases import Leases
from prao.store.scheduling.parking import Parking
from prao.store.scheduling.pauses import Pauses
from prao.store.scheduling.scheduler import Scheduler, StepMessage
from prao.store.scheduling.sifting import Sifter
from prao.store.scheduling.sweeper import Sweeper


class Store:
    def __init__(
        self, connection: Connection, settings: Settings, publish: Callable[[StepMessage], None]
    ) -> None:
        self.connection = connection
        self.retention = settings.retention
        self._scheduler = Scheduler(connection, publish)
        self.capacity = Capacity(connection)
        self.registry = Registry(connection)
        self.runs = Runs(connection)
        self.transcripts = Transcripts(connection)
        self.leases = Leases(self._scheduler, settings.lease)
        self.ledger = Ledger(self._scheduler)
        self.inbox = Inbox(self._scheduler)
        self.archive = ArchiveLink(connection, settings.archive_url)
        self.history = History(self.runs, self.inbox, self.transcripts, self.archive, settings.retention)
        self.archiver = Archiver(
            self.archive, self.runs, self.inbox, settings.archive_retention, settings.lease
        )
        self.edit_checks = EditChecks(connection)
        self.parking = Parking(self._scheduler, 6 * settings.lease, settings.model_patience)
        self.pauses = Pauses(connection)
        self.breakers = Breakers(connection)
        self.sifter = Sifter(self._scheduler)
        self.notices = Notices(connection)
        self.intake = Intake(self._scheduler, self.registry, self.capacity, settings.retention)
        self.commits = Commits(self._scheduler, self.intake, settings.retention)
        self.sweeper = Sweeper(self._scheduler, self.registry, self.intake, settings.lease)

    def run_data(self, key: str) -> RunData:
        return RunData(self.connection, key)

    def request_cancel(self, key: str, why: str) -> int | None:
        """Returns the seq of the run's next step, or None if it has ended."""
        (seq,) = self._scheduler.run("cancel", run=key, why=why, over_limit=True, replicated=True)
        return None if seq is None else int(seq)

    def retry(self, key: str, resolution: Resolution) -> str:
        """Returns `retried`, `busy` if its conversation has moved on, or the status that is in the way."""
        (verdict,) = self._scheduler.run(
            "retry",
            run=key,
            resolution=resolution.model_dump_json(),
            format=RUN_FORMAT if resolution.latest else None,
            replicated=True,
        )
        return str(verdict.decode()) if verdict else "gone"

    def purge(self, key: str) -> bool:
        """Delete a run now. Returns False if it has not ended."""
        return bool(self.connection.script("purge", run=key, over_limit=True))

    def erase_traces_of(self, keys: Keys, subject: str) -> None:
        """A subject's events, decisions and conversations, and its part in the reports of backtests."""
        backtests.erase_subject(self.connection, keys, subject)
        doomed = [
            keys.of("events-of", subject),
            *self.connection.call("ZRANGE", keys.of("events-of", subject), 0, -1),
        ]
        agents = self.registry.every_name()
        kinds = ("decisions", "history", "conversation")
        doomed += [keys.of(kind, agent, subject) for agent in agents for kind in kinds]
        self.connection.batch(
            [("UNLINK", *doomed), *(("SREM", keys.of("decided", each), subject) for each in agents)]
        )

    def cached(self, keys: Keys, name: str, now: float) -> tuple[Any] | None:
        """A read tool's earlier result, in a tuple because it may be None."""
        if stored := self.connection.call("GET", keys.of("cache", name)):
            fresh_until, result = json.loads(unversioned(stored, "A cached result"))
            if now < fresh_until:
                return (result,)
        return None

    def forgets(self, keys: Keys) -> int:
        """How often something has been taken back from this tenant's memory."""
        return int(self.connection.call("GET", keys.of("forgets")) or 0)

    def threshold(self, keys: Keys, agent: str) -> float | None:
        """What `set_threshold` last chose."""
        stored = self.connection.call("HGET", keys.of("thresholds"), agent)
        return None if stored is None else float(stored)
