"""The files that `prao memory` reads: documents, and tables of episodes, facts or questions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prao.base.errors import InvalidInput
from prao.base.values import fingerprint, parse_json
from prao.surfaces.cli.reading import read_bytes, read_text
from prao.surfaces.cli.terminal import note

_SHEETS = (".csv", ".tsv", ".xlsx")
TABLES = (*_SHEETS, ".json", ".jsonl", ".ndjson")
_DOCUMENTS = (".md", ".markdown", ".txt", ".rst")
_TRUTHS = {"true": True, "false": False}
_PASSAGE = 1_000
"""Characters. The embedding model reads little more."""


def files_in(paths: list[Path]) -> Iterator[tuple[str, Path]]:
    """Each file with its name as a source. A folder gives its documents, named from its own name down."""
    for path in paths:
        if not path.is_dir():
            yield path.name, path
            continue
        documents = sorted(
            one for one in path.rglob("*") if one.suffix.lower() in _DOCUMENTS and one.is_file()
        )
        if not documents:
            raise InvalidInput(
                f"{path} holds no documents ({', '.join(_DOCUMENTS)}). Name a table's file itself."
            )
        yield from ((f"{path.resolve().name}/{one.relative_to(path).as_posix()}", one) for one in documents)


def passages(source: str, path: Path) -> list[dict[str, Any]]:
    from semantic_text_splitter import MarkdownSplitter

    chunks = MarkdownSplitter(_PASSAGE).chunks(read_text(path))
    return [
        {"id": f"{source}#{n}", "text": text, "fields": {"source": source}}
        for n, text in enumerate(chunks, 1)
    ]


def records(
    path: Path, required: Sequence[str], optional: Sequence[str], day_first: bool | None = None
) -> list[dict[str, Any]]:
    """Of a sheet, a JSON list or JSON Lines."""
    if path.suffix.lower() in _SHEETS:
        return _rows(path, required, optional, day_first)
    text = read_text(path)
    try:
        if text.lstrip().startswith("["):
            found: list[Any] = parse_json(text)
        else:
            found = [parse_json(line) for line in text.split("\n") if line.strip()]
    except ValueError as error:
        raise InvalidInput(
            f"{path} is not a JSON list or JSON Lines: {error}. Name a CSV file *.csv."
        ) from None
    for number, record in enumerate(found, 1):
        if not isinstance(record, dict) or any(name not in record for name in required):
            raise InvalidInput(f"{path}, record {number}: each record needs {', '.join(required)}.")
    return found


def _rows(
    path: Path, required: Sequence[str], optional: Sequence[str], day_first: bool | None
) -> list[dict[str, Any]]:
    """An empty cell is left out. Cells are text, but for times, confidences and outcomes of true or false."""
    from prao.tables import BadFile, Spelling, read_table

    wanted: dict[str, Sequence[str]] = dict.fromkeys([*required, *optional], ())
    table = read_table(
        read_bytes(path), str(path), wanted, required=required, spelling=Spelling(day_first=day_first)
    )
    for remark in table.notes:
        note(remark)
    columns: dict[str, Sequence[Any]] = {name.lower(): cells for name, cells in table.others.items()}
    columns |= table.columns
    if "at" in table:
        try:
            columns["at"] = [one and one.isoformat() for one in table.moments("at")]
        except BadFile as error:
            advice = str(error).replace(
                "Set `day_first` to true or false", "Add --day-first or --month-first"
            )
            raise BadFile(advice) from None
    if "confidence" in table:
        columns["confidence"] = [None if one is None else float(one) for one in table.decimals("confidence")]
    if "outcome" in table:
        columns["outcome"] = [_TRUTHS.get(cell.lower(), cell) for cell in table.texts("outcome")]
    rows = [
        {name: cell for name, cell in zip(columns, cells, strict=True) if cell not in (None, "")}
        for cells in zip(*columns.values(), strict=True)
    ]
    for index, row in enumerate(rows):
        if empty := [name for name in required if name not in row]:
            raise table.fault(index, f"fill in {' and '.join(empty)}, or delete the row.")
    return rows


def facts(path: Path, day_first: bool | None) -> list[dict[str, Any]]:
    optional = ["subject", "confidence", "at", "exclusive", "source"]
    return records(path, ["entity", "predicate", "value"], optional, day_first)


def episodes(path: Path, day_first: bool | None) -> list[dict[str, Any]]:
    """Any other column becomes a field. A row with no id is known by its place and content."""
    own = ("text", "id", "subject", "at", "outcome", "fields")
    made = []
    for place, record in enumerate(records(path, own[:1], own[1:], day_first)):
        fields = record.get("fields") or {}
        if not isinstance(fields, dict):
            raise InvalidInput(f"{path}: `fields` must be a JSON object. In CSV, give each field a column.")
        episode = {"id": fingerprint(place, record)} | {name: record[name] for name in own if name in record}
        made.append(episode | {"fields": {k: v for k, v in record.items() if k not in own} | fields})
    return made


def questions(path: Path) -> list[tuple[str, set[str], str | None]]:
    """Question, expected ids and subject. In CSV, `;` parts the ids."""
    asked = []
    for record in records(path, ["question", "expected"], ["subject"]):
        given = record["expected"]
        listed = given if isinstance(given, list) else str(given).split(";")
        ids = {str(one).strip() for one in listed} - {""}
        if not ids:
            raise InvalidInput(f'{path}: "{record["question"]}" expects no id, so it cannot be scored.')
        asked.append((str(record["question"]), ids, record.get("subject")))
    if not asked:
        raise InvalidInput(f"{path} holds no questions.")
    return asked
