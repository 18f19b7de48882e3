"""Says which shots an experiment discards, and keeps counts by gap in sinter's custom counts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A bin of a histogram: its least gap, and its numbers of right and of wrong shots.
GapBin = tuple[float, int, int]


@dataclass(frozen=True)
class Postselection:
    """Which shots are discarded. Each mask is packed as a shot is, and is None if it is all 0.

    Attributes:
        detectors: A shot in which one of these fires is discarded, and is not decoded.
        observables: A shot in which one of these is mispredicted is discarded, and is no error.
        min_gap: A shot whose gap is less than this is discarded, and is no error.
        has_histogram: Whether the shots that are kept are counted by their gaps.
    """

    detectors: bytes | None = None
    observables: bytes | None = None
    min_gap: float | None = None
    has_histogram: bool = False

    @property
    def can_discard(self) -> bool:
        return any(rule is not None for rule in (self.detectors, self.observables, self.min_gap))

    @property
    def outputs(self) -> list[str]:
        """The outputs that the decoder needs."""
        needs_gap = self.min_gap is not None or self.has_histogram
        return ["observables", "status"] + ["gap"] * needs_gap

    @property
    def labelled(self) -> dict[str, str]:
        """The settings that sinter's tasks lack, which go into the decoder's label."""
        settings = {"gap_histogram": "1"} if self.has_histogram else {}
        return settings if self.min_gap is None else settings | {"min_gap": repr(self.min_gap)}


def mask_array(mask: bytes | None) -> NDArray[np.uint8] | None:
    """Returns a mask in the form that sinter takes."""
    return None if mask is None else np.frombuffer(mask, np.uint8)


def gap_counts(bins: Iterable[GapBin]) -> Counter[str]:
    """Returns the custom counts of a histogram, such as {"right_gap=1.25": 7}, without zeros."""
    counts: Counter[str] = Counter()
    for gap, right, wrong in bins:
        counts.update({f"right_gap={gap:g}": right, f"wrong_gap={gap:g}": wrong})
    return +counts


def gap_bins(counts: Mapping[str, int]) -> list[GapBin]:
    """Returns the histogram that gap_counts() stored, in rising order."""
    gaps = {key.partition("=")[2] for key in counts if key.startswith(("right_gap=", "wrong_gap="))}
    return sorted(
        (float(gap), counts.get(f"right_gap={gap}", 0), counts.get(f"wrong_gap={gap}", 0))
        for gap in gaps
    )
