"""The benchmark case `gap`, which measures matching's gap beside two PyMatching decodes."""

import importlib.metadata
import importlib.util
from typing import Any

import numpy as np

from .case import Result, Row, Settings
from .decoders import COLUMNS, rows_of
from .gap_peer import RESULT, correlated_gap, plain_gap
from .matchers import peers_model, shots_of
from .measure import Decoder, Runner, Shots, TimedRun, measure
from .models import NamedModel, surface_code, user_model
from .peer_pool import peer_runner

GAP_COLUMNS = {key: column for key, column in COLUMNS.items() if key != "gave_up"} | {
    "failures_left": ("Left after discarding 5%", "{:,}"),
    "other_gaps": ("Other gaps than PyMatching's", "{:,}"),
}
DISCARDED_SHARE = 0.05
# Both sides round each edge's weight to about 24 bits. This is in nats.
TOLERANCE = 1e-3


def with_gaps(peer: Runner) -> Runner:
    """Splits the peer's results into predictions and gaps."""

    def run(shots: Shots, copies: int) -> TimedRun:
        timed = peer(shots, copies)
        results: Any = timed.predictions.view(RESULT)
        timed.predictions, timed.gaps = results["prediction"], results["gap"][:, 0]
        return timed

    return run


def failures_left(timed: TimedRun, shots: Shots) -> int:
    """Returns the failures among the shots that do not have the smallest gaps."""
    kept = np.argsort(np.asarray(timed.gaps), kind="stable")[int(DISCARDED_SHARE * len(shots)) :]
    return int((timed.predictions != shots.truth).any(axis=1)[kept].sum())


def rows_for(
    settings: Settings, named_model: NamedModel, is_correlated: bool, has_peer: bool
) -> list[Row]:
    """Measures our gap, and the peer's on at most --shots of the same shots.

    Failures are counted in those shots for both.
    """
    kind = "Correlated" if is_correlated else "Plain"
    runner = Decoder(
        named_model[1],
        "matching",
        settings.device,
        finds_gap=True,
        enable_correlations=is_correlated,
    )
    shots = shots_of(settings, runner)
    ours = measure(
        f"{kind}: gr-qec flowgraph on {settings.device}", runner, shots, settings.seconds
    )
    shots = Shots(shots.detectors[: settings.shots], shots.truth[: settings.shots])
    measured, runs = [ours], [runner(shots, 1)]
    if has_peer:
        peer = correlated_gap if is_correlated else plain_gap
        with peer_runner(peer, peers_model(named_model)) as (raw_runner, cores):
            version = importlib.metadata.version("pymatching")
            what = f"{kind}: PyMatching {version} twice, in {cores} processes"
            runs.append(with_gaps(raw_runner)(shots, 1))
            measured.append(measure(what, with_gaps(raw_runner), shots, settings.seconds))
    rows = rows_of(measured, ours)
    for row, timed in zip(rows, runs, strict=True):
        row |= {
            "failures": int((timed.predictions != shots.truth).any(axis=1).sum()),
            "distinct_shots": len(shots),
            "failures_left": failures_left(timed, shots),
            "other_gaps": None,
        }
    if has_peer:
        own_gaps, peers_gaps = (np.asarray(timed.gaps) for timed in runs)
        rows[0]["other_gaps"] = int((np.abs(own_gaps - peers_gaps) > TOLERANCE).sum())
    return rows


def gap(settings: Settings) -> Result:
    """Measures the gap of plain and of correlated matching."""
    named_model = user_model(settings) or surface_code(7, p=0.003)
    name, model = named_model
    notes = []
    if not all(importlib.util.find_spec(package) for package in ("pymatching", "stim")):
        notes.append("The peer was not run: python3 -m pip install pymatching stim")
    elif model.num_observables > 1:
        notes.append("The peer was not run: two decodes give the gap of only one observable")
    has_peer = not notes
    rows = [
        row for kind in (False, True) for row in rows_for(settings, named_model, kind, has_peer)
    ]
    if has_peer:
        notes.append(
            "The correlated gaps differ by design: ours has one set of discounts for both classes, "
            "and each of PyMatching's decodes has its own"
        )
    return Result(name, GAP_COLUMNS, rows, notes)
