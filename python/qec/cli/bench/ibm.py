"""IBM's relay-bp in a process a core, for a bounded time."""

import importlib.metadata
import importlib.util
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import qec

from .case import Setting
from .measure import MOST_SHOT_BYTES, Bytes, Measurement, Pass, judged, sample

TYPES: dict[str, Callable[[str], Any]] = {
    "gamma_dist_interval": lambda text: tuple(map(float, text.strip("()[] ").split(","))),
    "stopping_criterion": str,
    **dict.fromkeys(["pre_iter", "num_sets", "set_max_iter", "stop_nconv", "seed"], int),
    **dict.fromkeys(["gamma0", "alpha", "alpha_iteration_scaling_factor", "max_data_value"], float),
}
OURS_ALONE = ("precision", "kernel", "threads")
MOST_MATRIX_BYTES = 1 << 28
# Shots times errors: more than one of its cores gets through, so that no shot is repeated.
ERRORS_A_SECOND = 10**7
START_SECONDS = 120
CONTEXT = multiprocessing.get_context("spawn")


class NotMeasured(Exception):
    def __init__(self, cause: str) -> None:
        super().__init__(f"IBM's relay-bp was not measured: {cause}")


class Share:
    """One process's shots and results, in shared memory, so a killed process's work counts."""

    def __init__(self, detectors: Bytes, observable_bytes: int) -> None:
        rows = [("shot", "u1", detectors.shape[1:]), ("bits", "u1", (observable_bytes,))]
        self.fields = np.dtype([*rows, ("iterations", "u4"), ("status", "u1")])
        self.memory = CONTEXT.RawArray("B", len(detectors) * self.fields.itemsize)
        self.totals = CONTEXT.RawArray("d", 2)
        self.views()[1]["shot"] = detectors

    def views(self) -> tuple[Any, Any]:
        """The shots finished and the seconds they took; and a record for each shot."""
        return np.frombuffer(self.totals, np.float64), np.frombuffer(self.memory, self.fields)


def matrices(text: str, num_detectors: int, num_observables: int) -> tuple[Bytes, Any, Bytes]:
    """Detectors above observables, with a column for each error; the priors; the certain flips."""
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


def decode_share(
    problem: tuple[Any, int, int], options: dict[str, Any], share: Share, seconds: float, start: Any
) -> None:
    """Goes round the shots until the time is up. Only IBM's own call is timed."""
    try:
        import relay_bp

        text, width, num_observables = problem
        matrix, priors, certain = matrices(bytes(text).decode(), width, num_observables)
        decoder = relay_bp.RelayDecoderF32(matrix[:width], priors, **options)
        decode = relay_bp.ObservableDecoderRunner(decoder, matrix[width:])
    except BaseException:
        start.abort()
        raise
    totals, results = share.views()
    start.wait()
    size = 1
    while totals[1] < seconds:
        first = int(totals[0]) % len(results)
        part = slice(first, first + size)
        bits = np.unpackbits(results["shot"][part], axis=1, count=width, bitorder="little")
        bits ^= certain[:width]
        began = time.perf_counter()
        answers = decode.decode_observables_detailed_batch(bits, progress_bar=False)
        took = time.perf_counter() - began
        flips = np.array([each.observables for each in answers]) ^ certain[width:]
        results["bits"][part] = np.packbits(flips, axis=1, bitorder="little")
        results["status"][part] = [not each.converged for each in answers]
        # Its count leaves out the iteration at which a leg converges.
        results["iterations"][part] = [
            each.iterations + each.converged * options.get("stop_nconv", 1) for each in answers
        ]
        totals += len(answers), took
        size *= 2 if took < 1e-3 else 1


def options_of(parameters: dict[str, Any]) -> dict[str, Any]:
    shared = {key: value for key, value in parameters.items() if key not in OURS_ALONE}
    if unknown := shared.keys() - TYPES.keys():
        raise NotMeasured(f"it is not given {', '.join(sorted(unknown))}")
    return {
        key: TYPES[key](value) if isinstance(value, str) else value for key, value in shared.items()
    }


def run_shares(
    model: qec.model, options: dict[str, Any], parts: list[Bytes], seconds: float
) -> list[Share]:
    """A shot can take minutes, so processes that are still at work after twice the time die."""
    shares = [Share(part, model.observable_bytes) for part in parts]
    # Large arguments would make each start wait for its process's imports.
    text = CONTEXT.RawArray("B", model.text().encode())
    problem = text, model.num_detectors, model.num_observables
    start = CONTEXT.Barrier(len(shares) + 1, timeout=START_SECONDS)
    processes = [
        CONTEXT.Process(target=decode_share, args=(problem, options, share, seconds, start))
        for share in shares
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
    return shares


def measure(model: qec.model, parameters: dict[str, Any], setting: Setting) -> Measurement:
    """On the first shots of the seed, with as many processes as ours has threads on the host."""
    if not importlib.util.find_spec("relay_bp"):
        raise NotMeasured("python3 -m pip install relay-bp")
    if model.num_errors * (model.num_detectors + model.num_observables) > MOST_MATRIX_BYTES:
        raise NotMeasured("the model is too large to give it as a dense matrix")
    options = options_of(parameters)
    cores = int(parameters.get("threads", 0)) or len(os.sched_getaffinity(0))
    wanted = int(setting.seconds * ERRORS_A_SECOND / (model.num_errors + 10))
    count = cores * max(1, min(wanted, MOST_SHOT_BYTES // model.detector_bytes // cores))
    shots = sample(model, count, setting.seed, setting.device)
    parts = [shots.detectors[core::cores] for core in range(cores)]
    views = [share.views() for share in run_shares(model, options, parts, setting.seconds)]

    finished, seconds = np.sum([totals for totals, _ in views], axis=0)
    if finished == 0:
        raise NotMeasured("it finished no shot in the time")
    done = [results[: int(totals[0])] for totals, results in views]
    truth = np.concatenate([shots.truth[at::cores][: len(part)] for at, part in enumerate(done)])
    each = np.concatenate(done)
    timed = Pass(seconds / cores, each["bits"], each["status"], each["iterations"])
    what = f"IBM's relay-bp {importlib.metadata.version('relay-bp')} on {cores} core"
    return judged(what + "s" * (cores > 1), timed, truth, int(finished))
