"""The class `Decoder`, which decodes arrays without a flowgraph.

The work is done by an engine, which is a C++ `array_decoder`. To plan a decoder is to build such an
engine for one model, device and set of outputs.
"""

import copy
import warnings
from functools import cached_property, partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native as native
from ._model_fit import ModelFit
from ._models import Matrices, is_matrix, model_of
from ._ported_keywords import MATRIX_KEYWORDS, default_to_ldpcs_precision, matrices_from_keywords
from ._priors import checked_indices, checked_priors, checked_row, raise_for_bad_prior
from ._shot_arrays import (
    as_array,
    checked_packed,
    gpu_index,
    is_byte_for_each_detector,
    module_of,
    pack,
    unpack,
)
from ._threaded import PerProcess, interruptibly

# The library's table of a batch's inputs and outputs, by name.
_FIELDS = {field.name: field for field in native.fields()}
# The detectors, the observables and the probability of each of some errors.
_Columns = tuple[list[list[int]], list[list[int]], list[float]]


def defaults_of(name: str) -> dict[str, Any]:
    """Returns each parameter of that decoder with its default, which is None where it has none."""
    (kind,) = (each for each in native.decoders() if each["name"] == name)
    return {parameter["name"]: parameter["default"] for parameter in kind["parameters"]}


def _planned(
    model: native.model, name: str, parameters: dict[str, Any], device: str, outputs: list[str]
) -> PerProcess[native.array_decoder]:
    """Plans a decoder with those outputs. A forked child plans it again, if it is on the host."""
    plan = partial(native.array_decoder, model, name, parameters, outputs=outputs)
    engine = interruptibly(partial(plan, device))
    placement = engine.device

    def plan_again() -> native.array_decoder:
        if "cuda" in placement:
            raise RuntimeError(
                f"a decoder on {placement} cannot be used after a fork: "
                "start processes with 'spawn'"
            )
        return plan(placement)

    return PerProcess(engine, plan_again)


class _Engines:
    """The engines for one model and one set of priors, each of which is planned on first use.

    The gap, an output with an entry for each error, and priors that vary need plans of their own.

    Attributes:
        model: The model, with the priors of the last `set_priors`.
        parameters: The decoder's parameters.
        varying: The errors that each shot may bring priors for, or None for all of them.
    """

    def __init__(
        self, model: native.model, parameters: dict[str, Any], varying: list[int] | None
    ) -> None:
        self.model, self.parameters, self.varying = model, parameters, varying
        self._planned: dict[tuple[bool, tuple[str, ...]], PerProcess[native.array_decoder]] = {}
        self._columns: dict[bool, _Columns] = {}

    @cached_property
    def written_priors(self) -> NDArray[np.float64]:
        """The probability of each error as written, as a read-only array."""
        priors = np.array(self.model.written_priors())
        priors.flags.writeable = False
        return priors

    @cached_property
    def _varying_model(self) -> native.model:
        varying = range(len(self.written_priors)) if self.varying is None else self.varying
        return native.with_varying_priors(self.model, list(varying))

    def _problem(self, has_priors: bool) -> tuple[native.model, dict[str, Any]]:
        """Returns the model and the parameters for shots with priors of their own, or without."""
        if not has_priors:
            return self.model, self.parameters
        # Priors for every error leave nothing for the error rates to set.
        parameters = _without_rates(self.parameters) if self.varying is None else self.parameters
        return self._varying_model, parameters

    def get(
        self, name: str, device: str, has_priors: bool, outputs: tuple[str, ...] = ()
    ) -> native.array_decoder:
        """Returns the engine for those outputs. `name` and `device` count only on first use."""
        if (has_priors, outputs) not in self._planned:
            model, parameters = self._problem(has_priors)
            self._planned[has_priors, outputs] = _planned(
                model, name, parameters, device, list(outputs or ["observables"])
            )
        return self._planned[has_priors, outputs].get()

    def columns(self, name: str, has_priors: bool) -> _Columns:
        """Returns the errors that the decoder's output `errors` has an entry for."""
        if has_priors not in self._columns:
            model, parameters = self._problem(has_priors)
            self._columns[has_priors] = native.output_errors(model, name, parameters)
        return self._columns[has_priors]


