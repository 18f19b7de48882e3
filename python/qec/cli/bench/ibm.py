"""Measures IBM's relay-bp package as a peer, with one process for each CPU core, for a bounded
time.
"""

import importlib.metadata
import importlib.util
import multiprocessing
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import qec

from ... import qec_python as native
from .case import Settings
from .measure import MAX_SHOT_BYTES, Bytes, Measurement, TimedRun, sample, score

# The parameters that both decoders have, and how to parse each from the command line.
PARAMETER_PARSERS: dict[str, Callable[[str], Any]] = {
    "gamma_dist_interval": lambda text: tuple(map(float, text.strip("()[] ").split(","))),
    "stopping_criterion": str,
    **dict.fromkeys(["pre_iter", "num_sets", "set_max_iter", "stop_nconv", "seed"], int),
    **dict.fromkeys(["gamma0", "alpha", "alpha_iteration_scaling_factor", "max_data_value"], float),
}
OUR_PARAMETERS_ONLY = ("precision", "kernel", "threads", "predecoder")
MAX_MATRIX_BYTES = 1 << 28
# An upper bound on the shots times errors that IBM's decoder gets through in a second on one core.
# The sample is sized by it, so that no shot is repeated.
MAX_ERRORS_PER_SECOND = 10**7
START_SECONDS = 120
CONTEXT = multiprocessing.get_context("spawn")


class NotMeasured(Exception):
    """IBM's decoder cannot be measured. The message says why, and becomes a note of the table."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"IBM's relay-bp was not measured: {cause}")


class WorkerMemory:
    """One worker process's shots and results.

    They are in shared memory, so that the work of a process that is killed still counts.
    """

    def __init__(self, detectors: Bytes, observable_bytes: int) -> None:
        rows = [("shot", "u1", detectors.shape[1:]), ("bits", "u1", (observable_bytes,))]
        self.fields = np.dtype([*rows, ("iterations", "u4"), ("status", "u1")])
        self.records = CONTEXT.RawArray("B", len(detectors) * self.fields.itemsize)
        self.totals = CONTEXT.RawArray("d", 2)
        self.views()[1]["shot"] = detectors

    def views(self) -> tuple[Any, Any]:
        """Returns two arrays: [shots finished, seconds taken], and a record for each shot."""
        return np.frombuffer(self.totals, np.float64), np.frombuffer(self.records, self.fields)


def matrices(text: str, num_detectors: int, num_observables: int) -> tuple[Bytes, Any, Bytes]:
    """Parses a model's text into a dense matrix, the priors, and the flips that always happen.

    The matrix has the detectors' rows and then the observables', with a column for each uncertain
    error.
    """
    errors = [line.split() for line in text.splitlines() if line.startswith("error")]
    matrix = np.zeros((num_detectors + num_observables, len(errors) + 1), np.uint8)
    priors: list[float] = []
    for head, *targets in errors:
        rows = [int(each[1:]) + (each[0] == "L") * num_detectors for each in targets]
        if head == "error(1)":
            matrix[rows, -1] = 1
        else:
            matrix[rows, len(priors)] = 1
            priors.append(float(head[6:-1]))
    return matrix[:, : len(priors)], np.array(priors), matrix[:, -1]


def run_worker(
    problem: tuple[Any, int, int],
    options: dict[str, Any],
    memory: WorkerMemory,
    seconds: float,
    start: Any,
) -> None:
    """Decodes one process's shots, repeating them until `seconds` have been spent in IBM's call.

    `problem` is the model's text with its numbers of detectors and observables. `start` is the
    barrier at which all processes begin together.
    """
    try:
        import relay_bp

        text, width, num_observables = problem
        matrix, priors, certain = matrices(bytes(text).decode(), width, num_observables)
        decoder = relay_bp.RelayDecoderF32(matrix[:width], priors, **options)
        decode = relay_bp.ObservableDecoderRunner(decoder, matrix[width:])
    except BaseException:
        start.abort()
        raise
    totals, results = memory.views()
    start.wait()
    size = 1
    while totals[1] < seconds:
        first = int(totals[0]) % len(results)
        batch = slice(first, first + size)
        bits = np.unpackbits(results["shot"][batch], axis=1, count=width, bitorder="little")
        bits ^= certain[:width]
        began = time.perf_counter()
        answers = decode.decode_observables_detailed_batch(bits, progress_bar=False)
        took = time.perf_counter() - began
        flips = np.array([each.observables for each in answers]) ^ certain[width:]
        results["bits"][batch] = np.packbits(flips, axis=1, bitorder="little")
        results["status"][batch] = [not each.converged for each in answers]
        # IBM's count leaves out the iteration at which a leg converges.
        results["iterations"][batch] = [
            each.iterations + each.converged * options.get("stop_nconv", 1) for each in answers
        ]
        totals += len(answers), took
        size *= 2 if took < 1e-3 else 1


def ibm_options(parameters: dict[str, Any]) -> dict[str, Any]:
    """Converts our decoder parameters to IBM's keywords, or raises NotMeasured."""
    shared = {key: value for key, value in parameters.items() if key not in OUR_PARAMETERS_ONLY}
    if unknown := shared.keys() - PARAMETER_PARSERS.keys():
        raise NotMeasured(f"it is not given {', '.join(sorted(unknown))}")
    return {
        key: PARAMETER_PARSERS[key](value) if isinstance(value, str) else value
        for key, value in shared.items()
    }


