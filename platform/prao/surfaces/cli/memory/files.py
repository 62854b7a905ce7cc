"""The files that `prao memory` reads: documents, and tables of episodes, facts or questions."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from prao.domain.errors import InvalidInput
from prao.domain.values import fingerprint
from prao.surfaces.cli.reading import parse_json, read_text

TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_DOCUMENTS = (".md", ".markdown", ".txt", ".rst")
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


def records(path: Path, required: Collection[str]) -> list[dict[str, Any]]:
    """Of a CSV file, a JSON list or JSON Lines. An empty cell is left out."""
    from prao.toolkit.tables.sheets import read_sheet

    text = read_text(path)
    try:
        if path.suffix.lower() in (".csv", ".tsv"):
            sheet = read_sheet(text, lambda name: name.strip().lower() in required)
            names = [name.strip().lower() for name in sheet.header.cells]
            found = [{k: v for k, v in zip(names, row.cells, strict=False) if k and v} for row in sheet.rows]
        elif text.lstrip().startswith("["):
            found = parse_json(text)
        else:
            found = [parse_json(line) for line in text.split("\n") if line.strip()]
    except ValueError as error:
        raise InvalidInput(f"{path} is not CSV, a JSON list or JSON Lines: {error}.") from None
    for number, record in enumerate(found, 1):
        if not isinstance(record, dict) or any(name not in record for name in required):
            raise InvalidInput(f"{path}, record {number}: each record needs {', '.join(required)}.")
    return found


def episodes(path: Path) -> list[dict[str, Any]]:
    """Any other column becomes a field. A row with no id is known by its place and content."""
    own = ("text", "id", "subject", "at", "outcome", "fields")
    made = []
    for place, record in enumerate(records(path, ["text"])):
        fields = record.get("fields") or {}
        if not isinstance(fields, dict):
            raise InvalidInput(f"{path}: `fields` must be a JSON object. In CSV, give each field a column.")
        episode = {"id": fingerprint(place, record)} | {name: record[name] for name in own if name in record}
        made.append(episode | {"fields": {k: v for k, v in record.items() if k not in own} | fields})
    return made


def questions(path: Path) -> list[tuple[str, set[str], str | None]]:
    """Question, expected ids and subject. In CSV, `;` parts the ids."""
    asked = []
    for record in records(path, ["question", "expected"]):
        given = record["expected"]
        ids = {str(one).strip() for one in (given if isinstance(given, list) else str(given).split(";"))} - {
            ""
        }
        if not ids:
            raise InvalidInput(f'{path}: "{record["question"]}" expects no id, so it cannot be scored.')
        asked.append((str(record["question"]), ids, record.get("subject")))
    if not asked:
        raise InvalidInput(f"{path} holds no questions.")
    return asked