def _without_rates(parameters: dict[str, Any]) -> dict[str, Any]:
    """Returns the parameters other than those that replace the model's probabilities."""
    return {key: parameters[key] for key in parameters.keys() - {"error_rate", "error_rate_vec"}}


def _unpickled(
    model: Any, is_circuit_text: bool, keywords: dict[str, Any], priors: Any = None
) -> "Decoder":
    """Makes the decoder that `Decoder.__reduce__` described.

    Stored pickles name this function. Those of release 0.1 may hold a circuit's text or a path.
    """
    decoder = Decoder(native.circuit.from_text(model) if is_circuit_text else model, **keywords)
    if priors is not None:
        decoder.set_priors(priors)
    return decoder


def _run(
    engine: native.array_decoder,
    inputs: dict[str, Any],
    names: list[str],
    has_packed_shots: bool,
    packs_results: bool,
) -> list[Any]:
    """Decodes contiguous inputs, and returns the named outputs as arrays of the same kind."""
    shots = inputs["detectors"]
    xp = module_of(shots)
    if xp is not np and gpu_index(engine.device) is None:
        on_host = _run(
            engine,
            {name: array.get() for name, array in inputs.items()},
            names,
            has_packed_shots,
            packs_results,
        )
        with shots.device:
            return [xp.asarray(array) for array in on_host]
    if xp is not np and gpu_index(engine.device) != shots.device.id:
        raise ValueError(
            f"the shots are on cuda:{shots.device.id}, but the decoder on {engine.device}"
        )

    shape = engine.shape
    rows = {name: xp.empty((len(shots), shape.bytes_of(_FIELDS[name])), np.uint8) for name in names}
    if xp is not np:
        xp.cuda.get_current_stream().synchronize()
    addresses = {
        name: array.ctypes.data if xp is np else array.data.ptr
        for name, array in (rows | inputs).items()
    }
    engine.decode(len(shots), addresses, xp is not np, has_packed_shots)
    return [_typed(rows[name], _FIELDS[name], shape, packs_results) for name in names]


