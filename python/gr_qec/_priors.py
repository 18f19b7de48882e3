"""Checks the priors, and the indices of varying errors, that a user gives to `Decoder`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._shot_arrays import module_of


def checked_indices(varying: Any) -> list[int]:
    """Returns `varying` as a list. The library checks the indices against the model."""
    indices = np.asarray(varying)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise TypeError("varying must be a list of the errors' indices")
    if (wrong := indices[(indices < 0) | (indices >= 2**32)]).size:
        raise ValueError(f"varying names error {wrong[0]}, which no model has")
    return [int(index) for index in indices]


def _as_numbers(priors: Any) -> Any:
    """Converts priors to a NumPy or CuPy array of real numbers, or raises a TypeError."""
    array = module_of(priors).asarray(priors)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"priors must be real numbers, not {array.dtype}")
    return array


def checked_row(priors: Any) -> NDArray[np.float64]:
    """Returns one row of priors in the host's memory, with its length and values unchecked."""
    row = _as_numbers(priors)
    if row.ndim != 1:
        raise ValueError(f"priors must be one row of probabilities, not the shape {row.shape}")
    return np.asarray(row if module_of(row) is np else row.get(), np.float64)


def checked_priors(priors: Any, shots: Any, width: int, *, is_named: bool) -> Any:
    """Returns a row of `width` float32 for each shot, contiguous and where the shots are.

    `is_named` says whether the columns were named by `varying`. The values of an array that is
    float32 already are left to the library, which checks them far faster.
    """
    rows = _as_numbers(priors)
    if rows.shape != (len(shots), width):
        columns = "each error in varying" if is_named else "each of the model's errors as written"
        raise ValueError(
            f"priors must have a row for each shot and a column for {columns}, which is the shape "
            f"{(len(shots), width)}, not {rows.shape}"
        )
    if rows.dtype != np.float32:
        raise_for_bad_prior(rows)
    xp = module_of(shots)
    if xp is np:
        return np.ascontiguousarray(rows if module_of(rows) is np else rows.get(), np.float32)
    with shots.device:
        return xp.ascontiguousarray(xp.asarray(rows), np.float32)


def raise_for_bad_prior(rows: Any) -> None:
    """Raises a ValueError that names the first entry that is not from 0 to 1, if there is one."""
    if rows.size and not (rows.min() >= 0 and rows.max() <= 1):
        shot, column = divmod(int(((rows >= 0) & (rows <= 1)).argmin()), rows.shape[1])
        raise ValueError(
            f"priors[{shot}, {column}] is {rows[shot, column]!s}, which is not a probability from "
            "0 to 1"
        ) from None
