"""Learns a model's probabilities from an array of shots."""

from typing import Any

import numpy as np

from . import _native as native
from ._models import model_of
from ._shot_arrays import as_array, checked_packed, module_of, pack
from ._threaded import interruptibly

# Python handles Ctrl-C only between calls, so the shots are counted this many at a time.
_CHUNK_SHOTS = 1 << 16


def learn_priors(
    model: Any, shots: Any, *, bit_packed_shots: bool = False, device: str = "auto"
) -> native.model:
    """Returns a model with the same errors and decomposition, and probabilities that fit the shots.

    It needs no true observables. Equivalent errors of different rounds are pooled, and the given
    probabilities count for more where the shots say little.

    Args:
        model: A `qec.model`, a `qec.circuit`, a Stim circuit or error model, or a path.
        shots: The detection events, as a NumPy or CuPy array with a row for each shot.
        bit_packed_shots: Whether the rows are packed as in Stim's b8 format.
        device: Where the shots are counted: "auto" (a GPU if there is one), "cuda", "cuda:N" or
            "host". The result is the same on each.

    Raises:
        ValueError: There are no shots, they have the wrong width, or the model has no noise.

    Examples:
        >>> import gr_qec as qec
        >>> model = qec.model.from_dem_text("error(0.1) D0 L0")
        >>> learned = qec.learn_priors(model, [[1]] * 2000 + [[0]] * 8000)
        >>> round(float(learned.text().split("(")[1].split(")")[0]), 2)
        0.2
    """
    priors, shots = model_of(model), as_array(shots)
    if shots.ndim != 2:
        raise ValueError(f"learn_priors takes a row for each shot, not the shape {shots.shape}")
    learner = interruptibly(lambda: native.batch_learner(priors, device, searches_pairs=False))
    to_packed = checked_packed if bit_packed_shots else pack
    for first in range(0, len(shots), _CHUNK_SHOTS):
        chunk = to_packed(shots[first : first + _CHUNK_SHOTS], priors.num_detectors)
        learner.add(chunk if module_of(chunk) is np else chunk.get())
    return interruptibly(learner.learned_model)
