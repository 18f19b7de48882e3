"""Parses and builds recordings from their documented format alone."""

import struct
import zlib
from collections import namedtuple

FILE_HEADER = b"\x89QEC\r\n\x1a\n" + struct.pack("<I", 1)
START, DECODER, CALL, DROPPED = 1, 2, 3, 4
Record = namedtuple("Record", "kind decoder time body")
Call = namedtuple(
    "Call",
    "ring time number timestamp nanoseconds refusal effects "
    "function request_id status size args result",
)


def records_of(data):
    """Returns the records of a whole file, after checking their checksums."""
    assert data.startswith(FILE_HEADER)
    records, at = [], len(FILE_HEADER)
    while at < len(data):
        size, checksum, *fields = struct.unpack_from("<IIIIQ", data, at)
        assert zlib.crc32(data[at + 8 : at + size]) == checksum
        records.append(Record(*fields, data[at + 24 : at + size]))
        at += size
    return records


def file_of(records):
    """Returns the bytes of a file with those records."""
    checked = [struct.pack("<IIQ", *record[:3]) + record.body for record in records]
    return FILE_HEADER + b"".join(
        struct.pack("<II", 8 + len(c), zlib.crc32(c)) + c for c in checked
    )


def calls_of(data):
    calls = []
    for record in (record for record in records_of(data) if record.kind == CALL):
        *fields, kept, result_size = struct.unpack_from("<QQIHHIIiIII", record.body)
        args, result = record.body[48 : 48 + kept], record.body[48 + kept :]
        assert len(result) == result_size
        calls.append(Call(record.decoder, record.time, *fields, args, result))
    return calls