def _typed(rows: Any, field: native.field, shape: native.batch_shape, is_packed: bool) -> Any:
    """Gives rows of bytes the type and the shape that the caller sees for that field."""
    length = shape.length_of(field)
    if field.is_bits:
        return rows[:, : (length + 7) // 8] if is_packed else unpack(rows, length)
    numbers = rows.view(field.dtype)
    return numbers[:, 0] if field.is_scalar else numbers[:, :length]


def _matrix_of(columns: list[list[int]], height: int) -> Any:
    """Returns the sparse matrix whose columns have their ones in the listed rows."""
    from scipy.sparse import csc_matrix

    rows = list(chain.from_iterable(columns))
    starts = [0, *accumulate(map(len, columns))]
    return csc_matrix((np.ones(len(rows), np.uint8), rows, starts), shape=(height, len(columns)))


def _read_only(matrix: Any) -> Any:
    """A sparse copy of a matrix, which refuses writes. SciPy is imported only when it is needed."""
    from ._read_only import read_only

    return read_only(matrix)


def _warn_of_unsolved(status: Any) -> None:
    """Warns the caller of `decode` or `decode_batch` if any shot's status is not 0."""
    if not status.any():
        return
    causes = {
        "the decoder gave up on {}": int((status == 1).sum()),
        "no errors of the model explain {}": int((status == 2).sum()),
    }
    warnings.warn(
        f"{sum(causes.values())} of {len(status)} shots were not solved, so their predictions are "
        f"unreliable: {', and '.join(text.format(n) for text, n in causes.items() if n)}. "
        "Give return_status=True to see which.",
        RuntimeWarning,
        stacklevel=4,
    )


class Decoder:
    """Decodes NumPy or CuPy arrays of shots.

    Calls release the GIL, and threads that share a decoder take turns.

    Args:
        model: A Stim circuit or detector error model, the path of one (`.stim` for a circuit), a
            `qec.circuit`, a `qec.model`, or a check matrix with a row for each detector.
        name: A decoder that `gr-qec info` lists, or "auto".
        device: "auto" (a GPU if there is one), "cuda", "cuda:N", "host", a partition or a mesh.
        priors: With a check matrix, the probability of each column, or one for all.
        observables: With a check matrix, a matrix with a row for each observable. Without any, each
            column is its own observable, so a prediction is the correction.
        varying: The errors whose priors may differ from shot to shot, as indices into
            `written_priors`. The `priors` of `decode_batch` then have a column for each of these,
            and not for every error.
        **parameters: The decoder's own parameters, which `gr-qec info` lists. A check matrix also
            takes these in place of `priors`: `weights`, as in PyMatching, and `error_rate` or
            `error_channel`, as in ldpc. PyMatching's `repetitions` repeats it in time, with
            `timelike_weights` or `measurement_error_probabilities` for the checks' own errors.

    Raises:
        ValueError: The decoder does not take that model or those parameters.

    Warns:
        RuntimeWarning: The decoder is a matcher, and matching is unsound for the model.

    Example:
        >>> import gr_qec as qec
        >>> decoder = qec.Decoder(qec.model.from_dem_text("error(0.1) D0 L0\\nerror(0.1) D0 D1"))
        >>> decoder.decode_batch([[1, 0], [1, 1]]).tolist()
        [[1], [0]]
    """

    def __init__(
        self,
        model: Any,
        name: str = "auto",
        *,
        device: str = "auto",
        priors: Any = None,
        observables: Any = None,
        varying: Any = None,
        **parameters: Any,
    ) -> None:
        for what, word in (("name", name), ("device", device)):
            if not isinstance(word, str):
                raise TypeError(f"{what} must be a string, not a {type(word).__name__}")
        self._matrices: Matrices | None = None
        self._repetitions = 1
        if is_matrix(model):
            if name == "bp_osd" and priors is None:
                default_to_ldpcs_precision(parameters)
            self._matrices, self._repetitions = matrices_from_keywords(
                model, observables, priors, parameters
            )
        elif misplaced := [keyword for keyword in MATRIX_KEYWORDS if keyword in parameters]:
            raise ValueError(f"{misplaced[0]} goes with a check matrix")
        self._model = self._matrices.model() if self._matrices else model_of(model)
        if not self._matrices and (priors is not None or observables is not None):
            raise ValueError("priors and observables go with a check matrix; a model has its own")
        self._predicts_errors = (
            native.is_from_matrices(self._model) and self._model.num_observables == 0
        )
        # Later plans and pickles must not see changes to the caller's arrays.
        self._parameters = copy.deepcopy(parameters)
        self._fit = ModelFit(self._model, parameters)
        self._varying = None if varying is None else checked_indices(varying)
        self._engines = _Engines(self._model, self._parameters, self._varying)
        engine = self._engines.get(name, device, bool(self._varying))
        self._name, self._device, self._method = engine.name, engine.device, engine.method
        # Where "auto" chose the ensemble, it also set its effort, and chooses again for any output
        # that the ensemble lacks.
        self._name_to_plan = name if self._name == "ensemble" else self._name
        # It always chooses again for the gap, which pymatching lacks, and for priors for every
        # error, which may switch on errors that it has not seen.
        self._given_name = name
        if engine.warning:
            warnings.warn(engine.warning, RuntimeWarning, stacklevel=2)

    def __reduce__(self) -> tuple[Any, ...]:
        keywords = self._parameters | {"name": self._name_to_plan, "device": self._device}
        state = {"_given_name": self._given_name, "_repetitions": self._repetitions}
        keywords["varying"] = self._varying
        priors = None if self._engines.model is self._model else self.written_priors
        if given := self._matrices:
            keywords |= {"priors": given.priors, "observables": given.observables}
            return _unpickled, (given.checks, False, keywords, priors), state
        return _unpickled, (self._model, False, keywords, priors), state

    def __repr__(self) -> str:
        return f"<qec.Decoder {self._name} on {self._device}: {self._method}>"

    @property
    def name(self) -> str:
        """The decoder's name, also where "auto" chose it."""
        return self._name

    @property
    def device(self) -> str:
        """The device or mesh that it runs on, such as "cuda:0" or "host"."""
        return self._device

    @property
    def method(self) -> str:
        """A phrase that tells people how it decodes. Its wording may change between releases."""
        return self._method

    @property
    def num_detectors(self) -> int:
        """The number of bits in a shot."""
        return self._model.num_detectors

    @property
    def num_observables(self) -> int:
        """The number of bits in a prediction."""
        return self._model.num_errors if self._predicts_errors else self._model.num_observables

    @property
    def check_matrix(self) -> Any:
        """A read-only SciPy matrix, with a row for each detector and a column for each error."""
        if self._matrices:
            return _read_only(self._matrices.checks)
        detectors, _, _ = self._errors
        return _read_only(_matrix_of(detectors, self.num_detectors))

    @property
    def observable_matrix(self) -> Any:
        """A read-only SciPy matrix, with a row for each observable and a column for each error."""
        if self._predicts_errors:
            observables = [[column] for column in range(self.num_observables)]
        elif self._matrices:
            return _read_only(self._matrices.observables)
        else:
            _, observables, _ = self._errors
        return _read_only(_matrix_of(observables, self.num_observables))

    @property
    def priors(self) -> NDArray[np.float64]:
        """The model's probability for each column of `check_matrix`, as a read-only array.

        The parameters `error_rate` and `error_rate_vec` show here only where they change the model:
        with a `basis`, for a matcher on a decomposed model, and if rates were given for the errors
        as written where some of those are merged.
        """
        priors = np.array(self.written_priors if self._matrices else self._errors[2])
        priors.flags.writeable = False
        return priors

    @property
    def written_priors(self) -> NDArray[np.float64]:
        """The probability of each of the model's errors as written, as a read-only array.

        Those are the `error` lines of the flattened model, or the columns of a check matrix.
        `varying`, `set_priors` and the `priors` of `decode_batch` all number errors in this way.
        """
        return self._engines.written_priors

    def set_priors(self, priors: Any) -> None:
        """Replaces the model's probabilities, and any `error_rate` or `error_rate_vec`.

        The decoder's tables are built again, but a circuit is not analysed again. A call that
        another thread has begun keeps the old priors for all its shots.

        Args:
            priors: A probability for each entry of `written_priors`.

        Raises:
            ValueError: They are no such array, or the decoder cannot take the model that they
                give. It then keeps its priors.
        """
        priors = checked_row(priors)
        parameters = _without_rates(self._parameters)
        if len(parameters) == len(self._engines.parameters) and np.array_equal(
            priors, self.written_priors
        ):
            return
        model = native.with_priors(self._model, priors.tolist())
        engines = _Engines(model, parameters, self._varying)
        engine = engines.get(self._name_to_plan, self._device, bool(self._varying))
        self._engines, self._fit = engines, ModelFit(model, parameters)
        self._name, self._method = engine.name, engine.method

    def decode(
        self,
        shot: Any,
        *,
        priors: Any = None,
        bit_packed_shots: bool = False,
        bit_packed_predictions: bool = False,
        return_status: bool = False,
        return_weight: bool = False,
        return_errors: bool = False,
        return_iterations: bool = False,
        return_marginals: bool = False,
        return_gap: bool = False,
    ) -> Any:
        """Decodes one shot. It is `decode_batch` with one dimension less in every array.

        Args:
            shot: A NumPy or CuPy array of 0s and 1s, with an entry for each detector. With
                `repetitions`, it may have a row for each check and a column for each round.
            priors: The shot's own probabilities, as for `decode_batch`.
            bit_packed_shots: The shot is packed as Stim's are, eight detectors to a byte.
            bit_packed_predictions: Pack the prediction, and the errors, in the same way.
            return_status: Also return whether the shot was solved.
            return_weight: Also return the weight of the chosen errors.
            return_errors: Also return the chosen errors.
            return_iterations: Also return the iterations of belief propagation.
            return_marginals: Also return belief propagation's posterior for each error.
            return_gap: Also return the complementary gap, in nats.
        """
        results = self._decode(
            self._as_batch(shot),
            None if priors is None else checked_row(priors)[None],
            bit_packed_shots,
            bit_packed_predictions,
            status=return_status,
            weight=return_weight,
            errors=return_errors,
            iterations=return_iterations,
            marginals=return_marginals,
            gap=return_gap,
        )
        return tuple(each[0] for each in results) if len(results) > 1 else results[0][0]

    def decode_to_edges_array(self, shot: Any) -> NDArray[np.int64]:
        """Returns the matched edges of one shot, as PyMatching's method of this name does.

        Args:
            shot: The shot, as `decode` takes it.

        Returns:
            A row for each chosen error, with its two detectors. The second is -1 for the boundary.

        Raises:
            ValueError: A chosen error flips more than two detectors.
        """
        chosen = self._decode(self._as_batch(shot), None, False, False, errors=True)[1][0]
        edges = [self._errors[0][index] for index in chosen.nonzero()[0].tolist()]
        if any(len(detectors) > 2 for detectors in edges):
            raise ValueError(f"{self._name} chose an error that is no edge: use return_errors")
        return np.array([[*ends, -1][:2] for ends in edges if ends], np.int64).reshape(-1, 2)

    def _as_batch(self, shot: Any) -> Any:
        """Returns one shot as an array of one row."""
        shot = as_array(shot)
        rounds = self._repetitions
        if rounds > 1 and shot.shape == (self.num_detectors // rounds, rounds):
            return shot.T.reshape(1, -1)
        if shot.ndim != 1:
            raise ValueError(f"decode takes one shot, not the shape {shot.shape}: see decode_batch")
        return shot[None]

    def decode_batch(
        self,
        shots: Any,
        *,
        priors: Any = None,
        bit_packed_shots: bool = False,
        bit_packed_predictions: bool = False,
        return_status: bool = False,
        return_weight: bool = False,
        return_errors: bool = False,
        return_iterations: bool = False,
        return_marginals: bool = False,
        return_gap: bool = False,
    ) -> Any:
        """Predicts the observables of each shot.

        Args:
            shots: A NumPy or CuPy array with a row of 0s and 1s for each shot.
            priors: An array with a row of probabilities for each shot, which replace the model's.
                It has a column for each error in `varying` or, without that, for each entry of
                `written_priors`. It is converted to float32, unless it is that already.
            bit_packed_shots: The rows are packed as Stim's are, eight detectors to a byte.
            bit_packed_predictions: Pack the predictions, and the errors, in the same way.
            return_status: Also return 0 for a solved shot, 1 where the decoder gave up, and 2
                where no errors explain the syndrome.
            return_weight: Also return the sum of ln((1 - p) / p) over the chosen errors.
            return_errors: Also return a bit for each column of `check_matrix`, set if the decoder
                chose that error.
            return_iterations: Also return the iterations of belief propagation.
            return_marginals: Also return belief propagation's last posterior ln((1 - p) / p) for
                each column of `check_matrix`.
            return_gap: Also return the complementary gap, in nats: the weight of the lightest
                solution that predicts other observables, less that of the answer. The larger it
                is, the surer the prediction. `matching`, `belief_matching` and `ensemble` have it.

        Returns:
            The predictions, with a row for each shot, in an array of the same kind as `shots`. With
            any `return_` flag, a tuple of those and the other outputs, in the order above.

        Raises:
            ValueError: The shots or the priors do not have the model's shape, a prior is not from
                0 to 1, or the decoder lacks an output or takes no priors.

        Warns:
            RuntimeWarning: Some shot was not solved, and `return_status` is not set.
        """
        shots = as_array(shots)
        if shots.ndim != 2:
            raise ValueError(f"decode_batch takes a row for each shot, not the shape {shots.shape}")
        results = self._decode(
            shots,
            priors,
            bit_packed_shots,
            bit_packed_predictions,
            status=return_status,
            weight=return_weight,
            errors=return_errors,
            iterations=return_iterations,
            marginals=return_marginals,
            gap=return_gap,
        )
        return tuple(results) if len(results) > 1 else results[0]

    def _decode(
        self, shots: Any, priors: Any, has_packed_shots: bool, packs_results: bool, **is_asked: bool
    ) -> list[Any]:
        """Returns the predictions for rows of shots, and then each output that is asked for."""
        # The library checks and packs NumPy's bytes itself, with several threads.
        is_packed = has_packed_shots or not is_byte_for_each_detector(shots, self.num_detectors)
        if has_packed_shots:
            is_on_gpu = module_of(shots) is not np
            shots = checked_packed(shots, self.num_detectors, checks_padding=is_on_gpu)
        elif is_packed:
            shots = pack(shots, self.num_detectors)
        asked = [name for name in is_asked if is_asked[name]]
        names = list(dict.fromkeys(["observables", "status", *asked]))
        if self._predicts_errors and "errors" not in names:
            names.append("errors")
        engine, inputs = self._engine_and_inputs(names, shots, priors)
        try:
            arrays = _run(engine, inputs, names, is_packed, packs_results)
        except ValueError:
            # The library checks the priors on the device, where it does not know the shot's number.
            if "priors" in inputs:
                raise_for_bad_prior(inputs["priors"])
            raise
        if priors is None:
            self._fit.warn_of_misfit(shots, is_packed=is_packed)
        outputs = dict(zip(names, arrays, strict=True))
        if "status" not in asked:
            _warn_of_unsolved(outputs["status"])
        predictions = outputs["errors"].copy() if self._predicts_errors else outputs["observables"]
        return [predictions, *(outputs[name] for name in asked)]

    def _engine_and_inputs(
        self, names: list[str], shots: Any, priors: Any
    ) -> tuple[native.array_decoder, dict[str, Any]]:
        """Returns the engine that can give those outputs, and its inputs by name."""
        engines, name, inputs = self._engines, self._name_to_plan, {"detectors": shots}
        special = tuple(
            output
            for output in names
            if _FIELDS[output].needs_own_plan or (output == "iterations" and name == "auto")
        )
        has_columns = any(_FIELDS[output].is_large for output in names)
        if priors is None and self._varying and has_columns:
            # The columns of `check_matrix` include the varying errors whose probability is 0.
            priors = np.tile(engines.written_priors[self._varying], (len(shots), 1))
        if priors is not None:
            width = len(engines.written_priors if self._varying is None else self._varying)
            rows = checked_priors(priors, shots, width, is_named=self._varying is not None)
            inputs |= {"priors": rows} if width else {}
        if "priors" in inputs and self._varying is None:
            name = name if has_columns else self._given_name
            if has_columns and not self._matrices:
                self._check_columns_stay(engines)
        name = self._given_name if "gap" in special else name
        engine = engines.get(name, self._device, "priors" in inputs, special)
        # A matcher's errors are edges, so the ensemble's would not fit `check_matrix`.
        if "errors" in special and engine.name == "ensemble" != self._name:
            raise ValueError(
                f"auto is {self._name} for this model, but ensemble for its gap, and the two "
                "have other errors: name ensemble to get both outputs"
            )
        return engine, inputs

    def _check_columns_stay(self, engines: _Engines) -> None:
        """Raises a ValueError if letting every prior vary changes the decoder's errors."""
        if engines.columns(self._name, True)[:2] != engines.columns(self._name, False)[:2]:
            raise ValueError(
                "the model has probabilities of 0 or above 0.5, so with priors for each shot its "
                "errors are not the columns of check_matrix: make the decoder with varying"
            )

    @property
    def _errors(self) -> _Columns:
        """The detectors, the observables and the probability of each entry of `errors`."""
        return self._engines.columns(self._name, bool(self._varying))
