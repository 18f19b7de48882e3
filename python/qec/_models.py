"""Models from what researchers have at hand."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._sparse import rows_of
from .qec_python import circuit, model


@dataclass
class Matrices:
    checks: Any
    observables: Any
    priors: NDArray[np.float64]

    def model(self) -> model:
        (checks, width), (flips, other) = rows_of(self.checks), rows_of(self.observables)
        if other != width:
            raise ValueError(f"the check matrix has {width} columns, but observables has {other}")
        return model.from_matrices(checks, flips, self.priors.tolist())


def is_matrix(given: Any) -> bool:
    return hasattr(given, "tocsr") or isinstance(given, np.ndarray)


def matrices_of(checks: Any, observables: Any, priors: Any) -> Matrices:
    if len(checks.shape) != 2:
        raise ValueError(f"a check matrix has two dimensions, not the shape {checks.shape}")
    if priors is None:
        raise ValueError("a check matrix needs priors: one probability, or one for each column")
    if observables is None:
        observables = np.zeros((0, checks.shape[1]), np.uint8)
    if not is_matrix(observables) or len(observables.shape) != 2:
        raise TypeError("observables must be a SciPy or 2-D NumPy matrix, with a row for each")
    try:
        spread = np.broadcast_to(np.array(priors, np.float64), checks.shape[1:])
    except (TypeError, ValueError):
        raise ValueError(
            f"priors must be one probability, or one for each of the {checks.shape[1]} columns"
        ) from None
    return Matrices(checks.copy(), observables.copy(), spread)


def model_of(given: Any) -> model:
    """Stim is not imported: its objects are known by what they offer."""
    if isinstance(given, model):
        return given
    if isinstance(given, circuit):
        return model.from_circuit(given)
    if isinstance(given, str | os.PathLike):
        path = os.fspath(given)
        if path.lower().endswith(".stim"):
            return model.from_circuit(circuit.from_file(path))
        if "\n" in path or path.startswith("error("):
            raise ValueError(
                "a string is a path: for text, use qec.model.from_dem_text or qec.circuit.from_text"
            )
        return model.from_dem_file(path)
    if hasattr(given, "detector_error_model") and hasattr(given, "num_qubits"):
        return model.from_circuit(given)
    if hasattr(given, "shortest_graphlike_error"):
        return model.from_dem_text(str(given))
    raise TypeError(
        "expected a Stim circuit or error model, a path, a SciPy or NumPy check matrix, a "
        f"qec.circuit or a qec.model, not a {type(given).__name__}"
    )
