"""The sheets of an XLSX, XLS or ODS workbook, as rows of text."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from prao.base.errors import suggest
from prao.base.values import MIB
from prao.tables.faults import BadFile
from prao.tables.numbers import Exact
from prao.tables.sheets import Row

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MAX_UNPACKED = 500 * MIB
_MAX_CELLS = 10_000_000


def is_workbook(raw: bytes) -> bool:
    """Return whether the bytes `raw` are a spreadsheet file, such as .xlsx, and not text."""
    return raw.startswith((_ZIP, _OLE))


def workbook_sheets(raw: bytes, name: str, only: str | None) -> Iterator[tuple[str, list[Row]]]:
    """The visible sheets in order, or `only` that one, each with its title."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if raw.startswith(_ZIP):
            _check_size(raw, name)
        with CalamineWorkbook.from_filelike(io.BytesIO(raw)) as book:
            if only and only not in book.sheet_names:
                raise BadFile(f'{name} has no sheet "{only}". {suggest(only, book.sheet_names)}')
            visible = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
            for title in [only] if only else visible:
                grid = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
                rows = (Row(line, list(map(_text, values))) for line, values in enumerate(grid, 1))
                yield title, [row for row in rows if "".join(row.cells).strip()]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise BadFile(
            f"{name} is damaged, has a password, or is no workbook ({error}). Save it again as XLSX or CSV."
        ) from None


def _check_size(raw: bytes, name: str) -> None:
    """A sheet is held as a full grid, so one stray cell in a far corner would take gigabytes."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED:
            raise BadFile(f"{name} unpacks to over {_MAX_UNPACKED // MIB} MiB, which is the limit. Split it.")
        for part in archive.namelist():
            with archive.open(part) as content:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', content.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > _MAX_CELLS:
                    raise BadFile(
                        f"{name} has a sheet that reaches to {(corner[1] + corner[2]).decode()}, and the "
                        f"limit is {_MAX_CELLS:,} cells. Delete what is unused, or save it as CSV."
                    )


def _text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A spreadsheet shows 15 digits. The rest is the binary fraction's error.
        return Exact(f"{value:.0f}" if value % 1 == 0 else f"{value:.15g}")
    return str(value)
