"""GPU stream pipelines that decode quantum error correction."""

from . import qec_python as _native
from ._run import run, wait
from .qec_python import (
    circuit,
    circuit_sampler,
    decoder,
    detection_events,
    error_counter,
    error_counts,
    model,
    model_sampler,
    shot_file_sink,
    shot_file_source,
)

__version__: str = _native.version

__all__ = [
    "circuit",
    "circuit_sampler",
    "decoder",
    "detection_events",
    "error_counter",
    "error_counts",
    "model",
    "model_sampler",
    "run",
    "shot_file_sink",
    "shot_file_source",
    "wait",
]
