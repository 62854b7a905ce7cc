"""What a long playbook costs, in Python and in YAML: the CPU time of a worker and its Redis."""

import argparse
import statistics

import psutil
from bench_support import bench, cpu_seconds

SIZES = (100, 1_000)
AGENTS = ("looping-yaml", "looping-python")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with bench() as here, here.worker("playbooks") as worker, here.client("playbooks") as client:
        processes = [worker, psutil.Process(here.redis.info()["process_id"])]

        def cost(agent: str, calls: int, runs: int) -> float:
            before = sum(map(cpu_seconds, processes))
            for _ in range(runs):
                run = client.wait(client.submit(agent, data={"items": list(range(calls))}).id)
                assert (run.status, len(run.calls)) == ("succeeded", calls), run.failure
            return (sum(map(cpu_seconds, processes)) - before) / runs

        for agent in AGENTS:
            cost(agent, 20, 1)
        # As many calls for each size, since the clock of CPU time is coarse.
        measured = [
            {(agent, size): cost(agent, size, max(SIZES) // size) for agent in AGENTS for size in SIZES}
            for _ in range(rounds)
        ]

    def ratio(one: tuple[str, int], other: tuple[str, int]) -> float:
        return statistics.median(each[one] / each[other] for each in measured)

    for agent in AGENTS:
        small, large = (statistics.median(each[agent, size] for each in measured) for size in SIZES)
        print(
            f"{agent}: {small:.2f}s for 100 calls, {large:.2f}s for 1,000: "
            f"{ratio((agent, 1_000), (agent, 100)):.1f} times"
        )
    print(f"For 1,000 calls, Python costs {ratio((AGENTS[1], 1_000), (AGENTS[0], 1_000)):.2f} of YAML.")


if __name__ == "__main__":
    main()
