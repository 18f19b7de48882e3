"""Warns when shots do not fit their model, as with a compressed file or the wrong circuit.

The library compares the detectors' firing rates with the model's. This file decides which shots it
is asked about, for `qec.Decoder` and for `gr-qec decode`.
"""

import warnings
from functools import cached_property
from typing import Any

from . import _native as native
from ._shot_arrays import pack

# A smaller batch may well be syndromes that were made by hand, which follow no model.
MIN_BATCH_SHOTS = 200
# Of a larger batch, from this many evenly spaced shots to twice as many are checked, so that the
# check costs little beside a GPU's decoding. Wide shots are limited by their bytes.
_SUBSAMPLE_SHOTS = 512
_SUBSAMPLE_BYTES = 1 << 17


class ModelFit:
    """Compares shots with the model that a decoder with these parameters assumes.

    The model's rates are worked out when they are first needed.

    Attributes:
        is_enabled: Whether anything is checked. It starts as false if a parameter replaces the
            model's probabilities, which are then only placeholders.
    """

    def __init__(self, model: native.model, parameters: dict[str, Any]) -> None:
        self.is_enabled = all(parameters.get(k) is None for k in ("error_rate", "error_rate_vec"))
        self._model = model
        self._basis = parameters.get("basis") or None
        self._was_misfit = False

    @cached_property
    def _check(self) -> native.firing_rate_check:
        return native.firing_rate_check(self._model, self._basis)

    def misfit(self, shots: bytes) -> str | None:
        """Returns a phrase with the observed and expected rates if packed shots do not fit."""
        return self._check.misfit(shots) if self.is_enabled else None

    def warn_of_misfit(self, shots: Any, *, is_packed: bool) -> None:
        """Warns the user of `Decoder` if a NumPy or CuPy batch of shots does not fit.

        Consecutive batches that do not fit get one warning.
        """
        if not self.is_enabled or len(shots) < MIN_BATCH_SHOTS:
            return
        wanted = min(_SUBSAMPLE_SHOTS, 1 + _SUBSAMPLE_BYTES // self._model.detector_bytes)
        # tobytes() is much faster on contiguous rows.
        rows = shots[:: max(1, len(shots) // wanted)].copy()
        misfit = self.misfit((rows if is_packed else pack(rows, shots.shape[1])).tobytes())
        was_misfit, self._was_misfit = self._was_misfit, misfit is not None
        if misfit and not was_misfit:
            warnings.warn(
                f"the shots do not fit the model: {misfit}. Are they measurements and not "
                "detection events, in another order, or from another circuit?",
                RuntimeWarning,
                stacklevel=4,
            )
