"""100,000 rows through the table reader, and through a whole budget-monitor job.

    python ops/bench_tables.py

Each line is measured in a fresh process. The ratio is its CPU time over that of the csv module with Decimal
on the plain file.
"""

import csv
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

ROWS = 100_000
COLUMNS = ["category", "budget", "actual"]
Work = Iterator[Callable[[], object]]


@contextmanager
def bare_csv(path: Path) -> Work:
    yield lambda: [(a, Decimal(b), Decimal(c)) for a, b, c in csv.reader(path.read_text().splitlines()[1:])]


@contextmanager
def reader(path: Path) -> Work:
    from prao.tables import read_table

    def read() -> None:
        table = read_table(path.read_bytes(), path.name, required=COLUMNS)
        assert len(table.decimals("budget")) == len(table.decimals("actual")) == ROWS

    yield read


@contextmanager
def job(path: Path) -> Work:
    from prao.agent.loading.catalog import BUILT_IN
    from prao.testing import Harness

    def run() -> None:
        ended = harness.wait(harness.submit("budget-monitor", files=[path]).id, timeout=600)
        assert ended.status == "succeeded", ended.failure

    with Harness(BUILT_IN / "budget-monitor") as harness:
        yield run


def write_files(folder: Path) -> None:
    from openpyxl import Workbook

    chance = random.Random(1)
    rows = [(f"Café {n}", *(chance.randrange(10**7) / 100 for _ in "ab")) for n in range(ROWS)]
    for name, categories in (("plain.csv", ROWS), ("200-categories.csv", 200)):
        lines = (f"Café {n % categories},{budget},{actual}" for n, (_, budget, actual) in enumerate(rows))
        (folder / name).write_text("\n".join([",".join(COLUMNS), *lines]))
    marks = str.maketrans(",.", ".,")
    lines = (f"{name};{budget:,.2f} €;({actual:,.2f} €)".translate(marks) for name, budget, actual in rows)
    (folder / "european.csv").write_text("\n".join(["Budget 2026", ";".join(COLUMNS), *lines]), "cp1252")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (COLUMNS, *rows):
        sheet.append(row)
    book.save(folder / "workbook.xlsx")


def measure(what: str, path: str) -> None:
    with {one.__name__: one for one in (bare_csv, reader, job)}[what](Path(path)) as work:
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        spent = [time.perf_counter() - wall, time.process_time() - cpu]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(json.dumps([*spent, peak]))


def main() -> None:
    trials = [("bare_csv", "plain.csv")]
    trials += [("reader", name) for name in ("plain.csv", "european.csv", "workbook.xlsx")]
    trials += [("job", name) for name in ("200-categories.csv", "plain.csv")]
    with TemporaryDirectory(prefix="prao-bench-") as folder:
        with ProcessPoolExecutor(1) as other:  # a child's peak memory starts at its parent's
            other.submit(write_files, Path(folder)).result()
        floor = 0.0
        print(f"{'':30}{'wall s':>8}{'CPU s':>8}{'ratio':>8}{'peak MB':>9}")
        for what, name in trials:
            said = subprocess.check_output([sys.executable, __file__, what, str(Path(folder, name))])
            wall, cpu, peak = json.loads(said.splitlines()[-1])
            floor = floor or cpu
            print(f"{what:10}{name:20}{wall:8.1f}{cpu:8.1f}{cpu / floor:8.0f}{peak:9.0f}", flush=True)


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
