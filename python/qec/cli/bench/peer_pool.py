"""Runs a matching peer on all CPU cores, as its users would: in a pool of processes."""

import functools
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from ... import qec_python as native
from .measure import Bytes, Runner, Shots, TimedRun

# A peer is a function that takes a model's text, and returns a function from packed detectors to
# packed predictions. Each process calls it once.
Peer = Callable[[str], Callable[[Bytes], Bytes]]


@functools.cache
def plain_pymatching(dem: str, *, correlated: bool = False) -> Callable[[Bytes], Bytes]:
    """The peer PyMatching."""
    import pymatching
    import stim

    matching = pymatching.Matching.from_detector_error_model(
        stim.DetectorErrorModel(dem), enable_correlations=correlated
    )
    return functools.partial(
        matching.decode_batch,
        bit_packed_shots=True,
        bit_packed_predictions=True,
        enable_correlations=correlated,
    )


def correlated_pymatching(dem: str) -> Callable[[Bytes], Bytes]:
    """The peer PyMatching, with correlations."""
    return plain_pymatching(dem, correlated=True)


@functools.cache
def belief_matching_package(dem: str) -> Callable[[Bytes], Bytes]:
    """The peer `beliefmatching`, with its defaults."""
    import stim
    from beliefmatching import BeliefMatching

    model = stim.DetectorErrorModel(dem)
    peer = BeliefMatching(model)

    def decode(detectors: Bytes) -> Bytes:
        bits = np.unpackbits(detectors, axis=1, count=model.num_detectors, bitorder="little")
        return np.packbits(peer.decode_batch(bits).astype(np.uint8), axis=1, bitorder="little")

    return decode


def run_worker(
    peer: Peer, dem: str, detectors: Bytes, copies: int, start: Any
) -> tuple[float, Bytes]:
    """Decodes one process's shots `copies` times, and returns the seconds and the predictions.

    The time runs from the barrier `start`, at which all processes begin together.
    """
    decode = peer(dem)
    decode(detectors[:1])
    start.wait()
    began = time.perf_counter()
    for _ in range(copies):
        predictions = decode(detectors)
    return time.perf_counter() - began, predictions


@contextmanager
def peer_runner(peer: Peer, dem: str) -> Iterator[tuple[Runner, int]]:
    """Yields a function that times the peer on some shots, and the number of CPU cores.

    That function splits the shots over a process for each core.
    """
    cores = native.num_cores()
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:

        def run(shots: Shots, copies: int) -> TimedRun:
            chunks = np.array_split(shots.detectors, min(cores, len(shots)))
            start = manager.Barrier(len(chunks), timeout=600)
            jobs = [pool.submit(run_worker, peer, dem, chunk, copies, start) for chunk in chunks]
            times, predictions = zip(*(job.result() for job in jobs), strict=True)
            return TimedRun(max(times), np.concatenate(predictions), np.zeros(len(shots), np.uint8))

        yield run, cores