def run_workers(
    model: qec.model, options: dict[str, Any], worker_shots: list[Bytes], seconds: float
) -> list[WorkerMemory]:
    """Runs a process for each array of shots, and returns their results.

    One shot can take minutes, so processes that are still working after twice the time are killed.
    """
    memories = [WorkerMemory(shots, model.observable_bytes) for shots in worker_shots]
    # The text goes through shared memory, because a large argument would make each start() wait for
    # its process's imports.
    text = CONTEXT.RawArray("B", model.text().encode())
    problem = text, model.num_detectors, model.num_observables
    start = CONTEXT.Barrier(len(memories) + 1, timeout=START_SECONDS)
    processes = [
        CONTEXT.Process(target=run_worker, args=(problem, options, memory, seconds, start))
        for memory in memories
    ]
    try:
        for process in processes:
            process.start()
        start.wait()
        deadline = time.monotonic() + 2 * seconds + 0.5
        for process in processes:
            process.join(max(0.0, deadline - time.monotonic()))
        if any(process.exitcode for process in processes):
            raise NotMeasured("one of its processes failed")
    except threading.BrokenBarrierError:
        raise NotMeasured("its processes did not start") from None
    finally:
        for process in filter(lambda each: each.is_alive(), processes):
            process.kill()
            process.join()
    return memories


def measure(model: qec.model, parameters: dict[str, Any], settings: Settings) -> Measurement:
    """Measures IBM's decoder on the seed's first shots, or raises NotMeasured.

    It gets as many processes as our decoder has threads on the host.
    """
    if not importlib.util.find_spec("relay_bp"):
        raise NotMeasured("python3 -m pip install relay-bp")
    if model.num_errors * (model.num_detectors + model.num_observables) > MAX_MATRIX_BYTES:
        raise NotMeasured("the model is too large to give it as a dense matrix")
    options = ibm_options(parameters)
    cores = int(parameters.get("threads", 0)) or native.num_cores()
    shots_per_core = int(settings.seconds * MAX_ERRORS_PER_SECOND / (model.num_errors + 10))
    count = cores * max(1, min(shots_per_core, MAX_SHOT_BYTES // model.detector_bytes // cores))
    shots = sample(model, count, settings.seed, settings.device)
    worker_shots = [shots.detectors[core::cores] for core in range(cores)]
    views = [
        memory.views() for memory in run_workers(model, options, worker_shots, settings.seconds)
    ]

    finished, seconds = np.sum([totals for totals, _ in views], axis=0)
    if finished == 0:
        raise NotMeasured("it finished no shot in the time")
    done = [results[: int(totals[0])] for totals, results in views]
    truth = np.concatenate(
        [shots.truth[at::cores][: len(records)] for at, records in enumerate(done)]
    )
    all_records = np.concatenate(done)
    timed = TimedRun(
        seconds / cores, all_records["bits"], all_records["status"], all_records["iterations"]
    )
    what = f"IBM's relay-bp {importlib.metadata.version('relay-bp')} on {cores} core"
    return score(what + "s" * (cores > 1), timed, truth, int(finished))
