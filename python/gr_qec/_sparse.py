"""Converts binary SciPy and NumPy matrices to the lists of indices that the C++ library takes."""

from typing import Any

import numpy as np


def rows_of(matrix: Any) -> tuple[list[list[int]], int]:
    """Returns the column indices of each row's ones, and the number of columns.

    Raises a TypeError if `matrix` is no matrix, and a ValueError if it holds anything but 0 and 1.
    """
    if hasattr(matrix, "tocsr"):
        rows = matrix.tocsr(copy=True)
        rows.sum_duplicates()
        values = rows.data
        bounds = zip(rows.indptr[:-1], rows.indptr[1:], strict=True)
        ones = [rows.indices[a:b][values[a:b] != 0].tolist() for a, b in bounds]
    elif isinstance(matrix, np.ndarray) and matrix.ndim == 2:
        values = matrix
        ones = [np.flatnonzero(row).tolist() for row in np.asarray(matrix)]
    else:
        raise TypeError(
            "expected a qec.circuit, a SciPy or 2-D NumPy matrix, or lists of indices followed by "
            f"num_measurements, not a {type(matrix).__name__}"
        )
    if not np.isin(values, (0, 1)).all():
        raise ValueError("the matrix may hold only 0 and 1")
    return ones, matrix.shape[1]
