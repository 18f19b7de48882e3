"""Appends the result of `gr-qec decode` to sinter's CSV, from which `gr-qec fit` reads it."""

import argparse
import hashlib
import json

import sinter
import stim

from .. import _native as native
from .._experiment import unsolved_counts
from .arguments import chosen_parameters, parse_key_values
from .collect.stats_file import StatsFile
from .collect.tasks import label_of, metadata_of


class StatsRow:
    """The row of one run. The file is opened and checked at once, before any shot is decoded."""

    def __init__(
        self, args: argparse.Namespace, model: native.model, decoder_name: str, outputs: list[str]
    ) -> None:
        if args.metadata is None:
            metadata = metadata_of(None, args.circuit or args.dem, stim.Circuit())
        else:
            pairs = parse_key_values(args.metadata.split(","), "--metadata")
            metadata = {key: number_or_text(value) for key, value in pairs.items()}
        parameters = {k: value for k, value in chosen_parameters(args).items() if k != "threads"}
        # Where auto chose the ensemble, it also chose an effort, which gives other results.
        parameters |= native.added_parameters(model, args.decoder, parameters, outputs)
        label = label_of(decoder_name, parameters, samples=False)
        # The shots may come from hardware, so this is never the id of a task that sinter samples.
        task = json.dumps([model.text(), label, metadata], sort_keys=True)
        self._identity = sinter.TaskStats(
            strong_id=hashlib.sha256(task.encode()).hexdigest(),
            decoder=label,
            json_metadata=metadata,
        )
        self._file = StatsFile(None if args.stats_out == "-" else args.stats_out)

    def write(self, counts: native.error_counts, seconds: float) -> None:
        """Appends the run's counts and time to the file."""
        self._file.add(
            self._identity.with_edits(
                shots=counts.shots,
                errors=counts.failures,
                seconds=seconds,
                custom_counts=unsolved_counts(counts.gave_up, counts.unexplained),
            )
        )


def number_or_text(text: str) -> int | float | str:
    """Returns a value of --metadata as a number if it is one, as sinter does with a file's name."""
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text
