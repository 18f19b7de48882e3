"""Counting a decoder's failures on fresh shots."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sinter
from gnuradio import gr

from . import qec_python as native
from ._decoder import defaults_of
from ._run import wait_and_tick
from ._threaded import interruptibly

# An error model has the outcomes of these as independent errors, which they are not.
_INEXACT = re.compile(r"PAULI_CHANNEL|ELSE_CORRELATED_ERROR|HERALDED")


@contextmanager
def _silence() -> Iterator[None]:
    """GNU Radio logs to standard output, where sinter writes its results."""
    before = gr.logging().default_level()
    gr.logging().set_default_level(gr.log_levels.off)
    try:
        yield
    finally:
        gr.logging().set_default_level(before)


def _takes_a_basis(model: native.model, name: str) -> bool:
    return "basis" in defaults_of(native.decoder_for(model, name, {}, False))


def unsolved_counts(gave_up: int, unexplained: int) -> Counter[str]:
    return +Counter(gave_up=gave_up, unexplained=unexplained)


def next_batch(shots: int, seconds: float, wanted_seconds: float) -> int:
    """After a batch of that size and time. A short one says little, so growth has a bound."""
    return max(1, int(shots * min(16, wanted_seconds / max(seconds, 1e-6))))


class Experiment:
    """A flowgraph of a sampler, a decoder and a counter, whose decoder is planned once.

    Shots follow `truth`, and are decoded by `assumed` if that is given.
    """

    def __init__(
        self,
        truth: native.model,
        name: str,
        device: str,
        parameters: dict[str, Any],
        assumed: native.model | None = None,
    ) -> None:
        is_exact = truth.circuit is None or not _INEXACT.search(truth.circuit.text())
        self._device = device
        self._circuit = None if is_exact else truth.circuit
        has_rates = any(parameters.get(key) is not None for key in ("error_rate", "error_rate_vec"))
        assumes_truth = is_exact and assumed is None and not has_rates
        if assumes_truth and parameters.get("basis") and _takes_a_basis(truth, name):
            # The other basis need not even be sampled.
            truth, parameters = truth.one_basis(parameters["basis"]), parameters | {"basis": None}
        self._truth = truth
        with _silence():
            outputs = ["observables", "status"]
            self._decoder = interruptibly(
                lambda: native.decoder(
                    assumed or truth, name, outputs=outputs, device=device, **parameters
                )
            )

    def run(
        self, num_shots: int, tick: Callable[[int], None] = lambda _: None
    ) -> sinter.AnonTaskStats:
        """Always all of them: to stop at a time would leave out slow shots, which fail most."""
        began = time.perf_counter()
        with _silence():
            sampler = (
                native.model_sampler(self._truth, num_shots=num_shots, device=self._device)
                if self._circuit is None
                else native.circuit_sampler(self._circuit, num_shots=num_shots)
            )
            counter = native.error_counter(self._truth.num_observables)
            flowgraph = gr.top_block()
            try:
                flowgraph.connect(sampler, self._decoder, counter)
                flowgraph.connect((sampler, 1), (counter, 1))
                flowgraph.connect((self._decoder, 1), (counter, 2))
                flowgraph.start()
                wait_and_tick(flowgraph, lambda: tick(counter.counts().shots))
            finally:
                flowgraph.disconnect_all()
        counts = counter.counts()
        return sinter.AnonTaskStats(
            shots=counts.shots,
            errors=counts.failures,
            seconds=time.perf_counter() - began,
            custom_counts=unsolved_counts(counts.gave_up, counts.unexplained),
        )
