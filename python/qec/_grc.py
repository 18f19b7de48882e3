"""What the GRC definitions evaluate in the editor. Generated scripts call none of it.

GRC evaluates all of this after every edit, so nothing here opens a GPU or a socket, or plans a
decoder for the user's model. A flowgraph may be drawn for another machine, so nothing asks which
GPUs or cores this one has.
"""

import contextlib
import functools
import inspect
import operator
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ParamSpec

import numpy as np

from . import qec_python as native

_Arguments = ParamSpec("_Arguments")


def _check(raising: Callable[_Arguments, None]) -> Callable[_Arguments, bool]:
    """Makes an assert of a function that raises what is wrong."""

    @functools.wraps(raising)
    def passes(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> bool:
        try:
            raising(*args, **kwargs)
        except Exception as error:
            _tell_block(str(error))
            return False
        return True

    return passes


def _tell_block(reason: str) -> None:
    """GRC shows only a failed assert's text, and gives it no handle on its block but the stack."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        caller: Any = frame.f_locals.get("self")
        if getattr(caller, "is_block", False):
            caller.add_error_message(reason)
            return


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise ValueError(reason)


def _require_whole(what: str, value: Any, least: int, most: int) -> None:
    _require(
        isinstance(value, int | np.integer) and least <= operator.index(value) <= most,
        f"{what} must be a whole number from {least} to {most}, not {value!r}",
    )


@_check
def none_or_unsigned(value: Any, num_bits: int) -> None:
    if value is not None:
        _require_whole("a value other than None", value, 0, 2**num_bits - 1)


# Devices


@_check
def is_device(device: str) -> None:
    native.member_names(device)


class mesh(str):
    """Stands in for a `qec.mesh`, which would open its members."""

    members: tuple[str, ...]
    num_queues: int

    def __new__(cls, members: str, num_queues: int) -> "mesh":
        _require_whole("the number of queues", num_queues, 1, 16)
        made = super().__new__(cls, members)
        made.members, made.num_queues = tuple(native.member_names(members)), num_queues
        return made


# Models and files


def model_from_file(path: str, is_circuit: bool, keep: str) -> native.model:
    _require(path, "choose a file")
    _require(os.path.isfile(path), f"there is no file '{os.path.abspath(path)}'")
    facts = os.stat(path)
    version = (facts.st_ino, facts.st_size, facts.st_mtime_ns)
    return _read_model(os.path.abspath(path), is_circuit, str(keep), version)


@functools.lru_cache(8)
def _read_model(path: str, is_circuit: bool, keep: str, _version: object) -> native.model:
    if is_circuit:
        return _model_of(native.circuit.from_file(path), keep)
    return native.model.from_dem_file(path)


@functools.lru_cache(8, typed=True)
def builtin_model(
    code: str, distance: int, rounds: int, p: float, basis: str, keep: str
) -> native.model:
    for what, count in (("the distance", distance), ("the number of rounds", rounds)):
        _require_whole(what, count, 0, 2**32 - 1)
    circuit = native.circuit.builtin(code, distance=distance, rounds=rounds, p=p, basis=basis)
    return _model_of(circuit, keep)


def _model_of(circuit: native.circuit, keep: str) -> native.model:
    whole = native.model.from_circuit(circuit)
    return whole if keep == "all" else whole.one_basis(keep)


def _require_model(model: Any) -> None:
    _require(isinstance(model, native.model), "Model must be the id of a valid QEC Model block")


@_check
def is_model(model: Any) -> None:
    _require_model(model)


@_check
def has_circuit(model: Any) -> None:
    _require_model(model)
    _require(model.circuit, "the model must be made from a circuit, and keep all its detectors")


# A relative path starts where the script runs, which the editor does not know.
@_check
def can_read(path: str, repeat: bool) -> None:
    _require(path, "choose a file, or - for standard input")
    if os.path.isabs(path):
        _require(os.path.exists(path) and not os.path.isdir(path), f"there is no file '{path}'")
        _require(not repeat or os.path.isfile(path), "only a regular file can be repeated")


@_check
def can_write(path: str) -> None:
    _require(path, "choose a file, or - for standard output")
    if os.path.isabs(path):
        _require(not os.path.isdir(path), f"'{path}' is a folder")
        _require(os.path.isdir(os.path.dirname(path)), f"there is no folder for '{path}'")


@_check
def is_matrix(rows: Sequence[Sequence[int]], num_measurements: int) -> None:
    _require_whole("the number of measurements", num_measurements, 0, 2**26)
    _require(
        np.iterable(rows) and all(map(np.iterable, rows)), "give a list of measurements a detector"
    )
    for row in rows:
        for measurement in row:
            _require_whole("a measurement in the matrix", measurement, 0, num_measurements - 1)


@_check
def are_pulses(qubits: Sequence[int] | None, *tables: Any) -> None:
    shape = np.shape(np.array(tables[0], object))
    _require(len(shape) == 2 and all(shape), "give a row of samples a qubit, all of one length")
    for table in tables:
        samples = np.array(table, np.complex64)
        _require(samples.shape == shape, f"give {shape[0]} rows of {shape[1]} samples in each")
        _require(np.isfinite(samples).all(), "a sample is not finite")
    if qubits is not None:
        _require(np.iterable(qubits), "Measured Qubits must be None or a list")
        for qubit in qubits:
            _require_whole("a measured qubit", qubit, 0, shape[0] - 1)


# Decoders

# Finding the errors of this many detectors takes about half a second, once for each model.
_MOST_ANALYSED = 10_000
# Rounds are cut from a sample of about this many.
_SAMPLED_ROUNDS = 10
_NO_NAME = "no decoder has this name"
_MATCHABLE = native.model.from_dem_text("error(0.1) D0 L0")
_UNMATCHABLE = native.model.from_dem_text("error(0.1) D0 D1 D2 L0")


@contextlib.contextmanager
def _stopped_by_no_name() -> Iterator[None]:
    """A block checks its rounds and windows, and then refuses `_NO_NAME` in place of planning."""
    try:
        yield
    except ValueError as error:
        if _NO_NAME not in str(error):
            raise


def _counts_iterations(name: str) -> bool:
    return any(each["name"] == name and each["counts_iterations"] for each in native.decoders())


@functools.lru_cache(8)
def _require_basis(model: native.model, basis: str) -> None:
    model.one_basis(basis)


def _require_parameters(
    model: native.model, name: str, parameters: dict[str, Any], device: str
) -> None:
    is_small = model.num_detectors <= _MOST_ANALYSED
    native.check_decoder(model if is_small else _MATCHABLE, name, parameters)
    if parameters.get("basis") and (is_small or not model.circuit):
        _require_basis(model, parameters["basis"])
    if not _counts_iterations(name):
        return
    # Belief propagation has rules between its parameters, which a plan for one error applies.
    of_model = {"basis": None, "error_rate_vec": None}
    of_gpu = [("precision", "half"), ("kernel", "fitted")] if _may_be_gpu(device) else []
    on_host = {key: None for key, value in of_gpu if parameters.get(key) == value}
    native.array_decoder(_MATCHABLE, name, parameters | of_model | on_host, "host")


def _may_be_gpu(device: str) -> bool:
    return "host" not in native.member_names(device)


def _places_of(device: str) -> list[bool]:
    """Whether it is a GPU, for each thing that the device may turn out to be."""
    return [False, True] if "auto" in device else [_may_be_gpu(device)]


def _decoders_that_take(
    model: Any, name: str, parameters: Any, device: str, places: Iterable[bool]
) -> list[str]:
    """Of the decoders that `name` may mean, those that take the parameters. There is one."""
    _require_model(model)
    _require(isinstance(parameters, dict), "Parameters must be a dictionary")
    models = [model] if model.num_detectors <= _MOST_ANALYSED else [_MATCHABLE, _UNMATCHABLE]
    meant = [native.decoder_for(each, name, parameters, at) for at in places for each in models]
    taking, refusals = [], []
    for each in dict.fromkeys(meant):
        try:
            _require_parameters(model, each, parameters, device)
            taking.append(each)
        except ValueError as error:
            refusals.append(str(error))
    _require(taking, "\n".join(refusals))
    return taking


@_check
def can_decode(model: Any, name: str, parameters: Any, device: str, num_outputs: str) -> None:
    names = _decoders_that_take(model, name, parameters, device, _places_of(device))
    _require(
        int(num_outputs) < 4 or any(map(_counts_iterations, names)),
        f"{names[0]} has no iterations to output",
    )


def _require_windowed(
    model: Any, name: str, parameters: Any, device: str, places: Iterable[bool]
) -> None:
    _decoders_that_take(model, name, parameters, device, places)
    _require(parameters.get("explicit_gammas") is None, "explicit_gammas does not go with windows")


@_check
def can_decode_windows(model: Any, name: str, parameters: Any, device: str) -> None:
    _require_windowed(model, name, parameters, device, _places_of(device))


def _is_quick_to_cut(model: native.model) -> bool:
    return max(model.round_sizes(), default=0) * _SAMPLED_ROUNDS <= _MOST_ANALYSED


@_check
def has_rounds(model: Any, round_sizes: Sequence[int], endless: bool, repeats: int) -> None:
    _require_model(model)
    repeats = 0 if endless else repeats
    _require_whole("the number of repeats", repeats, 0, 2**48)
    _require(np.iterable(round_sizes), "Round Sizes must be a list")
    for size in round_sizes:
        _require_whole("a round's size", size, 1, model.num_detectors)
    _cut_into_rounds(model, tuple(round_sizes), endless, repeats)


@functools.lru_cache(8)
def _cut_into_rounds(
    model: native.model, sizes: tuple[int, ...], endless: bool, repeats: int
) -> None:
    if sizes or _is_quick_to_cut(model):
        with _stopped_by_no_name():
            native.window_decoder(
                model, _NO_NAME, round_sizes=sizes, endless=endless, repeats=repeats, device="host"
            )


@_check
def can_serve(
    model: Any, name: str, parameters: Any, device: str, dispatch: str, windows: Any, matrix: Any
) -> None:
    _require_model(model)
    _require(isinstance(parameters, dict), "Parameters must be a dictionary")
    _require(isinstance(windows, dict | None), "Windows must be None or a dictionary")
    rehearsed_name, own = _NO_NAME, {}
    if is_sliding := name == "sliding_window":
        rehearsed_name, own = name, dict(parameters)
        name, parameters = own.get("inner_decoder_name", ""), _inner_parameters(own)
        _require(name, "sliding_window needs an inner_decoder_name")
        own["inner_decoder_name"] = _NO_NAME
    has_windows = is_sliding or windows is not None
    if not has_windows or _is_quick_to_cut(model):
        common: dict[str, Any] = {"dispatch": dispatch, "detector_matrix": matrix}
        with _stopped_by_no_name():
            native.decoder_handler(
                model, rehearsed_name, device="host", windows=windows, **common, **own
            )
    if has_windows:
        _require_windowed(model, name, parameters, device, [False])
        return
    names = _decoders_that_take(model, name, parameters, device, [dispatch != "host"])
    _require(
        dispatch == "host" or names != ["pymatching"],
        "pymatching runs on the CPU, so its dispatch must be host",
    )


def _inner_parameters(sliding: dict[str, Any]) -> dict[str, Any]:
    prefix = "inner_decoder_params."
    dotted = {key.removeprefix(prefix): sliding[key] for key in sliding if key.startswith(prefix)}
    return dict(sliding.get("inner_decoder_params") or {}) | dotted


# Rings


@_check
def is_transport(provider: str, arguments: str) -> None:
    _require(provider, "choose a provider")
    ignored = native.ignored_arguments(provider, shlex.split(arguments))
    _require(not ignored, f"{provider} does not take {', '.join(ignored)}")


@_check
def is_endpoint(endpoint: str) -> None:
    if endpoint:
        native.check_endpoint(endpoint)
