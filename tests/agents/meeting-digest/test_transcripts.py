import json
import re
from datetime import date
from io import BytesIO

import docx
import pytest
from tests.support.built_in.meeting_digest.deadlines import deadline_in
from tests.support.built_in.meeting_digest.formats import read_meeting
from tests.support.built_in.meeting_digest.highlights import highlights
from tests.support.built_in.meeting_digest.rules import notes_by_rules
from tests.support.built_in.meeting_digest.transcript import Transcript

from prao import ToolError
from tests.support.needs import shared_data

TUESDAY = date(2027, 3, 2)
A, B = "Here is the plan: R&D meets at 10:30", "Agreed, 2 < 3."
LAYOUTS = {
    "zoom": f"WEBVTT\n\n1\n00:03.000 --> 00:05.000\nAnn Lee: {A}\n\n2\n01:05.000 --> 01:06.000\nJosé: {B}",
    "teams": (
        "WEBVTT\n\nNOTE left out\n\nab-1/1-0\n00:03.000 --> 00:05.000\n<v Ann Lee>Here is the plan:\n"
        "R&amp;D meets at 10:30</v>\n\n01:05.000 --> 01:06.000\n<v Jos&#233;>Agreed, 2 &lt; 3.</v>"
    ),
    "srt": (
        f"1\n00:00:03,000 --> 00:00:05,000\nAnn Lee: <i>{A}</i>\n\n"
        f"2\n00:01:05,000 --> 00:01:06,000\nJosé: {B}"
    ),
    "older teams": f"0:0:3.0 --> 0:0:5.0\nAnn Lee\n{A}\n\n0:1:5.90 --> 0:1:6.0\nJosé\n{B}",
    "newer teams": (
        "Weekly\nMarch 2, 2027, 3:00PM\n\nAnn Lee started transcription\n\n"
        f"Ann Lee   0:03\n{A}\n\nJosé   1:05\n{B}"
    ),
    "saved captions": f"[Ann Lee] 00:00:03\n{A}\n\n[José] 00:01:05\n{B}",
    "cloud chat": f'00:00:03\tAnn Lee:\t{A}\n00:00:09\tBo:\tReacted to "Here" with +\n00:01:05\tJosé:\t{B}',
    "saved chat": f"00:00:03 From Ann Lee to Everyone:\n\t{A}\n00:01:05 From José to Everyone:\n\t{B}",
    "stamped": f"[0:03] Ann Lee: {A}\n[1:05] José: {B}",
    "stamped names": f"Ann Lee (0:03): {A}\nJosé (1:05): {B}",
    "meet": f"00:00:03\nAnn Lee: {A}\n00:01:05\nJosé: {B}",
    "meet as markdown": (
        "Mar 2, 2027\n## Weekly \\- Transcript\n### 00:00:03 {#00:00:03}\n"
        f"**Ann Lee:** {A}  \n### 00:01:05\n**José:** {B}\n### **Transcription ended after 00:01:39**\n"
        "*This editable transcript was computer generated.*"
    ),
    "otter": f"Ann Lee  0:03\n{A}\n\nJosé  1:05\n{B}\n\nTranscribed by https://otter.ai",
    "fathom": f"Weekly\nVIEW RECORDING - 2 mins\n\n0:03 - Ann Lee (Oak)\n  {A}\n\n1:05 - José\n  {B}",
    "fireflies": f"Ann Lee - 00:03\n{A}\n\nJosé - 01:05\n{B}",
    "webex": (
        f'WEBVTT\n\n1 "Ann Lee" (101)\n00:00:03.000 --> 00:00:05.000\n{A}\n\n'
        f'2 "José" (102)\n00:01:05.000 --> 00:01:06.000\n{B}'
    ),
    "json": json.dumps(
        [{"speaker": "Ann Lee", "text": A, "start": 3}, {"speaker": "José", "text": B, "start": 65}]
    ),
}


def as_word(text):
    document, saved = docx.Document(), BytesIO()
    for paragraph in text.split("\n\n"):
        document.add_paragraph(paragraph)
    document.save(saved)
    return saved.getvalue()


def meeting(raw):
    return Transcript(title="Weekly", day=TUESDAY, cues=read_meeting(raw, "weekly").cues)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_cues_however_it_was_saved(layout):
    text = LAYOUTS[layout]
    saved = [
        text.encode(),
        text.replace("\n", " \r\n").encode("utf-16"),
        f"```\n{text}\n```".encode("cp1252"),
    ]
    for raw in [*saved, *([as_word(text)] if "teams" in layout else [])]:
        cues = [(cue.at, cue.speaker, cue.text) for cue in read_meeting(raw, "weekly").cues]
        assert cues == [("0:00:03", "Ann Lee", A), ("0:01:05", "José", B)]


