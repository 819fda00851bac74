"""A workbook's cells as text, read in a process of its own.

A sheet is loaded as a full grid, so a file of a few kilobytes with one far-off cell can ask
for more memory than there is. That must not end the process that asked.
"""

import io
import json
import subprocess
import sys
from contextlib import suppress

# xlsx and ods are zips; xls is an OLE container.
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_MEMORY, MAX_TEXT, MAX_SECONDS = 1 << 30, 100 << 20, 60

Sheets = dict[str, list[list[str]]]


def read_workbook(data: bytes) -> Sheets | None:
    """None if it is no workbook, is damaged or is too large."""
    command = [sys.executable, "-P", __file__]
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, timeout=MAX_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        return None
    sheets: Sheets = json.loads(done.stdout)
    return sheets


def _text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _convert() -> None:
    from python_calamine import CalamineWorkbook

    # Windows and macOS have no such limit.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = {}
    for title in book.sheet_names:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        sheets[title] = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    if len(text := json.dumps(sheets)) > MAX_TEXT:
        sys.exit(1)
    sys.stdout.write(text)


if __name__ == "__main__":
    _convert()
