"""sinter's CSV, written a row at a time, so that a kill loses only the batches in flight."""

import csv
import fcntl
import io
import os
import stat
import sys
from collections.abc import Iterable

import sinter

COLUMNS = [name.strip() for name in sinter.CSV_HEADER.split(",")]


def parsed(contents: bytes) -> list[sinter.TaskStats]:
    text = contents.decode("utf-8-sig")
    return list(sinter.read_stats_from_csv_files(io.StringIO(text, newline=None)))


def is_header(line: bytes) -> bool:
    """Files from before sinter had custom counts lack that column."""
    names = [name.strip() for name in line.decode("utf-8-sig", "replace").split(",")]
    return names in (COLUMNS, COLUMNS[:-1])


def is_row(header: bytes, line: bytes) -> bool:
    try:
        parsed(header + b"\n" + line)
        (fields,) = csv.reader([line.decode()], strict=True)
    except (ValueError, TypeError, AssertionError, csv.Error):
        return False
    return len(fields) > header.count(b",")


class Ledger:
    """Without a path, the rows go to standard output."""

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
        self._write(row.to_csv_line())
        self._count([row])

    def _resume(self, path: str, file: int) -> None:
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
        is_open = not contents.endswith((b"\n", b"\r"))
        torn = rows.pop() if is_open and rows and not is_row(header, rows[-1]) else b""
        for number, row in enumerate(rows, 2):
            if row.strip() and not is_row(header, row):
                raise ValueError(f"'{path}', line {number}: this is not a row of sinter's CSV")
        try:
            self._count(parsed(b"\n".join(row for row in [header, *rows] if row.strip())))
        except ValueError:
            raise ValueError(
                f"'{path}' has rows with one strong_id, but another decoder or other metadata"
            ) from None
        if torn:
            print(f"gr-qec: dropping the unfinished last line of '{path}'", file=sys.stderr)
            os.ftruncate(file, len(contents) - len(torn))
        elif is_open:
            self._write("")

    def _count(self, rows: Iterable[sinter.TaskStats]) -> None:
        for row in rows:
            earlier = self.totals.get(row.strong_id)
            self.totals[row.strong_id] = row if earlier is None else earlier + row

    def _write(self, line: str) -> None:
        if self._file is None:
            print(line, flush=True)
            return
        left = f"{line}\n".encode()
        while left:
            left = left[os.write(self._file, left) :]
        os.fsync(self._file)
