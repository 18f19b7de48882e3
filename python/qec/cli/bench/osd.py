"""The case that measures BP with OSD, beside the ldpc package on one core."""

import importlib.metadata
import importlib.util
import time
from typing import Any

import numpy as np
from gnuradio import qec

from ..._decoder import defaults_of
from .case import Result, Setting
from .decoders import COLUMNS, rows_of
from .measure import Decoder, Measurement, Pass, Shots, judged, measure, sample, shots_for
from .models import given_or_gross, without_basis

# Those that both have, and how each is read from the command line.
COMMON: dict[str, Any] = {
    "max_iter": int,
    "bp_method": str,
    "ms_scaling_factor": float,
    "osd_method": str,
    "osd_order": int,
}


def with_defaults(given: dict[str, str]) -> dict[str, Any]:
    values = defaults_of("bp_osd") | given
    return {name: read(values[name]) for name, read in COMMON.items()}


def ldpc_on_one_core(model: qec.model, shots: Shots, setting: Setting) -> Measurement:
    """The first of the shots, for that long."""
    from ldpc.bposd_decoder import BpOsdDecoder

    columns = qec.Decoder(model, "bp_osd", device="host")
    parameters = with_defaults(setting.parameters)
    peer = BpOsdDecoder(columns.check_matrix, error_channel=columns.priors.tolist(), **parameters)
    errors: list[Any] = []
    began = time.perf_counter()
    while len(errors) < len(shots) and time.perf_counter() - began < setting.seconds:
        bits = np.unpackbits(shots.detectors[len(errors)], bitorder="little")
        errors.append(peer.decode(bits[: model.num_detectors]).copy())
    seconds, count = time.perf_counter() - began, len(errors)
    flips = (columns.observable_matrix @ np.array(errors).T).T.astype(np.uint8) % 2
    timed = Pass(seconds, np.packbits(flips, axis=1, bitorder="little"), np.zeros(count, np.uint8))
    what = f"ldpc {importlib.metadata.version('ldpc')} on one core"
    return judged(what, timed, shots.truth[:count], count)


def bp_osd(setting: Setting) -> Result:
    name, model = given_or_gross(setting, 0.003)
    decoder = Decoder(model, "bp_osd", setting.device, **without_basis(setting))
    shots = (
        sample(model, setting.shots, setting.seed, setting.device)
        if setting.shots
        else shots_for(decoder, model, setting.seconds, setting.seed, setting.device)
    )
    measured = [measure(f"gr-qec flowgraph on {setting.device}", decoder, shots, setting.seconds)]
    notes = [f"gr-qec: {decoder.block.method()}"]
    if not importlib.util.find_spec("ldpc"):
        notes.append("The peer was not run: python3 -m pip install ldpc")
    elif model.num_errors - model.num_detectors < with_defaults(setting.parameters)["osd_order"]:
        notes.append("The peer was not run: it crashes on a model with so few errors")
    else:
        measured.append(ldpc_on_one_core(model, shots, setting))
    return Result(name, COLUMNS, rows_of(measured, measured[0]), notes)
