"""Reads and appends to sinter's CSV file of statistics.

Each row is synced to disk as it is added, so that a kill loses only the batches in flight.
"""

import csv
import fcntl
import io
import os
import stat
import sys
from collections.abc import Iterable

import sinter

COLUMNS = [name.strip() for name in sinter.CSV_HEADER.split(",")]


def parse_rows(contents: bytes) -> list[sinter.TaskStats]:
    """Parses a CSV file with its header. sinter sums the rows of each task."""
    text = contents.decode("utf-8-sig")
    return list(sinter.read_stats_from_csv_files(io.StringIO(text, newline=None)))


def is_header(line: bytes) -> bool:
    """Returns whether a line is sinter's header. Old files lack its last column, custom_counts."""
    names = [name.strip() for name in line.decode("utf-8-sig", "replace").split(",")]
    return names in (COLUMNS, COLUMNS[:-1])


def is_row(header: bytes, line: bytes) -> bool:
    """Returns whether a line is a complete row under that header."""
    try:
        parse_rows(header + b"\n" + line)
        (fields,) = csv.reader([line.decode()], strict=True)
    except (ValueError, TypeError, AssertionError, csv.Error):
        return False
    return len(fields) > header.count(b",")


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
        if path is None:
            self._write(sinter.CSV_HEADER)
            return
        try:
            self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
            if not stat.S_ISREG(os.fstat(self._file).st_mode):
                raise ValueError(f"cannot resume from '{path}': it is not a regular file")
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another gr-qec collect is writing '{path}'") from None
        except OSError as error:
            raise ValueError(f"cannot write '{path}': {error.strerror}") from None
        self._resume(path, self._file)

    def add(self, row: sinter.TaskStats) -> None:
        """Writes one batch's row, and adds it to the totals."""
        self._write(row.to_csv_line())
        self._count([row])

    def _resume(self, path: str, file: int) -> None:
        """Counts the file's rows, and drops a last line that a crash left unfinished."""
        with open(file, "rb", closefd=False) as reader:
            contents = reader.read()
        if not contents:
            self._write(sinter.CSV_HEADER)
            return
        header, *rows = contents.splitlines()
        if not is_header(header):
            raise ValueError(
                f"'{path}' is not sinter's CSV: its columns must be {','.join(COLUMNS)}"
            )
        lacks_newline = not contents.endswith((b"\n", b"\r"))
        partial_row = rows.pop() if lacks_newline and rows and not is_row(header, rows[-1]) else b""
        for number, row in enumerate(rows, 2):
            if row.strip() and not is_row(header, row):
                raise ValueError(f"'{path}', line {number}: this is not a row of sinter's CSV")
        try:
            self._count(parse_rows(b"\n".join(row for row in [header, *rows] if row.strip())))
        except ValueError:
            raise ValueError(
                f"'{path}' has rows with one strong_id, but another decoder or other metadata"
            ) from None
        if partial_row:
            print(f"gr-qec: dropping the unfinished last line of '{path}'", file=sys.stderr)
            os.ftruncate(file, len(contents) - len(partial_row))
        elif lacks_newline:
            self._write("")

    def _count(self, rows: Iterable[sinter.TaskStats]) -> None:
        for row in rows:
            earlier = self.totals.get(row.strong_id)
            self.totals[row.strong_id] = row if earlier is None else earlier + row

    def _write(self, line: str) -> None:
        if self._file is None:
            print(line, flush=True)
            return
        unwritten = f"{line}\n".encode()
        while unwritten:
            unwritten = unwritten[os.write(self._file, unwritten) :]
        os.fsync(self._file)
