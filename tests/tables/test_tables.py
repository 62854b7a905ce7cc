"""Tables as people really have them."""

import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from prao.tables import BadFile, Spelling, read_table, write_csv

CLEAN = "category,budget,actual\nCafé,1200.50,-300\nTravel,2000,2500.25\n"
ROWS = [("Café", Decimal("1200.50"), -300), ("Travel", 2000, Decimal("2500.25"))]


def table_of(content, **spelling):
    raw = content.encode() if isinstance(content, str) else content
    required = ["category", "budget", "actual"]
    return read_table(raw, "b.csv", {"actual": ["spent"]}, required=required, spelling=Spelling(**spelling))


def rows_of(content, **spelling):
    table = table_of(content, **spelling)
    return list(zip(table.texts("category"), table.decimals("budget"), table.decimals("actual"), strict=True))


def column_of(*cells, **spelling):
    raw = "\n".join(["id;x", *(f"{number};{cell}" for number, cell in enumerate(cells))]).encode()
    return read_table(raw, "x.csv", required=["id", "x"], spelling=Spelling(**spelling))


def workbook(**sheets):
    book, saved = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", ",,\n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        "sep=;\nCategory;Budget (EUR);Spent\nCafé;1.200,50 €;(300,00 €)\nTravel;2.000 €;2 500,25 €",
        'Actual,Category,Budget\n($300.00),Café,"$1,200.50"\n"$2,500.25",Travel,"$2,000"',
        "category;budget;actual\nCafé;CHF 1'200.50;300-\nTravel;2'000.-;2'500.25",
        f"Budget 2026\nPrepared by finance, March\n\n{CLEAN}\nExported by Ledger\n",
        f"{CLEAN}Total,3200.50,2200.25\n",
        f"{CLEAN},3200.50,2200.25\n",
        CLEAN.replace("Travel", "Food total,1200.50,-300\ncategory,budget,actual\nTravel"),
        CLEAN.replace("Café", ",EUR,EUR\nCafe\u0301"),
        "Cost category,2026 budget,Actual to date,Budget used %\nCafé,1200.5,-300,0\nTravel,2000,2500.25,125",
    ],
    ids=lambda content: ascii(content)[-30:],
)
def test_every_spelling_gives_the_same_rows(content):
    assert rows_of(content) == ROWS


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns():
    figures = [["Budget 2026"], [], [None, "Category", "Budget", "Actual"]]
    figures += [[None, "Café", 1200.2 + 0.3, -300], [None, "Travel", "2,000.00", 2500.25]]
    book = workbook(Cover=[["Prepared by finance"]], Figures=figures)
    assert rows_of(book) == ROWS
    with pytest.raises(BadFile, match='Did you mean "Figures"'):
        rows_of(book, sheet="Figure")


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("Café €,Büro €,Año €", "cp1252"),
        ("Bürobedarf und Geräte,Reisekosten für Schulungen,Gebühren in €", "cp1252"),
        ("Зарплата сотрудников,Аренда офиса,Командировки", "cp1251"),
        ("人件費と給与,オフィスの家賃,出張の費用", "shift_jis"),
    ],
)
def test_an_old_encoding_is_recognised_among_many_figures(names, encoding):
    rows = (f"{name};22.542,57;({number},25)" for number, name in enumerate(names.split(",") * 100))
    table = table_of("\n".join(["category;budget;actual", *rows]).encode(encoding))
    assert table.texts("category")[:3] == names.split(",")


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["José Núñez"], "cp1252"),
        (["Åsa", "São Paulo"], "cp1252"),
        (["François", "Gehälter"], "cp1252"),
        (["Crème", "Müller GmbH"], "cp1252"),
        (["Podróże służbowe", "Sprzęt"], "cp1250"),
    ],
)
def test_a_few_accented_names_are_read_as_excel_saved_them(names, encoding):
    rows = "".join(f"{name},1200,950\r\n" for name in names)
    assert table_of(f"category,budget,actual\r\n{rows}".encode(encoding)).texts("category") == names


def test_a_guess_at_the_encoding_is_noted_and_can_be_overruled():
    raw = "category;budget;actual\nAño;1;2".encode("cp1252")
    assert "is not UTF-8, so it was read as" in table_of(raw).notes[0]
    assert table_of(raw, encoding="cp1252").texts("category") == ["Año"]


def test_a_row_is_no_total_just_for_its_name():
    table = table_of(f"{CLEAN}Total Rewards,500,400\nGrand total,3700.50,2600.25\n")
    assert table.texts("category") == ["Café", "Travel", "Total Rewards"]
    assert table.notes == ["Left out as a total: line 5."]


