"""Counts a decoder's failures on freshly sampled shots.

`gr-qec collect` and the sinter entries that also sample are built on this.
"""

import hashlib
import secrets
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import sinter

from . import _native as native
from ._decoder import defaults_of
from ._postselection import Postselection, gap_counts
from ._threaded import PerProcess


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


def _planned(
    sampled: native.model | native.circuit,
    assumed: native.model,
    name: str,
    parameters: dict[str, Any],
    device: str,
    rules: Postselection,
) -> tuple[native.sampler, native.pipeline]:
    """Returns a sampler, which is Stim's for a circuit, and the pipeline that decodes its shots."""
    if isinstance(sampled, native.circuit):
        sampler = native.stim_sampler(sampled)
    else:
        sampler = native.native_sampler(sampled)
    postselection = native.postselection(
        rules.detectors, rules.observables, rules.min_gap, rules.has_histogram
    )
    return sampler, native.pipeline(
        sampler, assumed, name, parameters, device, rules.outputs, postselection=postselection
    )


class Experiment:
    """A pipeline of a sampler, a decoder and a counter, whose decoder is planned once.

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
        rules = postselection or Postselection()
        is_exact = truth.circuit is None or not native.has_disjoint_channels(truth.circuit)
        uses_stim = sampler == "stim" or (sampler == "seeded" and not is_exact)
        # This is the circuit that Stim samples, or None if the device samples.
        circuit = truth.circuit if uses_stim else None
        has_rates = any(parameters.get(key) is not None for key in ("error_rate", "error_rate_vec"))
        assumes_truth = is_exact and not uses_stim and assumed is None and not has_rates
        # A mask of detectors refers to those of both bases.
        may_drop_basis = assumes_truth and rules.detectors is None
        if may_drop_basis and parameters.get("basis"):
            chosen = native.decoder_for(truth, name, parameters, False)
            if "basis" in defaults_of(chosen):
                # The decoder would ignore the other basis's detectors, so they are not sampled.
                truth = truth.one_basis(parameters["basis"])
                name, parameters = chosen, parameters | {"basis": None}
        self._uses_stim = circuit is not None
        plan = partial(
            _planned, circuit or truth, assumed or truth, name, parameters, device, rules
        )
        self._planned = PerProcess(plan(), plan)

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
        sampler, pipeline = self._planned.get()
        if seed is None:
            seed, first_shot = secrets.randbits(64), 0
        elif self._uses_stim:
            # Stim cannot skip shots, so it gets a seed for each batch.
            seed, first_shot = derived_seed(seed, first_shot), 0
        sampler.select_shots(seed, first_shot, num_shots)

        def shots_done() -> int:
            totals = pipeline.totals()
            return totals.kept.shots + totals.num_discarded

        pipeline.run(lambda: tick(shots_done()))
        totals = pipeline.totals()
        return sinter.AnonTaskStats(
            shots=shots_done(),
            errors=totals.kept.failures,
            discards=totals.num_discarded,
            seconds=time.perf_counter() - start_time,
            custom_counts=unsolved_counts(totals.kept.gave_up, totals.kept.unexplained)
            + gap_counts(totals.gap_bins()),
        )
