"""Counts a decoder's failures on freshly sampled shots, in a flowgraph.

`gr-qec collect` and the sinter entries that also sample are built on this.
"""

import hashlib
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sinter
from gnuradio import gr

from . import qec_python as native
from ._decoder import defaults_of
from ._postselection import Postselection, gap_counts
from ._run import wait_and_tick
from ._threaded import interruptibly


@contextmanager
def _logging_off() -> Iterator[None]:
    """Turns off GNU Radio's log, which goes to standard output as sinter's results do."""
    previous_level = gr.logging().default_level()
    gr.logging().set_default_level(gr.log_levels.off)
    try:
        yield
    finally:
        gr.logging().set_default_level(previous_level)


def unsolved_counts(gave_up: int, unexplained: int) -> Counter[str]:
    """Returns sinter's custom counts for the shots that were not solved, without any zeros."""
    return +Counter(gave_up=gave_up, unexplained=unexplained)


def derived_seed(*sources: int | str) -> int:
    """Returns a seed that follows from the sources, and is unrelated to that of any others."""
    return int.from_bytes(hashlib.blake2b(repr(sources).encode(), digest_size=8).digest(), "little")


def next_batch(shots: int, seconds: float, target_seconds: float) -> int:
    """Returns the size of a batch that should take `target_seconds`, from the last batch's rate.

    A short batch's time says little about the rate, so the size grows at most 16-fold.
    """
    return max(1, int(shots * min(16, target_seconds / max(seconds, 1e-6))))


class Experiment:
    """A flowgraph of a sampler, a decoder and a counter, whose decoder is planned once.

    Args:
        truth: The model from which shots are sampled.
        name: The decoder's name.
        device: Where shots are sampled and decoded.
        parameters: The decoder's parameters.
        assumed: The model that the decoder is given, if it is not `truth`.
        postselection: Which shots are discarded, if any.
        sampler: "native", "stim", or "seeded", which is Stim only where the circuit's error model
            is an approximation.
    """

    def __init__(
        self,
        truth: native.model,
        name: str,
        device: str,
        parameters: dict[str, Any],
        assumed: native.model | None = None,
        postselection: Postselection | None = None,
        sampler: str = "native",
    ) -> None:
        self._postselection = postselection or Postselection()
        is_exact = truth.circuit is None or not native.has_disjoint_channels(truth.circuit)
        uses_stim = sampler == "stim" or (sampler == "seeded" and not is_exact)
        # This is the circuit that Stim samples, or None if the device samples.
        self._circuit = truth.circuit if uses_stim else None
        has_rates = any(parameters.get(key) is not None for key in ("error_rate", "error_rate_vec"))
        assumes_truth = is_exact and not uses_stim and assumed is None and not has_rates
        # A mask of detectors refers to those of both bases.
        may_drop_basis = assumes_truth and self._postselection.detectors is None
        if may_drop_basis and parameters.get("basis"):
            chosen = native.decoder_for(truth, name, parameters, False)
            if "basis" in defaults_of(chosen):
                # The decoder would ignore the other basis's detectors, so they are not sampled.
                truth = truth.one_basis(parameters["basis"])
                name, parameters = chosen, parameters | {"basis": None}
        self._truth = truth
        with _logging_off():
            if self._circuit is None:
                self._native_sampler = native.model_sampler(truth, exact=True, device=device)
            outputs = self._postselection.outputs
            self._decoder = interruptibly(
                lambda: native.decoder(
                    assumed or truth, name, outputs=outputs, device=device, **parameters
                )
            )

    def _sampler(self, num_shots: int, seed: int | None, first_shot: int) -> Any:
        """Returns a batch's source. Stim cannot skip shots, so it gets a seed for each batch."""
        if self._circuit is not None:
            batch_seed = None if seed is None else derived_seed(seed, first_shot)
            return native.circuit_sampler(self._circuit, num_shots=num_shots, seed=batch_seed)
        seed = secrets.randbits(64) if seed is None else seed
        native.select_shots(self._native_sampler, seed, first_shot, num_shots)
        return self._native_sampler

    def _connect(
        self, flowgraph: gr.top_block, sampler: Any, counter: Any, histogram: Any
    ) -> list[native.postselect]:
        """Connects the blocks, and returns the filters that post-selection puts between them."""
        filters: list[native.postselect] = []

        def filtered(deciding: Any, ports: dict[str, Any], **rule: Any) -> dict[str, Any]:
            """Returns the ports without the shots that the rule finds in the deciding one."""
            sizes = [block.output_signature().sizeof_stream_item(n) for block, n in ports.values()]
            filters.append(native.postselect(sizes, **rule))
            for index, port in enumerate([deciding, *ports.values()]):
                flowgraph.connect(port, (filters[-1], index))
            return {name: (filters[-1], index) for index, name in enumerate(ports)}

        rules = self._postselection
        ports = {"shots": (sampler, 0), "truth": (sampler, 1)}
        if rules.detectors is not None:
            ports = filtered(ports["shots"], ports, mask=rules.detectors)
        flowgraph.connect(ports.pop("shots"), self._decoder)
        ports |= {name: (self._decoder, index) for index, name in enumerate(rules.outputs)}
        if rules.min_gap is not None:
            gap = ports["gap"] if rules.has_histogram else ports.pop("gap")
            ports = filtered(gap, ports, min_gap=rules.min_gap)
        if rules.observables is not None:
            mispredicted = native.bitwise_xor(self._truth.observable_bytes, device="host")
            flowgraph.connect(ports["observables"], (mispredicted, 0))
            flowgraph.connect(ports["truth"], (mispredicted, 1))
            ports = filtered(mispredicted, ports, mask=rules.observables)
        for index, name in enumerate(["observables", "truth", "status"]):
            flowgraph.connect(ports[name], (counter, index))
        if rules.has_histogram:
            flowgraph.connect(ports["gap"], (histogram, 0))
            flowgraph.connect(counter, (histogram, 1))
        return filters

    def run(
        self,
        num_shots: int,
        tick: Callable[[int], None] = lambda _: None,
        *,
        seed: int | None = None,
        first_shot: int = 0,
    ) -> sinter.AnonTaskStats:
        """Samples and decodes that many shots, and returns their counts.

        The shots are those of the seed's sequence from `first_shot` on, or fresh ones without a
        seed. `tick` is called now and then with the number of shots that are done. There is no time
        limit, because it would leave out the slow shots, which fail most often.
        """
        start_time = time.perf_counter()
        with _logging_off():
            sampler = self._sampler(num_shots, seed, first_shot)
            counter = native.error_counter(self._truth.num_observables)
            histogram = native.gap_histogram()
            flowgraph = gr.top_block()
            try:
                filters = self._connect(flowgraph, sampler, counter, histogram)

                def discards() -> int:
                    return sum(each.num_discarded() for each in filters)

                flowgraph.start()
                wait_and_tick(flowgraph, lambda: tick(counter.counts().shots + discards()))
            finally:
                flowgraph.disconnect_all()
        counts = counter.counts()
        return sinter.AnonTaskStats(
            shots=counts.shots + discards(),
            errors=counts.failures,
            discards=discards(),
            seconds=time.perf_counter() - start_time,
            custom_counts=unsolved_counts(counts.gave_up, counts.unexplained)
            + gap_counts(histogram.bins()),
        )
