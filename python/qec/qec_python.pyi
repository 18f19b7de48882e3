import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from gnuradio import gr
from numpy.typing import ArrayLike, DTypeLike, NDArray

# A model has a property of this name.
_Circuit: TypeAlias = circuit

def function_id(name: str) -> int: ...

class call_error(RuntimeError):
    status: int

class _gpu_block(gr.gr_python.block):
    def device(self) -> str: ...

class add(_gpu_block):
    def __init__(
        self, dtype: DTypeLike, *, vlen: int = ..., device: str = ..., ring_bytes: int = ...
    ) -> None: ...

class bitwise_xor(_gpu_block):
    def __init__(self, itemsize: int, *, device: str = ..., ring_bytes: int = ...) -> None: ...

class circuit:
    @staticmethod
    def from_file(path: str | os.PathLike[str]) -> _Circuit: ...
    @staticmethod
    def from_text(text: str) -> _Circuit: ...
    @staticmethod
    def builtin(
        code: str, *, distance: int = ..., rounds: int = ..., p: float = ..., basis: str = ...
    ) -> _Circuit: ...
    @property
    def num_measurements(self) -> int: ...
    @property
    def num_sweep_bits(self) -> int: ...
    @property
    def num_detectors(self) -> int: ...
    @property
    def num_observables(self) -> int: ...
    def round_sizes(self) -> list[int]: ...
    def text(self) -> str: ...

class circuit_sampler(gr.gr_python.block):
    def __init__(
        self,
        circuit: _Circuit,
        *,
        num_shots: int = ...,
        seed: int | None = ...,
        measurements: bool = ...,
    ) -> None: ...
    def seed(self) -> int: ...

class copy(_gpu_block):
    def __init__(self, itemsize: int, *, device: str = ..., ring_bytes: int = ...) -> None: ...

class decoder(_gpu_block):
    def __init__(
        self,
        model: model,
        name: str = ...,
        *,
        outputs: list[str] = ...,
        device: str = ...,
        ring_bytes: int = ...,
        **parameters: Any,
    ) -> None: ...
    def decoder_name(self) -> str: ...
    def method(self) -> str: ...

class decoder_client:
    def __init__(
        self, endpoint: Any, *, endpoints: dict[int, Any] = ..., timeout: float = ...
    ) -> None: ...
    def enqueue(self, decoder: int, bits: ArrayLike) -> None: ...
    def reset(self, decoder: int) -> None: ...
    def get_corrections(
        self, decoder: int, num_observables: int, *, reset: bool = ...
    ) -> NDArray[np.uint8]: ...

class decoder_counts:
    @property
    def decodes(self) -> int: ...
    @property
    def enqueues(self) -> int: ...
    @property
    def gets(self) -> int: ...
    @property
    def resets(self) -> int: ...
    @property
    def errors(self) -> int: ...

class decoder_handler(gr.gr_python.block):
    def __init__(
        self,
        model: model,
        name: str = ...,
        *,
        decoder_id: int = ...,
        dispatch: str = ...,
        scheduler: bool = ...,
        device: str = ...,
        detector_matrix: Any = ...,
        takes_detectors: bool = ...,
        fail_on_give_up: bool = ...,
        check_counter: bool = ...,
        **parameters: Any,
    ) -> None: ...
    def counts(self) -> decoder_counts: ...

class deinterleave(_gpu_block):
    def __init__(
        self,
        itemsize: int,
        num_streams: int,
        *,
        blocksize: int = ...,
        device: str = ...,
        ring_bytes: int = ...,
    ) -> None: ...

class delay(_gpu_block):
    def __init__(
        self, itemsize: int, num_items: int, *, device: str = ..., ring_bytes: int = ...
    ) -> None: ...

class detection_events(_gpu_block):
    @overload
    def __init__(self, circuit: _Circuit, *, device: str = ..., ring_bytes: int = ...) -> None: ...
    @overload
    def __init__(
        self,
        matrix: Sequence[Sequence[int]],
        num_measurements: int,
        *,
        device: str = ...,
        ring_bytes: int = ...,
    ) -> None: ...
    @overload
    def __init__(self, matrix: Any, *, device: str = ..., ring_bytes: int = ...) -> None: ...

