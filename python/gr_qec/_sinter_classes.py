"""Our decoders as subclasses of sinter's Decoder and Sampler.

sinter pickles these entries and sends them to its worker processes, so they hold only their
settings. A worker compiles an entry for each task, and only that step plans a decoder.
"""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import sinter

from ._decoder import Decoder
from ._experiment import Experiment, next_batch, unsolved_counts
from ._models import model_of

# The time that a batch should take. sinter hears from a worker only between batches, so they must
# not be long. The device idles at the end of each, so they must not be short.
_BATCH_SECONDS = 2.0
_FIRST_BATCH_SHOTS = 256


@dataclass
class DecoderSettings:
    """A decoder's name, device and parameters."""

    name: str
    device: str
    parameters: dict[str, Any]

    def make_decoder(self, model: Any) -> Decoder:
        """Plans the decoder for a Stim circuit or error model."""
        decoder = Decoder(model, self.name, device=self.device, **self.parameters)
        # A task may postselect its shots, or give another model than its circuit's on purpose.
        decoder._fit.is_enabled = False
        return decoder

    def assumed_model(self, task: sinter.Task) -> Any:
        """Returns what the decoder is planned for, which is normally the task's error model.

        With the parameter `basis` it is the circuit, since only that gives each detector's basis.
        """
        return task.circuit if self.parameters.get("basis") else task.detector_error_model


class _CompiledDecoder(sinter.CompiledDecoder):
    """A planned decoder, to which sinter passes the shots that it sampled."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder

    def decode_shots_bit_packed(self, *, bit_packed_detection_event_data: Any) -> Any:
        return self._decoder.decode_batch(
            bit_packed_detection_event_data, bit_packed_shots=True, bit_packed_predictions=True
        )


class PlainDecoder(DecoderSettings, sinter.Decoder):
    """An entry that only predicts, while sinter samples and counts.

    It suits a decoder that never gives up, because sinter sees no status.
    """

    def compile_decoder_for_dem(self, *, dem: Any) -> sinter.CompiledDecoder:
        return _CompiledDecoder(self.make_decoder(dem))


class _StimSampler(sinter.CompiledSampler):
    """Samples with Stim, postselects, decodes, and counts each unsolved shot as an error."""

    def __init__(self, settings: DecoderSettings, task: sinter.Task) -> None:
        self._task = task
        self._decoder = settings.make_decoder(settings.assumed_model(task))
        self._sampler = task.circuit.compile_detector_sampler()

    def sample(self, suggested_shots: int) -> sinter.AnonTaskStats:
        """Samples and decodes that many shots, and returns the counts of errors and discards."""
        start_time, task = time.perf_counter(), self._task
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
            seconds=time.perf_counter() - start_time,
            custom_counts=unsolved_counts(*np.bincount(status, minlength=3)[1:].tolist()),
        )


class CountingDecoder(PlainDecoder, sinter.Sampler):
    """An entry for a decoder that may give up.

    A prediction cannot say that its shot was given up, so this entry does its own counting.
    """

    def compiled_sampler_for_task(self, task: sinter.Task) -> sinter.CompiledSampler:
        return _StimSampler(self, task)


class _PipelineSampler(sinter.CompiledSampler):
    """Samples and decodes on one device, in batches that take about `_BATCH_SECONDS` each."""

    def __init__(self, settings: DecoderSettings, task: sinter.Task) -> None:
        assumed = settings.assumed_model(task)
        self._experiment = Experiment(
            model_of(task.circuit),
            settings.name,
            settings.device,
            settings.parameters,
            None if assumed is task.circuit else model_of(assumed),
        )
        self._batch_shots = _FIRST_BATCH_SHOTS

    def handles_throttling(self) -> bool:
        """Tells sinter not to limit the size of the batches itself."""
        return True

    def sample(self, suggested_shots: int) -> sinter.AnonTaskStats:
        """Runs one batch of at most that many shots, and sizes the next by its time."""
        stats = self._experiment.run(min(suggested_shots, self._batch_shots))
        if stats.shots == self._batch_shots:
            self._batch_shots = next_batch(stats.shots, stats.seconds, _BATCH_SECONDS)
        return stats


class DeviceSampler(DecoderSettings, sinter.Sampler):
    """An entry that samples, decodes and counts on one device.

    Postselection needs the shots on the host, so Stim samples a task that has it.
    """

    def compiled_sampler_for_task(self, task: sinter.Task) -> sinter.CompiledSampler:
        masks = (task.postselection_mask, task.postselected_observables_mask)
        is_postselected = any(mask is not None for mask in masks)
        return (_StimSampler if is_postselected else _PipelineSampler)(self, task)
