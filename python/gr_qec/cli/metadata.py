"""Finds the distance and the number of rounds in the metadata of sinter's CSV."""

import math
from typing import Any

# Sinter's users write the short keys, and the built-in circuits have the long ones.
DISTANCE_KEYS = ("d", "distance")
ROUNDS_KEYS = ("r", "rounds")


def positive_number(metadata: Any, keys: tuple[str, ...]) -> float | None:
    """Returns the value of the first of the keys that is present, if it is a number above 0."""
    if not isinstance(metadata, dict):
        return None
    value = next((metadata[key] for key in keys if key in metadata), None)
    return value if isinstance(value, int | float) and 0 < value < math.inf else None
