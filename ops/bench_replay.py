"""Model calls for 100 like jobs, with and without learned replay.

    python -m ops.bench_replay [--jobs 100]

The real loop runs against a scripted model, which looks an order up and refunds it if it is paid. One order
in ten has shipped and must not be refunded. Calls for reflection are counted too.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from prao.testing import Harness
from tests.support.memory_shop import clerk, job, write_shop


def measure(replay, jobs):
    """The model calls, and each job's status, output and tool calls."""
    outcomes = []
    with (
        TemporaryDirectory() as folder,
        Harness(write_shop(Path(folder), f"{{replay: {replay}}}"), model=clerk) as h,
    ):
        for number in range(1_000, 1_000 + jobs):
            run = h.wait(h.submit("shop", **job(number)).id)
            outcomes.append((run.status, run.output, [(call.tool, call.args) for call in run.calls]))
            h.drain()
        return len(h.prompts), outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=100)
    jobs = parser.parse_args().jobs
    (without, expected), (with_replay, outcomes) = measure("off", jobs), measure("accept", jobs)
    same = sum(one == other for one, other in zip(expected, outcomes, strict=True))
    print(f"model calls for {jobs} jobs: {without} without replay, {with_replay} with")
    print(f"same status, output and tool calls: {same} of {jobs}")
    return 0 if same == jobs and with_replay < without else 1


if __name__ == "__main__":
    sys.exit(main())
