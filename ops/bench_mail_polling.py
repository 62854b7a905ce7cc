"""Times an empty poll of 19 Dovecot mailboxes, with 47 campaigns, 8,000 seen ids and 2,000 denied domains.

    python -m ops.bench_mail_polling

reply-watcher reads the 8,000 messages itself, and they stay in the mailboxes, inside `look_back`. A model is
set, so that a call would be counted. Each poll is timed from submit to result, beside the same logins and
searches with no agent.
"""

import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from prao.run.views import Run
from prao.testing import Harness
from tests.support.dovecot import PASSWORD, Account, running_dovecot
from tests.support.mail import letter

NAME = "reply-watcher"
MAILBOXES, CAMPAIGNS, SEEN, DENIED, ROUNDS = 19, 47, 8_000, 2_000, 10


def configure(folder: Path, accounts: list[Account]) -> None:
    tls = {"security": "starttls", "ca_file": str(accounts[0].server.certificate)}
    settings = {
        "mailboxes": [account.settings | tls for account in accounts],
        "campaigns": {f"campaign-{n}": {"region": "EMEA"} for n in range(CAMPAIGNS)},
    }
    config = {"name": NAME, "extends": NAME, "settings": settings, "triggers": []}
    (folder / "agent.yaml").write_text(json.dumps(config))


def search_each(accounts: list[Account]) -> None:
    for account in accounts:
        with account.connected() as imap:
            imap.select(readonly=True)
            imap.uid("SEARCH", "ALL")


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    os.environ["IMAP_PASSWORD"] = PASSWORD
    with running_dovecot() as server, TemporaryDirectory() as scratch:
        accounts = [server.account() for _ in range(MAILBOXES)]
        for first, account in enumerate(accounts):
            senders = (f"bot@warm-{n % DENIED}.example" for n in range(first, SEEN, MAILBOXES))
            account.deliver(*(letter("Great to hear from you!", sender) for sender in senders))
        (folder := Path(scratch) / NAME).mkdir()
        configure(folder, accounts)
        with Harness(folder, model=[]) as harness:
            denylist = harness.memory(NAME).learned("denied_domains")
            for n in range(DENIED):
                denylist.add(f"warm-{n}.example")
            runs: list[Run] = []

            def poll() -> int:
                runs.append(run := harness.wait(harness.submit(NAME).id, timeout=900))
                assert run.status == "succeeded" and not run.output["problems"], run.failure or run.output
                return len(run.output["messages"])

            print(f"read first: {sum(iter(poll, 0)):,} messages, in {len(runs) - 1} polls")
            rounds = [(timed(poll), timed(lambda: search_each(accounts))) for _ in range(ROUNDS)]
    polls, bare = zip(*rounds, strict=True)
    print(f"empty poll: median {statistics.median(polls):.2f}s, slowest {max(polls):.2f}s")
    print(f"bare IMAP, one mailbox after another, without TLS: median {statistics.median(bare):.2f}s")
    print(f"model calls: {sum(run.usage.model_calls for run in runs)}")


if __name__ == "__main__":
    main()
