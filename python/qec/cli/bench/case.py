"""The input and the output of a case of `gr-qec bench`, which is a function from Settings to
Result.
"""

from dataclasses import dataclass, field
from typing import Any

# A row has its label under the key "what", and a value for each column.
Row = dict[str, Any]


@dataclass
class Settings:
    """The command line's choices for one run of a case.

    Attributes:
        device: The resolved name of the device or the mesh.
        seconds: The minimum time to measure each row for.
        seed: The seed of the sampled shots.
        dem: The path of an error model to use in place of the case's own, if any.
        circuit: A circuit's path or built-in name to use in place of the case's model, if any.
        parameters: The values of --decoder_arg.
        rows: The names of the rows to measure, or None for all.
        shots: The number of shots in which to count failures, or None to go by time.
        shot_files: The paths of --in and --obs_in, if they were given.
        table: The path of a CSV file of published failure counts, if any.
        fraction: The part of that table's shots to decode.
        decoder: The name of the decoder for that table or for the case learned, if any.
        published: The path of such a table whose row is added to the case accuracy, if any.
        iq: The path of a file of labelled IQ points, if any.
    """

    device: str
    seconds: float
    seed: int
    dem: str | None
    circuit: str | None
    parameters: dict[str, str]
    rows: list[str] | None
    shots: int | None
    shot_files: tuple[str, str] | None = None
    table: str | None = None
    fraction: float = 1.0
    decoder: str | None = None
    published: str | None = None
    iq: str | None = None


@dataclass
class Result:
    """One table of measurements.

    Attributes:
        subject: What was measured, for the title.
        columns: The heading and the format string of each key that the text table shows.
        rows: The measurements. --json prints all their keys.
        notes: Remarks to print under the table.
    """

    subject: str
    columns: dict[str, tuple[str, str]]
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
