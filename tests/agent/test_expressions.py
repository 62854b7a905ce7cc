"""Expressions over large data and over Decimals."""

from decimal import Decimal

import pytest

from prao.agent.cel import long_lists, processes
from prao.agent.cel.cost import is_cheap, size_of
from prao.agent.cel.evaluation import Failure, evaluate
from prao.agent.cel.narrowing import Narrowed
from prao.agent.expressions import ExpressionError, fill, parse
from prao.base.results import normalised

ROWS = [{"id": n, "qty": n % 3, "tags": ["a", "b"][: n % 3], "to": {"city": f"c{n}"}} for n in range(6)]
DATA = {"s": {"rows": ROWS, "by id": {"x": 1}, "none": None, "text": "héllo"}, "r": {"qty": 1}, "n": 2}


@pytest.mark.parametrize(
    "source",
    [
        "s.rows.filter(r, r.qty > 0)",
        "s.rows.filter(r, r.qty > 0).filter(x, has(x.to.city) && x.id > r.qty)",
        "s.rows.filter(r, r.qty > 0)[0].to",
        "s.rows.filter(r, 'id' in r) + [r]",
        "s.rows.filter(r, size(r) == 4 && r['qty'] == 1)",
        "s.rows.filter(r, true)",
        "s.rows.filter(r, r.qty > 0).map(r, r.to.city + ') .map(x, // \\' y)')  // s.rows.map(",
        'r"\\" + """a"b""" + s.text',
        "s.rows.map(r, r.qty > 1, {'k': r.tags.map(t, t + s.text), 'n': -r.id * n - 1})",
        "s.rows.map(r, r.tags.filter(t, t == 'a' || r.gone).size() >= 0 || true)",
        "s.rows.map(r, r.qty == 2 || size(r.tags.filter(t, t == 'a' || r.gone)) > 0)",
        "[size(s.rows), s.rows.size(), size(s['by id']), size(s.text), size(s.rows.filter(r, r.qty == 1))]",
        "s.rows.map(r, [size(r.tags), r.to.size(), has(r.tags), has(r.gone)])",
        "[has(s.rows), has(s.gone), has(s.rows[1].to.city), s.none == null, s.rows[n].id, 1.5e1, .5, 0x1F]",
        "s['by id'].map(k, s['by id'][k])",
        "s.rows.exists_one(r, r.id == n) && s.rows.all(a, s.rows.exists(b, a.to == b.to))",
        "sum(s.rows.map(r, r.qty)) + math.abs(-n) + 7 % n",
        "[1u].map(x, x)[0] + 1u",
        "type(s.rows) == list ? s.text.split('l').map(p, p.size()) : []",
        "n > 1 ? [0] : s.rows.map(r, r.id)",
        "n in s.rows.map(r, r.id)",
        "[0] + s.rows.map(r, r.id)",
        "size([0] + s.rows.map(r, r.id)) + (s.rows.map(r, r.id)).size()",
        "s.rows.map(r, r.id).exists_one(i, i == 1) && !s.rows.map(r, r.id).exists(i, i > 9)",
        "s.rows.map(a, s.rows.filter(b, b.qty == a.qty).map(b, b.id))",
        "[s].map(x, x.rows[1].id + x.rows[3].qty) + [s].map(x, x.rows.filter(r, r.qty == 2)[1].id)",
        "[s].map(x, x.rows[6])",
        "s.gone.x",
        "has(s.gone.x)",
        "s.rows.qty",
        "s.rows[9]",
        "s.rows.map(r, r.gone)",
        "s.rows.filter(r, r.qty)",
        "s.text.filter(c, true)",
        "n + 1.0",
    ],
)
@pytest.mark.parametrize("chunk", [1, 4, 500])
def test_rewriting_changes_no_answer(source, chunk, monkeypatch):
    monkeypatch.setattr(long_lists, "CHUNK", chunk)

    def outcome(work):
        try:
            return work()
        except Failure:
            return Failure

    narrowed = Narrowed(source, DATA)
    wanted = outcome(lambda: evaluate(source, DATA, has_decimals=False))
    for extra in ({}, normalised({"price": Decimal("9.99")})):
        variables = narrowed.variables | extra
        found = outcome(
            lambda v=variables: narrowed.restored(
                evaluate(narrowed.source, v, has_decimals=True, is_large=True)
            )
        )
        assert found == wanted


