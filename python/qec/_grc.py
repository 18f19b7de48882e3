"""What the block definitions in grc/ evaluate in GNU Radio Companion's editor.

Generated scripts call none of it. GRC evaluates it again after every edit, so nothing here opens a
GPU or a socket, or plans a decoder. A flowgraph may be drawn for another machine, so nothing asks
which GPUs or cores this one has.

The `check_*` functions raise an exception that says what is wrong with a block's parameters. They
are not listed under `asserts`, because GRC does not show why an assert failed. It does show the
exception of a port's property, so each definition calls them as the `optional` of one port that
must be connected. They return False, which keeps that port required and lets `or` join them. No
other property serves: GRC clears a port's messages when it starts to validate the port, and only
`optional` is always evaluated after that.

GRC evaluates the `dtype` and `hide` of a new block's ports before it runs the block's imports, so
those two reach this module through `__import__`.
"""

import ast
import functools
import inspect
import operator
import os
import pickle
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from gr_qec._priors import checked_indices, checked_row

from . import qec_python as native

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _port_check(check: Callable[_Arguments, None]) -> Callable[_Arguments, bool]:
    """Makes a check return False when it passes, as a required port's `optional` must."""

    @functools.wraps(check)
    def is_optional(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> bool:
        check(*args, **kwargs)
        return False

    return is_optional


def _cached_by_value(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Caches a function of a model and of keywords that may hold dictionaries, lists or arrays.

    The model is compared by identity, and the keywords by their pickled bytes.
    """

    @functools.lru_cache(32)
    def call_pickled(model: native.model, pickled: bytes) -> _Result:
        return function(model, **pickle.loads(pickled))

    def call(model: native.model, **keywords: Any) -> _Result:
        try:
            pickled = pickle.dumps(keywords)
        except (pickle.PicklingError, TypeError, AttributeError):
            return function(model, **keywords)
        return call_pickled(model, pickled)

    return call


def _caller_with(attribute: str) -> Any:
    """Returns the editor's nearest calling object in which that attribute is true, or None.

    GRC gives an expression only its own block's parameters, so the block (`is_block`) and its
    flowgraph (`grc_file_path`) are found on the stack.
    """
    frame = inspect.currentframe()
    while frame and not getattr(frame.f_locals.get("self"), attribute, False):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None


def _require(condition: object, reason: str) -> None:
    """Raises a ValueError with that reason unless the condition holds."""
    if not condition:
        raise ValueError(reason)


def _require_whole(what: str, value: Any, minimum: int, maximum: int) -> None:
    """Raises unless `value` is an integer in that inclusive range. `what` names it for the user."""
    _require(
        isinstance(value, int | np.integer) and minimum <= operator.index(value) <= maximum,
        f"{what} must be a whole number from {minimum} to {maximum}, not {value!r}",
    )


@_port_check
def check_none_or_unsigned(value: Any, num_bits: int) -> None:
    """Checks that a value is None, or fits an unsigned integer of that many bits."""
    if value is not None:
        _require_whole("a value other than None", value, 0, 2**num_bits - 1)


@_port_check
def check_numbers(data: Any, dtype: str, vlen: int, repeat: bool) -> None:
    """Checks that a Vector Source's numbers have its type, and make whole items."""
    count = np.ascontiguousarray(data, dtype).size
    _require(vlen > 0 and count % vlen == 0, f"{count} numbers do not make whole items of {vlen}")
    _require(count or not repeat, "there are no numbers to repeat")


# Signals


@_port_check
def check_conversion(from_dtype: str, to_dtype: str, vlen: int, interleaved: bool) -> None:
    """Checks that a Convert block's types suit its other parameters."""
    dtypes = [np.dtype(str(name)) for name in (from_dtype, to_dtype)]
    _require(
        not interleaved or [dtype.kind for dtype in dtypes].count("c") == 1,
        "Interleaved IQ needs one real type, and complex64 as the other",
    )
    sizes = [dtype.itemsize * (2 if interleaved and dtype.kind != "c" else 1) for dtype in dtypes]
    _require_whole("the vector length", vlen, 1, 2**30 // max(sizes))


def _finite_reals(what: str, values: Any, dtype: str) -> int:
    """Returns the length of a list of finite real numbers, and raises for anything else."""
    _require(
        np.ndim(values) == 1
        and np.isrealobj(values)
        and np.isfinite(np.array(values, dtype)).all(),
        f"{what} must be a list of finite real numbers",
    )
    return len(values)


@_port_check
def check_window(window: Any, length: int) -> None:
    """Checks that a window is None or empty, or has that many factors."""
    count = 0 if window is None else _finite_reals("Window", window, "float32")
    _require(count in (0, length), f"Window must have {length} numbers, not {count}")


@_port_check
def check_tones(
    frequencies: Any, num_samples: int, num_points: int, dtype: str, interleaved: bool
) -> None:
    """Checks a Readout Demodulator's frequencies, and the form of its items."""
    _require(not interleaved or dtype != "complex64", "Interleaved IQ needs a real Input Type")
    sample_bytes = np.dtype(dtype).itemsize * (2 if interleaved else 1)
    _require_whole("Samples", num_samples, 1, 2**30 // sample_bytes)
    _require(num_points > 0 and num_samples % num_points == 0, "Points a Tone must divide Samples")
    max_tones = 2**27 // max(num_points, num_samples // num_points)
    num_tones = _finite_reals("Frequencies", frequencies, "float64")
    _require_whole("the number of frequencies", num_tones, 1, max_tones)


# Devices


@_port_check
def check_device(device: str) -> None:
    """Checks how a device or a mesh is spelled, but not whether this machine has it."""
    native.member_names(device)


class mesh(str):
    """The editor's value of a Device Mesh variable. A real `qec.mesh` would open its members.

    It is the text that lists the members, so it serves as another block's Device.
    """

    members: tuple[str, ...]
    num_queues: int

    def __new__(cls, members: str, num_queues: int) -> "mesh":
        _require_whole("the number of queues", num_queues, 1, 16)
        self = super().__new__(cls, members)
        self.members, self.num_queues = tuple(native.member_names(members)), num_queues
        return self


# Models and files


def _beside_drawing(path: str) -> str:
    """Resolves a relative path from the .grc file's folder, where GRC runs the script.

    If there is no such file, the path stays relative to the editor's folder.
    """
    drawing = _caller_with("grc_file_path")
    beside = os.path.join(os.path.dirname(drawing.grc_file_path), path) if drawing else path
    return beside if os.path.isfile(beside) else path


def model_from_file(path: str, is_circuit: bool, keep: str) -> native.model:
    """Returns the model of a circuit file or a model file, which is read again only if it changed.

    `keep` is "all", or the basis whose detectors a circuit's model keeps.
    """
    _require(path, "choose a file")
    path = _beside_drawing(path)
    _require(os.path.isfile(path), f"there is no file '{os.path.abspath(path)}'")
    status = os.stat(path)
    version = (status.st_ino, status.st_size, status.st_mtime_ns)
    return _read_model(os.path.abspath(path), is_circuit, str(keep), version)


@functools.lru_cache(8)
def _read_model(path: str, is_circuit: bool, keep: str, _version: object) -> native.model:
    """Reads a model. `_version` is only a key of the cache, which changes with the file."""
    if is_circuit:
        return _model_of(native.circuit.from_file(path), keep)
    return native.model.from_dem_file(path)


@functools.lru_cache(8, typed=True)
def builtin_model(
    code: str, distance: int, rounds: int, p: float, basis: str, keep: str, noise: str = "uniform"
) -> native.model:
    """Returns the model of a built-in circuit. `keep` is as for `model_from_file`."""
    for what, count in (("the distance", distance), ("the number of rounds", rounds)):
        _require_whole(what, count, 0, 2**32 - 1)
    circuit = native.circuit.builtin(
        code, distance=distance, rounds=rounds, p=p, basis=basis, noise=noise
    )
    return _model_of(circuit, keep)


def _model_of(circuit: native.circuit, keep: str) -> native.model:
    """Returns the circuit's model, with "all" its detectors or those of the basis `keep`."""
    model = native.model.from_circuit(circuit)
    return model if keep == "all" else model.one_basis(keep)


def callbacks_that_read(model_id: str) -> str:
    """Returns the callbacks that read an attribute of a model, each after a semicolon.

    GRC does not see a variable that a dot follows, as in `model.one_basis('Z')`, so it would never
    run these. The model's own callback runs them instead. They reach each variable by its getter,
    or GRC would make the model again whenever one of those changes, without end.
    """
    drawing = _caller_with("is_block").parent_flowgraph
    variables = drawing.get_variables()
    names = {block.name for block in variables + drawing.get_parameters()}

    class WithGetters(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return (
                ast.parse(f"self.get_{node.id}()", mode="eval").body if node.id in names else node
            )

    readers = [block for block in variables if block.key == "variable"] + [
        block
        for block in drawing.iter_enabled_blocks()
        if block.key.startswith("qec_") and not block.is_variable
    ]
    return "".join(
        "; " + ast.unparse(WithGetters().visit(ast.parse(callback)))
        for block in readers
        for callback in block.get_callbacks()
        if re.search(rf"(?<![\w.]){model_id}\.", callback)
    )


def _require_model(model: Any) -> None:
    """Raises unless a block's Model parameter evaluated to a model."""
    _require(isinstance(model, native.model), "Model must be the id of a valid QEC Model block")


@_port_check
def check_model(model: Any) -> None:
    """Checks that a Model parameter evaluated to a model."""
    _require_model(model)


@_port_check
def check_circuit(model: Any) -> None:
    """Checks that a Model parameter evaluated to a model that has a circuit."""
    _require_model(model)
    _require(model.circuit, "the model must be made from a circuit, and keep all its detectors")


@_port_check
def check_readable(path: str, repeat: bool) -> None:
    """Checks a file source's path.

    A relative path passes, because it starts where the script runs, which the editor does not know.
    """
    _require(path, "choose a file, or - for standard input")
    if os.path.isabs(path):
        _require(os.path.exists(path) and not os.path.isdir(path), f"there is no file '{path}'")
        _require(not repeat or os.path.isfile(path), "only a regular file can be repeated")


@_port_check
def check_writable(path: str) -> None:
    """Checks a file sink's path. A relative path passes, as in `check_readable`."""
    _require(path, "choose a file, or - for standard output")
    if os.path.isabs(path):
        _require(not os.path.isdir(path), f"'{path}' is a folder")
        _require(os.path.isdir(os.path.dirname(path)), f"there is no folder for '{path}'")


def _require_matrix(rows: Sequence[Sequence[int]], num_measurements: int) -> None:
    """Raises unless each row lists indices of measurements below `num_measurements`."""
    _require(
        np.iterable(rows) and all(map(np.iterable, rows)),
        "give a list of measurements for each detector",
    )
    for row in rows:
        for measurement in row:
            _require_whole("a measurement in the matrix", measurement, 0, num_measurements - 1)


@_port_check
def check_matrix(rows: Sequence[Sequence[int]], num_measurements: int) -> None:
    """Checks a detector matrix, in which each row lists the measurements of one detector."""
    _require_whole("the number of measurements", num_measurements, 0, 2**26)
    _require_matrix(rows, num_measurements)


def _require_qubits(qubits: Sequence[int] | None, num_qubits: int) -> None:
    """Raises unless a block's Measured Qubits is None, or lists qubits below `num_qubits`."""
    if qubits is not None:
        _require(np.iterable(qubits), "Measured Qubits must be None or a list")
        for qubit in qubits:
            _require_whole("a measured qubit", qubit, 0, num_qubits - 1)


@_port_check
def check_pulses(qubits: Sequence[int] | None, *tables: Any) -> None:
    """Checks tables that have a row of complex samples for each qubit, and the measured qubits."""
    shape = np.shape(np.array(tables[0], object))
    _require(
        len(shape) == 2 and all(shape), "give a row of samples for each qubit, all of one length"
    )
    for table in tables:
        samples = np.array(table, np.complex64)
        _require(samples.shape == shape, f"give {shape[0]} rows of {shape[1]} samples in each")
        _require(np.isfinite(samples).all(), "a sample is not finite")
    _require_qubits(qubits, shape[0])


@_port_check
def check_calibration(
    ground: Any, excited: Any, num_samples: int, qubits: Sequence[int] | None
) -> None:
    """Checks what a Soft Discriminator calibrates from, and the measured qubits."""
    _require_whole("the number of samples", num_samples, 1, 2**27)
    for table in (ground, excited):
        _require(
            np.iterable(table) and {np.ndim(row) for row in table} == {1},
            "give a row of samples for each qubit",
        )
        _require(len(table) == len(ground), f"give {len(ground)} rows for each state")
        for row in table:
            _require(
                len(row) and len(row) % num_samples == 0,
                f"a row of {len(row)} samples is not one or more measurements of {num_samples}",
            )
            _require(np.isfinite(np.array(row, np.complex64)).all(), "a sample is not finite")
    _require_qubits(qubits, len(ground))


@functools.lru_cache(8)
def count_misread_errors(model: Any, decoder_model: Any) -> int:
    """Returns the number of priors that a Readout Priors block gives for each shot."""
    check_circuit(model)
    _require(
        isinstance(decoder_model, native.model | None), "Decoder's Model must be None or a model"
    )
    return len(native.readout_priors.varying_errors(model.circuit, model=decoder_model or model))


@_port_check
def check_misreadings(model: Any, decoder_model: Any) -> None:
    """Checks that the decoder's model has an error for the misreading of each measurement."""
    count_misread_errors(model, decoder_model)


# Decoders. The library makes the checks. These functions only refuse arguments of the wrong type
# first, for which the binding's own message would be a C++ signature.

_check_in_library = _cached_by_value(native.check_decoder)


def _check_decoder_use(model: Any, name: str, parameters: Any, device: str, **use: Any) -> None:
    """Runs the library's check. `use` holds its `outputs`, `rounds` or `served`."""
    _require_model(model)
    _require(isinstance(parameters, dict), "Parameters must be a dictionary")
    _check_in_library(model, name=name, parameters=parameters, device=str(device), **use)


@_port_check
def check_decoder(
    model: Any, name: str, parameters: Any, device: str, num_outputs: str, outputs: str
) -> None:
    """Checks the parameters of the Decoder block."""
    names = chosen_outputs(num_outputs, outputs)
    _check_decoder_use(model, name, parameters, device, outputs=names)


@_port_check
def check_priors(model: Any, varying: Any, priors: Any) -> None:
    """Checks the Decoder block's Varying Errors and Priors."""
    if indices := checked_indices(varying):
        native.with_varying_priors(model, indices)
    if priors is not None:
        native.check_priors(model, checked_row(priors).tolist())


def _round_options(
    model: Any, round_sizes: Sequence[int], endless: bool, repeats: int
) -> tuple[list[int], bool, int]:
    """Returns the `rounds` of the library's check. An endless stream ignores `repeats`."""
    _require_model(model)
    repeats = 0 if endless else repeats
    _require_whole("the number of repeats", repeats, 0, 2**48)
    _require(np.iterable(round_sizes), "Round Sizes must be a list")
    for size in round_sizes:
        _require_whole("a round's size", size, 1, model.num_detectors)
    return list(round_sizes), endless, repeats


@_port_check
def check_rounds(model: Any, round_sizes: Sequence[int], endless: bool, repeats: int) -> None:
    """Checks that the model can be cut into rounds in that way."""
    _check_in_library(model, rounds=_round_options(model, round_sizes, endless, repeats))


@_port_check
def check_window_decoder(model: Any, name: str, parameters: Any, device: str, *rounds: Any) -> None:
    """Checks the parameters of the Window Decoder block. `rounds` are as for `check_rounds`."""
    _check_decoder_use(model, name, parameters, device, rounds=_round_options(model, *rounds))


@_port_check
def check_decoder_handler(
    model: Any, name: str, parameters: Any, device: str, dispatch: str, windows: Any, matrix: Any
) -> None:
    """Checks the parameters of the Decoder Handler block."""
    _require(isinstance(windows, dict | None), "Windows must be None or a dictionary")
    if matrix is not None:
        _require_matrix(matrix, 2**32)
    _check_decoder_use(model, name, parameters, device, served=(str(dispatch), windows, matrix))


# The Decoder block's output ports. It has one for each output in the library's table of fields.

_OUTPUTS = {field.name: field for field in native.fields() if not field.is_input}
# GRC's name for each NumPy type in that table.
_PORT_TYPES = {"uint8": "byte", "uint32": "int", "float32": "float", "float64": "f64"}
# These parameters change the model before a decoder sees it, and no others change its errors.
_MODEL_PARAMETERS = ("basis", "error_rate", "error_rate_vec")


def chosen_outputs(num_outputs: str, outputs: str) -> list[str]:
    """Returns the outputs that the text `outputs` names, or else the table's first `num_outputs`.

    They are in the order of the ports. Unknown names follow them, for the library to refuse.
    """
    names = re.findall(r"[^\s,'\"\[\]]+", outputs)
    if not names:
        return list(_OUTPUTS)[: int(num_outputs)]
    known = [name for name in _OUTPUTS if name in names]
    return known + [name for name in names if name not in _OUTPUTS]


def is_hidden(output: str, num_outputs: str, outputs: str) -> bool:
    """Returns whether an output's port is hidden.

    GRC deletes a hidden port's connections, so a misspelt name hides no port.
    """
    names = chosen_outputs(num_outputs, outputs)
    return output not in names and set(names) <= set(_OUTPUTS)


def port_type(output: str) -> str:
    """Returns GRC's name for the type of an output's port."""
    return _PORT_TYPES[_OUTPUTS[output].dtype]


@_cached_by_value
def _count_errors(model: native.model, name: str, parameters: dict[str, Any], has_gap: bool) -> int:
    """Returns the number of errors that a decoder's large outputs have an entry for."""
    # On a GPU, "auto" may be another decoder, which has the same errors but other parameters.
    name = native.decoder_for(model, name, parameters, False, ["gap" if has_gap else "observables"])
    model_parameters = {key: parameters[key] for key in _MODEL_PARAMETERS if key in parameters}
    _, _, probabilities = native.output_errors(model, name, model_parameters)
    return len(probabilities)


def port_length(
    output: str, model: Any, name: str, parameters: Any, num_outputs: str, outputs: str
) -> int:
    """Returns the vector length of an output's port.

    A model's errors can be slow to find, so a port that needs them has length 1 until it is chosen.
    """
    _require_model(model)
    field = _OUTPUTS[output]
    chosen = chosen_outputs(num_outputs, outputs)
    num_errors = 0
    if field.is_large and output in chosen:
        num_errors = _count_errors(model, name=name, parameters=parameters, has_gap="gap" in chosen)
    shape = native.batch_shape(model.num_detectors, model.num_observables, num_errors)
    return shape.bytes_of(field) // np.dtype(field.dtype).itemsize


# Rings


@_port_check
def check_transport(provider: str, arguments: str) -> None:
    """Checks a provider's arguments. Those of a provider that is not built in always pass."""
    _require(provider, "choose a provider")
    ignored = native.ignored_arguments(provider, shlex.split(arguments))
    _require(not ignored, f"{provider} does not take {', '.join(ignored)}")


@_port_check
def check_endpoint(endpoint: str) -> None:
    """Checks how an endpoint is spelled. An empty one passes: the block then uses its ring port."""
    if endpoint:
        native.ring_name(endpoint)


def _decoder_of(client: Any) -> tuple[str, int] | None:
    """Returns a Remote Decoder's ring, which is "" in its own flowgraph, and its decoder's id."""
    endpoint, decoder_id = (
        client.params[key].get_evaluated() for key in ("endpoint", "decoder_id")
    )
    try:
        return native.ring_name(endpoint) if endpoint else "", operator.index(decoder_id)
    except (ValueError, TypeError):
        return None  # That block's own checks say what is wrong.


@_port_check
def check_sole_client() -> None:
    """Checks that no other Remote Decoder of the flowgraph uses this one's decoder."""
    block = _caller_with("is_block")
    if block is None or (decoder := _decoder_of(block)) is None:
        return
    for other in block.parent_flowgraph.get_enabled_blocks():
        _require(
            other is block or other.key != block.key or _decoder_of(other) != decoder,
            f"{other.name} also uses decoder {decoder[1]}, which holds one shot at a time: "
            "give each a Decoder Id of its own",
        )


def _enqueued_bits(handler: Any) -> tuple[int, str] | None:
    """Returns how many bits a Decoder Handler takes for a shot, and what they are.

    It is None if that varies, as with windows, or if the handler has an error of its own.
    """
    model, name, windows, takes_detectors, matrix = (
        handler.params[key].get_evaluated()
        for key in ("model", "decoder", "windows", "takes_detectors", "detector_matrix")
    )
    is_plain = windows is None and matrix is None and name != "sliding_window"
    if not (isinstance(model, native.model) and is_plain):
        return None
    if model.circuit and not takes_detectors:
        return model.circuit.num_measurements, "measurements"
    return model.num_detectors, "detectors"


@_port_check
def check_shot_bits(num_bits: int) -> None:
    """Checks that a Remote Decoder sends what its flowgraph's Decoder Handler takes."""
    block = _caller_with("is_block")
    for other in block.parent_flowgraph.get_enabled_blocks() if block else ():
        if other.key != "qec_decoder_handler":
            continue
        is_its_handler = _decoder_of(block) == ("", other.params["decoder_id"].get_evaluated())
        if not is_its_handler or (taken := _enqueued_bits(other)) is None:
            continue
        cure = f"set Bits in a Shot to {taken[0]}"
        if num_bits == other.params["model"].get_evaluated().num_detectors:
            cure = "to send detectors, set Takes Detectors there"
        _require(
            num_bits == taken[0],
            f"{other.name} takes {taken[0]} {taken[1]} for a shot, not {num_bits} bits: {cure}",
        )


@_port_check
def check_dispatchers(needed: str, setting: str = "") -> None:
    """Checks that a handler is connected to the kinds of dispatcher that can serve it.

    `needed` is "host", "device", "both" or "any". `setting` names the parameter that decides that.
    """
    block = _caller_with("is_block")
    if block is None or needed == "any":
        return
    keys = {wire.source_block.key for wire in block.sinks[0].connections(enabled=True)}
    connected = {kind for kind in ("host", "device") if f"qec_{kind}_dispatcher" in keys}
    kinds = ["host", "device"] if needed == "both" else [needed]
    wanted = " and ".join(f"a {kind.title()} Dispatcher" for kind in kinds)
    _require(
        not connected or connected == set(kinds),
        f"connect it to {wanted}, and no other" + (f", or change its {setting}" if setting else ""),
    )