class device_dispatcher(gr.gr_python.block):
    def __init__(self, *, device: str = ...) -> None: ...
    def counters(self) -> ring_counters: ...

class echo_handler(gr.gr_python.block):
    def __init__(
        self, function: str = ..., *, key: int | None = ..., mode: str = ..., num_workers: int = ...
    ) -> None: ...

class error_counter(gr.gr_python.block):
    def __init__(
        self,
        num_observables: int,
        *,
        with_truth: bool = ...,
        with_status: bool = ...,
        report: bool = ...,
    ) -> None: ...
    def counts(self) -> error_counts: ...

class error_counts:
    @property
    def shots(self) -> int: ...
    @property
    def mistakes(self) -> int: ...
    @property
    def gave_up(self) -> int: ...
    @property
    def unexplained(self) -> int: ...
    @property
    def failures(self) -> int: ...
    @property
    def failure_rate(self) -> float: ...
    def interval(self, confidence: float = ...) -> tuple[float, float]: ...

class head(_gpu_block):
    def __init__(
        self, itemsize: int, num_items: int, *, device: str = ..., ring_bytes: int = ...
    ) -> None: ...
    def reset(self) -> None: ...

class host_dispatcher(gr.gr_python.block):
    def __init__(self, *, device: str = ..., core: int | None = ...) -> None: ...
    def counters(self) -> ring_counters: ...

class interleave(_gpu_block):
    def __init__(
        self,
        itemsize: int,
        num_streams: int,
        *,
        blocksize: int = ...,
        device: str = ...,
        ring_bytes: int = ...,
    ) -> None: ...

class model:
    @staticmethod
    def from_dem_file(path: str | os.PathLike[str]) -> model: ...
    @staticmethod
    def from_dem_text(text: str) -> model: ...
    @staticmethod
    def from_circuit(circuit: _Circuit) -> model: ...
    @staticmethod
    def from_matrices(
        checks: Sequence[Sequence[int]],
        observables: Sequence[Sequence[int]],
        probabilities: ArrayLike,
    ) -> model: ...
    def one_basis(self, basis: str) -> model: ...
    @property
    def num_detectors(self) -> int: ...
    @property
    def num_observables(self) -> int: ...
    @property
    def detector_bytes(self) -> int: ...
    @property
    def observable_bytes(self) -> int: ...
    @property
    def num_errors(self) -> int: ...
    def text(self) -> str: ...
    @property
    def circuit(self) -> _Circuit | None: ...

class model_sampler(_gpu_block):
    def __init__(
        self,
        model: model,
        *,
        num_shots: int = ...,
        seed: int | None = ...,
        device: str = ...,
        ring_bytes: int = ...,
    ) -> None: ...
    def seed(self) -> int: ...

class multiply_const(_gpu_block):
    def __init__(
        self,
        dtype: DTypeLike,
        constant: complex,
        *,
        vlen: int = ...,
        device: str = ...,
        ring_bytes: int = ...,
    ) -> None: ...
    def set_constant(self, constant: complex) -> None: ...

class null_sink(_gpu_block):
    def __init__(self, itemsize: int, *, device: str = ..., ring_bytes: int = ...) -> None: ...

class null_source(_gpu_block):
    def __init__(self, itemsize: int, *, device: str = ..., ring_bytes: int = ...) -> None: ...

class pack_bits(_gpu_block):
    def __init__(self, num_bits: int, *, device: str = ..., ring_bytes: int = ...) -> None: ...

class rate_probe(_gpu_block):
    def __init__(
        self, itemsize: int, *, period: float = ..., device: str = ..., ring_bytes: int = ...
    ) -> None: ...
    def num_items(self) -> int: ...
    def rate(self) -> float: ...
    def average_rate(self) -> float: ...

class readout_discriminator(_gpu_block):
    def __init__(
        self,
        weights: ArrayLike,
        thresholds: ArrayLike,
        *,
        qubits: Sequence[int] | None = ...,
        device: str = ...,
        ring_bytes: int = ...,
    ) -> None: ...

