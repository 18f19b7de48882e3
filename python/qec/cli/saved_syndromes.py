"""The files that CUDA-Q's examples write with --save_syndrome."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

MOST_DECODERS = 256


@dataclass
class Recording:
    """`bits` has a row for each shot and decoder. `corrections` has one for each shot, if any."""

    round_bits: list[int]
    bits: NDArray[np.uint8]
    corrections: NDArray[np.uint8] | None


@dataclass
class Round:
    """`width` is what its line states. A shot with no ROUND_START is one, and not `is_marked`."""

    line: int
    is_marked: bool
    width: int | None = None
    bits: list[str] = field(default_factory=list)


class Reader:
    """Takes the lines one by one, and checks their order."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.header: dict[str, int] = {}
        self.shots: list[list[Round]] = []
        self.corrections: Round | None = None
        self.has_ended = False
        self.num_rounds = 0

    def error(self, line: int, why: str) -> ValueError:
        return ValueError(f"{self.name}:{line}: {why}")

    def read(self, text: str) -> None:
        bits: list[str] | None = None
        for number, line in enumerate(text.splitlines(), 1):
            if bits is not None and line in ("0", "1"):
                bits.append(line)
            elif words := line.split():
                bits = self.take(number, words, bits)
        if self.corrections and not self.has_ended:
            raise self.error(self.corrections.line, "CORRECTIONS_START has no CORRECTIONS_END")
        if not self.shots:
            raise ValueError(f"{self.name} has no SHOT_START line")

    def take(self, line: int, words: list[str], bits: list[str] | None) -> list[str] | None:
        """Returns the list that the next bits go to."""
        keyword, *rest = words
        is_whole = all(word.isascii() and word.isdigit() and len(word) < 19 for word in rest)
        values = [int(word) for word in rest] if is_whole else []
        match (keyword, len(rest)) if is_whole and not self.has_ended else None:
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
        rounds = self.shots[-1]
        if not rounds[0].is_marked and rounds.pop().bits:
            raise self.error(line, "its shot has bits before its first ROUND_START")
        if self.num_rounds and number != self.num_rounds:
            raise self.error(line, f"round {number} stands where {self.num_rounds} should")
        self.num_rounds = number + 1
        rounds.append(Round(line, True, width))
        return rounds[-1].bits


def padded(width: int) -> int:
    return -(-width // 8) * 8


def true_widths(reader: Reader, rounds: list[Round], given: list[int] | None) -> list[int]:
    """Of one decoder's rounds, where the file pads them to whole bytes."""
    first, lengths = rounds[0].line, [len(each.bits) for each in rounds]
    if given is None:
        raise reader.error(first, "rounds are padded to whole bytes: give --round_bits")
    if len(given) > 1:
        if len(given) != len(rounds):
            raise reader.error(first, f"a shot has {len(rounds)} rounds, not {len(given)}")
        return given
    widths, data = given * len(rounds), reader.header.get("NUM_DATA", given[0])
    if data != given[0] and padded(data) == lengths[-1]:
        if padded(given[0]) == lengths[-1]:
            why = f"the last round may have {given[0]} bits or {data}: give --round_bits for each"
            raise reader.error(rounds[-1].line, why)
        widths[-1] = data
    return widths


def joined(reader: Reader, rounds: list[Round], widths: list[int]) -> str:
    if len(rounds) != len(widths):
        why = f"this shot has {len(rounds)} rounds, but the first has {len(widths)}"
        raise reader.error(rounds[0].line, why)
    for each, width in zip(rounds, widths, strict=True):
        length = padded(width) if each.is_marked and each.width is None else width
        for wanted in (length, each.width):
            if wanted is not None and len(each.bits) != wanted:
                raise reader.error(each.line, f"{len(each.bits)} bits follow, not {wanted}")
        if "1" in each.bits[width:]:
            raise reader.error(each.line, f"a 1 stands in the padding after {width} bits")
    return "".join("".join(each.bits[:width]) for each, width in zip(rounds, widths, strict=True))


def cut(num_bits: int, given: list[int] | None) -> list[int]:
    """A shot's rounds. One width is repeated, and the last round takes what is left."""
    if not given:
        return [num_bits]
    if len(given) > 1:
        if sum(given) != num_bits:
            raise ValueError(f"--round_bits has {sum(given)} bits, but a shot has {num_bits}")
        return given
    count = max(num_bits // given[0], 1)
    return [given[0]] * (count - 1) + [num_bits - given[0] * (count - 1)]


def array_of(digits: str) -> NDArray[np.uint8]:
    return (np.frombuffer(digits.encode(), np.uint8) - ord("0")).astype(np.uint8)


def parse(data: bytes, name: str, round_bits: list[int] | None = None) -> Recording:
    """Raises a ValueError that names the line at fault."""
    reader = Reader(name)
    is_wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    reader.read(data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace"))
    num_decoders, first = reader.header.get("NUM_LOGICAL", 1), reader.shots[0]
    count = len(first) if first[0].is_marked else len(first[0].bits)
    if not 0 < num_decoders <= MOST_DECODERS or count % num_decoders or not count:
        what = "rounds" if first[0].is_marked else "bits"
        raise reader.error(first[0].line, f"{num_decoders} decoders cannot share {count} {what}")
    own = first[: count // num_decoders]
    if not first[0].is_marked:
        widths, rounds = [count], cut(count // num_decoders, round_bits)
    else:
        is_padded = first[0].width is None
        rounds = true_widths(reader, own, round_bits) if is_padded else [len(r.bits) for r in own]
        widths = rounds * num_decoders
        if not is_padded and round_bits and cut(sum(rounds), round_bits) != rounds:
            raise reader.error(first[0].line, "--round_bits differs from the file's own widths")
    if 0 in widths:
        raise reader.error(first[widths.index(0)].line, "this round has no bits")
    bits = array_of("".join(joined(reader, shot, widths) for shot in reader.shots))
    footer = reader.corrections
    if footer and len(footer.bits) != len(reader.shots):
        why = f"{len(footer.bits)} corrections follow, but there are {len(reader.shots)} shots"
        raise reader.error(footer.line, why)
    corrections = array_of("".join(footer.bits)) if footer else None
    return Recording(rounds, bits.reshape(len(reader.shots), num_decoders, -1), corrections)
