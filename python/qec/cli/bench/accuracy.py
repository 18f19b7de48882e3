"""The benchmark case `accuracy`: the failure rate and the speed of variants of Relay-BP, and of
matching.

Every row decodes shots that are sampled with the same seed.
"""

from typing import Any

from gnuradio import qec

from ...qec_python import interval
from . import ibm
from .case import Result, Settings
from .decoders import ON_HOST, REFERENCE, rows_of, selected_rows
from .measure import FIRST_SHOTS, Decoder, Measurement, next_count, score
from .models import relay_bp_problem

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
# For each name that --rows takes: the implementation, a suffix for the row's label, and the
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
    "matching": ("matching", "", {}),
}


def measure_sampled(what: str, decoder: Decoder, settings: Settings) -> Measurement:
    """Decodes ever more sampled shots until one run lasts long enough, or exactly --shots."""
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
    """Measures the variant of that name in VARIANTS."""
    implementation, suffix, changes = VARIANTS[name]
    if implementation == "matching":
        return measure_sampled(
            "PyMatching in gr-qec", Decoder(model, "pymatching", "host"), settings
        )
    if implementation == "ibm":
        measured = ibm.measure(model, parameters | changes, settings)
        measured.what += suffix
        return measured
    device = settings.device if implementation == "device" else "host"
    decoder = Decoder(model, "relay_bp", device, **parameters | changes)
    precision = decoder.block.method().split()[0]
    return measure_sampled(f"gr-qec on {device}, {precision}{suffix}", decoder, settings)


def accuracy(settings: Settings) -> Result:
    """Measures each selected variant. One that cannot run leaves a note instead of a row."""
    available = [
        name for name in VARIANTS if (VARIANTS[name][0], settings.device) != ("host", "host")
    ]
    names = selected_rows(settings, available)
    subject, model, parameters = relay_bp_problem(settings, 0.003)
    result = Result(subject, COLUMNS)
    for name in names:
        try:
            measured = measure_row(name, model, parameters, settings)
        except ibm.NotMeasured as cause:
            result.notes += {str(cause)} - set(result.notes)
        except ValueError as refusal:
            if name != "matching" or settings.rows:
                raise
            result.notes.append(f"Matching was not measured: {refusal}")
        else:
            rate = measured.failures / measured.distinct_shots
            bounds = interval(measured.failures, measured.distinct_shots)
            extra = {"name": name, "failure_rate": rate, "interval": bounds}
            result.rows.append(rows_of([measured], None)[0] | extra)
    return result