@pytest.mark.parametrize("layout", ["zoom", "teams", "srt"])
def test_a_cue_whose_first_line_is_one_space_is_kept(layout):
    spaced = re.sub(r"(-->.*\n)", r"\1 \n", LAYOUTS[layout])
    assert meeting(spaced.encode()).cues == meeting(LAYOUTS[layout].encode()).cues


def test_an_empty_cue_does_not_take_the_next_ones_number_for_speech():
    text = "WEBVTT\n\n1\n00:01.000 --> 00:02.000\n\n2\n00:03.000 --> 00:04.000\nHello.\n"
    assert [cue.text for cue in meeting(text.replace("\n", " \n").encode()).cues] == ["Hello."]


def test_a_colon_in_prose_makes_no_speaker():
    for prose in (
        b"We met.\nOne thing: it is late.\nNobody minds.",
        b"We met.\nBo left at 10:30\nNobody minds.",
    ):
        read = meeting(prose)
        assert (read.speakers, len(read.cues)) == ([], 3)


@pytest.mark.parametrize(
    "raw",
    [b"", b" \n", b"WEBVTT\n", b"PK\x03\x04cut", b"%PDF-1.7", b"\x89PNG", b'{"a": ', b'{"a": 1}', b"<html>"],
)
def test_what_is_no_transcript_is_refused_by_name(raw):
    with pytest.raises(ToolError, match=r"^weekly .*\. [A-Z]"):
        read_meeting(raw, "weekly")


def test_real_exports_have_their_cues_and_speakers():
    folder = shared_data("transcripts")
    for name, known in json.loads((folder / "index.json").read_bytes()).items():
        read = meeting((folder / name).read_bytes())
        assert known["cues"] in (None, len(read.cues)), name
        assert known["speakers"] in (None, sorted(read.speakers)), name
        assert not re.search(r"-->|</?v\b|\d\d:\d\d:\d\d", " ".join(cue.text for cue in read.cues)), name


def test_real_meetings_go_in_parts_that_lose_nothing_and_rules_quote_them_truly():
    files = sorted(shared_data("qmsum").glob("meetings/*.json"))
    assert files
    for file in files:
        read, turns = meeting(file.read_bytes()), json.loads(file.read_bytes())["meeting_transcripts"]
        parts, notes = read.parts(), notes_by_rules(read)
        assert set(read.speakers) == {turn["speaker"] for turn in turns}
        assert len(parts) > 1 and max(map(len, parts)) <= read.part_size
        assert all(any(cue.text[:200] in part for part in parts) for cue in read.cues)
        quoted = [*highlights(read), *(each.quote for each in [*notes.decisions, *notes.action_items])]
        assert quoted and all(map(read.find, quoted))


def test_a_quotation_may_pass_over_an_interruption_or_name_its_speakers():
    read = meeting(b"Bo: Hello.\nAnn: I will send\nBo: Mm.\nAnn: the plan today.\nBo: Thanks a lot.")
    assert read.find("I will send the plan").cue == 1
    assert read.find("Ann: the plan today. Bo: Thanks").cue == 3
    assert read.find("I will send a lot") is None


@pytest.mark.parametrize(
    ("said", "owners"),
    [
        ("Bo, could you review the new contract?", ["Bo Chen"]),
        ("Can you send the new contract?", ["Bo Chen"]),
        ("Bo will draft the new contract.", ["Bo Chen"]),
        ("We need to renew the lease by Friday.", [None]),
        ("I can't send the new contract.", []),
        ("I will not send the contract by Friday.", []),
        ("Maybe I'll send the new contract.", []),
        ("I'll share my screen with you.", []),
        ("Have we decided to renew the lease?", []),
    ],
)
def test_rules_take_only_firm_promises(said, owners):
    notes = notes_by_rules(meeting(f"Ann: {said}\nBo Chen: Sure.".encode()))
    assert ([item.owner for item in notes.action_items], notes.decisions) == (owners, [])


@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("by Friday", "2027-03-05"),
        ("on Monday", "2027-03-08"),
        ("next Friday", "2027-03-12"),
        ("in two weeks", "2027-03-16"),
        ("by the end of the month", "2027-03-31"),
        ("before the 3rd of May", "2027-05-03"),
        ("by February 30", None),
        ("the figures of January 5", None),
        ("some day", None),
    ],
)
def test_deadlines_count_from_the_day_of_the_meeting(said, day):
    assert deadline_in(said, TUESDAY) == (day and date.fromisoformat(day))
