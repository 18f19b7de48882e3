"""Reads and appends to sinter's CSV file of statistics.

Each row is synced to disk as it is added, so that a kill loses only the batches in flight.
"""

import codecs
import csv
import fcntl
import io
import os
import stat
from collections.abc import Iterator

import sinter

from ..._native import plain_text
from ..messages import printable, warn

COLUMNS = [name.strip() for name in sinter.CSV_HEADER.split(",")]
# Old files lack the last column, custom_counts.
REQUIRED_COLUMNS = COLUMNS[:-1]


def csv_line(cells: list[str]) -> str:
    """Returns the cells as a line of CSV, without its line end."""
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def records_of(contents: bytes, path: str) -> Iterator[tuple[int, list[str]]]:
    """Yields the line number and the cells of each record that is not blank."""
    text = plain_text(contents, f"'{printable(path)}'")
    reader = csv.reader(io.StringIO(text), skipinitialspace=True)
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"'{path}', line {reader.line_num}: {error}") from None


def parse_row(columns: list[str], cells: list[str]) -> sinter.TaskStats:
    """Has sinter read one row, or raises a ValueError that says what is wrong with it."""
    if missing := [name for name in columns[len(cells) :] if name in REQUIRED_COLUMNS]:
        raise ValueError(f"it ends before the column {missing[0]}")
    try:
        table = io.StringIO(f"{csv_line(columns)}\n{csv_line(cells)}")
        (row,) = sinter.read_stats_from_csv_files(table)
    except (TypeError, AssertionError):
        raise ValueError("its counts are negative, or exceed its shots") from None
    return row


def parse_table(contents: bytes, path: str) -> tuple[list[str], list[sinter.TaskStats]]:
    """Returns a file's columns and rows, or raises a ValueError. A blank file has no columns."""
    records = records_of(contents, path)
    number, columns = next(records, (0, []))
    if columns and (missing := [name for name in REQUIRED_COLUMNS if name not in columns]):
        raise ValueError(
            f"'{path}' is not sinter's CSV: its first line must have the columns "
            f"{','.join(COLUMNS)}, separated by commas, but line {number} has no column "
            f"'{missing[0]}': {csv_line(columns)[:80]!r}"
        )
    rows = []
    for number, cells in records:
        try:
            # Files that were joined with `cat` repeat the header.
            if cells != columns:
                rows.append(parse_row(columns, cells))
        except ValueError as error:
            raise ValueError(
                f"'{path}', line {number}: this is not a row of sinter's CSV: {error}"
            ) from None
    return columns, rows


def is_whole_row(columns: list[str], line: bytes) -> bool:
    """Returns whether a last line that has no line end is nevertheless a complete row."""
    try:
        (cells,) = csv.reader([plain_text(line, "").strip()], skipinitialspace=True, strict=True)
        parse_row(columns, cells)
    except (ValueError, csv.Error):
        return False
    return len(cells) >= len(columns)


class StatsFile:
    """A locked CSV file, and the totals of its rows.

    An existing file is resumed. Without a path, the rows go to standard output. The constructor
    raises a ValueError if the file cannot be written, is not sinter's, or is in use.

    Attributes:
        totals: The sum of all rows of each task, by sinter's strong id.
    """

    def __init__(self, path: str | None) -> None:
        self.totals: dict[str, sinter.TaskStats] = {}
        self._file: int | None = None
        self._columns = COLUMNS
        if path is None:
            self._write(sinter.CSV_HEADER)
            return
        try:
            self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
            if not stat.S_ISREG(os.fstat(self._file).st_mode):
                raise ValueError(f"cannot resume from '{path}': it is not a regular file")
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another gr-qec collect or decode is writing '{path}'") from None
        except OSError as error:
            raise ValueError(f"cannot write '{path}': {error.strerror}") from None
        self._resume(path, self._file)

    def add(self, row: sinter.TaskStats) -> None:
        """Writes one batch's row in the file's order of columns, and adds it to the totals."""
        line = row.to_csv_line()
        if self._columns not in (COLUMNS, REQUIRED_COLUMNS):
            cells = dict(zip(COLUMNS, next(csv.reader([line])), strict=True))
            line = csv_line([cells.get(name, "") for name in self._columns])
        self._write(line)
        self._count(row)

    def count_towards(self, strong_id: str, identity: sinter.TaskStats) -> None:
        """Adds the total of `strong_id` to that of another task. The file does not change."""
        self._count(
            self.totals[strong_id].with_edits(
                strong_id=identity.strong_id, decoder=identity.decoder
            )
        )

    def _resume(self, path: str, file: int) -> None:
        """Counts the file's rows, and drops a last line that a crash left unfinished."""
        with open(file, "rb", closefd=False) as reader:
            contents = reader.read()
        if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ValueError(f"cannot add rows to '{path}', which is UTF-16: save it as UTF-8")
        end = max(contents.rfind(b"\n"), contents.rfind(b"\r")) + 1
        columns, rows = parse_table(contents[:end], path)
        last_line = contents[end:]
        is_unfinished = bool(columns and last_line.strip()) and not is_whole_row(columns, last_line)
        if last_line and not is_unfinished:
            columns, rows = parse_table(contents, path)
        try:
            for row in rows:
                self._count(row)
        except ValueError:
            raise ValueError(
                f"'{path}' has rows with one strong_id, but another decoder or other metadata"
            ) from None
        if is_unfinished:
            warn(f"dropping the unfinished last line of '{path}'")
            os.ftruncate(file, end)
        elif not columns:
            # sinter needs the header on the first line, and the file holds only blanks.
            os.ftruncate(file, 0)
            self._write(sinter.CSV_HEADER)
        elif last_line:
            self._write("")
        self._columns = columns or COLUMNS

    def _count(self, row: sinter.TaskStats) -> None:
        earlier = self.totals.get(row.strong_id)
        self.totals[row.strong_id] = row if earlier is None else earlier + row

    def _write(self, line: str) -> None:
        """Writes a line to the file and syncs it to disk, or prints it if there is no file."""
        if self._file is None:
            print(line, flush=True)
            return
        unwritten = f"{line}\n".encode()
        while unwritten:
            unwritten = unwritten[os.write(self._file, unwritten) :]
        os.fsync(self._file)
