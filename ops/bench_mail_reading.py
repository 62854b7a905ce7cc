"""Scores the mail rules on labelled messages.

    python ops/bench_mail_reading.py FOLDER [--misses]

FOLDER holds email-bounces, email-mime and email-replies, each with `messages/` and its labels.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from email.message import EmailMessage
from itertools import chain
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support.built_in.reply_watcher.files import messages_in
from tests.support.built_in.reply_watcher.history import without_history
from tests.support.built_in.reply_watcher.mime import Mail
from tests.support.built_in.reply_watcher.rules import rule_on

Mark = tuple[str, str, bool]
"""What is measured, on which file, and whether it was right."""


def bounces(folder: Path) -> Iterator[Mark]:
    for name, label in json.loads((folder / "expected.json").read_text()).items():
        ruling = rule_on(_read(folder / "messages" / name))
        kind = ruling.kind if ruling.kind in ("bounce", "auto_reply", "complaint") else "not_bounce"
        yield "kind", name, kind == label["kind"]
        if label["kind"] == "not_bounce":
            yield "other mail left alone", name, kind == "not_bounce"
        if label["kind"] == "bounce":
            hard = any(failure.hard for failure in ruling.failures)
            yield "hard or soft", name, kind == "bounce" and hard == (label["bounce_type"] == "hard")
            if label["recipients"]:
                named = {failure.recipient for failure in ruling.failures}
                yield "recipient", name, bool(named) and named <= {*label["recipients"], *label["aliases"]}


def mime(folder: Path) -> Iterator[Mark]:
    for name, label in json.loads((folder / "index.json").read_text()).items():
        mail = _read(folder / "messages" / name)
        yield "read, and no bounce", name, rule_on(mail).kind in ("reply", "auto_reply")
        if label["subject"] is not None:
            yield "subject", name, _same(mail.subject, label["subject"])


def replies(folder: Path) -> Iterator[Mark]:
    for name, label in json.loads((folder / "expected.json").read_text()).items():
        raw = (folder / "messages" / name).read_bytes()
        if label["format"] != "eml":
            message = EmailMessage()
            message.set_content(raw.decode(), subtype="html" if label["format"] == "html" else "plain")
            raw = bytes(message)
        if label["visible"] is not None:
            reply = without_history(Mail.parse(raw).body)
            yield f"reply ({name.partition('_')[0]})", name, _same(reply, label["visible"])


def _same(one: str, other: str) -> bool:
    return "".join(one.split()) == "".join(other.split())


def marked(marks: Iterable[Mark]) -> dict[str, dict[str, bool]]:
    by_measure: dict[str, dict[str, bool]] = defaultdict(dict)
    for measure, name, right in marks:
        by_measure[measure][name] = right
    return by_measure


def _read(file: Path) -> Mail:
    return Mail.parse(next(messages_in(file.name, file.read_bytes())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true")
    args = parser.parse_args()
    scores = (score(args.folder / f"email-{score.__name__}") for score in (bounces, mime, replies))
    marks = marked(chain.from_iterable(scores))
    for measure, files in marks.items():
        hits = sum(files.values())
        print(f"{measure:24}{hits:4} of {len(files):<4}{hits / len(files):7.1%}")
        if args.misses:
            print("   ", *(name for name, right in files.items() if not right))


if __name__ == "__main__":
    main()