def test_a_decimal_mark_is_taken_from_the_column_and_never_guessed():
    assert column_of("1.250", "3,5").decimals("x") == [1250, Decimal("3.5")]
    assert column_of("1.250", "n/a", "45%", decimal=".").decimals("x") == [1.25, None, Decimal("0.45")]
    with pytest.raises(BadFile, match=r'line 2: x "1.250" could be 1.250 or 1250. Set `decimal`'):
        column_of("1.250").decimals("x")
    with pytest.raises(BadFile, match=r"line 3.*does not fit"):
        column_of("1,5", "2.5").decimals("x")


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-14",
        "14.03.2026",
        "3/14/26",
        "14 March 2026",
        "14. März 2026",
        "2026年3月14日",
        "20260314",
        "46095",
    ],
)
def test_every_spelling_gives_the_same_day(cell):
    assert column_of(cell).dates("x") == [date(2026, 3, 14)]


def test_the_order_of_day_and_month_is_taken_from_the_column_and_never_guessed():
    assert column_of("01/02/2026", "25/02/2026").dates("x")[0] == date(2026, 2, 1)
    assert column_of("01/02/2026", day_first=False).dates("x") == [date(2026, 1, 2)]
    with pytest.raises(BadFile, match="day_first"):
        column_of("01/02/2026").dates("x")


def test_a_time_keeps_its_own_zone_or_takes_the_stated_one():
    cells = ("2026-03-14 10:00", "2026-03-14T09:00Z", "Mar 14, 2026 11:00 GMT+2", "1773478800")
    assert set(column_of(*cells, timezone="Europe/Berlin").moments("x")) == {
        datetime(2026, 3, 14, 9, tzinfo=UTC)
    }


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("", "is empty"),
        ("category,budget,actual\n", "no rows below it"),
        ("category,budget\nA,1\n", "no actual column among: category, budget"),
        ("category,budget,Q1 actual,Q2 actual\nA,1,2,3\n", 'both "Q1 actual" and "Q2 actual"'),
        (f"{CLEAN}Rent,1,000,900\n", "line 4.*beyond the last column"),
        (f'{CLEAN}"Rent,1,2\n', "line 4: this is not CSV"),
        (f"{CLEAN}Rent,lots,2\n", 'line 4: budget "lots" is not a number'),
        ("<html><table>", "HTML, XML or JSON"),
        (b"%PDF-1.7", "PDF"),
        (b"PK\x03\x04 cut short", "damaged"),
        (bytes(range(256)), "not text"),
    ],
    ids=lambda value: ascii(value)[-20:],
)
def test_a_bad_file_is_refused_with_the_cause(content, fault):
    with pytest.raises(BadFile, match=fault):
        rows_of(content)


@settings(max_examples=150)
@given(st.lists(st.text('01,.;-()$"e/ \n\x00٣²', max_size=8), max_size=4))
def test_no_cell_raises_anything_but_a_bad_file(cells):
    for read in ("decimals", "moments"):
        try:
            getattr(column_of(*cells), read)("x")
        except BadFile as error:
            assert "x.csv" in str(error)


def test_written_text_never_becomes_a_formula():
    written = write_csv(["name", "amount"], [["=1+1", Decimal("-2.5")], [" @a", None]])
    rows = list(csv.reader(io.StringIO(written.decode("utf-8-sig"))))
    assert rows[1:] == [["'=1+1", "-2.5"], ["' @a", ""]]


def test_a_table_says_which_columns_it_used_and_which_it_ignored():
    table = table_of(",category,budget,Spent,Note,Note\n1,Ads,5,6,a,b")
    used = {"category": "category", "budget": "budget", "actual": "Spent"}
    assert table.column_report() == {
        "file": "b.csv",
        "used": used,
        "ignored": ["column A", "Note", "Note #2"],
    }


def test_a_column_that_is_named_by_hand_outranks_the_usual_names():
    by_hand = {"category": "column A", "Actual": "paid out"}
    assert rows_of(",budget,actual,Paid out\nAds,5,6,7", columns=by_hand) == [("Ads", 5, 7)]
    for wrong, told in [({"actual": "Payd"}, 'no column "Payd"'), ({"actul": "actual"}, "keys may be")]:
        with pytest.raises(BadFile, match=told):
            table_of(CLEAN, columns=wrong)


def test_only_the_tables_own_prefix_is_taken_off_its_headers():
    raw = b"Bill - Due,Bill - Sum,Payer - Name\n2026-01-01,5,Ann"
    table = read_table(raw, "b.csv", {"due": [], "amount": ["sum"], "name": []})
    assert table.headers == {"due": "Bill - Due", "amount": "Bill - Sum"}
