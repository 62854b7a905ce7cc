"""The tables that `prao memory` loads."""

import pytest

from prao.base.errors import InvalidInput
from prao.surfaces.cli.memory import files


@pytest.fixture
def sheet(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_text(text, encoding)
        return tmp_path / "table.csv"

    return saved


def test_facts_as_a_spreadsheet_saves_them(sheet):
    text = "Our customers\n\nEntity;Predicate;Value;Confidence;At\n"
    text += "Müller;plan;007;0,8;13.02.2026\nAcme;plan;b;;\n"
    dated = {"confidence": 0.8, "at": "2026-02-13T00:00:00+00:00"}
    assert files.facts(sheet(text, "utf-16"), None) == [
        {"entity": "Müller", "predicate": "plan", "value": "007", **dated},
        {"entity": "Acme", "predicate": "plan", "value": "b"},
    ]


def test_a_date_that_reads_two_ways_is_asked_about(sheet):
    path = sheet("text,at,outcome,Approach\nrang,01/02/2026,FALSE,call\n")
    with pytest.raises(InvalidInput, match=r"line 2.*--day-first"):
        files.episodes(path, None)
    [episode] = files.episodes(path, True)
    assert (episode["at"][5:7], episode["outcome"], episode["fields"]) == ("02", False, {"approach": "call"})


def test_an_empty_cell_that_is_needed_is_named_with_its_line(sheet):
    with pytest.raises(InvalidInput, match="line 3: fill in value"):
        files.facts(sheet("entity,predicate,value\nAcme,plan,a\nBolt,plan,\n"), None)