class readout_simulator(_gpu_block):
    def __init__(
        self,
        ground: ArrayLike,
        excited: ArrayLike,
        noise: float,
        *,
        qubits: Sequence[int] | None = ...,
        seed: int | None = ...,
        device: str = ...,
        ring_bytes: int = ...,
    ) -> None: ...
    def seed(self) -> int: ...

class remote_decoder(gr.gr_python.block):
    def __init__(
        self,
        num_bits: int,
        num_observables: int,
        *,
        decoder_id: int = ...,
        round_bits: Sequence[int] = ...,
        round_rate: float = ...,
        lockstep: bool = ...,
        endpoint: Any = ...,
        timeout: float = ...,
    ) -> None: ...

class ring_client(gr.gr_python.block):
    def __init__(
        self,
        function: str,
        itemsize: int,
        result_bytes: int,
        *,
        key: int | None = ...,
        endpoint: str = ...,
        timeout: float = ...,
    ) -> None: ...

class ring_counters:
    @property
    def calls(self) -> int: ...
    @property
    def failed_calls(self) -> int: ...
    @property
    def skipped(self) -> int: ...
    @property
    def short_frames(self) -> int: ...
    @property
    def oversize_frames(self) -> int: ...
    @property
    def truncated_frames(self) -> int: ...
    @property
    def bad_magic_frames(self) -> int: ...
    @property
    def unknown_frames(self) -> int: ...
    @property
    def overruns(self) -> int: ...
    @property
    def unsent_replies(self) -> int: ...
    @property
    def fires(self) -> int: ...
    @property
    def relaunches(self) -> int: ...
    @property
    def launch_status(self) -> int: ...
    def latency(self, percent: float) -> float: ...

class ring_handler(gr.gr_python.block):
    def __init__(
        self, function: str, handle: Callable[..., Any], *, key: int | None = ...
    ) -> None: ...

class ring_tap(gr.gr_python.block):
    def __init__(
        self, *, function: str = ..., arg_bytes: int = ..., result_bytes: int = ...
    ) -> None: ...
    def num_dropped(self) -> int: ...
    dtype: np.dtype[np.void]

class ring_transport(gr.gr_python.block):
    def __init__(
        self,
        provider: str = ...,
        *,
        arguments: Sequence[str] = ...,
        core: int | None = ...,
        outlives_faults: bool = ...,
    ) -> None: ...
    def endpoint(self) -> str: ...
    def counters(self) -> ring_counters: ...

class select_bits(_gpu_block):
    def __init__(
        self, num_bits: int, indices: Sequence[int], *, device: str = ..., ring_bytes: int = ...
    ) -> None: ...

class shot_file_sink(gr.gr_python.block):
    def __init__(
        self, path: str | os.PathLike[str], num_bits: int, *, format: str = ..., kind: str = ...
    ) -> None: ...

class shot_file_source(gr.gr_python.block):
    def __init__(
        self,
        path: str | os.PathLike[str],
        num_bits: int,
        *,
        format: str = ...,
        kind: str = ...,
        appended_observables: int = ...,
        num_shots: int = ...,
        repeat: bool = ...,
    ) -> None: ...
    def count_shots(self) -> int: ...

class stream_to_vector(_gpu_block):
    def __init__(
        self, itemsize: int, vlen: int, *, device: str = ..., ring_bytes: int = ...
    ) -> None: ...

class throttle(_gpu_block):
    def __init__(
        self, itemsize: int, items_per_second: float, *, device: str = ..., ring_bytes: int = ...
    ) -> None: ...
    def set_rate(self, items_per_second: float) -> None: ...

class unpack_bits(_gpu_block):
    def __init__(self, num_bits: int, *, device: str = ..., ring_bytes: int = ...) -> None: ...

class vector_to_stream(_gpu_block):
    def __init__(
        self, itemsize: int, vlen: int, *, device: str = ..., ring_bytes: int = ...
    ) -> None: ...

# The rest is for the package's own use.
def __getattr__(name: str) -> Any: ...
