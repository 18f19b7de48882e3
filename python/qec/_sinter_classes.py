"""Our decoders as sinter sees them. Until one is compiled, it holds only what can be pickled."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import sinter

from ._decoder import Decoder
from ._experiment import Experiment, next_batch, unsolved_counts
from ._models import model_of

# sinter hears from a worker only between batches, and each starts a flowgraph.
_BATCH_SECONDS = 2.0
_FIRST_BATCH = 256


@dataclass
class Choice:
    name: str
    device: str
    parameters: dict[str, Any]

    def decoder(self, model: Any) -> Decoder:
        return Decoder(model, self.name, device=self.device, **self.parameters)

    def assumed(self, task: sinter.Task) -> Any:
        """Only a circuit says which detectors are of which basis."""
        return task.circuit if self.parameters.get("basis") else task.detector_error_model


class _CompiledDecoder(sinter.CompiledDecoder):
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder

    def decode_shots_bit_packed(self, *, bit_packed_detection_event_data: Any) -> Any:
        return self._decoder.decode_batch(
            bit_packed_detection_event_data, bit_packed_shots=True, bit_packed_predictions=True
        )


class PlainDecoder(Choice, sinter.Decoder):
    """sinter samples and counts, and sees predictions alone."""

    def compile_decoder_for_dem(self, *, dem: Any) -> sinter.CompiledDecoder:
        return _CompiledDecoder(self.decoder(dem))


class _StimSampler(sinter.CompiledSampler):
    def __init__(self, choice: Choice, task: sinter.Task) -> None:
        self._task = task
        self._decoder = choice.decoder(choice.assumed(task))
        self._sampler = task.circuit.compile_detector_sampler()

    def sample(self, suggested_shots: int) -> sinter.AnonTaskStats:
        began, task = time.perf_counter(), self._task
        shots, truth = self._sampler.sample(
            suggested_shots, bit_packed=True, separate_observables=True
        )
        if task.postselection_mask is not None:
            kept = ~(shots & task.postselection_mask).any(axis=1)
            shots, truth = shots[kept], truth[kept]
        predictions, status = self._decoder.decode_batch(
            shots, bit_packed_shots=True, bit_packed_predictions=True, return_status=True
        )
        wrong = predictions ^ truth
        if task.postselected_observables_mask is not None:
            kept = ~(wrong & task.postselected_observables_mask).any(axis=1)
            wrong, status = wrong[kept], status[kept]
        return sinter.AnonTaskStats(
            shots=suggested_shots,
            errors=int((wrong.any(axis=1) | (status != 0)).sum()),
            discards=suggested_shots - len(status),
            seconds=time.perf_counter() - began,
            custom_counts=unsolved_counts(*np.bincount(status, minlength=3)[1:].tolist()),
        )


class CountingDecoder(PlainDecoder, sinter.Sampler):
    """A prediction cannot say that its shot was given up, so this one does its own counting."""

    def compiled_sampler_for_task(self, task: sinter.Task) -> sinter.CompiledSampler:
        return _StimSampler(self, task)


class _FlowgraphSampler(sinter.CompiledSampler):
    def __init__(self, choice: Choice, task: sinter.Task) -> None:
        assumed = choice.assumed(task)
        self._experiment = Experiment(
            model_of(task.circuit),
            choice.name,
            choice.device,
            choice.parameters,
            None if assumed is task.circuit else model_of(assumed),
        )
        self._batch = _FIRST_BATCH

    def handles_throttling(self) -> bool:
        return True

    def sample(self, suggested_shots: int) -> sinter.AnonTaskStats:
        stats = self._experiment.run(min(suggested_shots, self._batch))
        if stats.shots == self._batch:
            self._batch = next_batch(stats.shots, stats.seconds, _BATCH_SECONDS)
        return stats


class DeviceSampler(Choice, sinter.Sampler):
    """Samples, decodes and counts in one flowgraph. Postselection needs the shots on the host."""

    def compiled_sampler_for_task(self, task: sinter.Task) -> sinter.CompiledSampler:
        masks = (task.postselection_mask, task.postselected_observables_mask)
        is_postselected = any(mask is not None for mask in masks)
        return (_StimSampler if is_postselected else _FlowgraphSampler)(self, task)
