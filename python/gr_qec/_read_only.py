"""A SciPy matrix that refuses writes, for attributes whose changes would otherwise be lost."""

from typing import Any

from scipy.sparse import csc_matrix


class ReadOnlyMatrix(csc_matrix):  # type: ignore[misc]
    """A `csc_matrix` that cannot be changed once `read_only` has frozen its arrays.

    SciPy gives a matrix's copies and slices its class, but new arrays, so those can be changed.
    """

    def _refuse_if_frozen(self) -> None:
        if not self.data.flags.writeable:
            raise ValueError("this matrix is read-only: change a copy() of it")

    def __setitem__(self, key: Any, value: Any) -> None:
        # SciPy would add an entry by replacing the arrays, and so never write to them.
        self._refuse_if_frozen()
        super().__setitem__(key, value)

    def setdiag(self, values: Any, k: int = 0) -> None:
        self._refuse_if_frozen()
        super().setdiag(values, k)

    def resize(self, *shape: Any) -> None:
        self._refuse_if_frozen()
        super().resize(*shape)

    def eliminate_zeros(self) -> None:
        # PyMatching and ldpc call this on the matrix that they are given. A frozen one has none.
        if self.data.flags.writeable:
            super().eliminate_zeros()


def read_only(matrix: Any) -> ReadOnlyMatrix:
    """Returns a frozen copy of a SciPy or NumPy matrix of 0s and 1s, with sorted indices."""
    frozen = ReadOnlyMatrix(matrix, dtype="uint8", copy=True)
    frozen.eliminate_zeros()
    frozen.sum_duplicates()
    for array in (frozen.data, frozen.indices, frozen.indptr):
        array.flags.writeable = False
    return frozen
