"""Every case of every agent. tests/support/cases.py describes the format."""

import pytest

from tests.support.cases import all_cases, run_case


@pytest.mark.parametrize("file", all_cases(), ids=lambda file: f"{file.parents[1].name}/{file.stem}")
def test_case(file, tmp_path, monkeypatch, redis_url, namespace):
    monkeypatch.chdir(tmp_path)
    run_case(file, tmp_path, redis_url=redis_url, namespace=namespace)
