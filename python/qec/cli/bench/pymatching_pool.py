"""Runs PyMatching as a peer on all CPU cores, as its users would: in a pool of processes."""

import functools
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from ... import qec_python as native
from .measure import Bytes, Runner, Shots, TimedRun


@functools.cache
def matcher(dem: str) -> Any:
    """Returns PyMatching's decoder for a model's text, which each process builds once."""
    import pymatching
    import stim

    return pymatching.Matching.from_detector_error_model(stim.DetectorErrorModel(dem))


def run_worker(dem: str, detectors: Bytes, copies: int, start: Any) -> tuple[float, Bytes]:
    """Decodes one process's shots `copies` times, and returns the seconds and the predictions.

    The time runs from the barrier `start`, at which all processes begin together.
    """
    decode = matcher(dem).decode_batch
    decode(detectors[:1], bit_packed_shots=True)
    start.wait()
    began = time.perf_counter()
    for _ in range(copies):
        predictions = decode(detectors, bit_packed_shots=True, bit_packed_predictions=True)
    return time.perf_counter() - began, predictions


@contextmanager
def pymatching_runner(dem: str) -> Iterator[tuple[Runner, int]]:
    """Yields a Runner that splits the shots over a process for each core, and their number."""
    cores = native.num_cores()
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:

        def run(shots: Shots, copies: int) -> TimedRun:
            chunks = np.array_split(shots.detectors, min(cores, len(shots)))
            start = manager.Barrier(len(chunks), timeout=600)
            jobs = [pool.submit(run_worker, dem, chunk, copies, start) for chunk in chunks]
            times, predictions = zip(*(job.result() for job in jobs), strict=True)
            return TimedRun(max(times), np.concatenate(predictions), np.zeros(len(shots), np.uint8))

        yield run, cores
