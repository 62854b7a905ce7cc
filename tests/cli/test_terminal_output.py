"""What the commands print is readable, and only ever text."""

import json

from prao.surfaces.cli.outputs import show_value
from prao.surfaces.cli.terminal import print_json, say, table

HOSTILE = "[red]a[/oops] :smile: \x1b[2J\x9b\r\u202eb\ud800"
SHOWN = r"[red]a[/oops] :smile: \x1b[2J\x9b\r\u202eb\ud800"


def test_text_acts_neither_as_markup_nor_as_escape_codes(capsys):
    say(HOSTILE)
    table([HOSTILE], [[HOSTILE]])
    show_value({HOSTILE: HOSTILE})
    assert capsys.readouterr().out.splitlines() == [SHOWN, SHOWN, SHOWN, f"{SHOWN}: {SHOWN}"]


def test_json_keeps_the_text_and_escapes_the_codes(capsys):
    print_json({"text": "é\x1b\x9b\u202e"})
    printed = capsys.readouterr().out
    assert json.loads(printed) == {"text": "é\x1b\x9b\u202e"}
    assert printed.replace("\n", "").isprintable()


def test_text_prints_as_text_and_records_as_a_table(capsys):
    show_value({"reply": "Dear Ann,\nDone.", "tags": ["a", "b"], "rows": [{"id": 1, "ok": True}, {"id": 22}]})
    assert capsys.readouterr().out.splitlines() == [
        "reply:",
        "  Dear Ann,",
        "  Done.",
        "tags: a, b",
        "rows:",
        "  id  ok",
        "  1   true",
        "  22",
    ]
