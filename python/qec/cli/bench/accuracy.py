"""The case that sets failure rates against speed. Every row decodes the same stream of shots."""

from typing import Any

from gnuradio import qec

from ...qec_python import interval
from . import ibm
from .case import Result, Setting
from .decoders import ON_HOST, REFERENCE, chosen_rows, rows_of
from .measure import FIRST_SHOTS, Decoder, Measurement, grown, judged
from .models import relay_problem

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
MOST_SHOTS = 1 << 27
FIVE = {"stop_nconv": 5}
# Who decodes, what the row's name adds, and the parameters that change.
VARIANTS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "ours": ("device", "", {}),
    "ours5": ("device", ", 5 solutions", FIVE),
    "ensemble": ("device", ", 4 chains", {"gamma_ensemble_size": 4}),
    "reference": ("device", ", reference", REFERENCE),
    "host": ("host", "", ON_HOST),
    "host5": ("host", ", 5 solutions", ON_HOST | FIVE),
    "ibm": ("ibm", "", {}),
    "ibm5": ("ibm", ", 5 solutions", FIVE),
    "matching": ("matching", "", {}),
}


def streamed(what: str, decoder: Decoder, setting: Setting) -> Measurement:
    count = setting.shots or FIRST_SHOTS
    while True:
        timed, truth = decoder.sampled(count, setting.seed, setting.device)
        if setting.shots or count == MOST_SHOTS or timed.seconds >= setting.seconds:
            return judged(what, timed, truth, count)
        # One long run after a short one wastes less than two that are nearly long enough.
        is_short = timed.seconds < setting.seconds / 16
        wanted = setting.seconds / 8 if is_short else setting.seconds * 1.1
        count = min(grown(count, timed.seconds, wanted), MOST_SHOTS)


def measure_row(
    name: str, model: qec.model, parameters: dict[str, Any], setting: Setting
) -> Measurement:
    who, suffix, changes = VARIANTS[name]
    if who == "matching":
        return streamed("PyMatching in gr-qec", Decoder(model, "pymatching", "host"), setting)
    if who == "ibm":
        measured = ibm.measure(model, parameters | changes, setting)
        measured.what += suffix
        return measured
    device = setting.device if who == "device" else "host"
    decoder = Decoder(model, "relay_bp", device, **parameters | changes)
    precision = decoder.block.method().split()[0]
    return streamed(f"gr-qec on {device}, {precision}{suffix}", decoder, setting)


def accuracy(setting: Setting) -> Result:
    offered = [name for name in VARIANTS if (VARIANTS[name][0], setting.device) != ("host", "host")]
    names = chosen_rows(setting, offered)
    subject, model, parameters = relay_problem(setting, 0.003)
    result = Result(subject, COLUMNS)
    for name in names:
        try:
            measured = measure_row(name, model, parameters, setting)
        except ibm.NotMeasured as cause:
            result.notes += {str(cause)} - set(result.notes)
        except ValueError as refusal:
            if name != "matching" or setting.rows:
                raise
            result.notes.append(f"Matching was not measured: {refusal}")
        else:
            rate = measured.failures / measured.distinct_shots
            bounds = interval(measured.failures, measured.distinct_shots)
            extra = {"name": name, "failure_rate": rate, "interval": bounds}
            result.rows.append(rows_of([measured], None)[0] | extra)
    return result
