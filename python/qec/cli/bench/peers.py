"""PyMatching, run as its users would run it on all cores."""

import functools
import multiprocessing
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from .measure import Bytes, Pass, Runner, Shots


@functools.cache
def matcher(dem: str) -> Any:
    import pymatching
    import stim

    return pymatching.Matching.from_detector_error_model(stim.DetectorErrorModel(dem))


def decode_share(dem: str, detectors: Bytes, copies: int, start: Any) -> tuple[float, Bytes]:
    """Returns when it ended, relative to the moment at which all processes began."""
    decode = matcher(dem).decode_batch
    decode(detectors[:1], bit_packed_shots=True)
    start.wait()
    began = time.perf_counter()
    for _ in range(copies):
        predictions = decode(detectors, bit_packed_shots=True, bit_packed_predictions=True)
    return time.perf_counter() - began, predictions


@contextmanager
def pymatching_runner(dem: str) -> Iterator[tuple[Runner, int]]:
    """PyMatching's decode_batch in a process a core. Yields it and the number of processes."""
    cores = len(os.sched_getaffinity(0))
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:

        def run(shots: Shots, copies: int) -> Pass:
            shares = np.array_split(shots.detectors, min(cores, len(shots)))
            start = manager.Barrier(len(shares), timeout=600)
            jobs = [pool.submit(decode_share, dem, share, copies, start) for share in shares]
            times, predictions = zip(*(job.result() for job in jobs), strict=True)
            return Pass(max(times), np.concatenate(predictions), np.zeros(len(shots), np.uint8))

        yield run, cores
