"""Parses the files that CUDA-Q's examples write with --save_syndrome.

A file has optional NUM_DATA and NUM_LOGICAL lines, and then a SHOT_START line for each shot,
followed by a bit on each line. NUM_LOGICAL is the number of decoders, whose bits follow one another
in a shot. A bit for each shot may come last, between CORRECTIONS_START and CORRECTIONS_END.

There are three dialects. A shot may be one flat list of bits. Its rounds may start with
"ROUND_START number width". Or they start with "ROUND_START number", and are padded to whole bytes.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gr_qec.cli.messages import printable

from ..qec_python import plain_text

MAX_DECODERS = 256


@dataclass
class Recording:
    """The contents of a file.

    Attributes:
        round_bits: The number of bits in each of one decoder's rounds.
        bits: The 0s and 1s, indexed by shot, decoder and bit.
        corrections: The recorded bit of each shot, or None if the file has none.
    """

    round_bits: list[int]
    bits: NDArray[np.uint8]
    corrections: NDArray[np.uint8] | None


@dataclass
class Round:
    """A run of bits in the file: a round, a whole flat shot, or the corrections.

    Attributes:
        line: The number of the line that starts it.
        is_marked: Whether that line is a ROUND_START.
        width: The number of bits that the line states, if it does.
        bits: The digits that follow, with any padding.
    """

    line: int
    is_marked: bool
    width: int | None = None
    bits: list[str] = field(default_factory=list)


class Reader:
    """Groups a file's lines into shots and rounds, and checks their order."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.header: dict[str, int] = {}
        self.shots: list[list[Round]] = []
        self.corrections: Round | None = None
        self.has_ended = False
        self.num_rounds = 0

    def error(self, line: int, why: str) -> ValueError:
        """Returns an exception that names the file and the line."""
        return ValueError(f"{self.name}:{line}: {why}")

    def read(self, text: str) -> None:
        """Reads the whole text into `header`, `shots` and `corrections`."""
        bits: list[str] | None = None
        for number, line in enumerate(text.splitlines(), 1):
            if bits is not None and line in ("0", "1"):
                bits.append(line)
            elif words := line.split():
                bits = self.parse_line(number, words, bits)
        if self.corrections and not self.has_ended:
            raise self.error(self.corrections.line, "CORRECTIONS_START has no CORRECTIONS_END")
        if not self.shots:
            raise ValueError(f"{self.name} has no SHOT_START line")

    def parse_line(self, line: int, words: list[str], bits: list[str] | None) -> list[str] | None:
        """Handles the words of one line.

        `bits` is the list that bits are being added to, if any, and the result is the list for the
        bits that follow.
        """
        keyword, *rest = words
        has_only_integers = all(
            word.isascii() and word.isdigit() and len(word) < 19 for word in rest
        )
        values = [int(word) for word in rest] if has_only_integers else []
        match (keyword, len(rest)) if has_only_integers and not self.has_ended else None:
            case ("0" | "1", 0) if bits is not None:
                bits.append(keyword)
                return bits
            case ("NUM_DATA" | "NUM_LOGICAL", 1) if keyword not in self.header and not self.shots:
                self.header[keyword] = values[0]
                return None
            case ("SHOT_START", 1) if not self.corrections:
                if values[0] != len(self.shots):
                    raise self.error(
                        line, f"shot {values[0]} stands where {len(self.shots)} should"
                    )
                self.shots.append([Round(line, is_marked=False)])
                return self.shots[-1][0].bits
            case ("ROUND_START", 1 | 2) if self.shots and not self.corrections:
                return self.start_round(line, *values)
            case ("CORRECTIONS_START", 0) if not self.corrections:
                self.corrections = Round(line, is_marked=False)
                return self.corrections.bits
            case ("CORRECTIONS_END", 0) if self.corrections:
                self.has_ended = True
                return None
        raise self.error(line, f"{' '.join(words)[:60]!r} does not belong here")

    def start_round(self, line: int, number: int, width: int | None = None) -> list[str]:
        """Adds a round to the current shot, and returns the list for its bits."""
        rounds = self.shots[-1]
        if not rounds[0].is_marked and rounds.pop().bits:
            raise self.error(line, "its shot has bits before its first ROUND_START")
        if self.num_rounds and number != self.num_rounds:
            raise self.error(line, f"round {number} stands where {self.num_rounds} should")
        self.num_rounds = number + 1
        rounds.append(Round(line, True, width))
        return rounds[-1].bits


