"""The benchmark case `accuracy`: the failure rate and the speed of each decoder, and of its peers.

Every row decodes shots that are sampled with the same seed.
"""

from pathlib import Path
from typing import Any

from gnuradio import qec

from ...qec_python import await_background, interval, num_cores
from . import ibm
from .case import Result, Row, Settings
from .decoders import ON_HOST, REFERENCE, rows_of, selected_rows
from .measure import FIRST_SHOTS, Decoder, Measurement, next_count, score
from .models import relay_bp_problem
from .table import read_table

COLUMNS = {
    "shots_per_second": ("Shots a second", "{:,.0f}"),
    "failure_rate": ("Failure rate", "{:.3g}"),
    "interval": ("95% interval", "{0[0]:.2g} to {0[1]:.2g}"),
    "failures": ("Failures", "{:,}"),
    "gave_up": ("Given up", "{:,}"),
    "distinct_shots": ("In shots", "{:,}"),
    "mean_iterations": ("Mean iterations", "{:,.2f}"),
    "seconds": ("Seconds", "{:.1f}"),
}
MAX_SHOTS = 1 << 27
FIVE_SOLUTIONS = {"stop_nconv": 5}
# For each row of Relay-BP: the implementation, a suffix for the row's label, and the
# parameters that differ from the case's.
VARIANTS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "ours": ("device", "", {}),
    "ours5": ("device", ", 5 solutions", FIVE_SOLUTIONS),
    "ensemble": ("device", ", 4 chains", {"gamma_ensemble_size": 4}),
    "reference": ("device", ", reference", REFERENCE),
    "host": ("host", "", ON_HOST),
    "host5": ("host", ", 5 solutions", ON_HOST | FIVE_SOLUTIONS),
    "ibm": ("ibm", "", {}),
    "ibm5": ("ibm", ", 5 solutions", FIVE_SOLUTIONS),
}
CORRELATED = {"enable_correlations": True}
# For each row of another decoder: its label, the decoder, and its parameters.
OTHER_DECODERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "bp_osd": ("BP with OSD", "bp_osd", {}),
    "effort1": ("Ensemble, effort 1", "ensemble", {"effort": 1}),
    "effort3": ("Ensemble, effort 3", "ensemble", {"effort": 3}),
    "plain": ("Matching", "matching", {}),
    "correlated": ("Correlated matching", "matching", CORRELATED),
    "belief": ("Belief matching", "belief_matching", {}),
    "matching2": ("Correlated PyMatching in gr-qec", "pymatching", CORRELATED),
    "matching": ("PyMatching in gr-qec", "pymatching", {}),
}


def measure_sampled(what: str, decoder: Decoder, settings: Settings) -> Measurement:
    """Decodes ever more sampled shots until one run lasts long enough, or exactly --shots.

    It first waits for any kernel that is still being compiled.
    """
    await_background()
    count = settings.shots or FIRST_SHOTS
    while True:
        timed, truth = decoder.sampled(count, settings.seed, settings.device)
        if settings.shots or count == MAX_SHOTS or timed.seconds >= settings.seconds:
            return score(what, timed, truth, count)
        # One long run after a short one wastes less than two that are nearly long enough.
        is_short = timed.seconds < settings.seconds / 16
        target_seconds = settings.seconds / 8 if is_short else settings.seconds * 1.1
        count = min(next_count(count, timed.seconds, target_seconds), MAX_SHOTS)


def measure_row(
    name: str, model: qec.model, parameters: dict[str, Any], settings: Settings
) -> Measurement:
    """Measures the row of that name. `parameters` are those of Relay-BP."""
    if name in OTHER_DECODERS:
        label, decoder_name, own_parameters = OTHER_DECODERS[name]
        return measure_sampled(
            label, Decoder(model, decoder_name, settings.device, **own_parameters), settings
        )
    implementation, suffix, changes = VARIANTS[name]
    if implementation == "ibm":
        measured = ibm.measure(model, parameters | changes, settings)
        measured.what += suffix
        return measured
    device = settings.device if implementation == "device" else "host"
    decoder = Decoder(model, "relay_bp", device, **parameters | changes)
    precision = decoder.block.method().split()[0]
    return measure_sampled(f"gr-qec on {device}, {precision}{suffix}", decoder, settings)


def published_row(settings: Settings) -> Measurement | None:
    """Returns the row that --published has for the circuit, as if it had run on all our cores."""
    if settings.published is None or settings.circuit is None:
        return None
    for row in read_table(Path(settings.published)):
        if row.circuit.resolve() == Path(settings.circuit).resolve():
            if row.cpu_seconds is None:
                raise ValueError(f"'{settings.published}' needs the column cpu_seconds")
            what = f"Published, if on {num_cores()} cores"
            seconds = row.cpu_seconds / num_cores()
            return Measurement(what, row.shots, seconds, row.shots, row.failures, 0, None)
    return None


def row_of(name: str, measured: Measurement) -> Row:
    """Returns a table row that has the failure rate and its interval too."""
    rate = measured.failures / measured.distinct_shots
    bounds = interval(measured.failures, measured.distinct_shots)
    return rows_of([measured], None)[0] | {"name": name, "failure_rate": rate, "interval": bounds}


def accuracy(settings: Settings) -> Result:
    """Measures each selected variant. One that cannot run leaves a note instead of a row."""
    available = [
        name for name in VARIANTS if (VARIANTS[name][0], settings.device) != ("host", "host")
    ]
    names = selected_rows(settings, [*available, *OTHER_DECODERS])
    published = published_row(settings)
    subject, model, parameters = relay_bp_problem(settings, 0.003)
    result = Result(subject, COLUMNS)
    for name in names:
        try:
            measured = measure_row(name, model, parameters, settings)
        except ibm.NotMeasured as cause:
            result.notes += {str(cause)} - set(result.notes)
        except ValueError as refusal:
            if name not in OTHER_DECODERS or settings.rows:
                raise
            result.notes.append(f"{OTHER_DECODERS[name][0]} was not measured: {refusal}")
        else:
            result.rows.append(row_of(name, measured))
    if published is not None:
        result.rows.append(row_of("published", published))
    elif settings.published is not None:
        result.notes.append(f"'{settings.published}' has no row for this model")
    return result
