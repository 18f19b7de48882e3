"""What a case of `gr-qec bench` is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]


@dataclass
class Setting:
    device: str
    seconds: float
    seed: int
    dem: str | None
    circuit: str | None
    parameters: dict[str, str]
    rows: list[str] | None
    shots: int | None
    shot_files: tuple[str, str] | None = None


@dataclass
class Result:
    """`columns` has a heading and a format for each key of a row that the table shows."""

    subject: str
    columns: dict[str, tuple[str, str]]
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
