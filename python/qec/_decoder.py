"""Decoding arrays, without a flowgraph."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import qec_python as native
from ._arrays import gpu_index
from ._models import Matrices, is_matrix, matrices_of, model_of
from ._shot_arrays import as_array, checked_packed, module_of, pack, unpack
from ._threaded import PerProcess, interruptibly

_OUTPUT_TYPES = {"status": np.uint8, "weight": np.float64, "iterations": np.uint32}


def defaults_of(name: str) -> dict[str, Any]:
    """Each parameter of that decoder, with None where it has no default."""
    (kind,) = (each for each in native.decoders() if each["name"] == name)
    return {parameter["name"]: parameter["default"] for parameter in kind["parameters"]}


def _planned(
    model: native.model, name: str, parameters: dict[str, Any], device: str
) -> PerProcess[native.array_decoder]:
    plan = partial(native.array_decoder, model, name, parameters)
    engine = interruptibly(partial(plan, device))
    chosen = engine.describe()[1]

    def plan_again() -> native.array_decoder:
        if "cuda" in chosen:
            raise RuntimeError(
                f"a decoder on {chosen} cannot be used after a fork: start processes with 'spawn'"
            )
        return plan(chosen)

    return PerProcess(engine, plan_again)


def _unpickled(model: Any, is_circuit_text: bool, keywords: dict[str, Any]) -> "Decoder":
    return Decoder(native.circuit.from_text(model) if is_circuit_text else model, **keywords)


def _run(engine: native.array_decoder, shots: Any, width: int, wanted: list[str]) -> dict[str, Any]:
    """Packed predictions and the other outputs, as arrays of the same kind as the shots."""
    xp, device = module_of(shots), engine.describe()[1]
    if xp is not np and gpu_index(device) is None:
        outputs = _run(engine, shots.get(), width, wanted)
        with shots.device:
            return {name: xp.asarray(array) for name, array in outputs.items()}
    if xp is not np and gpu_index(device) != shots.device.id:
        raise ValueError(f"the shots are on cuda:{shots.device.id}, but the decoder on {device}")

    outputs = {"predictions": xp.empty((len(shots), max((width + 7) // 8, 1)), np.uint8)}
    outputs |= {name: xp.empty(len(shots), _OUTPUT_TYPES[name]) for name in wanted}
    arrays = [shots, *(outputs.get(name) for name in ("predictions", *_OUTPUT_TYPES))]
    if xp is not np:
        xp.cuda.get_current_stream().synchronize()
    addresses = [0 if a is None else a.ctypes.data if xp is np else a.data.ptr for a in arrays]
    engine.decode(len(shots), addresses, xp is not np)
    return outputs


def _matrix_of(columns: list[list[int]], height: int) -> Any:
    from scipy.sparse import csc_matrix

    rows = list(chain.from_iterable(columns))
    starts = [0, *accumulate(map(len, columns))]
    return csc_matrix((np.ones(len(rows), np.uint8), rows, starts), shape=(height, len(columns)))


def _matrix_like(matrix: Any) -> Any:
    from scipy.sparse import csc_matrix

    return csc_matrix(matrix, dtype=np.uint8, copy=True)


@dataclass
class _Columns:
    """The errors that a decoder chooses from, and a model whose predictions end with them."""

    model: native.model
    shot_bits: list[int]
    detectors: list[list[int]]
    observables: list[list[int]]
    priors: list[float]


class Decoder:
    """Decodes NumPy or CuPy arrays of shots. Calls release the GIL, and threads take turns.

    `model` is a Stim circuit or detector error model, the path of one (`.stim` for a circuit), a
    `qec.circuit`, a `qec.model`, or a check matrix with `priors` and, if any, `observables`.
    Further keywords are the decoder's parameters, which `gr-qec info` lists.
    """

    def __init__(
        self,
        model: Any,
        name: str = "auto",
        *,
        device: str = "auto",
        priors: Any = None,
        observables: Any = None,
        **parameters: Any,
    ) -> None:
        for what, word in (("name", name), ("device", device)):
            if not isinstance(word, str):
                raise TypeError(f"{what} must be a string, not a {type(word).__name__}")
        self._matrices: Matrices | None = None
        if is_matrix(model):
            self._matrices = matrices_of(model, observables, priors)
        self._model = self._matrices.model() if self._matrices else model_of(model)
        if not self._matrices and (priors is not None or observables is not None):
            raise ValueError("priors and observables go with a check matrix; a model has its own")
        self._source = None if self._matrices or self._model.circuit else model
        self._parameters = parameters
        self._engine = _planned(self._model, name, parameters, device)
        described: tuple[str, str, str, bool] = self._engine.get().describe()
        self._name, self._device, self._method, self._counts_iterations = described

    def __reduce__(self) -> tuple[Any, ...]:
        keywords = self._parameters | {"name": self._name, "device": self._device}
        if given := self._matrices:
            keywords |= {"priors": given.priors, "observables": given.observables}
            return _unpickled, (given.checks, False, keywords)
        if circuit := self._model.circuit:
            return _unpickled, (circuit.text(), True, keywords)
        if isinstance(self._source, native.model):
            raise TypeError(
                "to be pickled, a decoder needs a circuit, a matrix, a path or a Stim model"
            )
        return _unpickled, (self._source, False, keywords)

    def __repr__(self) -> str:
        return f"<qec.Decoder {self._name} on {self._device}: {self._method}>"

    @property
    def name(self) -> str:
        """The decoder, also where it was "auto"."""
        return self._name

    @property
    def device(self) -> str:
        return self._device

    @property
    def method(self) -> str:
        """How it decodes, for people."""
        return self._method

    @property
    def num_detectors(self) -> int:
        return self._model.num_detectors

    @property
    def num_observables(self) -> int:
        return self._model.num_observables

    @property
    def check_matrix(self) -> Any:
        """A SciPy matrix, with a row for each detector and a column for each entry of `errors`."""
        if self._matrices:
            return _matrix_like(self._matrices.checks)
        bits = self._columns.shot_bits or range(self.num_detectors)
        columns = [[bits[row] for row in column] for column in self._columns.detectors]
        return _matrix_of(columns, self.num_detectors)

    @property
    def observable_matrix(self) -> Any:
        """Likewise, with a row for each observable."""
        if self._matrices:
            return _matrix_like(self._matrices.observables)
        return _matrix_of(self._columns.observables, self.num_observables)

    @property
    def priors(self) -> NDArray[np.float64]:
        """The probability of each column in the model. Only with a basis do error rates show."""
        return np.array(self._matrices.priors if self._matrices else self._columns.priors)

    def decode(
        self,
        shot: Any,
        *,
        bit_packed_shots: bool = False,
        bit_packed_predictions: bool = False,
        return_status: bool = False,
        return_weight: bool = False,
        return_errors: bool = False,
        return_iterations: bool = False,
    ) -> Any:
        """As `decode_batch`, for one shot and with one dimension less."""
        shot = as_array(shot)
        if shot.ndim != 1:
            raise ValueError(f"decode takes one shot, not the shape {shot.shape}: see decode_batch")
        results = self.decode_batch(
            shot[None],
            bit_packed_shots=bit_packed_shots,
            bit_packed_predictions=bit_packed_predictions,
            return_status=return_status,
            return_weight=return_weight,
            return_errors=return_errors,
            return_iterations=return_iterations,
        )
        return tuple(each[0] for each in results) if isinstance(results, tuple) else results[0]

    def decode_batch(
        self,
        shots: Any,
        *,
        bit_packed_shots: bool = False,
        bit_packed_predictions: bool = False,
        return_status: bool = False,
        return_weight: bool = False,
        return_errors: bool = False,
        return_iterations: bool = False,
    ) -> Any:
        """Predicts the observables of each row of `shots`. Packed rows are as Stim's.

        With any `return_` flag the result is a tuple: the predictions, and then those of status,
        weight, errors and iterations that were asked for. Errors are packed if predictions are.
        """
        shots = as_array(shots)
        if shots.ndim != 2:
            raise ValueError(f"decode_batch takes a row for each shot, not the shape {shots.shape}")
        if return_iterations and not self._counts_iterations:
            raise ValueError(f"{self._name} has no iterations to return")
        shots = (checked_packed if bit_packed_shots else pack)(shots, self.num_detectors)
        flags = (return_status, return_weight, return_errors, return_iterations)
        names = ("status", "weight", "errors", "iterations")
        asked = [name for name, flag in zip(names, flags, strict=True) if flag]
        wanted = [name for name in asked if name != "errors"]

        if return_errors:
            outputs = self._with_errors(shots, wanted, bit_packed_predictions)
        else:
            width = self.num_observables
            outputs = _run(self._engine.get(), shots, width, wanted)
            packed = outputs["predictions"][:, : (width + 7) // 8]
            outputs["predictions"] = (
                packed if bit_packed_predictions else unpack(outputs["predictions"], width)
            )
        results = tuple(outputs[name] for name in ("predictions", *asked))
        return results if asked else results[0]

    def _with_errors(self, shots: Any, wanted: list[str], is_packed: bool) -> dict[str, Any]:
        xp, columns, count = module_of(shots), self._columns, self.num_observables
        if columns.shot_bits:
            kept = unpack(shots, self.num_detectors)[:, xp.asarray(columns.shot_bits)]
            shots = pack(kept, len(columns.shot_bits))
        outputs = _run(self._error_engine.get(), shots, columns.model.num_observables, wanted)
        bits = unpack(outputs["predictions"], columns.model.num_observables)
        errors = bits[:, count:]
        if self._matrices:
            # The model has such a column as one that is certain, and one that undoes it.
            likely = self._matrices.priors > 0.5
            errors = errors[:, : len(likely)] ^ xp.asarray(likely)
        for name, rows in (("predictions", bits[:, :count]), ("errors", errors)):
            width = rows.shape[1]
            outputs[name] = pack(rows, width)[:, : (width + 7) // 8] if is_packed else rows.copy()
        return outputs

    @cached_property
    def _columns(self) -> _Columns:
        *table, certain_detectors, certain_observables = native.show_errors(
            self._model, self._name, self._parameters
        )
        columns = _Columns(*table)
        if certain_detectors or certain_observables:
            columns.detectors.append(certain_detectors)
            columns.observables.append(certain_observables)
            columns.priors.append(1.0)
        return columns

    @cached_property
    def _error_engine(self) -> PerProcess[native.array_decoder]:
        applied = ("basis", "error_rate", "error_rate_vec") if self._columns.shot_bits else ()
        parameters = self._parameters | dict.fromkeys(applied)
        return _planned(self._columns.model, self._name, parameters, self._device)
