"""The benchmark case `bp_osd`, which compares BP+OSD with the ldpc package on one CPU core."""

import importlib.metadata
import importlib.util
import time
from typing import Any

import numpy as np
from gnuradio import qec

from gr_qec._decoder import defaults_of

from .case import Result, Settings
from .decoders import COLUMNS, rows_of
from .measure import Decoder, Measurement, Shots, TimedRun, measure, sample, score, shots_for
from .models import user_or_gross_model, without_basis

# The parameters that both decoders have, and how to parse each from the command line.
COMMON_PARAMETERS: dict[str, Any] = {
    "max_iter": int,
    "bp_method": str,
    "ms_scaling_factor": float,
    "osd_method": str,
    "osd_order": int,
}


def with_defaults(parameters: dict[str, str]) -> dict[str, Any]:
    """Returns the parameters for ldpc: the user's values, and our defaults for the others."""
    values = defaults_of("bp_osd") | parameters
    return {name: parse(values[name]) for name, parse in COMMON_PARAMETERS.items()}


def ldpc_on_one_core(model: qec.model, shots: Shots, settings: Settings) -> Measurement:
    """Measures ldpc on as many of the shots as it decodes in --seconds."""
    from ldpc.bposd_decoder import BpOsdDecoder

    columns = qec.Decoder(model, "bp_osd", device="host")
    parameters = with_defaults(settings.parameters)
    peer = BpOsdDecoder(columns.check_matrix, error_channel=columns.priors.tolist(), **parameters)
    errors: list[Any] = []
    began = time.perf_counter()
    while len(errors) < len(shots) and time.perf_counter() - began < settings.seconds:
        bits = np.unpackbits(shots.detectors[len(errors)], bitorder="little")
        errors.append(peer.decode(bits[: model.num_detectors]).copy())
    seconds, count = time.perf_counter() - began, len(errors)
    flips = (columns.observable_matrix @ np.array(errors).T).T.astype(np.uint8) % 2
    timed = TimedRun(
        seconds, np.packbits(flips, axis=1, bitorder="little"), np.zeros(count, np.uint8)
    )
    what = f"ldpc {importlib.metadata.version('ldpc')} on one core"
    return score(what, timed, shots.truth[:count], count)


def bp_osd(settings: Settings) -> Result:
    """Measures our decoder and, if it is installed, ldpc with the same shots and parameters."""
    name, model = user_or_gross_model(settings, 0.003)
    decoder = Decoder(model, "bp_osd", settings.device, **without_basis(settings))
    shots = (
        sample(model, settings.shots, settings.seed, settings.device)
        if settings.shots
        else shots_for(decoder, model, settings.seconds, settings.seed, settings.device)
    )
    measured = [measure(f"gr-qec flowgraph on {settings.device}", decoder, shots, settings.seconds)]
    notes = [f"gr-qec: {decoder.block.method()}"]
    if not importlib.util.find_spec("ldpc"):
        notes.append("The peer was not run: python3 -m pip install ldpc")
    elif model.num_errors - model.num_detectors < with_defaults(settings.parameters)["osd_order"]:
        notes.append("The peer was not run: it crashes on a model with so few errors")
    else:
        measured.append(ldpc_on_one_core(model, shots, settings))
    return Result(name, COLUMNS, rows_of(measured, measured[0]), notes)