def test_ten_thousand_rows_are_filtered_and_mapped():
    rows = [{"sku": f"s{n}", "qty": n % 3} for n in range(10_000)]
    kept = [row for row in rows if row["qty"]]
    assert parse("rows.filter(r, r.qty > 0)").value({"rows": rows}) == kept
    assert parse("rows.filter(r, r.qty > 0).map(r, r.sku)").value({"rows": rows}) == [r["sku"] for r in kept]
    with pytest.raises(ExpressionError, match="reads 'gone', which is not there"):
        parse("rows.map(r, r.gone)").value({"rows": rows})


@pytest.mark.parametrize(
    "source",
    [
        "xs.all(a, xs.all(b, xs.all(c, xs.all(d, a + b + c + d >= 0))))",
        "xs.all(a, !string(a).matches('\\\\w{200}'))",
        "size(lists.range(1000000000))",
        "size(['ab']" + ".map(x, x + x)" * 40 + ")",
        "size(text" + ".replace('a', text)" * 5 + ")",
        "text.split('').all(a, text.split('').all(b, text.split('').all(c, a == b)))",
    ],
)
def test_a_costly_expression_is_stopped(source, monkeypatch):
    monkeypatch.setattr(processes, "SECONDS", 0.3)
    with pytest.raises(ExpressionError, match="do this work in a tool"):
        parse(source).value({"xs": list(range(300)), "text": "a" * 1_000})


@pytest.mark.parametrize(
    "source",
    [
        "s.rows[0].qty > 0 && n < 5",
        "s.text.matches('^[a-z]{3}$')",
        "s.text.replace('l', 'L').contains('x')",
        "s.rows.exists(a, a.tags.exists(t, t == 'a'))",
    ],
)
def test_an_ordinary_expression_needs_no_process(source):
    assert is_cheap(source, size_of(DATA))


def test_only_what_is_read_of_a_large_value_is_converted():
    calls = [{"tool": "export", "result": {"rows": ROWS * 10_000, "count": 3}}]
    narrowed = Narrowed(
        "calls.exists(c, c.result.count > 1) && size(calls[0].result.rows) > 1", {"calls": calls}
    )
    assert size_of(narrowed.variables).values < 1_000


ORDER = {
    "total": Decimal("60.10"),
    "fee": Decimal("9.20"),
    "code": "020",
    "lines": [{"price": Decimal("0.10")}, {"price": Decimal("12345678901234567890.20")}],
}


@pytest.mark.parametrize("padding", [0, 3_000])
@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("o.total > 50.0 && o.total < 61 && o.total == 60.1 && o.total != 60 && o.total in [60.1]", True),
        ("o.fee < o.total && -o.fee < 0", True),
        ("o.total - o.fee * 2", 41.7),
        ("o.total + o.fee", 69.3),
        ("[sum([o.total, o.fee]), max(o.total, o.fee), math.floor(o.fee)]", [69.3, "60.10", 9.0]),
        ("o.total == '60.10' && double(o.total) > 60.0", True),
        ("'Pay ' + o.total + ' ' + string(o.fee)", "Pay 60.10 9.20"),
        ("o.total > 1.0 ? {'amount': o.total} : {}", {"amount": "60.10"}),
        ("o.lines.filter(l, l.price > 1.0).map(l, l.price)", ["12345678901234567890.20"]),
        ("o.total > 1.0 && o.code != 20 && o.code == '020'", True),
    ],
)
def test_a_decimal_is_compared_as_a_number_and_passed_on_as_its_digits(source, wanted, padding):
    scope = {"o": normalised(ORDER), "pad": [0] * padding}
    assert fill(f"${{pad.all(p, p == 0) ? ({source}) : null}}", scope) == wanted


def test_a_string_of_digits_is_no_number():
    with pytest.raises(ExpressionError):
        parse("o.total > 1.0 && o.code > 1.0").value({"o": normalised(ORDER)})
