"""Batch files as people and spreadsheets write them."""

import pytest

from prao import InvalidInput
from prao.surfaces.cli.batch.jobs import Batch

SCHEMA = {
    "type": "object",
    "required": ["order_id"],
    "properties": {
        "order_id": {"type": "string"},
        "amount": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "gift": {"type": "boolean"},
        "tags": {"$ref": "#/$defs/tags"},
    },
    "$defs": {"tags": {"type": "array"}},
}
SHEET = 'text,order_id,amount,gift,zip\n"Café, for José Müller",01042,12.5,yes,01234\n'
JOB = {
    "text": "Café, for José Müller",
    "data": {"order_id": "01042", "amount": 12.5, "gift": True, "zip": "01234"},
}


@pytest.fixture
def read(tmp_path):
    def read(content, schema=SCHEMA, shared=None, **options):
        path = tmp_path / "jobs.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [job for _, job in Batch(path, schema, shared or {}, **options).jobs()]

    return read


@pytest.mark.parametrize(
    "content",
    [
        SHEET,
        *(SHEET.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        SHEET.replace("\n", "\r\n"),
        SHEET.replace("\n", "\r"),
        "Refunds, by day\n\n" + SHEET + ",,,,\n",
        SHEET + SHEET.splitlines()[0],
        "sep=;\nText;Order ID;Amount;Gift;zip\nCafé, for José Müller;01042;12,5;TRUE;01234",
        "text\torder_id\tamount\tgift\tzip\nCafé, for José Müller\t 01042 \t12.5\t1\t01234",
        "text|order_id|amount|gift|zip|\nCafé, for José Müller|01042|12.50|y|01234|",
        '{"text": "Café, for José Müller", "order_id": "01042", "amount": 12.5,'
        ' "data": {"gift": true, "zip": "01234"}}',
    ],
)
def test_every_spelling_gives_the_same_job(read, content):
    assert read(content) == [JOB]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Здравствуйте, верните деньги за заказ, пожалуйста", "cp1251"),
        ("注文の返金をお願いします。商品が壊れていました", "shift_jis"),
    ],
)
def test_other_scripts_in_their_usual_encodings(read, text, encoding):
    assert read(f'text,order_id\n"{text}",1\n'.encode(encoding))[0]["text"] == text


def test_every_fault_is_reported_with_its_line(read):
    sheet = 'order_id,amount,key,text\n1,5,a,"two\nlines"\n2,lots,b\n,5,c\n4,5,a\n5,5,e,f,g\n'
    with pytest.raises(InvalidInput) as refusal:
        read(sheet)
    heading, *faults = str(refusal.value).splitlines()
    assert "Nothing was submitted" in heading
    expected = [
        'line 4: amount: "lots"',
        "line 5: data: 'order_id'",
        'line 6: the key "a" is on line 2',
        "line 7: cell 5",
    ]
    assert all(fault.strip().startswith(start) for fault, start in zip(faults, expected, strict=True))


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ('order_id\n1\n"2\n3\n', "line 3: this is not CSV"),
        ("order_id,Order ID\n1,2\n", "two columns are named"),
        ("order_id\n", "holds no jobs"),
        ("order_id,urgency\n1,7\n", "line 2: .*urgency"),
        ('{"order_id": "1"}\n[1]\n', "line 2: a job is a JSON object"),
        ('{"order_id": "1", "amount": NaN}', "line 1: NaN"),
        ('{"order_id": ' + "[" * 100_000, "line 1: .*nested"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_the_cause(read, content, fault):
    with pytest.raises(InvalidInput, match=fault):
        read(content)


def test_damaged_utf8_is_read_with_a_note_or_refused_if_the_encoding_is_given(read, capsys):
    content = "order_id\nééé\n".encode() + b"\xff\n"
    assert read(content) and "is not UTF-8, so it was read as" in capsys.readouterr().err
    with pytest.raises(InvalidInput, match="line 3: this is not utf-8"):
        read(content, encoding="utf-8")


def test_an_ambiguous_number_is_never_guessed(read):
    sheet = "order_id;amount\n1;1.250\n"
    with pytest.raises(InvalidInput, match="--decimal"):
        read(sheet)
    assert [read(sheet, decimal=mark)[0]["data"]["amount"] for mark in ".,"] == [1.25, 1250]


def test_a_column_that_the_schema_names_is_data(read):
    schema = {"properties": {"subject": {"type": "string"}, "tags": {"type": "array"}}}
    jobs = read('subject,tags,data.key\nHello,"[1]",k\n', schema)
    assert jobs == [{"data": {"subject": "Hello", "tags": [1], "key": "k"}}]


def test_the_command_line_fills_in_what_a_row_leaves_out(read):
    shared = {"urgency": 0.9, "key": "may", "data": {"order_id": "0"}}
    assert read("text,urgency\na,\nb,0.1\n", shared=shared) == [
        {"text": "a", "urgency": 0.9, "key": "may:2", "data": {"order_id": "0"}},
        {"text": "b", "urgency": 0.1, "key": "may:3", "data": {"order_id": "0"}},
    ]


def test_dates_are_passed_on_as_dates_however_a_spreadsheet_saved_them(read):
    schema = {"properties": {"due": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]}}}
    jobs = read("text,due\na,46369\nb,13/12/2026\nc,01/12/2026\nd,2026-12-13\n", schema)
    assert [job["data"]["due"] for job in jobs] == ["2026-12-13", "2026-12-13", "2026-12-01", "2026-12-13"]
    with pytest.raises(InvalidInput, match=r"line 2: due: .* could be two"):
        read("text,due\na,01/12/2026\n", schema)
