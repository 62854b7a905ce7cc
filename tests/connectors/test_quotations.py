import pytest

from prao.connectors.markdown import plain
from prao.connectors.quotations import Quotable

SOURCE = Quotable(
    "We really can\u2019t ship the Café build",
    "on Friday. It costs $1.50 a unit, and margin fell to -5% in May.",
    "We will not raise prices. 来週までに報告書を送ります。",
)


@pytest.mark.parametrize(
    ("quotation", "as_spelt", "piece"),
    [
        ("can't ship the CAFE\u0301  build on friday", "can\u2019t ship the Café build on Friday.", 0),
        ("“a unit and margin fell…”", "a unit, and margin fell", 1),
        ("報告書を送ります", "報告書を送ります", 2),
    ],
)
def test_a_quotation_comes_back_as_the_source_spells_it(quotation, as_spelt, piece):
    found = SOURCE.find(quotation)
    assert (found.text, found.piece) == (as_spelt, piece)


@pytest.mark.parametrize(
    "quotation",
    [
        "We really can",
        "We will ... raise prices",
        "It costs $150 a unit",
        "It costs €1.50 a unit",
        "It costs $1",
        "margin fell to 5%",
        "ill not raise prices",
        "raise prices",
        "",
    ],
)
def test_a_changed_or_trivial_quotation_is_not_found(quotation):
    assert SOURCE.find(quotation) is None


def test_outside_text_stays_text_in_markdown():
    assert plain("# a\n![b](c) <i>") == r"\# a !\[b\](c) \<i\>"