def round_up_to_byte(width: int) -> int:
    """Rounds a number of bits up to a multiple of eight."""
    return -(-width // 8) * 8


def unpadded_widths(reader: Reader, rounds: list[Round], round_bits: list[int] | None) -> list[int]:
    """Returns the widths of one decoder's rounds, in a file that pads them to whole bytes.

    They come from --round_bits. If that is one number, the last round may instead have the NUM_DATA
    bits of the final data measurement.
    """
    first, lengths = rounds[0].line, [len(round_.bits) for round_ in rounds]
    if round_bits is None:
        raise reader.error(first, "rounds are padded to whole bytes: give --round_bits")
    if len(round_bits) > 1:
        if len(round_bits) != len(rounds):
            raise reader.error(first, f"a shot has {len(rounds)} rounds, not {len(round_bits)}")
        return round_bits
    width = round_bits[0]
    widths, data = [width] * len(rounds), reader.header.get("NUM_DATA", width)
    if data != width and round_up_to_byte(data) == lengths[-1]:
        if round_up_to_byte(width) == lengths[-1]:
            why = f"the last round may have {width} bits or {data}: give --round_bits for each"
            raise reader.error(rounds[-1].line, why)
        widths[-1] = data
    return widths


def join_rounds(reader: Reader, rounds: list[Round], widths: list[int]) -> str:
    """Checks a shot's rounds against their widths, and returns its digits without padding."""
    if len(rounds) != len(widths):
        why = f"this shot has {len(rounds)} rounds, but the first has {len(widths)}"
        raise reader.error(rounds[0].line, why)
    for round_, width in zip(rounds, widths, strict=True):
        length = round_up_to_byte(width) if round_.is_marked and round_.width is None else width
        for expected in (length, round_.width):
            if expected is not None and len(round_.bits) != expected:
                raise reader.error(round_.line, f"{len(round_.bits)} bits follow, not {expected}")
        if "1" in round_.bits[width:]:
            raise reader.error(round_.line, f"a 1 stands in the padding after {width} bits")
    return "".join(
        "".join(round_.bits[:width]) for round_, width in zip(rounds, widths, strict=True)
    )


def split_into_rounds(num_bits: int, round_bits: list[int] | None) -> list[int]:
    """Returns the width of each round of a shot of `num_bits` bits, by --round_bits.

    Without that flag a shot is one round. A single width is repeated, and the last round takes what
    is left.
    """
    if not round_bits:
        return [num_bits]
    if len(round_bits) > 1:
        if sum(round_bits) != num_bits:
            raise ValueError(f"--round_bits has {sum(round_bits)} bits, but a shot has {num_bits}")
        return round_bits
    count = max(num_bits // round_bits[0], 1)
    return [round_bits[0]] * (count - 1) + [num_bits - round_bits[0] * (count - 1)]


def digits_to_array(digits: str) -> NDArray[np.uint8]:
    """Converts a string of the digits 0 and 1 to an array with a byte for each."""
    return (np.frombuffer(digits.encode(), np.uint8) - ord("0")).astype(np.uint8)


def parse(data: bytes, name: str, round_bits: list[int] | None = None) -> Recording:
    """Parses a file's contents, or raises a ValueError that has `name` and the line at fault."""
    reader = Reader(name)
    reader.read(plain_text(data, printable(name)))
    num_decoders, first = reader.header.get("NUM_LOGICAL", 1), reader.shots[0]
    count = len(first) if first[0].is_marked else len(first[0].bits)
    if not 0 < num_decoders <= MAX_DECODERS or count % num_decoders or not count:
        what = "rounds" if first[0].is_marked else "bits"
        raise reader.error(first[0].line, f"{num_decoders} decoders cannot share {count} {what}")
    decoder_rounds = first[: count // num_decoders]
    if not first[0].is_marked:
        widths, rounds = [count], split_into_rounds(count // num_decoders, round_bits)
    else:
        is_padded = first[0].width is None
        rounds = (
            unpadded_widths(reader, decoder_rounds, round_bits)
            if is_padded
            else [len(r.bits) for r in decoder_rounds]
        )
        widths = rounds * num_decoders
        if not is_padded and round_bits and split_into_rounds(sum(rounds), round_bits) != rounds:
            raise reader.error(first[0].line, "--round_bits differs from the file's own widths")
    if 0 in widths:
        raise reader.error(first[widths.index(0)].line, "this round has no bits")
    bits = digits_to_array("".join(join_rounds(reader, shot, widths) for shot in reader.shots))
    footer = reader.corrections
    if footer and len(footer.bits) != len(reader.shots):
        why = f"{len(footer.bits)} corrections follow, but there are {len(reader.shots)} shots"
        raise reader.error(footer.line, why)
    corrections = digits_to_array("".join(footer.bits)) if footer else None
    return Recording(rounds, bits.reshape(len(reader.shots), num_decoders, -1), corrections)
