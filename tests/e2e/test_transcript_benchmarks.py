"""Short runs of the benchmarks that show a model finishing its job. Neither asserts a speed."""

import subprocess
import sys

import pytest

from tests.support.needs import ROOT, shared_data


def figures_of(script, *arguments):
    done = subprocess.run([sys.executable, ROOT / "ops" / script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_retail_conversations_end_with_the_right_database_and_no_person():
    # A transfer, four products in one order, a wrong email address, and five writes.
    printed = figures_of("bench_tau_retail.py", shared_data("tau-retail"), "--tasks", "10", "20", "35", "104")

    assert "right database: 4\n" in printed
    assert "no person: 4\n" in printed
    assert "twice: 0\n" in printed


@pytest.mark.timeout(300)
def test_a_run_that_outgrows_its_ceiling_stays_under_it_and_keeps_its_rulings():
    rows = figures_of("bench_transcript.py", "--calls", "120").splitlines()

    def of_the_long_run(name):
        return next(row.split()[-1] for row in rows if row.startswith(name))

    assert int(of_the_long_run("Compactions")) > 0
    assert float(of_the_long_run("Least share").removesuffix("%")) >= 95
    assert of_the_long_run("Rulings not in the last request") == "0"
