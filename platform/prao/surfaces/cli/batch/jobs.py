"""Turns a batch file into checked jobs, or into a list of all that is wrong with it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from prao.base.errors import InvalidInput
from prao.base.schemas import Schema, schema_mismatch
from prao.base.values import parse_json
from prao.run.signals import Signal, check_label
from prao.surfaces.cells import date_format, dated, kinds_of, typed
from prao.surfaces.cli.reading import read_text
from prao.surfaces.cli.terminal import note
from prao.surfaces.wording import counted, one_line
from prao.tables.faults import BadLine
from prao.tables.headers import plain_name
from prao.tables.moments import evident_order
from prao.tables.sheets import Row, read_sheet

Job = dict[str, Any]
"""Arguments for `Client.submit`."""

_JOB_FIELDS = {
    "text": "string",
    "key": "string",
    "subject": "string",
    "urgency": "number",
    "impact": "number",
    "data": "object",
}
_FAULTS_SHOWN = 20


@dataclass(frozen=True)
class Batch:
    path: Path
    schema: Schema
    """The agent's input_schema."""
    shared: Job
    """What the command line gives for every job."""
    encoding: str | None = None
    decimal: str | None = None

    def jobs(self) -> list[tuple[int, Job]]:
        """Each job, after its line number. Raises InvalidInput unless all of them are good."""
        text = read_text(self.path, self.encoding)
        is_json = re.match(r"\s*(\{|\[\s*[{\]])", text) or self.path.suffix.lower() in (".jsonl", ".ndjson")
        jobs, faults = [], []
        keyed: dict[str, tuple[int, Job]] = {}
        try:
            for line, read in self._json_records(text) if is_json else self._csv_records(text):
                try:
                    job = self._job(read(), line)
                    if "key" in job and (first := keyed.setdefault(job["key"], (line, job)))[1] != job:
                        raise ValueError(f'the key "{job["key"]}" is on line {first[0]} with other input')
                    jobs.append((line, job))
                except (ValueError, InvalidInput) as error:
                    faults.append(f"line {line}: {error}")
        except BadLine as error:
            faults.append(str(error))
        if faults:
            more = [f"and {len(faults) - _FAULTS_SHOWN:,} more"] if len(faults) > _FAULTS_SHOWN else []
            heading = f"Nothing was submitted: {self.path} has {counted(len(faults), 'fault')}."
            raise InvalidInput("\n  ".join([heading, *faults[:_FAULTS_SHOWN], *more]))
        if not jobs:
            raise InvalidInput(
                f"{self.path} holds no jobs. A CSV file needs a header, then a row for each job."
            )
        return jobs

    @property
    def _properties(self) -> dict[str, Any]:
        return dict(self.schema.get("properties", {}))

    def _job(self, record: Any, line: int) -> Job:
        if not isinstance(record, dict):
            raise ValueError('a job is a JSON object, such as {"text": "…", "data": {…}}')
        # In a flat record, a name that the agent's schema uses is data, even if it is `subject` or `key`.
        flat = "data" in self._properties or "data" not in record
        own = _JOB_FIELDS.keys() - (self._properties.keys() if flat else set())
        job = self.shared | {name: record[name] for name in own if record.get(name) is not None}
        if not isinstance(job.get("data", {}), dict):
            raise ValueError("data must be a JSON object")
        rest = {name.removeprefix("data."): value for name, value in record.items() if name not in own}
        job["data"] = self.shared.get("data", {}) | job.get("data", {}) | rest
        if "key" in self.shared:
            job["key"] = f"{self.shared['key']}:{job['key'] if 'key' in own & record.keys() else line}"
        for label in ("key", "subject"):
            if type(job.get(label)) is int:
                job[label] = str(job[label])
        check_label(job.get("key"), "key")
        signal = Signal.checked(**{name: job.get(name) for name in _JOB_FIELDS if name != "key"})
        if fault := schema_mismatch(signal.data, self.schema, "data"):
            raise ValueError(fault)
        return job

    def _json_records(self, text: str) -> Iterator[tuple[int, Callable[[], Any]]]:
        if text.lstrip().startswith("["):
            raise BadLine(1, "this is one JSON list. Write one object a line, as `jq -c '.[]'` does")
        for line, content in enumerate(re.split(r"\r\n?|\n", text), 1):
            if content.strip():
                yield line, partial(_json_record, content)

    def _csv_records(self, text: str) -> Iterator[tuple[int, Callable[[], Any]]]:
        known = {plain_name(name): name for name in (*_JOB_FIELDS, *self._properties)}
        sheet = read_sheet(text, lambda cell: plain_name(cell) in known)
        for title in sheet.titles:
            words = one_line(" ".join(title.cells), 60)
            note(f"Line {title.line} is above the header, so left out: {words}")
        names = [cell.strip() for cell in sheet.header.cells]
        names = [name if name in self._properties else known.get(plain_name(name), name) for name in names]
        if twice := next((name for name in names if name and names.count(name) > 1), None):
            raise BadLine(sheet.header.line, f'two columns are named "{twice}". Rename one')
        kinds = {name: self._kinds(name) for name in names}
        dates = {
            name: partial(dated, format=format, day_first=_day_first(sheet.rows, index))
            for index, name in enumerate(names)
            if (format := date_format(self._properties.get(name.removeprefix("data.")), self.schema))
        }
        for row in sheet.rows:
            if row.cells == sheet.header.cells:
                note(f"Line {row.line} repeats the header, and was left out.")
            else:
                yield row.line, partial(self._csv_record, row, names, kinds, dates, sheet.separator)

    def _kinds(self, column: str) -> set[str]:
        if column in _JOB_FIELDS and column not in self._properties:
            return {_JOB_FIELDS[column]}
        return kinds_of(self._properties.get(column.removeprefix("data.")), self.schema)

    def _csv_record(
        self,
        row: Row,
        names: list[str],
        kinds: dict[str, set[str]],
        dates: Mapping[str, Callable[[str], str]],
        separator: str,
    ) -> Job:
        record = {}
        for index, cell in enumerate(cell.strip() for cell in row.cells):
            if not cell:
                continue
            if index >= len(names) or not names[index]:
                advice = f"Name its column, or quote the cell that holds a {separator!r}"
                raise ValueError(f'cell {index + 1}, "{one_line(cell, 40)}", has no header. {advice}')
            # Commas between cells mean a decimal point, unless the number itself has a comma.
            decimal = self.decimal or ("." if separator == "," and "," not in cell else None)
            try:
                name = names[index]
                record[name] = dates[name](cell) if name in dates else typed(cell, kinds[name], decimal)
            except ValueError as error:
                raise ValueError(f"{names[index]}: {error}") from None
        return record


def _day_first(rows: list[Row], column: int) -> bool | None:
    return evident_order(row.cells[column].strip() for row in rows if column < len(row.cells))


def _json_record(content: str) -> Any:
    try:
        return parse_json(content)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON at column {error.colno} ({error.msg}). Write one object a line") from None
