"""Converts Stim's objects, paths and check matrices to a `qec.model`."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import circuit, model
from ._sparse import rows_of


@dataclass
class Matrices:
    """A model that was given as SciPy or NumPy matrices, with a column for each error.

    Attributes:
        checks: A row for each detector.
        observables: A row for each observable.
        priors: The probability of each error.
    """

    checks: Any
    observables: Any
    priors: NDArray[np.float64]

    def model(self) -> model:
        """Returns the `qec.model`, or raises a ValueError if the matrices differ in width."""
        (checks, width), (flips, observables_width) = (
            rows_of(self.checks),
            rows_of(self.observables),
        )
        if observables_width != width:
            raise ValueError(
                f"the check matrix has {width} columns, but observables has {observables_width}"
            )
        return model.from_matrices(checks, flips, self.priors.tolist())


def is_matrix(source: Any) -> bool:
    """Returns whether `source` is a SciPy sparse matrix or a NumPy array."""
    return hasattr(source, "tocsr") or isinstance(source, np.ndarray)


def matrices_of(checks: Any, observables: Any, priors: Any) -> Matrices:
    """Checks and copies the user's matrices.

    `observables` may be None, and `priors` may be one probability for all columns.
    """
    if len(checks.shape) != 2:
        raise ValueError(f"a check matrix has two dimensions, not the shape {checks.shape}")
    if priors is None:
        raise ValueError(
            "a check matrix needs priors or weights: one number, or one for each column"
        )
    if observables is None:
        observables = np.zeros((0, checks.shape[1]), np.uint8)
    if not is_matrix(observables) or len(observables.shape) != 2:
        raise TypeError("observables must be a SciPy or 2-D NumPy matrix, with a row for each")
    try:
        column_priors = np.broadcast_to(np.array(priors, np.float64), checks.shape[1:])
    except (TypeError, ValueError):
        raise ValueError(
            f"priors must be one probability, or one for each of the {checks.shape[1]} columns"
        ) from None
    return Matrices(checks.copy(), observables.copy(), column_priors)


def model_of(source: Any) -> model:
    """Returns the model of a `qec.model`, a `qec.circuit`, a path, or a Stim circuit or model.

    A path that ends in .stim is a circuit, and any other is a detector error model. Stim's objects
    are recognised by their attributes, so that Stim need not be installed.
    """
    if isinstance(source, model):
        return source
    if isinstance(source, circuit):
        return model.from_circuit(source)
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        if path.lower().endswith(".stim"):
            return model.from_circuit(circuit.from_file(path))
        if "\n" in path or path.startswith("error("):
            raise ValueError(
                "a string is a path: for text, use qec.model.from_dem_text or qec.circuit.from_text"
            )
        return model.from_dem_file(path)
    if hasattr(source, "detector_error_model") and hasattr(source, "num_qubits"):
        return model.from_circuit(source)
    if hasattr(source, "shortest_graphlike_error"):
        return model.from_dem_text(str(source))
    raise TypeError(
        "expected a Stim circuit or error model, a path, a qec.circuit, a qec.model or, for "
        f"qec.Decoder, a SciPy or NumPy check matrix, not a {type(source).__name__}"
    )
