"""How much memory one large result adds to a worker, with its child processes, when expressions read it."""

import argparse
import json
import time
from contextlib import suppress

import psutil
from bench_support import Bench, bench, until

TOOLS = '''
from prao import tool

@tool(effect="read")
def export(rows: int):
    """Order lines."""
    return {"rows": [{"id": n, "sku": f"sku-{n}", "qty": n % 3, "ok": True} for n in range(rows)]}
'''
ROW_BYTES = 50
OUTPUTS = [
    "true",
    "size(steps.a.result.rows)",
    "calls.exists(c, c.ok && c.result.rows[0].ok)",
    "size(steps.a.result.rows.filter(r, r.qty > 0))",
    "steps.a.result.rows.filter(r, r.qty > 0)",
    "steps.a.result",
]


def resident(worker: psutil.Process) -> int:
    total = worker.memory_info().rss
    for child in worker.children():
        with suppress(psutil.Error):
            if child.cmdline() != worker.cmdline():  # until it has started, it shows its parent's memory
                total += child.memory_info().rss
    return total


def measure(here: Bench, name: str, output: str, rows: int) -> str:
    folder = here.folder / f"agents-{name}" / "large"
    folder.mkdir(parents=True)
    steps = [{"id": "a", "tool": "export", "args": {"rows": "${signal.data.rows}"}}]
    playbook = {"steps": steps, "output": f"${{{output}}}"}
    agent = {"name": "large", "memory": False, "tools": ["export"], "playbook": playbook}
    (folder / "agent.yaml").write_text(json.dumps(agent))
    (folder / "tools.py").write_text(TOOLS)
    with here.worker(name, PRAO_AGENTS=str(folder.parent)) as worker, here.client(name) as client:
        client.wait(client.submit("large", data={"rows": 3}).id)
        seen, began = [resident(worker)], time.monotonic()
        run = client.submit("large", data={"rows": rows})

        def has_stopped() -> bool:
            seen.append(resident(worker))
            return not any(here.redis.zcard(f"{name}:@:runs:status:{each}") for each in ("queued", "running"))

        until(has_stopped, every=0.01)
        took, added = time.monotonic() - began, (max(seen) - seen[0]) / 1e6
        return f"{added:5.0f} MB {took:5.1f} s  {client.get(run.id).status:10} {output}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=float, default=9, help="the result's size as JSON")
    rows = int(parser.parse_args().mib * 2**20 / ROW_BYTES)
    print(f"{rows:,} rows. The most memory added, the run's time, its status, and its output:")
    with bench() as here:
        for number, output in enumerate(OUTPUTS):
            print(measure(here, f"large{number}", output, rows), flush=True)


if __name__ == "__main__":
    main()
